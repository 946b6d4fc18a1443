// A kernel's table of memories.

import { badge, concernsOf, gravity, verdictBadge } from "./concerns.js";
import { make, placeView, titled } from "./dom.js";
import { builtView, costOf, costText, figureOf, figureView, isBuilt, kindView, sizeView } from "./figures.js";
import { memoryView } from "./memory.js";
import { nameOf } from "./names.js";
import { memoryLabels, memoryPath } from "./outline.js";
import { isPrinting, paged } from "./paging.js";
import { choose, chosen, isOpen, isOpened } from "./state.js";
import { count, counted, shortPlace } from "./text.js";

/** @import {Hit, Match, Query} from "./search.js" */

/**
 * @typedef {object} Column
 * @property {string} id Its name in the address.
 * @property {string} title
 * @property {(memory: Memory) => string | (number | null)[]} key Text sorts upwards at first. Numbers sort downwards, by the first that differs.
 * @property {(memory: Memory, label: string) => Child | Child[]} cell
 * @property {"text" | "marks" | "number"} holds
 */

const COLLATOR = new Intl.Collator("en", { numeric: true });

/** @param {string} id @param {string} title @param {import("./figures.js").Figure} figure @param {(number: number) => string} inWords @returns {Column} */
function figureColumn(id, title, figure, inWords) {
  return { id, title, holds: "number", key: (memory) => [figureOf(memory, figure)], cell: (memory) => figureView(memory, figure, inWords) };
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
  { id: "name", title: "Memory", holds: "text", key: nameOf, cell: (memory, label) => titled(make("button", label), nameOf(memory)) },
  { id: "line", title: "Declared", holds: "text", key: ({ location }) => shortPlace(location), cell: ({ location }) => location && placeView(location) },
  { id: "bytes", title: "Size", holds: "number", key: (memory) => [memory.bytes], cell: sizeView },
  { id: "verdict", title: "Verdict", holds: "marks", key: (memory) => [gravity(concernsOf(memory))], cell: marksView },
  { id: "kind", title: "Kind", holds: "text", key: ({ system }) => system.kind, cell: kindView },
  {
    id: "accesses",
    title: "Loads\u00a0/\u00a0stores a cycle",
    holds: "number",
    key: ({ system }) => [system.reads, system.writes],
    cell: ({ system }) => pairText(system.reads, system.writes),
  },
  figureColumn("banks", "Banks", "banks", count),
  figureColumn("width", "Width", "bank_width", (bytes) => `${count(bytes)}\u00a0B`),
  figureColumn("depth", "Depth", "depth", (words) => counted(words, "word").replace(" ", "\u00a0")),
  {
    id: "replicates",
    title: "Replicates",
    holds: "number",
    key: ({ system }) => [system.replicates],
    cell: (memory) => (isBuilt(memory) && memory.system.replicates ? builtView(memory, count(memory.system.replicates)) : null),
  },
  { id: "blocks", title: "Blocks", holds: "number", key: costOf, cell: costText },
];

/** @type {Column} */
const MEASURED_COLUMN = {
  id: "measured",
  title: "Measured",
  holds: "number",
  key: ({ measured }) => [measured?.loads ?? null, measured?.stores ?? null],
  cell: ({ measured }) => measured && pairText(measured.loads, measured.stores),
};

/** @param {ReturnType<Column["key"]>} a @param {ReturnType<Column["key"]>} b */
function compareKeys(a, b) {
  if (typeof a === "string" || typeof b === "string") return COLLATOR.compare(`${a}`, `${b}`);
  return a.map((number, at) => (number ?? -1) - (b[at] ?? -1)).find(Boolean) ?? 0;
}

/** By the chosen column; then exact names first, and by need of attention and by cost. @param {Hit[]} hits @param {Column[]} columns */
function sorted(hits, columns) {
  const sort = chosen("sort") ?? "";
  const column = columns.find(({ id }) => sort === id || sort === `-${id}`);
  /** @param {Memory} a @param {Memory} b */
  const byColumn = (a, b) => {
    if (!column) return 0;
    return (sort.startsWith("-") ? -1 : 1) * compareKeys(column.key(a), column.key(b));
  };
  /** @param {Memory} a @param {Memory} b */
  const byDefault = (a, b) => gravity(concernsOf(b)) - gravity(concernsOf(a)) || compareKeys(costOf(b), costOf(a));
  return hits.toSorted((a, b) => byColumn(a.memory, b.memory) || Number(b.isExact) - Number(a.isExact) || byDefault(a.memory, b.memory));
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

/** A memory's row, and under it the details while it is open. @param {Hit} hit @param {string} label @param {string} path @param {Column[]} columns @param {Query} query */
function rowsView({ memory, isExact }, label, path, columns, query) {
  const cells = columns.map((column) => {
    const cell = make(`td.${column.holds}.by-${column.id}`, column.cell(memory, label));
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
  const isWorthPaper = concernsOf(memory).length > 0 || Boolean(memory.measured?.addresses.length);
  show((isPrinting() && isWorthPaper) || isOpen(path, searched !== null));
  return rows;
}

/** @param {Match} match @param {Query} query @param {(focus: string) => void} redraw */
export function tableView({ entry, hits }, query, redraw) {
  const columns = entry.kernel.measured ? [...COLUMNS, MEASURED_COLUMN] : COLUMNS;
  const table = make("table.memories", make("thead", make("tr", columns.map((column) => headingView(column, entry.path, redraw)))));
  /** @param {Hit} hit */
  const pathOf = (hit) => memoryPath(entry, hit.index);
  const more = paged(table, sorted(hits, columns), (hit) => rowsView(hit, memoryLabels(entry.kernel)[hit.index], pathOf(hit), columns, query), { isWanted: (hit) => isOpened(pathOf(hit)) });
  return [table, more];
}
