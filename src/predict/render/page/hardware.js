// What takes room on the chip beside the arrays: operators, load-store units, calls and pipes.

import { make, nameView, placeView, section, titled } from "./dom.js";
import { labelsOf, shortKernelName } from "./names.js";
import { marked } from "./origin.js";
import { stageLabels } from "./outline.js";
import { pagedTable } from "./paging.js";
import { count, shortPlace } from "./text.js";

/** @import {Chapter} from "./outline.js" */
/** @typedef {Amounts & {name: string | null, location: Place | null, stage: string, count?: number}} Piece */

const PAGE_OF_PIECES = 6;
const PAGE_OF_PIPES = 12;

/** The table of memories has these. */
const ARRAY_KINDS = ["memory", "registers", "shift-register"];

/** @type {[keyof Amounts, string][]} */
const AMOUNTS = [["m20k", "#M20K"], ["mlab", "#MLAB"], ["dsp", "#DSP"], ["register_bits", "#Register bits"], ["alms", "#ALMs"]];

/** @param {string} title @param {string} heading @param {Piece[]} all */
function piecesView(title, heading, all) {
  const pieces = all.filter((piece) => AMOUNTS.some(([key]) => piece[key]));
  const amounts = AMOUNTS.filter(([key]) => pieces.some((piece) => piece[key]));
  const labels = labelsOf(pieces.map((piece) => piece.name ?? "?"));
  /** @param {Piece} piece @param {number} at */
  const cellsOf = (piece, at) => [
    [(piece.count ?? 1) > 1 && `${count(piece.count ?? 1)} × `, titled(make("span", labels[at]), piece.name ?? ""), piece.stage && make("small", ` in ${piece.stage}`)],
    piece.location && placeView(piece.location),
    ...amounts.map(([key]) => (piece[key] ? `~${count(piece[key])}` : null)),
  ];
  const headings = [heading, "Line", ...amounts.map(([, name]) => name)];
  return pieces.length > 0 && section(title, pagedTable("figures.pieces", headings, [...pieces.keys()], (at) => cellsOf(pieces[at], at), { page: PAGE_OF_PIECES }));
}

/** Selectors go by their array, if it has a name. @param {{kind: string, name: string}} item */
const itemName = ({ kind, name }) => (kind === "selectors" && !name.includes(" ") ? `selectors of ${name}` : name);

/** @param {Kernel} kernel */
export function hardwareView(kernel) {
  const labels = stageLabels(kernel);
  const items = kernel.stages.flatMap(({ items = [] }, at) =>
    items.filter((item) => !ARRAY_KINDS.includes(item.kind)).map((item) => ({ ...item, name: itemName(item), stage: labels[at] })),
  );
  const calls = kernel.stages.flatMap(({ calls = [] }, at) => calls.map((call) => ({ ...call, stage: labels[at] })));
  /** @param {Piece} piece */
  const blocks = ({ m20k = 0, dsp = 0 }) => m20k + dsp;
  const dearestFirst = items.sort((a, b) => blocks(b) - blocks(a) || (b.mlab ?? 0) - (a.mlab ?? 0));
  return [piecesView("Other hardware", "Hardware", dearestFirst), piecesView("Cost by call", "Call", calls)];
}

/** @param {Gap} gap */
export function gapView({ name, location, reason }) {
  return make("li", "Not counted", name && [" ", nameView(name)], location && ` at ${shortPlace(location)}`, `: ${reason}.`);
}

/**
 * @template {{name: string | null, writers: string[], readers: string[], writing_tasks?: string[], reading_tasks?: string[]}} Each
 * @param {Chapter[]} chapters Those whose kernels the pipes name.
 * @param {Each[]} pipes
 * @param {Record<string, (pipe: Each) => Child>} figures By their headings.
 */
export function pipesView(chapters, pipes, figures) {
  const kernels = new Map(chapters.flatMap((chapter) => chapter.entries).map((entry) => [entry.kernel.name, entry.label]));
  const labels = labelsOf(pipes.map((pipe) => pipe.name ?? "(chosen at run time)"));
  /** @param {string[]} names @param {string[]} tasks */
  const endsText = (names, tasks = []) => {
    const own = names.map((name) => kernels.get(name) ?? shortKernelName(name)).join(", ") || "–";
    return tasks.length > 0 ? `${own} (${labelsOf(tasks).join(", ")})` : own;
  };
  /** @param {number} at */
  const cellsOf = (at) => [
    titled(make("span", labels[at]), pipes[at].name ?? ""),
    `${endsText(pipes[at].writers, pipes[at].writing_tasks)} → ${endsText(pipes[at].readers, pipes[at].reading_tasks)}`,
    ...Object.values(figures).map((figure) => figure(pipes[at])),
  ];
  const headings = ["Pipe", "From → to", ...Object.keys(figures).map((heading) => `#${heading}`)];
  return pagedTable("figures.pipes", headings, [...pipes.keys()], cellsOf, { page: PAGE_OF_PIPES });
}

/** @param {Chapter} chapter @param {Pipe[]} pipes */
export function pipeCostsView(chapter, pipes) {
  /** @param {number | null} figure */
  const known = (figure) => (figure === null ? "?" : count(figure));
  /** @param {number | null} figure */
  const blocks = (figure) => (figure ? marked(chapter.module, count(figure)) : null);
  return pipesView([chapter], pipes, { Bits: (pipe) => known(pipe.bits), Depth: (pipe) => known(pipe.depth), M20K: (pipe) => blocks(pipe.m20k), MLAB: (pipe) => blocks(pipe.mlab) });
}
