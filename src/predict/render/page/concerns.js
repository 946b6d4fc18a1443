// What about a memory or a kernel needs attention.

import { make } from "./dom.js";
import { once } from "./pool.js";
import { count, counted } from "./text.js";

/** The kinds of concern, the gravest first, with how each looks. */
const TONES = {
  error: "error",
  "out of bounds": "error",
  arbitrated: "arbitrated",
  warning: "warning",
  advice: "advice",
  unknown: "unknown",
};

/** @typedef {keyof typeof TONES} Kind */
/** @typedef {{kind: Kind, text: string}} Concern */

const KINDS = /** @type {Kind[]} */ (Object.keys(TONES));

/** @param {Finding} finding @returns {Concern} */
export const findingConcern = ({ severity, message }) => ({ kind: severity, text: message });

/** The gravest first. */
export const concernsOf = once((/** @type {Memory} */ { findings, system, advice, measured }) => {
  const concerns = findings.map(findingConcern);
  if (measured?.out_of_bounds) {
    concerns.push({ kind: "out of bounds", text: `${counted(measured.out_of_bounds, "access", "accesses")} fell outside it` });
  }
  if (system.verdict !== "stall-free") concerns.push({ kind: system.verdict, text: system.reason });
  if (advice) concerns.push({ kind: "advice", text: advice.message });
  return concerns.sort((a, b) => gravity([b]) - gravity([a]));
});

/** That of the gravest concern; 0 for none. @param {Concern[]} concerns */
export function gravity(concerns) {
  return concerns.reduce((gravest, { kind }) => Math.max(gravest, KINDS.length - KINDS.indexOf(kind)), 0);
}

export const kernelConcerns = once((/** @type {Kernel} */ kernel) => [
  ...kernel.memories.flatMap(concernsOf),
  ...kernel.functions.flatMap((each) => each.findings.map(findingConcern)),
]);

/** @param {Kind} kind @param {string} text */
export const badge = (kind, text = kind) => make(`span.badge.${TONES[kind]}`, text);

/** @param {Verdict} verdict */
export const verdictBadge = (verdict) => (verdict === "stall-free" ? make("span.badge.stall-free", verdict) : badge(verdict));

/** One badge for each kind, with how many there are of it. @param {Concern[]} concerns */
export function tallyView(concerns) {
  return KINDS.flatMap((kind) => {
    const number = concerns.filter((concern) => concern.kind === kind).length;
    if (number === 0) return [];
    if (kind === "advice") return [badge(kind, `${count(number)} with advice`), " "];
    return [badge(kind, kind === "error" || kind === "warning" ? counted(number, kind) : `${count(number)} ${kind}`), " "];
  });
}
