// Tells what the back end states from what is predicted.

/** @type {WeakSet<Module | Kernel | Memory>} */
const stated = new WeakSet();

/** @param {Module[]} modules */
export function noteStated(modules) {
  for (const module of modules.filter((each) => each.stated)) {
    for (const part of [module, ...module.kernels, ...module.kernels.flatMap((kernel) => kernel.memories)]) stated.add(part);
  }
}

/** @param {Module | Kernel | Memory} owner */
export const isStated = (owner) => stated.has(owner);

/** A figure of its, with a `~` if that is a prediction. @param {Module | Kernel | Memory} owner @param {string} figure */
export const marked = (owner, figure) => (isStated(owner) ? figure : `~${figure}`);
