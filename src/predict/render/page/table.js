// A kernel's table of memories.

import { badge, concernsOf, gravity, verdictBadge } from "./concerns.js";
import { make, placeView, titled } from "./dom.js";
import { costOf, figureOf, figureView, isBuilt, kindView, predictedView, shapeText } from "./figures.js";
import { memoryView } from "./memory.js";
import { nameOf, shortName } from "./names.js";
import { memoryPath } from "./outline.js";
import { isPrinting, paged } from "./paging.js";
import { choose, chosen, isOpen, isOpened } from "./state.js";
import { count, counted, mainBlocksText, shortPlace } from "./text.js";

/** @import {Hit, Match, Query} from "./search.js" */

/**
 * @typedef {object} Column
 * @property {string} id Its name in the address.
 * @property {string} title
 * @property {(memory: Memory) => string | number | null} key Text sorts upwards at first, and numbers downwards.
 * @property {(memory: Memory) => Child | Child[]} cell
 * @property {"text" | "marks" | "number"} holds
 */

const COLLATOR = new Intl.Collator("en", { numeric: true });

/** @param {string} id @param {string} title @param {import("./figures.js").Figure} figure @param {(number: number) => string} inWords @returns {Column} */
function figureColumn(id, title, figure, inWords) {
  return { id, title, holds: "number", key: (memory) => figureOf(memory, figure), cell: (memory) => figureView(memory, figure, inWords) };
}

/** The verdict, and a badge for each other kind of concern. @param {Memory} memory */
function marksView(memory) {
  const kinds = new Set(concernsOf(memory).map((concern) => concern.kind));
  const others = [...kinds].filter((kind) => kind !== memory.system.verdict);
  return [verdictBadge(memory.system.verdict), ...others.flatMap((kind) => [" ", badge(kind)])];
}

/** @param {number | null} loads @param {number | null} stores */
const pairText = (loads, stores) => (loads === null || stores === null ? null : `${count(loads)}\u00a0/\u00a0${count(stores)}`);

/** @type {Column[]} */
const COLUMNS = [
  { id: "name", title: "Memory", holds: "text", key: nameOf, cell: (memory) => titled(make("button", shortName(nameOf(memory))), nameOf(memory)) },
  { id: "line", title: "Declared", holds: "text", key: ({ location }) => shortPlace(location), cell: ({ location }) => location && placeView(location) },
  { id: "bytes", title: "Shape", holds: "marks", key: (memory) => memory.bytes, cell: shapeText },
  { id: "verdict", title: "Verdict", holds: "marks", key: (memory) => gravity(concernsOf(memory)), cell: marksView },
  { id: "kind", title: "Kind", holds: "text", key: ({ system }) => system.kind, cell: kindView },
  {
    id: "accesses",
    title: "Loads\u00a0/\u00a0stores a cycle",
    holds: "number",
    key: ({ system }) => (system.reads ?? 0) + (system.writes ?? 0),
    cell: ({ system }) => pairText(system.reads, system.writes),
  },
  figureColumn("banks", "Banks", "banks", count),
  figureColumn("width", "Width", "bank_width", (bytes) => `${count(bytes)}\u00a0B`),
  figureColumn("depth", "Depth", "depth", (words) => counted(words, "word").replace(" ", "\u00a0")),
  {
    id: "replicates",
    title: "Replicates",
    holds: "number",
    key: ({ system }) => system.replicates,
    cell: (memory) => (isBuilt(memory) && memory.system.replicates ? predictedView(count(memory.system.replicates)) : null),
  },
  { id: "blocks", title: "Estimate", holds: "number", key: costOf, cell: ({ estimate }) => mainBlocksText(estimate) },
];

/** @type {Column} */
const MEASURED_COLUMN = {
  id: "measured",
  title: "Measured",
  holds: "number",
  key: ({ measured }) => (measured ? measured.loads + measured.stores : null),
  cell: ({ measured }) => measured && pairText(measured.loads, measured.stores),
};

/** Exact names first; then by the chosen column, by need of attention, and by cost. @param {Hit[]} hits @param {Column[]} columns */
function sorted(hits, columns) {
  const sort = chosen("sort") ?? "";
  const column = columns.find(({ id }) => sort === id || sort === `-${id}`);
  /** @param {Memory} a @param {Memory} b */
  const byColumn = (a, b) => {
    if (!column) return 0;
    const [first, second] = sort.startsWith("-") ? [column.key(b), column.key(a)] : [column.key(a), column.key(b)];
    return column.holds === "text" ? COLLATOR.compare(`${first}`, `${second}`) : Number(first ?? -1) - Number(second ?? -1);
  };
  /** @param {Memory} a @param {Memory} b */
  const byDefault = (a, b) => gravity(concernsOf(b)) - gravity(concernsOf(a)) || costOf(b) - costOf(a);
  return hits.toSorted((a, b) => Number(b.isExact) - Number(a.isExact) || byColumn(a.memory, b.memory) || byDefault(a.memory, b.memory));
}

/** @param {Column} column @param {string} path The kernel's. @param {(focus: string) => void} redraw */
function headingView(column, path, redraw) {
  const [up, down] = [column.id, `-${column.id}`];
  const [first, second] = column.holds === "text" ? [up, down] : [down, up];
  const button = make("button", column.title);
  button.id = `${path}:sort:${column.id}`;
  button.onclick = () => {
    choose({ sort: chosen("sort") === first ? second : first });
    redraw(button.id);
  };
  const heading = make(`th.${column.holds}`, button);
  if (chosen("sort") === up) heading.ariaSort = "ascending";
  if (chosen("sort") === down) heading.ariaSort = "descending";
  return heading;
}

/** A memory's row, and under it the details while it is open. @param {Hit} hit @param {string} path @param {Column[]} columns @param {Query} query */
function rowsView({ memory, isExact }, path, columns, query) {
  const cells = columns.map((column) => {
    const cell = make(`td.${column.holds}.by-${column.id}`, column.cell(memory));
    cell.dataset.title = column.title;
    return cell;
  });
  const row = make("tr.memory", cells);
  const rows = make("tbody", row);
  const toggle = /** @type {HTMLElement} */ (cells[0].firstElementChild);
  const searched = isExact ? query.element : null;
  /** @param {boolean} opens */
  const show = (opens) => {
    toggle.ariaExpanded = `${opens}`;
    row.nextElementSibling?.remove();
    if (!opens) return;
    const cell = make("td", memoryView(memory, path, searched));
    cell.setAttribute("colspan", `${columns.length}`);
    row.after(make("tr.detail", cell));
  };
  row.id = path;
  row.onclick = () => {
    const opens = toggle.ariaExpanded === "false";
    choose(opens ? { [path]: "open", at: path } : { [path]: searched && "closed", at: null });
    show(opens);
  };
  show(isOpen(path, searched !== null || (isPrinting() && concernsOf(memory).length > 0)));
  return rows;
}

/** @param {Match} match @param {Query} query @param {(focus: string) => void} redraw */
export function tableView({ entry, hits }, query, redraw) {
  const columns = entry.kernel.measured ? [...COLUMNS, MEASURED_COLUMN] : COLUMNS;
  const table = make("table.memories", make("thead", make("tr", columns.map((column) => headingView(column, entry.path, redraw)))));
  /** @param {Hit} hit */
  const pathOf = (hit) => memoryPath(entry, hit.index);
  const more = paged(table, sorted(hits, columns), (hit) => rowsView(hit, pathOf(hit), columns, query), { isWanted: (hit) => isOpened(pathOf(hit)) });
  return [table, more];
}
