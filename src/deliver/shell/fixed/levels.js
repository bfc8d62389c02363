import { generate } from "../game/generate.js";
import { seeded } from "./random.js";

/** @import { Level, Recipe } from "../game/generate.js" */

/**
 * Every level, each made from its algorithm, parameters and seed.
 * @returns {Promise<Record<string, Level>>}
 */
export async function loadLevels() {
  const response = await fetch(new URL("../game/levels.json", import.meta.url));
  /** @type {{ levels: Record<string, Recipe> }} */
  const { levels } = await response.json();
  return Object.fromEntries(Object.entries(levels).map(([id, recipe]) => [id, generate(recipe, seeded(recipe.seed))]));
}
