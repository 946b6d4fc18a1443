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
export const m20kText = (blocks) => `${count(blocks)}\u00a0M20K`;

/** Nothing but 0 shows as 0%, and nothing but the whole as 100%. @param {number} part @param {number} whole */
export function percentText(part, whole) {
  const percent = (100 * part) / whole;
  if (percent > 0 && percent < 0.1) return "<0.1%";
  return `${count(part > whole ? Math.ceil(percent) : percent < 10 ? Math.round(percent * 10) / 10 : Math.floor(percent))}%`;
}

/** @param {number[]} subscripts */
export const subscriptsText = (subscripts) => subscripts.map((each) => `[${each}]`).join("");

/** @param {Blocks | null} blocks @param {"+" | "or"} joint An estimate has alternatives, where a prediction has a sum. */
export function blocksText(blocks, joint) {
  const kinds = Object.entries({ M20K: blocks?.m20k, MLAB: blocks?.mlab });
  return kinds.flatMap(([kind, number]) => (number ? [`${count(number)}\u00a0${kind}`] : [])).join(` ${joint} `);
}

/** @param {number} nanoseconds */
export function duration(nanoseconds) {
  const units = Object.entries({ s: 1e9, ms: 1e6, µs: 1e3 });
  const [unit, size] = units.find(([, size]) => nanoseconds >= size) ?? ["ns", 1];
  return `${count(Number((nanoseconds / size).toPrecision(3)))}\u00a0${unit}`;
}
