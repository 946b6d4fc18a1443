// A memory's figures, each known to be fixed by an attribute or only predicted.

import { make, titled } from "./dom.js";
import { isStated, marked } from "./origin.js";
import { blocksText, count, subscriptsText } from "./text.js";

/** @typedef {"banks" | "bank_width" | "depth" | "pump"} Figure */

/** @param {Memory} memory */
export const isRegisters = (memory) => memory.system.kind === "registers";

/** Whether it takes blocks of RAM, or might. @param {Memory} memory */
export const isBuilt = (memory) => !isRegisters(memory) && memory.estimate?.implemented_bytes !== 0;

/** @param {Memory} memory @param {Figure} figure */
export const figureOf = (memory, figure) => (isRegisters(memory) ? null : (memory.system[figure] ?? memory.geometry[figure]));

/** @param {string} text */
export const predictedView = (text) => titled(make("span.predicted", `~${text}`), "Predicted: no attribute fixes it");

/** A figure that only the back end decides. @param {Memory} memory @param {string} text */
export const builtView = (memory, text) => (isStated(memory) ? text : predictedView(text));

/** @param {Memory} memory @param {Figure} figure @param {(number: number) => string} inWords */
export function figureView(memory, figure, inWords = count) {
  const number = figureOf(memory, figure);
  if (isStated(memory)) return number !== null && inWords(number);
  if (memory.geometry.is_irregular && figure !== "pump") return make("span.invalid", "invalid");
  if (number === null) return isBuilt(memory) && titled(make("i", "open"), "No attribute fixes it, and it could not be predicted");
  return number === memory.geometry[figure] ? inWords(number) : predictedView(inWords(number));
}

/** @param {Memory} memory */
export function kindView(memory) {
  if (memory.geometry.resource === "register") return "registers";
  if (isRegisters(memory)) return builtView(memory, "registers");
  if (!isBuilt(memory)) return predictedView("not built");
  return memory.geometry.resource && memory.system.kind === "ram" ? "RAM" : builtView(memory, memory.system.kind.toUpperCase());
}

/** Those that it takes. An older profile has only an estimate, of which the M20Ks count if there are any. @param {Memory} memory @returns {Blocks | null} */
export function blocksOf({ system, estimate }) {
  if (system.m20k !== null || system.mlab !== null) return system;
  return estimate?.m20k ? { m20k: estimate.m20k, mlab: null } : estimate;
}

/** The M20Ks decide, and then the MLABs. @param {Memory} memory */
export const costOf = (memory) => [blocksOf(memory)?.m20k ?? 0, blocksOf(memory)?.mlab ?? 0];

/** @param {Memory} memory */
export function costText(memory) {
  const text = blocksText(blocksOf(memory), "+");
  return text && marked(memory, text);
}

/** @param {Memory} memory */
export function sizeView({ bytes, element_bytes, dimensions }) {
  const shape = dimensions?.length ? make("small.shape", `${element_bytes}\u00a0B\u00a0${subscriptsText(dimensions)}`) : null;
  return bytes === null ? make("i", "unknown") : [`${count(bytes)}\u00a0B `, shape];
}
