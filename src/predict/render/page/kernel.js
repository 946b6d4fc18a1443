// A kernel: a line that sums it up, and what it shows when it is open.

import { kernelConcerns, tallyView } from "./concerns.js";
import { findingView, make, nameView, section, titled } from "./dom.js";
import { launchesView } from "./measured.js";
import { kernelName, nameOf, shortName } from "./names.js";
import { isPrinting, paged } from "./paging.js";
import { sitesView } from "./sites.js";
import { choose, isOpen } from "./state.js";
import { tableView } from "./table.js";
import { count, counted, dotted, m20kText } from "./text.js";

/** @import {Match, Query} from "./search.js" */

/** Deeper calls are numbered rather than indented further. */
const DEEPEST_INDENT = 12;

const PAGE_OF_CALLS = 20;

/** @param {Kernel} kernel */
function callTreeView(kernel) {
  const annotated = new Map(kernel.functions.map((each) => [each.id, each]));
  /** @param {Kernel["call_tree"][number]} call */
  const callView = (call) => {
    const own = call.repeated ? undefined : annotated.get(call.id);
    const remark = dotted(call.depth > DEEPEST_INDENT && `depth ${call.depth}`, call.repeated && "see above");
    const texts = own?.annotations.flatMap((text) => [" ", make("code.annotation", text)]);
    const row = make("div.call", call.depth > 0 && "└ ", nameView(nameOf(call)), remark && make("small", ` ${remark}`), texts, own?.findings.map(findingView));
    row.style.setProperty("--depth", `${Math.min(call.depth, DEEPEST_INDENT)}`);
    return row;
  };
  const tree = make("div");
  const more = paged(tree, kernel.call_tree, callView, { page: PAGE_OF_CALLS, isWanted: (call) => !call.repeated && Boolean(annotated.get(call.id)?.findings.length) });
  return section("Calls to annotated functions", tree, more);
}

/** @param {Kernel} kernel */
function mergeGroupsView(kernel) {
  const names = new Map(kernel.memories.map((memory) => [memory.id, shortName(nameOf(memory))]));
  const list = make("div");
  const more = paged(list, kernel.merge_groups, ({ name, direction, memories }) =>
    make("div", make("code", name), ` by ${direction}: ${memories.map((id) => names.get(id) ?? `%${id}`).join(", ")}`),
  );
  return section("Merge groups", list, more);
}

/** @param {Match} match @param {Query} query @param {(focus: string) => void} redraw */
function kernelBody(match, query, redraw) {
  const { kernel } = match.entry;
  const name = kernelName(kernel);
  return make(
    "div",
    shortName(name) !== name && make("p", nameView(name)),
    kernel.measured && launchesView(kernel.measured),
    match.hits.length > 0 ? tableView(match, query, redraw) : make("p.note", kernel.memories.length > 0 ? "No memory matches." : "No on-chip memory."),
    kernel.merge_groups.length > 0 && mergeGroupsView(kernel),
    kernel.unresolved_sites.length > 0 && section("Instructions whose pointer is unresolved", sitesView(kernel.unresolved_sites, null)),
    kernel.call_tree.length > 0 && callTreeView(kernel),
  );
}

/** @param {Match} match */
function summaryView({ entry: { kernel }, hits }) {
  const share = hits.length < kernel.memories.length ? `${count(hits.length)} of ` : "";
  const totals = dotted(
    share + counted(kernel.memories.length, "memory", "memories"),
    kernel.bytes > 0 && counted(kernel.bytes, "byte"),
    kernel.m20k > 0 && m20kText(kernel.m20k),
    kernel.measured && counted(kernel.measured.launches, "launch", "launches"),
  );
  const name = titled(make("b", shortName(kernelName(kernel))), kernelName(kernel));
  return make("summary", name, " ", tallyView(kernelConcerns(kernel)), make("small", totals));
}

/** Whether opening it shows anything. @param {Match} match */
export const hasContent = ({ entry: { kernel }, hits }) => hits.length + kernel.call_tree.length + kernel.unresolved_sites.length > 0 || Boolean(kernel.measured);

/** @param {Match} match @param {boolean} opensByDefault @param {Query} query @param {(focus: string) => void} redraw */
export function kernelView(match, opensByDefault, query, redraw) {
  const { path } = match.entry;
  const summary = summaryView(match);
  const view = /** @type {HTMLDetailsElement} */ (make("details.kernel", summary));
  const fill = () => {
    if (view.childElementCount === 1) view.append(kernelBody(match, query, redraw));
  };
  view.id = path;
  view.open = isPrinting() ? hasContent(match) : isOpen(path, opensByDefault);
  if (view.open) fill();
  // Not on `toggle`, which also fires for the lines above.
  summary.onclick = () => choose(view.open ? { [path]: "closed", at: null } : { [path]: "open", at: path });
  view.ontoggle = fill;
  return view;
}
