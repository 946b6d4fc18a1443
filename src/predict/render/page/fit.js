// A design's cost against a part, or against a budget that the reader types.

import { barView, make } from "./dom.js";
import { gapView } from "./hardware.js";
import { isStated, marked } from "./origin.js";
import { paged } from "./paging.js";
import { choose, chooseTyped, chosen } from "./state.js";
import { count, percentText } from "./text.js";

/** @import {Chapter} from "./outline.js" */
/** @typedef {{key: keyof Total, name: string, used: number, room: number | null, isBudget: boolean, isTypo: boolean}} Usage */

const PAGE_OF_UNCOUNTED = 3;

/** @param {Module} module @returns {[keyof Total, string][]} */
export const resourcesOf = ({ family }) => [["m20k", family === "cyclonev" ? "M10K" : "M20K"], ["mlab", "MLAB"], ["dsp", "DSP"], ["register_bits", "Register bits"]];

/** Another family would have other figures. @param {Module} module @param {Part[]} parts */
const partsFor = ({ family }, parts) => parts.filter((part) => family === null || part.family === family);

/** @param {Chapter} chapter @param {Part[]} parts */
function partOf({ module, path }, parts) {
  /** @param {string | null | undefined} name */
  const named = (name) => partsFor(module, parts).find((part) => part.name === name);
  return named(chosen(`part${path}`)) ?? named(module.device?.part);
}

/** Reads `1,200`, or `80%` of the part. @param {string} typed @param {number | undefined} all */
function parseBudget(typed, all) {
  const [, number, percent] = typed.replace(/[\s,]/g, "").match(/^(\d+(?:\.\d+)?)(%?)$/) ?? [];
  if (!number || (percent && all === undefined)) return null;
  return Math.floor(percent ? (Number(number) * (all ?? 0)) / 100 : Number(number));
}

/** Of each resource whose figure is known. @param {Chapter} chapter @param {Part[]} parts @returns {Usage[]} */
function usagesOf(chapter, parts) {
  const part = partOf(chapter, parts);
  return resourcesOf(chapter.module).flatMap(([key, name]) => {
    const [used, typed] = [chapter.module.total?.[key] ?? null, chosen(`max-${key}${chapter.path}`)?.trim() ?? ""];
    const budget = parseBudget(typed, part?.[key]);
    return used === null ? [] : [{ key, name, used, room: budget ?? part?.[key] ?? null, isBudget: budget !== null, isTypo: typed !== "" && budget === null }];
  });
}

/** @param {Usage} usage */
const isOver = ({ used, room }) => room !== null && used > room;

/** @param {Chapter} chapter @param {Part[]} parts */
export function fitVerdictView(chapter, parts) {
  const [usages, part] = [usagesOf(chapter, parts), partOf(chapter, parts)];
  const over = usages.filter(isOver);
  /** @param {Usage[]} those */
  const room = (those) => (those.some((usage) => usage.isBudget) ? "the budget" : part?.name);
  if (over.length > 0) return make("b.outcome.error", `Does not fit ${room(over)}: ${over.map((usage) => usage.name).join(", ")}`);
  if (!room(usages) || usages.length === 0) return make("b.outcome.unknown", "Fit unknown");
  return chapter.module.uncounted ? make("b.outcome.warning", `What is counted fits ${room(usages)}`) : make("b.outcome.stall-free", `Fits ${room(usages)}`);
}

/** @param {Module} module @param {Usage} usage */
function meterView(module, usage) {
  const { used, room } = usage;
  const figures = [module.uncounted && "at least ", make("b", marked(module, count(used))), room !== null && ` of ${count(room)}`];
  const share = room ? percentText(used, room) : null;
  const track = room !== null && make(isOver(usage) ? "span.track.error" : "span.track", barView(used, room || 1));
  return make("div.meter", make("span", figures), make("span.number", share), track);
}

/** @param {Chapter} chapter @param {Part[]} parts @param {() => void} update */
function partChooser(chapter, parts, update) {
  const [select, part] = [/** @type {HTMLSelectElement} */ (make("select")), partOf(chapter, parts)];
  if (!chapter.module.device?.part) select.add(new Option("none", ""));
  for (const { name } of partsFor(chapter.module, parts)) select.add(new Option(name, name, false, name === part?.name));
  select.onchange = () => {
    choose({ [`part${chapter.path}`]: select.value });
    update();
  };
  return make("label.note", "Part ", select);
}

/** @param {Module} module */
function fitNote(module) {
  const { device, stated, unreached } = module;
  const unknown = !device?.part && `The size of ${device?.target ?? "its part"} is not known. Choose a part, or type a budget. `;
  const narrowed = !isStated(module) && unreached === null && "Only the kernels that were asked for are counted. ";
  return make("p.note", unknown, narrowed, stated ? "Logic is not shown." : "Other logic, and what a board takes, are not counted.");
}

/** @param {Chapter} chapter @param {Part[]} parts */
export function fitView(chapter, parts) {
  const verdict = make("span");
  verdict.role = "status";
  const rows = usagesOf(chapter, parts).map(({ key, name }) => ({ key, name, meter: make("div"), input: /** @type {HTMLInputElement} */ (make("input")) }));
  const update = () => {
    verdict.replaceChildren(fitVerdictView(chapter, parts));
    usagesOf(chapter, parts).forEach((usage, at) => {
      rows[at].meter.replaceChildren(meterView(chapter.module, usage));
      rows[at].input.ariaInvalid = `${usage.isTypo}`;
    });
  };
  for (const { key, name, input } of rows) {
    Object.assign(input, { placeholder: "budget", title: "A number, or a share such as 80%", ariaLabel: `Budget of ${name}`, value: chosen(`max-${key}${chapter.path}`) ?? "" });
    input.oninput = () => {
      chooseTyped(`max-${key}${chapter.path}`, input.value, null);
      update();
    };
  }
  update();
  const gaps = make("ul.note.uncounted");
  const more = paged(gaps, chapter.module.uncounted ?? [], gapView, { page: PAGE_OF_UNCOUNTED });
  const meters = make("div.meters", rows.flatMap(({ name, meter, input }) => [make("span", name), meter, input]));
  return make("section.card.fit", make("h3", "Fit"), make("p.headline", verdict, partChooser(chapter, parts, update)), meters, gaps, more, fitNote(chapter.module));
}
