import { apply, begin, legalMoves, outcome, progress } from "./rules.js";

/** @import { Level } from "./generate.js" */
/** @import { Move, State } from "./rules.js" */

const BEAM = 100;

/**
 * Moves that win the level, or null if a beam search finds none.
 * @param {Level} level
 * @returns {Move[] | null}
 */
export function solve(level) {
  /** @type {{ state: State, moves: Move[] }[]} */
  let beam = [{ state: begin(level), moves: [] }];
  while (!outcome(beam[0].state)) {
    const lines = beam.flatMap(({ state, moves }) =>
      legalMoves(state).map((move) => ({ state: apply(state, move), moves: [...moves, move] })),
    );
    const distinct = new Map(lines.map((line) => [line.state.flooded.join(""), line]));
    beam = [...distinct.values()].sort((a, b) => progress(b.state) - progress(a.state)).slice(0, BEAM);
  }
  return outcome(beam[0].state) === "win" ? beam[0].moves : null;
}
