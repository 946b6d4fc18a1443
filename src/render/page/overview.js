// The top of the page: what needs attention and what costs most, across all kernels.

import { badge, concernsOf, findingConcern, gravity } from "./concerns.js";
import { make, section, shaded } from "./dom.js";
import { kernelName, nameOf, shortName } from "./names.js";
import { memoryPath } from "./outline.js";
import { paged } from "./paging.js";
import { once } from "./pool.js";
import { stepTo } from "./state.js";
import { count, counted, dotted } from "./text.js";

/** @import {Concern} from "./concerns.js" */
/** @import {Entry} from "./outline.js" */

/**
 * A memory or an annotated function, under the first of the kernels that share it.
 * @typedef {{name: string, entry: Entry, index: number | null, kernels: number, concerns: Concern[], m20k: number}} Subject
 */

const PAGE_OF_SUBJECTS = 5;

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

/** @param {Subject} subject */
function subjectLink({ name, entry, index, kernels }) {
  const link = make("a", shortName(name));
  const aim = () => link.setAttribute("href", stepTo(entry.path, index === null ? entry.path : memoryPath(entry, index)));
  aim();
  // Rows may have been opened since it was drawn.
  link.onclick = aim;
  const others = kernels > 1 ? ` and ${counted(kernels - 1, "other")}` : "";
  return [link, make("small", ` in ${shortName(kernelName(entry.kernel))}${others}`)];
}

/** @param {Subject[]} subjects The costliest first. */
function attentionView(subjects) {
  const troubled = subjects.filter((subject) => subject.concerns.length > 0).sort((a, b) => gravity(b.concerns) - gravity(a.concerns));
  /** @param {Subject} subject */
  const itemOf = (subject) => {
    const kinds = new Set(subject.concerns.map((concern) => concern.kind));
    return make("li", subjectLink(subject), [...kinds].flatMap((kind) => [" ", badge(kind)]), make("div.note", subject.concerns[0].text));
  };
  const list = make("ol.attention");
  const more = paged(list, troubled, itemOf, { page: PAGE_OF_SUBJECTS });
  return section("Needs attention", troubled.length > 0 ? [list, more] : make("p", "Nothing: no memory is predicted to stall, and there is no finding."));
}

/** @param {Subject[]} subjects The costliest first. */
function costView(subjects) {
  const costly = subjects.filter((subject) => subject.m20k > 0);
  /** @param {Subject} subject */
  const itemOf = (subject) =>
    make("li", make("span", subjectLink(subject)), make("span.number", `~${count(subject.m20k)}\u00a0M20K`), shaded(make("span.bar"), subject.m20k, costly[0].m20k));
  const list = make("ol.costs");
  return costly.length > 0 && section("Costs most", list, paged(list, costly, itemOf, { page: PAGE_OF_SUBJECTS }));
}

/** @param {Entry[]} entries */
export function totalsText(entries) {
  const kernels = entries.map((entry) => entry.kernel).filter((kernel) => kernel.name !== null);
  const m20k = kernels.reduce((sum, kernel) => sum + kernel.m20k, 0);
  const memories = kernels.reduce((sum, kernel) => sum + kernel.memories.length, 0);
  return dotted(counted(kernels.length, "kernel"), counted(memories, "memory", "memories"), m20k > 0 && `~${count(m20k)}\u00a0M20K`);
}

/** @param {Entry[]} entries */
export const overviewView = (entries) => make("div.overview.columns", attentionView(subjectsOf(entries)), costView(subjectsOf(entries)));
