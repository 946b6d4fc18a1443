// What needs attention, across all kernels.

import { badge, concernsOf, findingConcern, gravity, hangConcerns, loopConcerns } from "./concerns.js";
import { make, proseView, section } from "./dom.js";
import { blocksOf } from "./figures.js";
import { linkView } from "./links.js";
import { nameOf, shortName } from "./names.js";
import { isStated } from "./origin.js";
import { loopPath, memoryLabels, memoryPath } from "./outline.js";
import { paged } from "./paging.js";
import { once } from "./pool.js";
import { counted, dotted } from "./text.js";
import { loopName, loopsOf } from "./timing.js";

/** @import {Concern} from "./concerns.js" */
/** @import {Entry} from "./outline.js" */

/**
 * A memory, loop, function or kernel, under the first of the kernels that share it. `weight` orders those of equal concern.
 * @typedef {{label: string, path: () => string, concerns: Concern[], weight: number, memory?: Memory, isKernel?: boolean}} About
 * @typedef {About & {entry: Entry, sharers: Set<Entry>}} Subject
 */

export const PAGE_OF_SUBJECTS = 5;

/** @param {Entry[]} entries Those of one module. */
function subjectsIn(entries) {
  /** @type {Map<object, Subject>} */
  const subjects = new Map();
  for (const entry of entries) {
    const { kernel } = entry;
    /** @param {object} thing @param {() => About} about */
    const add = (thing, about) => {
      if (!subjects.get(thing)?.sharers.add(entry)) subjects.set(thing, { ...about(), entry, sharers: new Set([entry]) });
    };
    const path = () => entry.path;
    add(entry, () => ({ label: entry.label, path, concerns: hangConcerns(kernel), weight: 0, isKernel: true }));
    kernel.memories.forEach((memory, at) =>
      add(memory, () => ({ label: memoryLabels(kernel)[at], path: () => memoryPath(entry, at), concerns: concernsOf(memory), weight: blocksOf(memory)?.m20k ?? 0, memory })),
    );
    loopsOf(kernel).forEach((loop, at) =>
      add(loop, () => ({ label: loopName(loop), path: () => loopPath(entry, at), concerns: loopConcerns(loop), weight: loop.cycles ?? loop.ii ?? 0 })),
    );
    for (const each of kernel.functions.filter(({ findings }) => findings.length > 0)) {
      add(each, () => ({ label: shortName(nameOf(each)), path, concerns: each.findings.map(findingConcern), weight: 0 }));
    }
  }
  return [...subjects.values()];
}

/** The weightiest first. Modules share none, however alike they are. */
export const subjectsOf = once((/** @type {Entry[]} */ entries) =>
  [...Map.groupBy(entries, (entry) => entry.chapter).values()].flatMap(subjectsIn).sort((a, b) => b.weight - a.weight),
);

/** @param {Subject} subject */
export function subjectView({ label, path, entry, sharers, isKernel }) {
  const others = sharers.size > 1 ? ` and ${counted(sharers.size - 1, "other")}` : "";
  const where = dotted(!isKernel && entry.label + others, entry.chapter.label);
  return make("span", linkView(label, entry, path()), where && make("small", ` in ${where}`));
}

/** @param {Entry[]} entries @param {boolean} isWhole Whether the page leaves nothing out. */
export function attentionView(entries, isWhole) {
  const troubled = subjectsOf(entries).filter((subject) => subject.concerns.length > 0).sort((a, b) => gravity(b.concerns) - gravity(a.concerns));
  /** @param {Subject} subject */
  const itemOf = (subject) => {
    const kinds = new Set(subject.concerns.map((concern) => concern.kind));
    const told = subject.isKernel ? subject.concerns : subject.concerns.slice(0, 1);
    return make("li", subjectView(subject), [...kinds].flatMap((kind) => [" ", badge(kind)]), told.map(({ text }) => make("div.note", proseView(text))));
  };
  const list = make("ol.attention");
  const more = paged(list, troubled, itemOf, { page: PAGE_OF_SUBJECTS });
  const verb = entries.every(({ kernel }) => isStated(kernel)) ? "stated" : "predicted";
  const nothing = isWhole ? `Nothing: no memory is ${verb} to stall, and there is no finding.` : "Nothing among what is shown. The rest may well stall.";
  return section("Needs attention", troubled.length > 0 ? [list, more] : make("p", nothing));
}
