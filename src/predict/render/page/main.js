// Draws the page from the report that it holds and the choices in its address.
// Nothing is drawn until it is opened, so that large reports stay quick.

import { designView, speedText } from "./design.js";
import { byId, make } from "./dom.js";
import { fitVerdictView } from "./fit.js";
import { pipeCostsView } from "./hardware.js";
import { foldView, hasContent, kernelView } from "./kernel.js";
import { noteStated } from "./origin.js";
import { byUrgency, chaptersOf, currentPath } from "./outline.js";
import { overviewView, totalsText } from "./overview.js";
import { focusOn, isPrinting, paged, setPrinting } from "./paging.js";
import { unpool } from "./pool.js";
import { parseQuery, search } from "./search.js";
import { chooseSearch, chosen, gonePaths, isOpened, readAddress } from "./state.js";
import { counted } from "./text.js";

/** @import {Chapter} from "./outline.js" */
/** @import {Match, Query} from "./search.js" */

const OPEN_KERNELS = 5;
const INCOMPLETE = "The run could not grow its profile, so the measured counts are too low.";

/** @type {Contents} */
const report = unpool(byId("report").textContent ?? "");
const { parts = [], missing = [] } = report;
noteStated(report.modules);
const allChapters = chaptersOf(report.modules);
const allEntries = byUrgency(allChapters);
const leftOut = allEntries.reduce((sum, { kernel }) => sum + kernel.left_out, 0);
const searchBox = /** @type {HTMLInputElement} */ (byId("search"));

function legendView() {
  if (report.modules.every((module) => module.stated)) return ["Every figure here is stated by the back end's own report. None is a prediction."];
  const predicted = report.measured ? "Verdicts and" : "Verdicts, intervals, cycles, costs and";
  const run = report.measured ? "Counts and times are measured. " : "";
  return [`${run}${predicted} `, make("span.predicted", "~marked"), " figures are predictions. Unmarked banks, widths and depths are fixed by attributes."];
}

/** What the page lacks. */
function caveatsView() {
  /** @param {string} tone @param {string} title @param {string} text */
  const caveat = (tone, title, text) => make(`p.caveat.finding.${tone}`, make("b", `${title} `), text);
  return [
    gonePaths().length > 0 && caveat("warning", "not found", `The link names ${gonePaths().join(", ")}, which is gone from this page, or is in several of its modules.`),
    missing.length > 0 && caveat("error", "missing", `This page says nothing of what could not be read: ${missing.join(", ")}.`),
    leftOut > 0 && caveat("warning", "left out", `This page leaves out ${counted(leftOut, "memory", "memories")}, and says nothing of those. The totals count them.`),
    report.measured?.is_complete === false && caveat("error", "incomplete", INCOMPLETE),
  ];
}

/** @param {Chapter} chapter */
const hasDesign = ({ module }) => Boolean(module.device) && module.kernels.length > 0;

/** One module's among several. @param {Chapter} chapter @param {boolean} opensByDefault */
function foldedDesignView(chapter, opensByDefault) {
  const summary = make("summary", make("b", "Speed and fit"), ` ${speedText(chapter.module)} · `, fitVerdictView(chapter, parts));
  return foldView("details.folded", summary, `design${chapter.path}`, isPrinting() || opensByDefault, () => make("div", designView(chapter, parts)));
}

/** @param {Chapter} chapter */
function foldedPipesView(chapter) {
  const { pipes = [] } = chapter.module;
  const summary = make("summary", make("b", counted(pipes.length, "pipe")));
  return pipes.length > 0 && foldView("details.folded", summary, `pipes${chapter.path}`, isPrinting(), () => pipeCostsView(chapter, pipes));
}

/** The modules in the order of their first kernels, each with its kernels. @param {Match[]} matches @param {Query} query */
function modulesView(matches, query) {
  const groups = [...Map.groupBy(matches, (match) => match.entry.chapter)];
  const openByDefault = new Set(matches.filter(hasContent).slice(0, OPEN_KERNELS));
  /** @param {Match} match */
  const isWanted = (match) => isOpened(match.entry.path);
  /** @param {[Chapter, Match[]]} group */
  const moduleView = ([chapter, own]) => {
    const design = query.words.length === 0 && [allChapters.length > 1 && hasDesign(chapter) && foldedDesignView(chapter, chapter === groups[0][0]), foldedPipesView(chapter)];
    const kernels = make("div");
    const more = paged(kernels, own, (match) => kernelView(match, openByDefault.has(match), query, drawInPlace), { isWanted });
    return make("section.module", make("h2", chapter.module.source, " ", make("small", totalsText(chapter.module))), design, kernels, more);
  };
  const list = make("div");
  return [list, paged(list, groups, moduleView, { isWanted: ([, own]) => own.some(isWanted) })];
}

/** @param {Match[]} matches @param {string} text */
function foundView(matches, text) {
  const memories = matches.reduce((sum, match) => sum + match.hits.length, 0);
  const found = matches.length > 0 ? `${counted(memories, "memory", "memories")} in ${counted(matches.length, "kernel")}` : "Nothing";
  const view = make("p.found", `${found} found for “${text}”.`);
  view.role = "status";
  return view;
}

function topView() {
  if (allEntries.length === 0) return make("p", "There is no kernel.");
  const design = allChapters.length === 1 && hasDesign(allChapters[0]) && designView(allChapters[0], parts);
  return [design, overviewView(allChapters, allEntries, report.measured, leftOut === 0 && missing.length === 0)];
}

function draw() {
  const text = (chosen("q") ?? "").trim();
  const query = parseQuery(text);
  const matches = search(allEntries, query);
  byId("main").replaceChildren(make("div", caveatsView(), text ? foundView(matches, text) : topView(), modulesView(matches, query)));
}

/** Draws again, and keeps a control focused and where it is on the screen. @param {string} id */
function drawInPlace(id) {
  const before = byId(id).getBoundingClientRect().top;
  draw();
  byId(id).focus({ preventScroll: true });
  scrollBy(0, byId(id).getBoundingClientRect().top - before);
}

function followAddress() {
  readAddress((path) => currentPath(allChapters, path));
  searchBox.value = chosen("q") ?? "";
  draw();
  const target = document.getElementById(chosen("at") ?? "");
  if (target) {
    target.scrollIntoView();
    focusOn(target);
  } else if (gonePaths().length > 0) {
    scrollTo(0, 0);
  }
}

/** What the screen showed before printing began. @type {Node[]} */
let screenNodes = [];

/** @param {boolean} prints */
function drawFor(prints) {
  if (prints === isPrinting()) return;
  setPrinting(prints);
  if (prints) {
    screenNodes = [...byId("main").childNodes];
    draw();
  } else {
    byId("main").replaceChildren(...screenNodes);
  }
}

byId("legend").append(...legendView());
searchBox.oninput = () => {
  chooseSearch(searchBox.value, parseQuery(searchBox.value).element !== null);
  draw();
};
addEventListener("popstate", followAddress);
addEventListener("beforeprint", () => drawFor(true));
addEventListener("afterprint", () => drawFor(false));
followAddress();
