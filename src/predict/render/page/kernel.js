// A kernel: a line that sums it up, and what it shows when it is open.

import { activityView } from "./activity.js";
import { kernelConcerns, tallyView } from "./concerns.js";
import { DEEPEST_INDENT, expandable, findingView, indented, make, nameView, section, titled } from "./dom.js";
import { hardwareView } from "./hardware.js";
import { loopsView } from "./loops.js";
import { kernelName, nameOf, shortName } from "./names.js";
import { marked } from "./origin.js";
import { isPrinting, paged } from "./paging.js";
import { sitesView } from "./sites.js";
import { choose, isOpen } from "./state.js";
import { tableView } from "./table.js";
import { count, counted, dotted, m20kText } from "./text.js";
import { cyclesText, loopsOf } from "./timing.js";

/** @import {Match, Query} from "./search.js" */

const PAGE_OF_CALLS = 20;

/** @param {Kernel} kernel */
function callTreeView(kernel) {
  const annotated = new Map(kernel.functions.map((each) => [each.id, each]));
  /** @param {Kernel["call_tree"][number]} call */
  const callView = (call) => {
    const own = call.repeated ? undefined : annotated.get(call.id);
    const remark = dotted(call.depth > DEEPEST_INDENT && `depth ${call.depth}`, call.repeated && "see above");
    const texts = own?.annotations.flatMap((text) => [" ", make("code.annotation", text)]);
    return indented(make("div.call", nameView(nameOf(call)), remark && make("small", ` ${remark}`), texts, own?.findings.map(findingView)), call.depth);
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
  const { entry, hits, isWhole } = match;
  const { kernel, label } = entry;
  const name = kernel.name ?? label;
  const none = kernel.memories.length + kernel.left_out > 0 ? "No memory matches." : "No on-chip memory.";
  return make(
    "div",
    label !== name && make("p", expandable(label, () => [name])),
    isWhole && kernel.measured && activityView(kernel.measured),
    isWhole && loopsOf(kernel).length > 0 && loopsView(entry),
    section("Memories", hits.length > 0 ? tableView(match, query, redraw) : make("p.note", none)),
    isWhole && !kernel.measured && make("div.columns", hardwareView(kernel)),
    kernel.merge_groups.length > 0 && mergeGroupsView(kernel),
    kernel.unresolved_sites.length > 0 && section("Instructions whose pointer is unresolved", sitesView(kernel.unresolved_sites, null)),
    kernel.call_tree.length > 0 && callTreeView(kernel),
  );
}

/** @param {Match} match */
function summaryView({ entry: { kernel, label }, hits }) {
  const all = kernel.memories.length + kernel.left_out;
  const [m20k, dsp] = kernel.measured ? [kernel.m20k, 0] : [kernel.total.m20k ?? 0, kernel.total.dsp ?? 0];
  const totals = dotted(
    kernel.measured ? counted(kernel.measured.launches, "launch", "launches") : kernel.name && cyclesText(kernel),
    all > 0 && (hits.length < all ? `${count(hits.length)} of ` : "") + counted(all, "memory", "memories"),
    kernel.bytes > 0 && counted(kernel.bytes, "byte"),
    m20k > 0 && marked(kernel, m20kText(m20k)),
    dsp > 0 && marked(kernel, `${count(dsp)}\u00a0DSP`),
  );
  return make("summary", titled(make("b", label), kernel.name ?? kernelName(kernel)), " ", tallyView(kernelConcerns(kernel)), make("small", totals));
}

/** Whether opening it shows anything. @param {Match} match */
export function hasContent({ entry: { kernel }, hits }) {
  const lists = [hits, loopsOf(kernel), kernel.call_tree, kernel.unresolved_sites];
  return lists.some((list) => list.length > 0) || (kernel.measured ? kernel.measured.launches > 0 : kernel.stages.some((stage) => stage.items));
}

/**
 * Something that opens, whose body is not drawn until then.
 * @param {string} selector
 * @param {HTMLElement} summary
 * @param {string} path
 * @param {boolean} opensByDefault On paper, this alone decides.
 * @param {() => HTMLElement} body
 */
export function foldView(selector, summary, path, opensByDefault, body) {
  const view = /** @type {HTMLDetailsElement} */ (make(selector, summary));
  const fill = () => {
    if (view.open && view.childElementCount === 1) view.append(body());
  };
  view.id = path;
  view.open = isPrinting() ? opensByDefault : isOpen(path, opensByDefault);
  fill();
  // Not on `toggle`, which also fires for the lines above.
  summary.onclick = () => choose(view.open ? { [path]: "closed", at: null } : { [path]: "open", at: path });
  view.ontoggle = fill;
  return view;
}

/** @param {Match} match @param {boolean} opensByDefault @param {Query} query @param {(focus: string) => void} redraw */
export function kernelView(match, opensByDefault, query, redraw) {
  const opens = isPrinting() ? hasContent(match) : opensByDefault;
  return foldView("details.folded.kernel", summaryView(match), match.entry.path, opens, () => kernelBody(match, query, redraw));
}
