// A memory's figures, each known to be fixed by an attribute or only predicted.

import { make, titled } from "./dom.js";
import { count } from "./text.js";

/** @typedef {"banks" | "bank_width" | "depth" | "pump"} Figure */

/** @param {Memory} memory */
export const isRegisters = (memory) => memory.system.kind === "registers";

/** Whether it takes blocks of RAM, or might. @param {Memory} memory */
export const isBuilt = (memory) => !isRegisters(memory) && memory.estimate?.implemented_bytes !== 0;

/** @param {Memory} memory @param {Figure} figure */
export const figureOf = (memory, figure) => (isRegisters(memory) ? null : (memory.system[figure] ?? memory.geometry[figure]));

/** @param {string} text */
export const predictedView = (text) => titled(make("span.predicted", `~${text}`), "Predicted: no attribute fixes it");

/** @param {Memory} memory @param {Figure} figure @param {(number: number) => string} inWords */
export function figureView(memory, figure, inWords = count) {
  const number = figureOf(memory, figure);
  if (memory.geometry.is_irregular && figure !== "pump") return make("span.invalid", "invalid");
  if (number === null) return isBuilt(memory) && titled(make("i", "open"), "No attribute fixes it, and it could not be predicted");
  return number === memory.geometry[figure] ? inWords(number) : predictedView(inWords(number));
}

/** @param {Memory} memory */
export function kindView(memory) {
  if (memory.geometry.resource === "register") return "registers";
  if (isRegisters(memory)) return predictedView("registers");
  if (!isBuilt(memory)) return predictedView("not built");
  return memory.geometry.resource && memory.system.kind === "ram" ? "RAM" : predictedView(memory.system.kind.toUpperCase());
}

/** What designs are compared by: M20Ks, or MLABs where the attributes ask for those. @param {Memory} memory */
export const costOf = (memory) => memory.estimate?.m20k ?? memory.estimate?.mlab ?? 0;

/** @param {Memory} memory */
export function shapeText({ element_bytes, dimensions }) {
  return dimensions ? `${element_bytes}\u00a0B ${dimensions.map((length) => `[${length}]`).join("")}` : "unknown";
}
