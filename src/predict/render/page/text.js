// Numbers, places and lists in words.

const NUMBERS = new Intl.NumberFormat("en");

/** @param {number} number */
export const count = (number) => NUMBERS.format(number);

/** @param {number} number @param {string} one */
export const counted = (number, one, many = `${one}s`) => `${count(number)} ${number === 1 ? one : many}`;

/** @param {Counts} counts */
export const accessesText = (counts) => `${counted(counts.loads, "load")} and ${counted(counts.stores, "store")}`;

/** @param {Place | null} place */
export const placeText = (place) => (place ? `${place.file}:${place.line}` : "");

/** @param {string} path */
export const baseName = (path) => path.slice(Math.max(path.lastIndexOf("/"), path.lastIndexOf("\\")) + 1);

/** @param {Place | null} place */
export const shortPlace = (place) => baseName(placeText(place));

/** @param {Run} run */
export const runText = ([first, last]) => (first === last ? `${first}` : `${first}–${last}`);

/** @param {string} text */
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1) + (text.endsWith(".") ? "" : ".");

/** Joins the parts that are there. @param {(string | false | null | undefined)[]} parts */
export const dotted = (...parts) => parts.filter(Boolean).join(" · ");

/** @param {number} blocks */
export const m20kText = (blocks) => `~${count(blocks)}\u00a0M20K`;

/** Where attributes leave the kind of block open, either would do. @param {Blocks | null} blocks */
export function blocksText(blocks) {
  const kinds = Object.entries({ M20K: blocks?.m20k, MLAB: blocks?.mlab });
  return kinds.flatMap(([kind, number]) => (number ? [`${count(number)}\u00a0${kind}`] : [])).join(" or ");
}

/** M20Ks, unless it must be made of MLABs. @param {Blocks | null} blocks */
export const mainBlocksText = (blocks) => blocksText(blocks?.m20k ? { m20k: blocks.m20k, mlab: null } : blocks);

/** @param {number} nanoseconds */
export function duration(nanoseconds) {
  const units = Object.entries({ s: 1e9, ms: 1e6, µs: 1e3 });
  const [unit, size] = units.find(([, size]) => nanoseconds >= size) ?? ["ns", 1];
  return `${count(Number((nanoseconds / size).toPrecision(3)))}\u00a0${unit}`;
}
