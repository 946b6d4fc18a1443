// Draws a module's kernels, tasks and pipes where `report_html/diagram.rs` has placed them.

import { badge } from "./concerns.js";
import { inert, make, section } from "./dom.js";
import { aimed, linkView, stagePath } from "./links.js";
import { clipped, labelsOf } from "./names.js";
import { stageLabels } from "./outline.js";
import { paged } from "./paging.js";
import { count, counted, dotted } from "./text.js";
import { cyclesText, greatest, intervalText, laggardOf, stagesOf } from "./timing.js";

/** @import {Chapter, Entry} from "./outline.js" */

/** The characters that fit a box, and the label of an arrow. */
const [BOX_LETTERS, LABEL_LETTERS] = [22, 20];

const MARGIN = 10;
const PAGE_OF_LONERS = 6;

/** A wider one gets the whole width of the page. */
const WIDEST_IN_A_COLUMN = 700;

/** It is shrunk this far to fit the screen, and then scrolls. */
const SMALLEST_SCALE = 0.75;

/** @param {string} tag @param {Record<string, string | number>} attributes @param {(SVGElement | string | false | null)[]} children */
function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
  for (const child of children) {
    if (child) element.append(typeof child === "string" ? inert(child) : child);
  }
  return element;
}

/** @param {Area} area @param {string} kind */
const rectangle = ({ x, y, width, height }, kind) => shape("rect", { class: kind, x: x - width / 2, y: y - height / 2, width, height, rx: 6 });

/** Its cycles, or else its longest II. @param {Kernel} kernel @param {Stage} stage */
function paceText(kernel, stage) {
  const longest = greatest(kernel.loops.filter((loop) => loop.stage === stage.name), (loop) => loop.ii ?? 0);
  return cyclesText(stage) ?? (longest ? intervalText(longest) : "");
}

/** @param {Chapter} chapter @param {Box} box */
function boxView({ module, entries }, box) {
  const { x, y, width, height } = box;
  if (box.role !== "stage") return shape("text", { class: "outside", x, y }, "outside", shape("title", {}, "The host, or another module"));
  const [entry, laggard] = [entries[box.kernel], laggardOf(module)];
  const stage = stagesOf(entry.kernel)[box.stage];
  const [label, pace] = [stageLabels(entry.kernel)[box.stage] || entry.label, paceText(entry.kernel, stage)];
  const flag = laggard?.kernel === entry.kernel && laggard.stage === box.stage && laggard.title;
  const link = shape(
    "a",
    { class: `${box.stage > 0 ? "task" : "own"}${flag ? " slowest" : ""}` },
    shape("title", {}, dotted(stage.name ?? entry.kernel.name, pace, flag)),
    rectangle(box, "box"),
    shape("text", { class: "name", x, y: pace ? y - 7 : y }, clipped(label, BOX_LETTERS)),
    shape("text", { x, y: y + 9 }, pace),
    flag && shape("text", { class: "flag", x: x + width / 2, y: y - height / 2 - 8 }, flag),
  );
  return aimed(link, entry, stagePath(entry, box.stage));
}

/** A line from the first point to the last, with its corners rounded, and the head at its end. @param {[number, number][]} points */
function lineView(points) {
  const [before, last] = points.slice(-2);
  const bends = points.slice(1, -1).map(([x, y], at) => `L${(points[at][0] + x) / 2},${(points[at][1] + y) / 2} Q${x},${y} ${(x + points[at + 2][0]) / 2},${(y + points[at + 2][1]) / 2}`);
  const degrees = (Math.atan2(last[1] - before[1], last[0] - before[0]) * 180) / Math.PI;
  return [
    shape("path", { class: "line", d: `M${points[0]} ${bends.join(" ")} L${last}` }),
    shape("path", { class: "head", d: "M0,0 L-7,-3.5 L-7,3.5 Z", transform: `translate(${last}) rotate(${degrees})` }),
  ];
}

/** Only what tells a pipe from its namesakes, or else its name without its scopes. @param {string} label */
const briefly = (label) => label.match(/ \(([^()]+)\)$/)?.[1] ?? label.replace(/^.*::(?=[^<>]*(<[^<>]*>)?[^<>]*$)/, "");

/** The kernels that have no box, the slowest first. @param {Chapter} chapter @param {Box[]} boxes */
function lonersView({ module, entries }, boxes) {
  const [laggard, drawn] = [laggardOf(module), new Set(boxes.map((box) => box.kernel))];
  /** @param {Entry} entry */
  const lags = (entry) => entry.kernel === laggard?.kernel;
  const loners = entries.filter(({ kernel }, at) => kernel.name !== null && !drawn.has(at)).sort((a, b) => Number(lags(b)) - Number(lags(a)));
  const list = make("p.loners", make("span.note", "With no pipe or task:"));
  /** @param {Entry} entry */
  const lonerView = (entry) => make("span", linkView(entry.label, entry), " ", lags(entry) && badge("slow loop", laggard?.title));
  return loners.length > 0 && [list, paged(list, loners, lonerView, { page: PAGE_OF_LONERS })];
}

/** @param {Arrow} arrow @param {Pipe[]} pipes @param {string[]} labels */
function arrowLabel({ x, y, pipes: own }, pipes, labels) {
  /** @param {Pipe} pipe */
  const about = ({ name, bits, depth }) => dotted(name, bits !== null && counted(bits, "bit"), depth !== null && `${count(depth)} deep`);
  const label = own.length > 1 ? counted(own.length, "pipe") : clipped(labels[own[0]], LABEL_LETTERS);
  return shape("text", { class: "pipe", x, y }, label, shape("title", {}, about(pipes[own[0]]) + (own.length > 1 ? `, and ${count(own.length - 1)} more` : "")));
}

/** @param {Chapter} chapter */
export function diagramView(chapter) {
  const { diagram, pipes = [] } = chapter.module;
  const title = "Kernels, tasks and pipes";
  if (diagram?.state === "too-large") {
    return section(title, make("p.note", `There is no diagram past ${diagram.most_boxes} boxes or ${diagram.most_arrows} arrows. Choose fewer kernels with --kernel.`));
  }
  if (diagram?.state !== "drawn") return null;
  const { boxes, frames, arrows } = diagram;
  const corners = [...boxes, ...frames, ...arrows].flatMap(({ x, y, width, height }) => [[x - width / 2, y - height / 2], [x + width / 2, y + height / 2]]);
  const points = [...corners, ...arrows.flatMap((arrow) => arrow.points)];
  const [left, top] = [0, 1].map((axis) => points.reduce((least, point) => Math.min(least, point[axis]), Infinity) - MARGIN);
  const [width, height] = [left, top].map((start, axis) => points.reduce((most, point) => Math.max(most, point[axis]), 0) + MARGIN - start);
  const labels = labelsOf(pipes.map((pipe) => pipe.name)).map(briefly);
  const picture = shape(
    "svg",
    { viewBox: `${left} ${top - MARGIN / 2} ${width} ${height}`, style: `--width: ${width}px; --least: ${width * SMALLEST_SCALE}px` },
    ...frames.map((frame) => rectangle(frame, "frame")),
    ...arrows.flatMap((arrow) => lineView(arrow.points)),
    ...arrows.map((arrow) => arrowLabel(arrow, pipes, labels)),
    ...boxes.toSorted((a, b) => a.y - b.y || a.x - b.x).map((box) => boxView(chapter, box)),
  );
  const view = make(width > WIDEST_IN_A_COLUMN ? "div.diagram.wide" : "div.diagram", picture);
  // It has no size until it is on the page.
  requestAnimationFrame(() => centreOn(view, picture.querySelector(".slowest")));
  return section(title, view, frames.length > 0 && make("p.note", "A frame holds a kernel and its tasks."), lonersView(chapter, boxes));
}

/** @param {HTMLElement} view @param {Element | null} box */
function centreOn(view, box) {
  if (!box) return;
  const [inner, outer] = [box.getBoundingClientRect(), view.getBoundingClientRect()];
  view.scrollBy(inner.x + inner.width / 2 - outer.x - outer.width / 2, inner.y + inner.height / 2 - outer.y - outer.height / 2);
}
