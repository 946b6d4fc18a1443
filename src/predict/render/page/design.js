// A module at a glance: what is slowest, whether it fits, and how its time and cost are shared out.

import { badge } from "./concerns.js";
import { diagramView } from "./diagram.js";
import { barView, indented, make, proseView, section } from "./dom.js";
import { fitView, resourcesOf } from "./fit.js";
import { linkView, stagePath } from "./links.js";
import { remarksView } from "./loops.js";
import { isStated, marked } from "./origin.js";
import { loopPath, stageLabels } from "./outline.js";
import { pagedTable } from "./paging.js";
import { count, counted, dotted, sentence } from "./text.js";
import { cyclesOf, cyclesText, intervalText, laggardOf, loopName, perText, stagesOf, untimedText } from "./timing.js";

/** @import {Chapter, Entry} from "./outline.js" */
/** @import {Laggard} from "./timing.js" */
/** @typedef {{label: () => Child[], depth: number, total: Partial<Total>, time?: Time}} Share */

const PAGE_OF_SHARES = 12;

/** @param {Module} module */
export function speedText(module) {
  const laggard = laggardOf(module);
  if (laggard?.title === "longest II") return `Longest ${intervalText(laggard.kernel.loops[laggard.loop ?? 0])}`;
  if (laggard) return `${cyclesText(stagesOf(laggard.kernel)[laggard.stage])} in the ${laggard.title} ${laggard.kernel.stages.length > 1 ? "stage" : "kernel"}`;
  const loops = module.kernels.flatMap((kernel) => kernel.loops);
  if (loops.length === 0) return "No loop";
  const [serial, unknown] = [loops.filter((loop) => loop.pipelined === false), loops.filter((loop) => loop.ii === null)];
  if (serial.length > 0) return `${counted(serial.length, "loop is", "loops are")} not pipelined`;
  return unknown.length > 0 ? `The II of ${counted(unknown.length, "loop")} is unknown` : "Every loop has II\u00a01";
}

/** @param {Entry} entry @param {Laggard} laggard */
function laggardView(entry, { kernel, stage, loop: index }) {
  const task = stageLabels(kernel)[stage];
  const where = [linkView(entry.label, entry), task && ", task ", task && linkView(task, entry, stagePath(entry, stage))];
  if (index === undefined) return [make("p", where)];
  const loop = kernel.loops[index];
  const figures = dotted(intervalText(loop), loop.share !== null && `${loop.share}% of its cycles`);
  return [make("p", where, ": the ", linkView(loopName(loop), entry, loopPath(entry, index)), ` · ${figures}`), ...remarksView(loop)];
}

/** @param {Chapter} chapter */
function speedView({ module, entries }) {
  const laggard = laggardOf(module);
  const entry = entries.find(({ kernel }) => kernel === laggard?.kernel);
  const untimed = entries.find(({ kernel }) => kernel.name !== null && kernel.untimed);
  return make(
    "section.card.speed",
    make("h3", "Speed"),
    make("p.headline", make("b", speedText(module))),
    laggard && entry && laggardView(entry, laggard),
    untimed?.kernel.untimed && make("p.note", proseView(sentence(`the cycles of ${untimed.label} are unknown: ${untimedText(untimed.kernel.untimed)}`))),
    isStated(module) && make("p.note", "The back end states no cycles."),
  );
}

/** A kernel, and under it its stages. @param {Entry} entry @param {Laggard | null} laggard @returns {Share[]} */
function sharesOf(entry, laggard) {
  const { kernel } = entry;
  /** @param {number} stage */
  const flag = (stage) => (laggard?.kernel === kernel && laggard.stage === stage ? [" ", badge("slow loop", laggard.title)] : []);
  const stages = kernel.stages.length > 1 ? kernel.stages : [];
  const own = { label: () => [linkView(entry.label, entry), ...(stages.length > 0 ? [] : flag(0))], depth: 0, total: kernel.total, time: kernel };
  const parts = stages.map((stage, at) => {
    const name = () => (at > 0 ? linkView(stageLabels(kernel)[at], entry, stagePath(entry, at)) : make("i", "own code"));
    return { label: () => [name(), ...flag(at)], depth: 1, total: stage.total, time: stage };
  });
  return [own, ...parts.sort((a, b) => (cyclesOf(b.time) ?? 0) - (cyclesOf(a.time) ?? 0))];
}

/** The slowest kernel first, then the dearest, and last what belongs to none. @param {Chapter} chapter @returns {Share[]} */
function allShares({ module, entries }) {
  const laggard = laggardOf(module);
  /** @param {Entry} entry */
  const rank = ({ kernel }) => (kernel === laggard?.kernel ? Number.MAX_SAFE_INTEGER : (kernel.total.m20k ?? 0) + (kernel.total.dsp ?? 0));
  const kernels = entries.filter(({ kernel }) => kernel.name !== null).sort((a, b) => rank(b) - rank(a));
  /** @param {"m20k" | "mlab"} key */
  const ofPipes = (key) => (module.pipes ?? []).reduce((sum, pipe) => sum + (pipe[key] ?? 0), 0);
  const rest = Object.entries({ pipes: { m20k: ofPipes("m20k"), mlab: ofPipes("mlab") }, board: module.stated?.board_total ?? {} });
  const costly = rest.filter(([, total]) => Object.values(total).some(Boolean));
  return [...kernels.flatMap((entry) => sharesOf(entry, laggard)), ...costly.map(([name, total]) => ({ label: () => [make("i", name)], depth: 0, total }))];
}

/** @param {Chapter} chapter */
function sharesView(chapter) {
  const [{ module }, shares] = [chapter, allShares(chapter)];
  const resources = resourcesOf(module).filter(([key]) => module.total?.[key]);
  const longest = shares.reduce((most, { time }) => Math.max(most, time?.cycles ?? 0), 0);
  /** @param {Time} time */
  const timeCell = (time) => {
    const cycles = cyclesOf(time);
    return cycles === null ? make("i", "unknown") : [`~${count(cycles)}`, make("small", perText(time)), time.cycles !== null && barView(cycles, longest)];
  };
  /** @param {Share} share */
  const cellsOf = ({ label, depth, total, time }) => [
    indented(make("div", label()), depth),
    ...(isStated(module) ? [] : [time && timeCell(time)]),
    ...resources.map(([key]) => (total[key] ? [marked(module, count(total[key])), barView(total[key], module.total?.[key] ?? 0)] : null)),
  ];
  const headings = ["Kernel", ...(isStated(module) ? [] : ["#Cycles"]), ...resources.map(([, name]) => `#${name}`)];
  return section("By kernel and stage", pagedTable("figures.shares", headings, shares, cellsOf, { page: PAGE_OF_SHARES }));
}

/** @param {Chapter} chapter @param {Part[]} parts */
export const designView = (chapter, parts) => make("div.design.columns", speedView(chapter), fitView(chapter, parts), sharesView(chapter), diagramView(chapter));
