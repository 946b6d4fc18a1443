// The rankings at the top of the page, and the totals of a module.

import { accessesOf } from "./addresses.js";
import { PAGE_OF_SUBJECTS, attentionView, subjectView, subjectsOf } from "./attention.js";
import { barView, make, nameView, section } from "./dom.js";
import { pipesView } from "./hardware.js";
import { marked } from "./origin.js";
import { isPrinting, paged } from "./paging.js";
import { count, counted, dotted, duration, m20kText, shortPlace } from "./text.js";

/** @import {Subject} from "./attention.js" */
/** @import {Chapter, Entry} from "./outline.js" */

/** The tables that follow have the rest. */
const PRINTED_SUBJECTS = 10;

/**
 * Items with bars, the largest first.
 * @template Item
 * @param {{kind: string, title: string, items: Item[], size: (item: Item) => number, label: (item: Item) => Child, inWords: (size: number, item: Item) => string}} ranking
 */
function rankingView({ kind, title, items, size, label, inWords }) {
  const ranked = items.toSorted((a, b) => size(b) - size(a));
  /** @param {Item} item */
  const itemOf = (item) => make("li", label(item), make("span.number", inWords(size(item), item)), barView(size(item), size(ranked[0])));
  const list = make(`ol.ranking.${kind}`);
  return ranked.length > 0 && section(title, list, paged(list, ranked, itemOf, { page: PAGE_OF_SUBJECTS }));
}

/**
 * Those of no size are left out.
 * @param {Subject[]} subjects
 * @param {{kind: string, title: string, size: (subject: Subject) => number, inWords: (size: number, subject: Subject) => string}} ranking
 */
function subjectRanking(subjects, ranking) {
  const ranked = subjects.filter((subject) => ranking.size(subject) > 0).sort((a, b) => ranking.size(b) - ranking.size(a));
  return rankingView({ ...ranking, items: isPrinting() ? ranked.slice(0, PRINTED_SUBJECTS) : ranked, label: subjectView });
}

/** @param {Subject[]} subjects @param {Chapter[]} chapters @param {Profile} profile */
function profileViews(subjects, chapters, profile) {
  const pipes = profile.pipes.toSorted((a, b) => b.writes + b.reads - a.writes - a.reads);
  return [
    subjectRanking(subjects, {
      kind: "times",
      title: "Ran longest on the emulator",
      size: ({ isKernel, entry }) => (isKernel && entry.kernel.measured?.total_ns) || 0,
      inWords: duration,
    }),
    subjectRanking(subjects, {
      kind: "busiest",
      title: "Busiest memories",
      size: ({ memory }) => (memory?.measured ? accessesOf(memory.measured) : 0),
      inWords: (number) => counted(number, "access", "accesses"),
    }),
    pipes.length > 0 && section("Pipes", pipesView(chapters, pipes, { Writes: (pipe) => count(pipe.writes), Reads: (pipe) => count(pipe.reads) })),
    rankingView({
      kind: "calls",
      title: "Traced functions",
      items: profile.functions,
      size: (each) => each.calls,
      label: (each) => make("span", nameView(each.name), make("small", ` ${shortPlace(each.location)}`)),
      inWords: (number) => counted(number, "call"),
    }),
  ];
}

/** @param {Module} module */
export function totalsText({ kernels, family, stated }) {
  const memories = kernels.reduce((sum, kernel) => sum + kernel.memories.length, 0);
  const build = kernels[0]?.measured?.build;
  return dotted(
    counted(kernels.length, "kernel"),
    counted(memories, "memory", "memories"),
    stated && `stated by the back end ${stated.release ?? ""}`.trim(),
    family && `for ${family}`,
    stated?.part,
    stated?.board,
    build && `build ${build.id}, from ${build.profiles.join(", ")}`,
  );
}

/** @param {Chapter[]} chapters @param {Entry[]} entries @param {Profile | undefined} profile @param {boolean} isWhole */
export function overviewView(chapters, entries, profile, isWhole) {
  const subjects = subjectsOf(entries);
  const rankings = [
    subjectRanking(subjects, {
      kind: "costs",
      title: "Dearest memories",
      size: ({ memory, weight }) => (memory ? weight : 0),
      inWords: (blocks, { entry }) => marked(entry.kernel, m20kText(blocks)),
    }),
    subjectRanking(subjects, { kind: "sizes", title: "Largest memories", size: ({ memory }) => memory?.bytes ?? 0, inWords: (bytes) => counted(bytes, "byte") }),
  ];
  return make("div.overview.columns", attentionView(entries, isWhole), profile && profileViews(subjects, chapters, profile), rankings);
}
