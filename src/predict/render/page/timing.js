// Cycles and initiation intervals in words, and which part of a design is slowest.

import { once } from "./pool.js";
import { count, counted, placeText, shortPlace } from "./text.js";

/** Stages and loops go by their positions in the kernel. @typedef {{kernel: Kernel, stage: number, loop: number | undefined, title: string}} Laggard */

/** A stated kernel lists no stage, and so is its only one. @param {Kernel} kernel @returns {Stage[]} */
export const stagesOf = (kernel) => (kernel.stages.length > 0 ? kernel.stages : [{ ...kernel, name: null }]);

/** A profile shows the loops that ran instead. @param {Kernel} kernel */
export const loopsOf = (kernel) => (kernel.measured ? [] : kernel.loops);

/** Whether something that nobody asked for holds it up. @param {Loop} loop */
export const isSlow = (loop) => ((loop.ii ?? 1) > 1 && loop.cause !== "user") || loop.limit?.kind === "recurrence";

/** The user's line. @param {Loop} loop */
export const loopPlace = (loop) => loop.called_at ?? loop.location;

/** @param {Loop} loop */
export const loopName = (loop) => (loopPlace(loop) ? `loop at ${shortPlace(loopPlace(loop))}` : "loop with no line");

/** @param {Time} time */
export const cyclesOf = (time) => time.cycles ?? time.cycles_per_iteration ?? time.cycles_per_work_item ?? null;

/** What its count of cycles is for, if not for a launch. @param {Time} time */
export function perText({ cycles_per_iteration: iteration, cycles_per_work_item: item }) {
  return iteration !== undefined ? " an iteration" : item !== undefined ? " a work-item" : "";
}

/** @param {Time} time */
export function cyclesText(time) {
  const cycles = cyclesOf(time);
  return cycles === null ? null : `~${counted(cycles, "cycle")}${perText(time)}`;
}

/** @param {Loop} loop */
export function intervalText({ ii, ii_range: range, pipelined }) {
  if (ii === null) return pipelined === false ? "not pipelined" : "II unknown";
  return `II\u00a0${count(ii)}${range ? ` (${count(range.least)} to ${count(range.most)})` : ""}`;
}

/** @param {Untimed} untimed */
export function untimedText(untimed) {
  if (untimed.cause === "trips") {
    const first = untimed.loops.find(Boolean);
    return `only a run decides the trips of ${counted(untimed.loops.length, "loop")}; give ${first ? `\`--trips ${placeText(first)}=N\` or ` : ""}\`--profile\``;
  }
  const at = untimed.location ? ` at ${shortPlace(untimed.location)}` : "";
  return untimed.cause === "interval" ? `the II of the loop${at} is not known` : `the code${at} is not followed, and may take any time`;
}

/** @param {Limit} limit */
export function limitText({ kind, pace, name }) {
  const named = name ? `\`${name}\`` : "a memory";
  /** @type {Record<string, string>} */
  const causes = {
    "inner-loop": "an inner loop",
    recurrence: `what it carries in ${name ? named : "a variable"}`,
    "serial-region": "a serial region",
    "not-pipelined": "running one iteration at a time",
    concurrency: "how many iterations may overlap",
    arbitration: `the ports of ${named}`,
    copy: `a long copy to or from ${named}`,
    pipe: "one packet a cycle through a pipe",
    "off-chip-bandwidth": "off-chip bandwidth",
  };
  return `an iteration starts every ${counted(pace, "cycle")}, limited by ${causes[kind] ?? kind}`;
}

/** The first of those that measure most. @template Item @param {Item[]} items @param {(item: Item) => number} measure */
export const greatest = (items, measure) => (items.length > 0 ? items.reduce((most, item) => (measure(item) > measure(most) ? item : most)) : undefined);

/** The slowest stage. While some cycles are unknown, the longest II stands in for it, or else the slowest that is known. */
export const laggardOf = once(
  /** @param {Module} module @returns {Laggard | null} */
  ({ kernels, slowest }) => {
    const stages = kernels.flatMap((kernel) => kernel.stages.map((time, stage) => ({ kernel, stage, loop: time.bottleneck, time })));
    const named = stages.find(({ kernel, time }) => kernel.name === slowest?.kernel && time.name === slowest.stage);
    if (named) return { ...named, title: "slowest" };

    // A stage that never ends has the cycles of one iteration.
    const known = greatest(stages.filter(({ time }) => cyclesOf(time) !== null && time.bottleneck !== undefined), ({ time }) => cyclesOf(time) ?? 0);
    if (known && stages.every(({ time }) => !time.untimed)) return { ...known, title: "slowest" };

    const loops = kernels.flatMap((kernel) => kernel.loops.map(({ ii, stage }, loop) => ({ kernel, loop, name: stage, ii: ii ?? 0 })));
    const longest = greatest(loops, ({ ii }) => ii);
    if (longest && longest.ii > 1) {
      return { ...longest, stage: Math.max(0, longest.kernel.stages.findIndex(({ name }) => name === longest.name)), title: "longest II" };
    }
    return known ? { ...known, title: "slowest known" } : null;
  },
);
