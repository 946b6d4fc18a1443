// Gives each kernel, memory and loop a label and a path for the address, and puts the kernels in order.
// Paths are made of names, so that a link outlives a rebuild of the design:
//
//   /Fir/tile    /Fir/@fir.cpp-23    and among several modules, /tuned-fir.spv/Fir/tile

import { gravity, kernelConcerns } from "./concerns.js";
import { kernelName, labelsOf, nameOf, shortKernelName, sourceLabels } from "./names.js";
import { once } from "./pool.js";
import { shortPlace } from "./text.js";
import { loopPlace, stagesOf } from "./timing.js";

/** A module on the page. The only one has neither label nor path. @typedef {{module: Module, label: string, path: string, entries: Entry[]}} Chapter */
/** A kernel where it stands in the report. @typedef {{chapter: Chapter, kernel: Kernel, label: string, path: string, gravity: number}} Entry */

/** Numbers the later of equal texts: `tile`, `tile~2`. @param {string[]} texts @param {string} sign */
function numbered(texts, sign) {
  const seen = new Map();
  return texts.map((text) => {
    seen.set(text, (seen.get(text) ?? 0) + 1);
    return seen.get(text) === 1 ? text : `${text}${sign}${seen.get(text)}`;
  });
}

/** The last step of each item's path. @param {string[]} labels */
const stepsOf = (labels) => numbered(labels.map((label) => label.replace(/[^\p{L}\p{N}_.]+/gu, "-").replace(/^-|-$/g, "") || "-"), "~");

const memoryNames = once((/** @type {Kernel} */ kernel) => labelsOf(kernel.memories.map(nameOf)));

export const memoryLabels = once((/** @type {Kernel} */ kernel) => numbered(memoryNames(kernel), "\u00a0#"));

/** The kernel's own code has none. */
export const stageLabels = once((/** @type {Kernel} */ kernel) => labelsOf(stagesOf(kernel).map((stage) => stage.name ?? "")));

const memorySteps = once((/** @type {Kernel} */ kernel) => stepsOf(memoryNames(kernel)));
const loopSteps = once((/** @type {Kernel} */ kernel) => stepsOf(kernel.loops.map((loop) => shortPlace(loopPlace(loop)))).map((step) => `@${step}`));

/** @param {Entry} entry @param {number} index Of a memory in its kernel. */
export const memoryPath = (entry, index) => `${entry.path}/${memorySteps(entry.kernel)[index]}`;

/** @param {Entry} entry @param {number} index Of a loop in its kernel. */
export const loopPath = (entry, index) => `${entry.path}/${loopSteps(entry.kernel)[index]}`;

/** In the order of the module. @param {Chapter} chapter @returns {Entry[]} */
function entriesOf(chapter) {
  const { kernels, unreached } = chapter.module;
  const all = unreached && unreached.memories.length + unreached.functions.length > 0 ? [...kernels, unreached] : kernels;
  const names = all.map(kernelName);
  const [labels, steps] = [labelsOf(names, shortKernelName), stepsOf(labelsOf(names))];
  return all.map((kernel, at) => ({ chapter, kernel, label: labels[at], path: `${chapter.path}/${steps[at]}`, gravity: gravity(kernelConcerns(kernel)) }));
}

/** @param {Module[]} modules @returns {Chapter[]} */
export function chaptersOf(modules) {
  const sources = modules.map((module) => module.source);
  const [labels, steps] = [sourceLabels(sources), stepsOf(sources)];
  return modules.map((module, at) => {
    const build = module.kernels[0]?.measured?.build;
    const label = build ? `${labels[at]}, build ${build.id}` : labels[at];
    /** @type {Chapter} */
    const chapter = modules.length === 1 ? { module, label: "", path: "", entries: [] } : { module, label, path: `/${steps[at]}`, entries: [] };
    chapter.entries = entriesOf(chapter);
    return chapter;
  });
}

/** All kernels: those that need attention first, and then the costliest. @param {Chapter[]} chapters */
export function byUrgency(chapters) {
  const entries = chapters.flatMap((chapter) => chapter.entries);
  return entries.sort((a, b) => b.gravity - a.gravity || b.kernel.m20k - a.kernel.m20k || b.kernel.bytes - a.kernel.bytes);
}

/**
 * What a link's path is on this page; null unless it means just one thing. The page that it was made on may have had
 * one module where this has several, or the other way round.
 * @param {Chapter[]} chapters
 * @param {string} path
 */
export function currentPath(chapters, path) {
  /** @param {string} wanted */
  const exists = (wanted) =>
    chapters.some(({ entries }) =>
      entries.some(({ kernel, path: own }) => {
        const step = wanted.startsWith(`${own}/`) && wanted.slice(own.length + 1);
        return wanted === own || (step && (memorySteps(kernel).includes(step) || loopSteps(kernel).includes(step)));
      }),
    );
  if (exists(path)) return path;
  const only = chapters.length === 1 && `/${stepsOf([chapters[0].module.source])[0]}/`;
  const guesses = only && path.startsWith(only) ? [path.slice(only.length - 1)] : chapters.map((chapter) => chapter.path + path);
  const found = guesses.filter(exists);
  return found.length === 1 ? found[0] : null;
}
