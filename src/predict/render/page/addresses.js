// Which parts of a memory a run touched: by element if it is an array, and else by byte.

import { make, shaded, titled } from "./dom.js";
import { subscriptsAt } from "./elements.js";
import { paged } from "./paging.js";
import { accessesText, count, counted } from "./text.js";
import { greatest } from "./timing.js";

/** @typedef {{unit: string, total: number, touched: (Span & Counts)[], untouched: Span[], name: (index: number) => string}} Coverage */

const ADDRESS_CELLS = 256;
const PAGE_OF_GAPS = 12;

/** How far each arrow key moves in the map, whose rows have 32 squares. @type {Record<string, number>} */
const MOVES = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -32, ArrowDown: 32 };

/** @param {Counts} counts */
export const accessesOf = ({ loads, stores }) => loads + stores;

/** @param {Memory} memory @param {Measured} measured @returns {Coverage} */
function coverageOf(memory, { elements, addresses, untouched }) {
  if (elements) {
    const total = elements.dimensions.reduce((product, length) => product * length, 1);
    return { ...elements, unit: "element", total, name: (index) => subscriptsAt(elements.dimensions, 1, index) };
  }
  /** @template {Stretch} Each @param {Each} stretch */
  const spanOf = (stretch) => ({ ...stretch, first: stretch.offset, count: stretch.bytes });
  const last = addresses.at(-1);
  const total = memory.bytes ?? (last ? last.offset + last.bytes : 0);
  return { unit: "byte", total, touched: addresses.map(spanOf), untouched: untouched.map(spanOf), name: (index) => `byte ${count(index)}` };
}

/** @param {Coverage} coverage @param {Span} span */
const spanText = ({ name }, { first, count: length }) => (length === 1 ? name(first) : `${name(first)} to ${name(first + length - 1)}`);

/** The memory cut into equal cells, each with the counts of its hottest place. @param {Coverage} coverage */
function addressCells({ total, touched }) {
  let size = 1;
  while (size * ADDRESS_CELLS < total) size *= 2;
  const cells = Array.from({ length: Math.ceil(total / size) }, (_, at) => ({ first: at * size, count: Math.min(size, total - at * size), hottest: 0, loads: 0, stores: 0 }));
  for (const { first, count: length, loads, stores } of touched) {
    for (const cell of cells.slice(Math.floor(first / size), Math.ceil((first + length) / size))) {
      if (loads + stores > accessesOf(cell)) Object.assign(cell, { loads, stores, hottest: Math.max(first, cell.first) });
    }
  }
  return cells;
}

/** One stop for the Tab key. The pointer and the arrow keys choose the square that is read out. @param {HTMLElement[]} squares @param {number} start */
function readableMap(squares, start) {
  const readout = make("output.note", "Point at a square, or use the arrow keys, to read it.");
  squares.forEach((square, at) => {
    square.tabIndex = at === start ? 0 : -1;
    square.onpointerenter = square.onfocus = () => readout.replaceChildren(square.title);
    square.onkeydown = (event) => {
      const next = squares[at + MOVES[event.key]];
      if (!next) return;
      event.preventDefault();
      [square.tabIndex, next.tabIndex] = [-1, 0];
      next.focus();
    };
  });
  return [make("div.addresses", squares), readout];
}

/** @param {Coverage} coverage */
function addressHeatView(coverage) {
  const cells = addressCells(coverage);
  const hottest = greatest(cells, accessesOf);
  if (!hottest || accessesOf(hottest) === 0) return [];
  // With counts missing, the profile lists nothing as untouched.
  const isWhole = coverage.untouched.length > 0;
  const squares = cells.map((cell) => {
    const span = spanText(coverage, cell);
    if (accessesOf(cell) === 0) return titled(make(isWhole ? "button.untouched" : "button"), `${span}: ${isWhole ? "never touched" : "nothing counted"}`);
    const text = cell.count === 1 ? accessesText(cell) : `most at ${coverage.name(cell.hottest)}, with ${accessesText(cell)}`;
    return titled(shaded(make("button"), accessesOf(cell), accessesOf(hottest)), `${span}: ${text}`);
  });
  return [
    make("h4", "By address"),
    make("p.hottest", "Hottest: ", make("code", coverage.name(hottest.hottest)), `, with ${accessesText(hottest)}.`),
    ...readableMap(squares, cells.indexOf(hottest)),
    make("p.note", `Each square is ${counted(cells[0].count, coverage.unit)}${isWhole ? "; striped ones were never touched" : ""}.`),
  ];
}

/** @param {Coverage} coverage */
function untouchedView(coverage) {
  const { untouched, total, unit } = coverage;
  const missed = untouched.reduce((sum, gap) => sum + gap.count, 0);
  const list = make("ul.gaps");
  const more = paged(list, untouched, (gap) => make("li", make("code", spanText(coverage, gap))), { page: PAGE_OF_GAPS });
  return missed > 0 ? [make("h4", `Never touched: ${count(missed)} of ${counted(total, unit)}`), list, more] : [];
}

/** @param {Memory} memory @param {Measured} measured */
export function coverageView(memory, measured) {
  const coverage = coverageOf(memory, measured);
  return [...addressHeatView(coverage), ...untouchedView(coverage)];
}
