// A kernel's loops as a tree, each with its share of the cycles and what holds it up.

import { badge } from "./concerns.js";
import { barView, indented, make, placeView, proseView, section } from "./dom.js";
import { loopPath, stageLabels } from "./outline.js";
import { headRow, paged, tableRow } from "./paging.js";
import { isOpened } from "./state.js";
import { count, counted, dotted, sentence, shortPlace } from "./text.js";
import { cyclesText, intervalText, isSlow, limitText, loopPlace, untimedText } from "./timing.js";

/** @import {Entry} from "./outline.js" */

const PAGE_OF_LOOPS = 25;
const PAGE_OF_STEPS = 12;

/** @type {Record<string, string>} */
const TRIP_REMARKS = { user: " (given)", profile: " (measured)" };

/** The lines that a value passes before it comes round again. @param {Recurrence} recurrence */
function recurrenceView({ distance, lines }) {
  const total = lines.reduce((sum, line) => sum + line.cycles, 0);
  /** @param {number} cycles */
  const rounded = (cycles) => counted(Math.round(cycles * 10) / 10, "cycle");
  /** @param {Recurrence["lines"][number]} line */
  const stepOf = ({ location, operations, cycles }) => make("li", placeView(location), make("span", operations), make("span.number", rounded(cycles), barView(cycles, total)));
  const steps = make("ol");
  const more = paged(steps, lines, stepOf, { page: PAGE_OF_STEPS });
  const later = distance === 1 ? "The next iteration" : `The iteration ${count(distance)} later`;
  return make("div.recurrence", steps, more, make("p.note", `${later} waits for the result: ${rounded(total)} in all.`));
}

/** @param {Loop} loop */
export function remarksView({ reason, cure, limit, recurrence }) {
  return [
    reason && make("p", proseView(sentence(reason))),
    recurrence && recurrenceView(recurrence),
    limit && make("p", proseView(sentence(limitText(limit)))),
    cure && make("p", make("b", "Cure: "), proseView(`${cure}.`)),
  ].filter(Boolean);
}

/** @param {Loop} loop */
function tripsText({ trips, trips_from: from }) {
  if (trips === null) return from === "endless" ? "endless" : "unknown";
  return count(trips) + (TRIP_REMARKS[from ?? ""] ?? "");
}

/** In the order of the headings, of which the last may be left out. @param {Loop} loop */
function loopCells(loop) {
  const aside = dotted(loop.called_at && `in ${shortPlace(loop.location)}`, loop.fused_lines && `fused from lines ${loop.fused_lines.join(", ")}`);
  return [
    indented(make("div", placeView(loopPlace(loop)), aside && make("small", ` ${aside}`)), loop.depth),
    isSlow(loop) ? badge("slow loop", intervalText(loop)) : intervalText(loop),
    loop.latency !== null && count(loop.latency),
    tripsText(loop),
    loop.cycles !== null && `~${count(loop.cycles)}`,
    loop.share !== null && [`${loop.share}%`, barView(loop.share, 100)],
  ];
}

/** @param {Entry} entry */
export function loopsView(entry) {
  const { loops, stages, untimed } = entry.kernel;
  const headings = ["Loop", "Interval", "#Latency"];
  if (loops.some((loop) => loop.trips_from !== null)) headings.push("#Trips");
  if (loops.some((loop) => loop.cycles !== null)) headings.push("#Cycles");
  if (loops.some((loop) => loop.share !== null)) headings.push(`#Share of ${stages.length > 1 ? "stage" : "kernel"}`);
  const positions = new Map(stages.map((stage, at) => [stage.name, at]));
  /** @param {string} selector @param {(Child | Child[])[]} children */
  const wideRow = (selector, ...children) => {
    const cell = make("td", ...children);
    cell.setAttribute("colspan", `${headings.length}`);
    return make(selector, cell);
  };
  /** @param {number} at */
  const stageRow = (at) => wideRow("tr.stage", make("b", at > 0 ? `task ${stageLabels(entry.kernel)[at]}` : "own code"), " ", make("small", cyclesText(stages[at])));
  /** @param {number} index */
  const rowsOf = (index) => {
    const [loop, remarks] = [loops[index], remarksView(loops[index])];
    const startsStage = stages.length > 1 && (index === 0 || loops[index - 1].stage !== loop.stage);
    const rows = make(
      "tbody",
      startsStage && stageRow(positions.get(loop.stage) ?? 0),
      tableRow("tr.loop", "td", headings, loopCells(loop)),
      remarks.length > 0 && wideRow("tr.remarks", indented(make("div", remarks), loop.depth)),
    );
    rows.id = loopPath(entry, index);
    return rows;
  };
  const table = make("table.figures.loops", headRow(headings));
  const more = paged(table, [...loops.keys()], rowsOf, { page: PAGE_OF_LOOPS, isWanted: (index) => isOpened(loopPath(entry, index)) });
  return section("Loops", table, more, untimed && make("p.note", proseView(sentence(`its cycles are unknown: ${untimedText(untimed)}`))));
}
