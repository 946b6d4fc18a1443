// Lists load and store instructions, one row for each source line.

import { expandable, make, nameView, placeView } from "./dom.js";
import { shortName } from "./names.js";
import { paged, pagedTable } from "./paging.js";
import { count, counted, placeText, runText } from "./text.js";

/** @typedef {Counts & {location: Place | null, banks: Run[] | null, functions: Set<string>}} Line */

/** @param {Run[]} runs */
function united(runs) {
  /** @type {Run[]} */
  const union = [];
  for (const [first, last] of runs.toSorted((a, b) => a[0] - b[0])) {
    const latest = union.at(-1);
    if (latest && first <= latest[1] + 1) latest[1] = Math.max(latest[1], last);
    else union.push([first, last]);
  }
  return union;
}

/** Sites without a line are grouped by function. @param {Site[]} sites @param {string | null} owner The function of the sites that name none. */
function byLine(sites, owner) {
  /** @type {Map<string, Line>} */
  const lines = new Map();
  for (const { location, loads, stores, banks, function: name = owner } of sites) {
    const key = placeText(location) || shortName(name ?? "");
    const line = lines.get(key) ?? { location, loads: 0, stores: 0, banks: banks && [], functions: new Set() };
    lines.set(key, line);
    line.loads += loads;
    line.stores += stores;
    line.banks = line.banks && banks && united([...line.banks, ...banks]);
    if (name) line.functions.add(name);
  }
  /** @param {Place | null} a @param {Place | null} b */
  const order = (a, b) => (a?.file ?? "").localeCompare(b?.file ?? "") || (a?.line ?? 0) - (b?.line ?? 0);
  return [...lines.values()].sort((a, b) => order(a.location, b.location));
}

/** The functions that one line was compiled into: a template or a generic lambda makes many. @param {string[]} names */
function functionsView(names) {
  if (names.length < 2) return names.map(nameView);
  const whole = () => {
    const list = make("ol");
    return [list, paged(list, names, (name) => make("li", name), { page: 4 })];
  };
  return expandable(`${shortName(names[0])} and ${counted(names.length - 1, "other")}`, whole);
}

/** @param {Run[] | null} banks */
export const banksText = (banks) => (banks ? banks.map(runText).join(", ") || "none" : "any");

/**
 * @param {Site[]} sites
 * @param {string | null} owner The function of the sites that name none.
 * @param {Counts} [unresolved] Further sites, which are listed with the kernel.
 */
export function sitesView(sites, owner, unresolved = { loads: 0, stores: 0 }) {
  const lines = byLine(sites, owner);
  const rest = { ...unresolved, location: null, banks: null, functions: new Set() };
  if (rest.loads + rest.stores > 0) lines.push(rest);
  if (lines.length === 0) return make("p.note", "No instruction touches it.");

  const hasBanks = lines.some((line) => line.banks);
  /** @param {Line} line */
  const cellsOf = (line) => [
    line === rest ? make("i", "unresolved") : placeView(line.location),
    count(line.loads),
    count(line.stores),
    ...(hasBanks ? [banksText(line.banks)] : []),
    line === rest ? "Its address escapes, so the kernel's unresolved instructions may touch it." : functionsView([...line.functions]),
  ];
  /** @param {"loads" | "stores"} field */
  const total = (field) => count(lines.reduce((sum, line) => sum + line[field], 0));
  const headings = ["Line", "#Loads", "#Stores", ...(hasBanks ? ["Banks"] : []), "Function"];
  return pagedTable("sites", headings, lines, cellsOf, { totals: lines.length > 1 ? ["Total", total("loads"), total("stores")] : undefined });
}
