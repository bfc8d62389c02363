// Version 1 of the protocol between a game and whatever hosts it: an app, a page, or the play gates.

/**
 * @typedef {{ x: number, y: number }} Point
 * @typedef {"ready" | "start" | "win" | "lose"} Phase
 * @typedef {{ type: "restart" | "levels" | "hint" }} Command
 * @typedef {{ type: "move" }
 *   | { type: "levels", levels: Record<string, unknown> }
 *   | { type: "hint", win: Point[] | null, lose: Point[] | null }} GameEvent
 *
 * @typedef {object} Host
 * @property {() => Promise<{ level?: string }>} config Asked once, before anything else.
 * @property {(phase: Phase, level: string) => void} lifecycle `ready` once; then `start`, and at most one ending, for each try.
 * @property {(event: GameEvent) => void} emit The channel from the game.
 * @property {(handler: (command: Command) => void) => void} listen The channel to the game.
 */

/** @type {Host} */
const standalone = {
  config: async () => ({ level: new URLSearchParams(location.search).get("level") ?? undefined }),
  lifecycle() {},
  emit() {},
  listen() {},
};

/** @type {Host} */
export const host = Reflect.get(window, "reckonHost") ?? standalone;
