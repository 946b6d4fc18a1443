// What a profile counted of a memory while the program ran.

import { accessesOf, coverageView } from "./addresses.js";
import { heatOfEach, heatView, whyUnbanked } from "./banks.js";
import { barView, make, placeView } from "./dom.js";
import { isBuilt } from "./figures.js";
import { pagedTable } from "./paging.js";
import { banksText } from "./sites.js";
import { accessesText, count, counted, subscriptsText } from "./text.js";

/** @param {Measured["lines"]} lines */
function linesView(lines) {
  const busiest = lines.reduce((most, line) => Math.max(most, accessesOf(line)), 0);
  /** @param {Measured["lines"][number]} line */
  const cellsOf = (line) => {
    const banks = line.banks ?? line.predicted_banks;
    return [placeView(line.location), count(line.loads), count(line.stores), banks && banksText(banks), barView(accessesOf(line), busiest)];
  };
  const headings = ["Line", "#Loads", "#Stores", lines[0].banks ? "#Banks" : lines[0].predicted_banks ? "#~Banks" : "", ""];
  return [make("h4", "By line"), pagedTable("figures.measured-lines", headings, lines, cellsOf)];
}

/** @param {Memory} memory @param {Measured} measured */
function measuredBanksView(memory, { banks, predicted_banks: predicted }) {
  const counts = banks ?? predicted;
  if (!counts) return isBuilt(memory) && make("p.note", `There is no count by bank: ${whyUnbanked(memory)}.`);
  return [make("h4", banks ? "Loads / stores by bank" : "Loads / stores by predicted bank"), ...heatView(heatOfEach(counts))];
}

/** In the array's own dimensions, if it is one. @param {Memory} memory @param {Measured} measured @param {Stray} stray */
function strayText({ bytes }, { elements }, { lowest_index: low, highest_index: high, lowest_offset: lowest, highest_offset: highest }) {
  /** @param {string[]} ends */
  const range = (...ends) => [...new Set(ends)].join(" to ");
  if (elements && low && high) return `, at ${range(subscriptsText(low), subscriptsText(high))} of ${subscriptsText(elements.dimensions)}`;
  if (lowest === null || highest === null) return "";
  return `, at byte ${range(count(lowest), count(highest))}${bytes === null ? "" : ` of ${count(bytes)}`}`;
}

/** @param {Memory} memory @param {Measured} measured */
export function measuredView(memory, measured) {
  const { lines, unmeasured_sites: unmeasured } = measured;
  /** @param {Stray} stray */
  const strayView = (stray) =>
    make("p.finding.error", make("b", "out of bounds "), placeView(stray.location), `: ${counted(stray.count, stray.access)}${strayText(memory, measured, stray)}`);
  return make(
    "section.card.measured",
    make("h3", "Measured"),
    make("p", `${unmeasured > 0 ? "At least " : ""}${accessesText(measured)} ran, in all launches.`),
    measured.out_of_bounds_accesses.map(strayView),
    unmeasured > 0 && make("p.finding.warning", `${counted(unmeasured, "instruction")} that may touch it could not be counted.`),
    measuredBanksView(memory, measured),
    lines.length > 0 && linesView(lines),
    coverageView(memory, measured),
  );
}
