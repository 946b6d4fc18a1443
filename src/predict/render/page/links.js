// Links that open a kernel, and go to something in it.

import { make } from "./dom.js";
import { loopPath } from "./outline.js";
import { stepTo } from "./state.js";
import { stagesOf } from "./timing.js";

/** @import {Entry} from "./outline.js" */

/** @template {Element} Link @param {Link} link @param {Entry} entry @param {string} path */
export function aimed(link, entry, path) {
  const aim = () => link.setAttribute("href", stepTo(entry.path, path));
  aim();
  // Rows may have been opened since it was drawn.
  link.addEventListener("click", aim);
  return link;
}

/** @param {string} label @param {Entry} entry */
export const linkView = (label, entry, path = entry.path) => aimed(make("a", label), entry, path);

/** A task is shown by its first loop, if it has one. @param {Entry} entry @param {number} stage */
export function stagePath(entry, stage) {
  const { name } = stagesOf(entry.kernel)[stage];
  const first = name === null ? -1 : entry.kernel.loops.findIndex((loop) => loop.stage === name);
  return first < 0 ? entry.path : loopPath(entry, first);
}
