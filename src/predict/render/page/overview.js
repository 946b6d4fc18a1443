// The top of the page: what needs attention and what costs most, across all kernels.

import { badge, concernsOf, findingConcern, gravity } from "./concerns.js";
import { make, nameView, proseView, section, shaded } from "./dom.js";
import { kernelName, nameOf, shortName } from "./names.js";
import { memoryPath } from "./outline.js";
import { isPrinting, paged } from "./paging.js";
import { once } from "./pool.js";
import { stepTo } from "./state.js";
import { baseName, counted, dotted, duration, m20kText, shortPlace } from "./text.js";

/** @import {Concern} from "./concerns.js" */
/** @import {Entry} from "./outline.js" */

/**
 * A memory or an annotated function, under the first of the kernels that share it.
 * @typedef {{name: string, entry: Entry, index: number | null, kernels: number, concerns: Concern[], m20k: number}} Subject
 */

const PAGE_OF_SUBJECTS = 5;

/** The tables that follow have every cost. */
const PRINTED_COSTS = 10;

const subjectsOf = once((/** @type {Entry[]} */ entries) => {
  /** @type {Map<Named, Subject>} */
  const subjects = new Map();
  /** @param {Named} named @param {Omit<Subject, "name" | "kernels">} subject */
  const add = (named, subject) => {
    const known = subjects.get(named);
    if (known) known.kernels++;
    else subjects.set(named, { ...subject, name: nameOf(named), kernels: 1 });
  };
  for (const entry of entries) {
    entry.kernel.memories.forEach((memory, index) => add(memory, { entry, index, concerns: concernsOf(memory), m20k: memory.estimate?.m20k ?? 0 }));
    for (const each of entry.kernel.functions.filter((each) => each.findings.length > 0)) {
      add(each, { entry, index: null, concerns: each.findings.map(findingConcern), m20k: 0 });
    }
  }
  return [...subjects.values()].sort((a, b) => b.m20k - a.m20k);
});

/** A link that opens a kernel, or a memory in it. @param {string} name @param {Entry} entry @param {number | null} index */
function linkView(name, entry, index) {
  const link = make("a", shortName(name));
  const aim = () => link.setAttribute("href", stepTo(entry.path, index === null ? entry.path : memoryPath(entry, index)));
  aim();
  // Rows may have been opened since it was drawn.
  link.onclick = aim;
  return link;
}

/** @param {Subject} subject */
function subjectView({ name, entry, index, kernels }) {
  const others = kernels > 1 ? ` and ${counted(kernels - 1, "other")}` : "";
  const where = dotted(shortName(kernelName(entry.kernel)) + others, !entry.isOfOnlyModule && baseName(entry.module.source));
  return make("span", linkView(name, entry, index), make("small", ` in ${where}`));
}

/** @param {Subject[]} subjects The costliest first. @param {number} leftOut */
function attentionView(subjects, leftOut) {
  const troubled = subjects.filter((subject) => subject.concerns.length > 0).sort((a, b) => gravity(b.concerns) - gravity(a.concerns));
  /** @param {Subject} subject */
  const itemOf = (subject) => {
    const kinds = new Set(subject.concerns.map((concern) => concern.kind));
    return make("li", subjectView(subject), [...kinds].flatMap((kind) => [" ", badge(kind)]), make("div.note", proseView(subject.concerns[0].text)));
  };
  const list = make("ol.attention");
  const more = paged(list, troubled, itemOf, { page: PAGE_OF_SUBJECTS });
  const caveat = leftOut > 0 && make("p.note", `This page leaves out ${counted(leftOut, "memory", "memories")}, and says nothing of those.`);
  return section("Needs attention", troubled.length > 0 ? [list, more] : make("p", "Nothing: no memory is predicted to stall, and there is no finding."), caveat);
}

/**
 * Items with bars, the largest first. Those of no size are left out.
 * @template Item
 * @param {{kind: string, title: string, items: Item[], size: (item: Item) => number, label: (item: Item) => Child, inWords: (size: number) => string}} ranking
 */
function rankingView({ kind, title, items, size, label, inWords }) {
  const ranked = items.filter((item) => size(item) > 0).sort((a, b) => size(b) - size(a));
  /** @param {Item} item */
  const itemOf = (item) => make("li", label(item), make("span.number", inWords(size(item))), shaded(make("span.bar"), size(item), size(ranked[0])));
  const list = make(`ol.ranking.${kind}`);
  return ranked.length > 0 && section(title, list, paged(list, ranked, itemOf, { page: PAGE_OF_SUBJECTS }));
}

/** @param {Subject[]} subjects The costliest first. */
function costsView(subjects) {
  const items = isPrinting() ? subjects.slice(0, PRINTED_COSTS) : subjects;
  return rankingView({ kind: "costs", title: "Costs most", items, size: (subject) => subject.m20k, label: subjectView, inWords: m20kText });
}

/** @param {Entry[]} entries @param {Profile} profile */
function profileViews(entries, profile) {
  const times = rankingView({
    kind: "times",
    title: "Ran longest on the emulator",
    items: entries,
    size: ({ kernel }) => kernel.measured?.total_ns ?? 0,
    label: (entry) => linkView(kernelName(entry.kernel), entry, null),
    inWords: duration,
  });
  const calls = rankingView({
    kind: "calls",
    title: "Called most",
    items: profile.functions,
    size: (each) => each.calls,
    label: (each) => make("span", nameView(each.name), make("small", ` ${shortPlace(each.location)}`)),
    inWords: (number) => counted(number, "call"),
  });
  return [times, calls];
}

/** The blocks of the memories that an earlier kernel has listed too. @param {Entry[]} entries */
function countedAgain(entries) {
  const seen = new Set();
  let blocks = 0;
  for (const { module, kernel } of entries) {
    for (const memory of kernel.memories.filter((each) => each.system.shared_by)) {
      const key = `${module.source} ${memory.id} ${memory.name}`;
      if (seen.has(key)) blocks += memory.estimate?.m20k ?? 0;
      seen.add(key);
    }
  }
  return blocks;
}

/** @param {Entry[]} entries */
export function totalsText(entries) {
  const kernels = entries.map((entry) => entry.kernel).filter((kernel) => kernel.name !== null);
  const m20k = kernels.reduce((sum, kernel) => sum + kernel.m20k, 0) - countedAgain(entries);
  const memories = kernels.reduce((sum, kernel) => sum + kernel.memories.length, 0);
  return dotted(counted(kernels.length, "kernel"), counted(memories, "memory", "memories"), m20k > 0 && m20kText(m20k));
}

/** @param {Entry[]} entries @param {Profile | undefined} profile */
export function overviewView(entries, profile) {
  const subjects = subjectsOf(entries);
  const leftOut = entries.reduce((sum, { kernel }) => sum + kernel.left_out, 0);
  return make("div.overview.columns", attentionView(subjects, leftOut), costsView(subjects), profile && profileViews(entries, profile));
}
