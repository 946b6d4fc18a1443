// What about a memory or a kernel needs attention.

import { make } from "./dom.js";
import { shortName } from "./names.js";
import { once } from "./pool.js";
import { count, counted, shortPlace } from "./text.js";
import { intervalText, isSlow, loopsOf } from "./timing.js";

/** The kinds of concern, the gravest first, with how each looks. */
const TONES = {
  "never ended": "error",
  error: "error",
  "out of bounds": "error",
  arbitrated: "arbitrated",
  "slow loop": "slow",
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

/** @param {Loop} loop @returns {Concern[]} */
export const loopConcerns = (loop) => (isSlow(loop) ? [{ kind: "slow loop", text: [intervalText(loop), loop.reason].filter(Boolean).join(": ") }] : []);

/** @param {Wait} wait */
function waitText({ stage, operation, pipe, location, blocks }) {
  const named = pipe ? `the pipe \`${shortName(pipe)}\`` : "a pipe";
  const what = { read: `to read from ${named}`, write: `to write to ${named}`, get: "for the result of a task" }[operation];
  return `${stage ? `its task \`${shortName(stage)}\`` : "it"} ${blocks ? "waits" : "last tried in vain"} ${what}${location ? `, at ${shortPlace(location)}` : ""}`;
}

/** Where each stage stood that never ended. A task can outlive its kernel. @param {Activity} activity */
export function waitTexts({ launches, finished, waits }) {
  if (finished >= launches) return waits.map((wait) => `the kernel ended, but ${waitText(wait)}`);
  return waits.length > 0 ? waits.map(waitText) : ["it was still running when the program ended, and is not known to wait at a pipe"];
}

/** @param {Kernel} kernel @returns {Concern[]} */
export const hangConcerns = ({ measured }) => (measured ? waitTexts(measured).map((text) => ({ kind: "never ended", text })) : []);

export const kernelConcerns = once((/** @type {Kernel} */ kernel) => [
  ...hangConcerns(kernel).slice(0, 1),
  ...loopsOf(kernel).flatMap(loopConcerns),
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
    if (kind === "never ended") return [badge(kind), " "];
    return [badge(kind, ["error", "warning", "slow loop"].includes(kind) ? counted(number, kind) : `${count(number)} ${kind}`), " "];
  });
}
