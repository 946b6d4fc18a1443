// Converts between an element's subscripts, its address, and its bank and word.

import { isRegisters } from "./figures.js";
import { count, counted } from "./text.js";

/**
 * How a memory lies in its banks. `stripe` bytes go to one bank before the next has its turn.
 * @typedef {object} Layout
 * @property {Field[]} fields
 * @property {number} banks
 * @property {number} width
 * @property {number} depth
 * @property {number} stripe
 * @property {number} element Its bytes, with any padding.
 * @property {number[]} dimensions
 * @property {boolean} isFixed Whether attributes fix all of this.
 */

/** @param {Memory} memory @returns {Layout | null} */
export function layoutOf(memory) {
  const { system, geometry, dimensions } = memory;
  const { address_bits: fields, banks, bank_width: width, depth } = system.address_bits ? system : geometry;
  const element = system.element_bytes ?? memory.element_bytes;
  if (isRegisters(memory) || system.split_into || !fields || !banks || !width || !depth || !element || !dimensions) return null;
  const bankField = fields.find((field) => field.role === "bank");
  const isFixed = geometry.address_bits !== null && element === memory.element_bytes;
  return { fields, banks, width, depth, stripe: bankField ? 2 ** bankField.low : width, element, dimensions, isFixed };
}

/** @param {Layout} layout @param {number} byte */
export function wordAt({ banks, width, stripe }, byte) {
  const turn = Math.floor(byte / stripe);
  return { bank: turn % banks, word: Math.floor((Math.floor(turn / banks) * stripe + (byte % stripe)) / width) };
}

/** The inverse: where a word starts. @param {Layout} layout @param {number} bank @param {number} word */
export function byteAt({ banks, width, stripe }, bank, word) {
  return (Math.floor((word * width) / stripe) * banks + bank) * stripe + ((word * width) % stripe);
}

/** `[5][7]`, or `[5][7]+2` inside an element. @param {number[]} dimensions @param {number} element Its bytes. @param {number} byte */
export function subscriptsAt(dimensions, element, byte) {
  let [index, text] = [Math.floor(byte / element), byte % element ? `+${byte % element}` : ""];
  for (const length of dimensions.toReversed()) {
    [index, text] = [Math.floor(index / length), `[${index % length}]${text}`];
  }
  return text || "+0";
}

/**
 * The number of the element that `tile[5][7]`, `[5][7]` or `5, 7` means, or else what is wrong.
 * @param {string} text
 * @param {number[]} dimensions
 * @returns {{index: number} | {problem: string}}
 */
export function parseElement(text, dimensions) {
  const subscripts = text.slice(Math.max(0, text.indexOf("["))).split(/[\s,[\]]+/).filter(Boolean);
  if (subscripts.length !== dimensions.length || !subscripts.every((each) => /^(\d+|0x[\da-f]+)$/i.test(each))) {
    return { problem: `Give ${counted(dimensions.length, "number")}, as in ${"[0]".repeat(dimensions.length)}.` };
  }
  let index = 0;
  for (const [at, length] of dimensions.entries()) {
    if (Number(subscripts[at]) >= length) return { problem: `${subscripts[at]} is out of bounds: that index runs from 0 to ${count(length - 1)}.` };
    index = index * length + Number(subscripts[at]);
  }
  return { index };
}
