// The main loop. It alone talks to the host.

import { apply, begin, legalMoves, outcome } from "../game/rules.js";
import { solve } from "../game/solver.js";
import { draw, locate, moveAt } from "../game/view.js";
import { host } from "./host.js";
import { loadLevels } from "./levels.js";
import { blunder } from "./players.js";

/** @import { Move } from "../game/rules.js" */

const canvas = /** @type {HTMLCanvasElement} */ (document.querySelector("canvas"));
const [config, levels] = await Promise.all([host.config(), loadLevels()]);
const ids = Object.keys(levels);
let id = config.level ?? ids[0];
let state = begin(levels[id]);

/** @param {string} level */
function start(level) {
  id = level;
  state = begin(levels[id]);
  draw(canvas, state, id);
  host.lifecycle("start", id);
}

/** @param {Move} move */
function play(move) {
  state = apply(state, move);
  draw(canvas, state, id);
  host.emit({ type: "move" });
  const ending = outcome(state);
  if (ending) host.lifecycle(ending, id);
}

/**
 * Where on the page to click for each of these moves.
 * @param {Move[] | null} moves
 */
function clicks(moves) {
  const box = canvas.getBoundingClientRect();
  const scale = box.width / canvas.width;
  const points = moves?.map((move) => locate(levels[id], move));
  return points?.map(({ x, y }) => ({ x: box.left + x * scale, y: box.top + y * scale })) ?? null;
}

canvas.addEventListener("click", (event) => {
  const ending = outcome(state);
  if (ending) return start(ending === "win" ? ids[(ids.indexOf(id) + 1) % ids.length] : id);
  const scale = canvas.width / canvas.clientWidth;
  const move = moveAt(state, { x: event.offsetX * scale, y: event.offsetY * scale });
  if (move !== null && legalMoves(state).includes(move)) play(move);
});

host.listen((command) => {
  if (command.type === "restart") start(id);
  if (command.type === "levels") host.emit({ type: "levels", levels });
  if (command.type === "hint") host.emit({ type: "hint", win: clicks(solve(levels[id])), lose: clicks(blunder(levels[id])) });
});

host.lifecycle("ready", id);
start(id);
