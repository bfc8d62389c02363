/**
 * @typedef {{ algorithm: "scatter" | "patches", seed: number, size: number, colours: number, moves: number }} Recipe
 * @typedef {{ size: number, colours: number, moves: number, cells: number[] }} Level Cells hold colours, row by row.
 */

/** How often a cell takes the colour of the one above it or to its left. */
const CLUMPING = { scatter: 0, patches: 0.35 };

/**
 * @param {Recipe} recipe
 * @param {() => number} random The only chance that a level may use.
 * @returns {Level}
 */
export function generate({ algorithm, size, colours, moves }, random) {
  /** @type {number[]} */
  const cells = [];
  for (let cell = 0; cell < size * size; cell++) {
    const neighbour = random() < 0.5 && cell % size > 0 ? cell - 1 : cell - size;
    const clumps = random() < CLUMPING[algorithm] && neighbour >= 0;
    cells.push(clumps ? cells[neighbour] : Math.floor(random() * colours));
  }
  return { size, colours, moves, cells };
}
