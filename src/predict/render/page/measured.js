// What a profile counted while the program ran.

import { heatOfEach, heatView } from "./banks.js";
import { make, placeView, shaded, titled } from "./dom.js";
import { subscriptsAt } from "./elements.js";
import { paged, pagedTable } from "./paging.js";
import { banksText } from "./sites.js";
import { accessesText, count, counted, duration } from "./text.js";

const ADDRESS_CELLS = 256;
const PAGE_OF_GAPS = 12;

/** In elements where it covers whole ones, and else in bytes. @param {Memory} memory @param {Stretch} stretch */
function stretchText({ dimensions, element_bytes: element }, { offset, bytes }) {
  if (!dimensions?.length || !element || offset % element || bytes % element) {
    return bytes === 1 ? `byte ${count(offset)}` : `bytes ${count(offset)} to ${count(offset + bytes - 1)}`;
  }
  const [first, last] = [offset, offset + bytes - element].map((byte) => subscriptsAt(dimensions, element, byte));
  return first === last ? first : `${first} to ${last}`;
}

/** The memory cut into equal cells, each with the counts of its busiest byte. @param {Memory} memory @param {Measured} measured */
function addressCells(memory, { addresses }) {
  const last = addresses.at(-1);
  const bytes = memory.bytes ?? (last ? last.offset + last.bytes : 0);
  let size = (memory.dimensions?.length && memory.element_bytes) || 1;
  while (size * ADDRESS_CELLS < bytes) size *= 2;
  const cells = Array.from({ length: Math.ceil(bytes / size) }, (_, at) => ({ offset: at * size, bytes: Math.min(size, bytes - at * size), loads: 0, stores: 0 }));
  for (const { offset, bytes, loads, stores } of addresses) {
    for (const cell of cells.slice(Math.floor(offset / size), Math.ceil((offset + bytes) / size))) {
      if (loads + stores > cell.loads + cell.stores) Object.assign(cell, { loads, stores });
    }
  }
  return cells;
}

/** @param {Memory} memory @param {Measured} measured */
function addressHeatView(memory, measured) {
  const cells = addressCells(memory, measured);
  const busiest = Math.max(...cells.map((cell) => cell.loads + cell.stores));
  // With counts missing, the profile lists nothing as untouched.
  const isWhole = measured.untouched.length > 0;
  const squares = cells.map((cell) => {
    const accesses = cell.loads + cell.stores;
    const square = accesses ? shaded(make("span"), accesses, busiest) : make(isWhole ? "span.untouched" : "span");
    return titled(square, `${stretchText(memory, cell)}: ${accesses ? `up to ${accessesText(cell)}` : isWhole ? "never touched" : "nothing counted"}`);
  });
  const legend = `Each square is ${counted(cells[0].bytes, "byte")}. The strongest in colour had ${counted(busiest, "access", "accesses")} to one byte${isWhole ? "; striped ones had none" : ""}.`;
  return [make("h4", "By address"), make("div.addresses", squares), make("p.note", legend)];
}

/** @param {Memory} memory @param {Stretch[]} gaps */
function untouchedView(memory, gaps) {
  const bytes = gaps.reduce((sum, gap) => sum + gap.bytes, 0);
  const list = make("ul.gaps");
  const more = paged(list, gaps, (gap) => make("li", make("code", stretchText(memory, gap))), { page: PAGE_OF_GAPS });
  return [make("h4", `Never touched: ${count(bytes)}${memory.bytes ? ` of ${count(memory.bytes)}` : ""} bytes`), list, more];
}

/** @param {Site[]} lines */
function linesView(lines) {
  const busiest = lines.reduce((most, line) => Math.max(most, line.loads + line.stores), 0);
  /** @param {Site} line */
  const cellsOf = (line) => [
    placeView(line.location),
    count(line.loads),
    count(line.stores),
    line.banks && banksText(line.banks),
    shaded(make("span.bar"), line.loads + line.stores, busiest),
  ];
  const headings = ["Line", "#Loads", "#Stores", lines[0].banks ? "Banks" : "", ""];
  return [make("h4", "By line"), pagedTable("measured-lines", headings, lines, cellsOf)];
}

/** @param {Memory} memory @param {Stray} stray */
function strayView(memory, { location, access, count: times, lowest_offset: lowest, highest_offset: highest }) {
  const offsets = [...new Set([lowest, highest])].flatMap((offset) => (offset === null ? [] : [count(offset)]));
  const where = offsets.length ? `, at byte ${offsets.join(" to ")}${memory.bytes === null ? "" : ` of ${count(memory.bytes)}`}` : "";
  return make("p.finding.error", make("b", "out of bounds "), placeView(location), `: ${counted(times, access)}${where}`);
}

/** @param {Memory} memory @param {Measured} measured */
export function measuredView(memory, measured) {
  const { banks, lines, addresses, untouched, unmeasured_sites: unmeasured } = measured;
  return make(
    "section.card.measured",
    make("h3", "Measured"),
    make("p", `${unmeasured > 0 ? "At least " : ""}${accessesText(measured)} ran, in all launches.`),
    measured.out_of_bounds_accesses.map((stray) => strayView(memory, stray)),
    unmeasured > 0 && make("p.finding.warning", `${counted(unmeasured, "instruction")} that may touch it could not be counted.`),
    banks && [make("h4", "Loads / stores by bank"), ...heatView(heatOfEach(banks))],
    lines.length > 0 && linesView(lines),
    addresses.length > 0 && addressHeatView(memory, measured),
    untouched.length > 0 && untouchedView(memory, untouched),
  );
}

/** @param {Launches} measured */
export function launchesView({ launches, finished, total_ns, min_ns, max_ns }) {
  if (launches === 0) return make("p.launches", "It was never launched.");
  const unfinished = finished < launches && ` ${count(launches - finished)} had not finished.`;
  const range = finished > 1 && min_ns !== null && max_ns !== null ? `, from ${duration(min_ns)} to ${duration(max_ns)} each` : "";
  const times = finished > 0 && ` Time on the emulator, not on an FPGA: ${duration(total_ns)}${range}.`;
  return make("p.launches", `${counted(launches, "launch", "launches")}.`, unfinished, times);
}
