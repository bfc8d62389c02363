/** @import { Level } from "./generate.js" */

/**
 * @typedef {number} Move The colour to flood with.
 * @typedef {{ level: Level, colour: number, flooded: Uint8Array, count: number, movesLeft: number }} State
 */

/**
 * @param {Level} level
 * @returns {State}
 */
export function begin(level) {
  const flooded = new Uint8Array(level.cells.length).fill(1, 0, 1);
  return { ...spread(level, flooded, level.cells[0]), movesLeft: level.moves };
}

/**
 * @param {State} state
 * @returns {Move[]}
 */
export function legalMoves(state) {
  return Array.from({ length: state.level.colours }, (_, colour) => colour).filter((colour) => colour !== state.colour);
}

/**
 * The state after a move. The one given is left as it is.
 * @param {State} state
 * @param {Move} move
 * @returns {State}
 */
export function apply(state, move) {
  return { ...spread(state.level, state.flooded.slice(), move), movesLeft: state.movesLeft - 1 };
}

/**
 * @param {State} state
 * @returns {"win" | "lose" | null}
 */
export function outcome(state) {
  if (progress(state) === 1) return "win";
  return state.movesLeft > 0 ? null : "lose";
}

/**
 * How near a win the state looks, from 0 to 1.
 * @param {State} state
 */
export function progress(state) {
  return state.count / state.level.cells.length;
}

/**
 * Adds to `flooded` every cell of this colour that touches it.
 * @param {Level} level
 * @param {Uint8Array} flooded
 * @param {number} colour
 */
function spread(level, flooded, colour) {
  const { size, cells } = level;
  /** @type {number[]} */
  const reached = [];
  flooded.forEach((wet, cell) => wet && reached.push(cell));
  /** @param {number} cell */
  const reach = (cell) => {
    if (!flooded[cell] && cells[cell] === colour) {
      flooded[cell] = 1;
      reached.push(cell);
    }
  };
  for (const cell of reached) {
    if (cell % size > 0) reach(cell - 1);
    if (cell % size < size - 1) reach(cell + 1);
    if (cell >= size) reach(cell - size);
    if (cell + size < cells.length) reach(cell + size);
  }
  return { level, colour, flooded, count: reached.length };
}
