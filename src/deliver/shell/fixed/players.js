// Simulated players. They know a game only through its rules.

import { apply, begin, legalMoves, outcome, progress } from "../game/rules.js";
import { seeded } from "./random.js";

/** @import { Level } from "../game/generate.js" */
/** @import { Move, State } from "../game/rules.js" */

const LONGEST_GAME = 1000;

/**
 * Plays one try. `choose` gets the legal moves, the most promising first.
 * @param {Level} level
 * @param {(ranked: Move[]) => Move} choose
 */
function play(level, choose) {
  let state = begin(level);
  /** @type {Move[]} */
  const moves = [];
  while (!outcome(state) && moves.length < LONGEST_GAME) {
    const options = legalMoves(state).map((move) => ({ move, worth: progress(apply(state, move)) }));
    const move = choose(options.sort((a, b) => b.worth - a.worth).map((option) => option.move));
    moves.push(move);
    state = apply(state, move);
  }
  return { moves, outcome: outcome(state) };
}

/**
 * Moves that lose the level, or null if even the worst play does not.
 * @param {Level} level
 */
export function blunder(level) {
  const worst = play(level, (ranked) => ranked[ranked.length - 1]);
  return worst.outcome === "lose" ? worst.moves : null;
}

/**
 * The share of tries won by casual players, who look one move ahead and now and then miss the best.
 * @param {Level} level
 * @param {number} tries
 */
export function winRate(level, tries) {
  const random = seeded(1);
  let wins = 0;
  for (let played = 0; played < tries; played++) {
    const carelessness = 0.5 * random();
    const choose = (/** @type {Move[]} */ ranked) => ranked[random() < carelessness ? Math.floor(random() * ranked.length) : 0];
    wins += Number(play(level, choose).outcome === "win");
  }
  return wins / tries;
}
