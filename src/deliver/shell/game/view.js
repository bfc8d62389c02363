import { outcome } from "./rules.js";

/** @import { Point } from "../fixed/host.js" */
/** @import { Level } from "./generate.js" */
/** @import { Move, State } from "./rules.js" */

const [WIDTH, HEADER, FOOTER, BUTTON] = [480, 48, 88, 30];
/** From Okabe and Ito's palette, which colour-blind players can tell apart. */
const PALETTE = ["#e69f00", "#56b4e9", "#009e73", "#f0e442", "#0072b2", "#cc79a7"];
const ENDINGS = { win: "Flooded! Tap to go on", lose: "Out of moves. Tap to retry" };

/**
 * @param {HTMLCanvasElement} canvas
 * @param {State} state
 * @param {string} id
 */
export function draw(canvas, state, id) {
  const { level } = state;
  Object.assign(canvas, { width: WIDTH, height: HEADER + WIDTH + FOOTER });
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const side = WIDTH / level.size;
  level.cells.forEach((colour, cell) => {
    const gap = state.flooded[cell] ? -0.5 : 1;
    pen.fillStyle = PALETTE[state.flooded[cell] ? state.colour : colour];
    pen.fillRect((cell % level.size) * side + gap, HEADER + Math.floor(cell / level.size) * side + gap, side - 2 * gap, side - 2 * gap);
  });
  for (let colour = 0; colour < level.colours; colour++) {
    const { x, y } = locate(level, colour);
    pen.fillStyle = PALETTE[colour];
    pen.beginPath();
    pen.arc(x, y, colour === state.colour ? BUTTON / 3 : BUTTON, 0, 2 * Math.PI);
    pen.fill();
  }
  const ending = outcome(state);
  Object.assign(pen, { fillStyle: "#e8eaf0", font: "24px system-ui, sans-serif", textAlign: "left" });
  pen.fillText(`Level ${id}`, 4, 32);
  pen.textAlign = "right";
  pen.fillText(ending ? ENDINGS[ending] : `Moves left: ${state.movesLeft}`, WIDTH - 4, 32);
}

/**
 * Where on the canvas a move is made.
 * @param {Level} level
 * @param {Move} move
 * @returns {Point}
 */
export function locate(level, move) {
  return { x: ((move + 0.5) * WIDTH) / level.colours, y: HEADER + WIDTH + FOOTER / 2 };
}

/**
 * The move that a tap means: the colour of the button or the cell under it.
 * @param {State} state
 * @param {Point} point
 * @returns {Move | null}
 */
export function moveAt({ level }, { x, y }) {
  if (y >= HEADER + WIDTH) return Math.floor((x / WIDTH) * level.colours);
  const [column, row] = [x, y - HEADER].map((distance) => Math.floor((distance / WIDTH) * level.size));
  return level.cells[row * level.size + column] ?? null;
}
