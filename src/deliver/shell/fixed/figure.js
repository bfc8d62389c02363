import { begin } from "../game/rules.js";
import { solve } from "../game/solver.js";
import { draw } from "../game/view.js";
import { loadLevels } from "./levels.js";
import { winRate } from "./players.js";

const TRIES = 200;

export const levels = await loadLevels();

/**
 * One level as this version of the game generates, draws and solves it.
 * @param {string} id
 * @param {string} label
 */
export function figure(id, label) {
  const [element, canvas, caption] = [document.createElement("figure"), document.createElement("canvas"), document.createElement("figcaption")];
  draw(canvas, begin(levels[id]), id);
  const solution = solve(levels[id]);
  const solved = solution ? `Solved in ${solution.length} moves` : "Not solved";
  caption.textContent = `${label}${solved}; casual players win ${Math.round(100 * winRate(levels[id], TRIES))}% of tries.`;
  element.append(canvas, caption);
  return element;
}
