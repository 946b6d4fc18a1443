// Gives each kernel and memory a path for the address, and puts the kernels in order.
// Paths are made of names, so that a link outlives a rebuild of the design.

import { gravity, kernelConcerns } from "./concerns.js";
import { kernelName, nameOf, shortName } from "./names.js";
import { once } from "./pool.js";

/** @typedef {{module: Module, kernel: Kernel, path: string, gravity: number, isOfOnlyModule: boolean}} Entry A kernel where it stands in the report. */

/** The last step of each item's path. Namesakes are numbered: `tile`, `tile~2`. @param {string[]} names */
function stepsOf(names) {
  const seen = new Map();
  return names.map((name) => {
    const step = shortName(name).replace(/[^\p{L}\p{N}_.]+/gu, "-").replace(/^-|-$/g, "");
    seen.set(step, (seen.get(step) ?? 0) + 1);
    return seen.get(step) === 1 ? step : `${step}~${seen.get(step)}`;
  });
}

const memorySteps = once((/** @type {Memory[]} */ memories) => stepsOf(memories.map(nameOf)));

/** @param {Entry} entry @param {number} index Of a memory in its kernel. */
export const memoryPath = (entry, index) => `${entry.path}/${memorySteps(entry.kernel.memories)[index]}`;

/** All kernels: those that need attention first, and then the costliest. @param {MemoryReport} report @returns {Entry[]} */
export function outline(report) {
  const listed = report.modules.flatMap((module) => {
    const { kernels, unreached } = module;
    const hasRest = unreached && unreached.memories.length + unreached.functions.length > 0;
    return (hasRest ? [...kernels, unreached] : kernels).map((kernel) => ({ module, kernel }));
  });
  const steps = stepsOf(listed.map(({ kernel }) => kernelName(kernel)));
  const isOfOnlyModule = report.modules.length === 1;
  const entries = listed.map((each, at) => ({ ...each, path: `/${steps[at]}`, gravity: gravity(kernelConcerns(each.kernel)), isOfOnlyModule }));
  return entries.sort((a, b) => b.gravity - a.gravity || b.kernel.m20k - a.kernel.m20k || b.kernel.bytes - a.kernel.bytes);
}
