// Draws the page from the report that it holds and the choices in its address.
// Nothing is drawn until it is opened, so that large reports stay quick.

import { byId, make } from "./dom.js";
import { hasContent, kernelView } from "./kernel.js";
import { outline } from "./outline.js";
import { overviewView, totalsText } from "./overview.js";
import { focusOn, isPrinting, paged, setPrinting } from "./paging.js";
import { unpool } from "./pool.js";
import { parseQuery, search } from "./search.js";
import { chooseTyped, chosen, isOpened, readAddress } from "./state.js";
import { counted, dotted } from "./text.js";

/** @import {Match, Query} from "./search.js" */

const OPEN_KERNELS = 5;
const INCOMPLETE = "The run could not grow its profile, so the measured counts are too low.";

/** @type {MemoryReport} */
const report = unpool(byId("report").textContent ?? "");
const allEntries = outline(report);
const searchBox = /** @type {HTMLInputElement} */ (byId("search"));

/** The modules in the order of their first kernels, each with its kernels. @param {Match[]} matches @param {Query} query */
function modulesView(matches, query) {
  /** @type {Map<Module, Match[]>} */
  const modules = new Map();
  for (const match of matches) {
    if (!modules.has(match.entry.module)) modules.set(match.entry.module, []);
    modules.get(match.entry.module)?.push(match);
  }
  const openByDefault = new Set(matches.filter(hasContent).slice(0, OPEN_KERNELS));
  /** @param {Match} match */
  const isWanted = (match) => isOpened(match.entry.path);
  /** @param {[Module, Match[]]} group */
  const moduleView = ([module, own]) => {
    const totals = dotted(query.words.length === 0 && totalsText(own.map((match) => match.entry)), `for ${module.family}`);
    const kernels = make("div");
    const more = paged(kernels, own, (match) => kernelView(match, openByDefault.has(match), query, drawInPlace), { isWanted });
    return make("section.module", make("h2", module.source, " ", make("small", totals)), kernels, more);
  };
  const list = make("div");
  return [list, paged(list, [...modules], moduleView, { isWanted: ([, own]) => own.some(isWanted) })];
}

/** @param {Match[]} matches @param {string} text */
function foundView(matches, text) {
  const memories = matches.reduce((sum, match) => sum + match.hits.length, 0);
  const found = matches.length > 0 ? `${counted(memories, "memory", "memories")} in ${counted(matches.length, "kernel")}` : "Nothing";
  const view = make("p.found", `${found} found for “${text}”.`);
  view.role = "status";
  return view;
}

function draw() {
  const text = (chosen("q") ?? "").trim();
  const query = parseQuery(text);
  const matches = search(allEntries, query);
  const top = text ? foundView(matches, text) : allEntries.length > 0 ? overviewView(allEntries, report.measured) : make("p", "There is no kernel.");
  const caveat = report.measured?.is_complete === false && make("p.finding.error", make("b", "incomplete "), INCOMPLETE);
  byId("main").replaceChildren(make("div", caveat, top, modulesView(matches, query)));
}

/** Draws again, and keeps a control focused and where it is on the screen. @param {string} id */
function drawInPlace(id) {
  const before = byId(id).getBoundingClientRect().top;
  draw();
  byId(id).focus({ preventScroll: true });
  scrollBy(0, byId(id).getBoundingClientRect().top - before);
}

function followAddress() {
  readAddress();
  searchBox.value = chosen("q") ?? "";
  draw();
  const target = document.getElementById(chosen("at") ?? "");
  if (target) {
    target.scrollIntoView();
    focusOn(target);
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

searchBox.oninput = () => {
  chooseTyped("q", searchBox.value, null);
  draw();
};
addEventListener("popstate", followAddress);
addEventListener("beforeprint", () => drawFor(true));
addEventListener("afterprint", () => drawFor(false));
followAddress();
