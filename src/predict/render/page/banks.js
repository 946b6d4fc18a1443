// Heat maps of a memory's banks: of the predicted cycle, and of the instructions in the code.

import { make, section, shaded, titled } from "./dom.js";
import { isBuilt } from "./figures.js";
import { paged } from "./paging.js";
import { sitesView } from "./sites.js";
import { choose, chosen } from "./state.js";
import { accessesText, count, runText } from "./text.js";

/** @typedef {Counts & {banks: Run, pressure?: Pressure}} Heat */

const PAGE_OF_BANKS = 64;
const MOST_MAPPED_BANKS = 1024;
const PRESSURE_MARKS = { fits: "", replicated: " +", arbitrated: " !" };

/**
 * A cell for each bank or run of banks, the darker the busier.
 * @param {Heat[]} heats
 * @param {{tag?: string, adorn?: (cell: HTMLElement, heat: Heat) => void, isWanted?: (heat: Heat) => boolean}} options
 */
export function heatView(heats, { tag = "div", adorn, isWanted } = {}) {
  const busiest = heats.reduce((most, heat) => Math.max(most, heat.loads + heat.stores), 0);
  const map = make("div.heat");
  /** @param {Heat} heat */
  const cellOf = (heat) => {
    const { banks, loads, stores, pressure = "fits" } = heat;
    const label = make("small", `${banks[0] === banks[1] ? "bank" : "banks"} ${runText(banks)}`);
    const cell = make(`${tag}.${pressure}`, label, " ", `${count(loads)} / ${count(stores)}${PRESSURE_MARKS[pressure]}`);
    adorn?.(cell, heat);
    return titled(shaded(cell, loads + stores, busiest), accessesText(heat));
  };
  return [map, paged(map, heats, cellOf, { page: PAGE_OF_BANKS, isWanted })];
}

/** @param {Counts[]} banks @returns {Heat[]} */
export const heatOfEach = (banks) => banks.map(({ loads, stores }, bank) => ({ banks: [bank, bank], loads, stores }));

/** @param {Memory} memory */
export function cycleHeatView({ system }) {
  if (!system.bank_runs?.length || system.kind !== "ram" || system.verdict === "unknown") return null;
  /** @type {Heat[]} */
  const heats = system.bank_runs.map(({ first, last, reads, writes, pressure }) => ({ banks: [first, last], loads: reads, stores: writes, pressure }));
  const legend = "Accesses to one word count once. + needs replicates; ! is arbitrated.";
  return make("div.per-cycle", section("Predicted loads / stores of each bank in one cycle", heatView(heats), make("p.note", legend)));
}

/** Why its accesses are not placed in banks. @param {Memory} memory */
export function whyUnbanked({ system, geometry, element_bytes: element }) {
  if (geometry.is_irregular) return "its banking is invalid";
  if (system.split_into) return "each member is in a memory of its own";
  if (system.banks === 1) return "it has one bank";
  if (!system.banks) return "its banking could not be predicted";
  if (system.banks > MOST_MAPPED_BANKS) return `it has more than ${count(MOST_MAPPED_BANKS)} banks`;
  if (system.element_bytes && element && system.element_bytes > element) return "its elements are predicted to be padded, which moves them";
  return "no one banking is known to hold for all of it";
}

/** The sites that a bank's count is made of. @param {Memory} memory @param {Site[]} all @param {number} bank @param {Counts} counts */
function sitesOfBank(memory, all, bank, counts) {
  const sites = all.filter((site) => site.banks?.some(([first, last]) => first <= bank && bank <= last));
  // Unresolved sites count in every bank that holds any of the memory.
  return sitesView(sites, memory.function, counts.loads + counts.stores > 0 ? memory.unresolved : undefined);
}

/** The list of sites, under a map in which choosing a bank narrows it. @param {Memory} memory @param {string} path */
export function instructionsView(memory, path) {
  const { banks, sites } = memory.by_predicted_banks ?? { banks: memory.bank_sites ?? [], sites: memory.sites };
  const list = make("div");
  /** @param {number} bank */
  const isChosen = (bank) => chosen(`${path}:bank`) === `${bank}`;
  const showList = () => {
    const bank = banks.findIndex((_, at) => isChosen(at));
    list.replaceChildren(bank < 0 ? sitesView(sites, memory.function, memory.unresolved) : sitesOfBank(memory, sites, bank, banks[bank]));
  };
  /** @param {HTMLElement} cell @param {Heat} heat */
  const adorn = (cell, { banks: [bank] }) => {
    cell.ariaPressed = `${isChosen(bank)}`;
    cell.onclick = () => {
      choose({ [`${path}:bank`]: isChosen(bank) ? null : `${bank}` });
      for (const other of cell.parentElement?.children ?? []) other.ariaPressed = `${other === cell && isChosen(bank)}`;
      showList();
    };
  };
  showList();
  const hasMap = banks.length > 1;
  const choice = ` Loads / stores that may touch each ${memory.by_predicted_banks ? "predicted " : ""}bank; choose one to list them.`;
  const excuse = isBuilt(memory) && !memory.measured?.predicted_banks && ` They are not listed by bank: ${whyUnbanked(memory)}.`;
  const legend = ["Each counts once, however often it is unrolled or run.", hasMap ? choice : excuse];
  const map = hasMap && heatView(heatOfEach(banks), { tag: "button", adorn, isWanted: (heat) => isChosen(heat.banks[0]) });
  return make("div.instructions", section("Instructions in the code", make("p.note", legend), map, list));
}
