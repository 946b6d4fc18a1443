// What an open memory shows.

import { cycleHeatView, instructionsView } from "./banks.js";
import { factsView, findingView, make, nameView, section } from "./dom.js";
import { builtView, costText, figureView, isBuilt, predictedView } from "./figures.js";
import { layoutView } from "./layout.js";
import { measuredView } from "./measured.js";
import { nameOf, shortName } from "./names.js";
import { isStated } from "./origin.js";
import { linkTo } from "./state.js";
import { blocksText, count, counted, placeText } from "./text.js";
import { adviceView, verdictView } from "./verdict.js";

/** @import {Fact} from "./dom.js" */

const COPIES = "The back end may build one for each overlapping iteration or work-group, which multiplies the blocks. private_copies caps that.";

/** @param {Memory} memory @returns {Fact[]} */
function declaredFacts(memory) {
  const { annotations, holders, geometry } = memory;
  const name = nameOf(memory);
  return [
    ["Name", shortName(name) !== name && nameView(name)],
    ["Attributes", annotations.length > 0 ? make("code", annotations.join(" ")) : !isStated(memory) && "none"],
    ["Declared at", placeText(memory.location)],
    ["In", memory.function && nameView(memory.function)],
    ["Storage", !isStated(memory) && `${memory.storage ?? "struct member"}, %${memory.id}${memory.bytes === null ? "" : `, ${counted(memory.bytes, "byte")}`}`],
    ["Part of", holders.length > 0 && holders.flatMap((holder, at) => [at > 0 && ", ", nameView(nameOf(holder))])],
    ["Merged", geometry.merge && `by ${geometry.merge.direction} in ${geometry.merge.name}`],
  ];
}

/** @param {Memory} memory @returns {Fact[]} */
function builtFacts(memory) {
  const { geometry, system, estimate } = memory;
  const { used_banks: used = null, banks } = system;
  return [
    ["Pump", figureView(memory, "pump", (pump) => (pump === 2 ? "double" : "single"))],
    ["Banks built", used !== null && used !== banks && [builtView(memory, count(used)), "; nothing reaches the others"]],
    ["Private copies", geometry.private_copies ? count(geometry.private_copies) : system.may_be_copied && COPIES],
    ["Instances", system.instances > 1 && `${count(system.instances)}; the blocks are for all`],
    ["Split", system.split_into ? `by member, into ${count(system.split_into)} memories; the blocks are for all` : null],
    ["Shared", system.shared_by ? `by ${count(system.shared_by)} kernels, whose accesses are added up` : null],
    ["Blocks", costText(memory)],
    ["In one kind", Boolean(estimate?.m20k && estimate.mlab) && blocksText(estimate, "or")],
    ["Size as built", estimate?.implemented_bytes ? predictedView(counted(estimate.implemented_bytes, "byte")) : null],
  ];
}

/** @param {Memory} memory @param {string} path */
function aboutView(memory, path) {
  const link = make("a.link", "Link to this memory");
  link.setAttribute("href", linkTo(path));
  const facts = [...declaredFacts(memory), ...(isBuilt(memory) ? builtFacts(memory) : [])];
  return section("Memory", factsView("dl.facts", facts), link);
}

/** @param {Memory} memory @param {string} path @param {string | null} searched The element in the search. */
export function memoryView(memory, path, searched) {
  const { advice, measured } = memory;
  const panels = [
    make("div", verdictView(memory), cycleHeatView(memory)),
    measured && measuredView(memory, measured),
    advice && adviceView(advice, memory.system.reason),
    !isStated(memory) && layoutView(memory, path, searched),
    aboutView(memory, path),
    !isStated(memory) && instructionsView(memory, path),
  ];
  return [...memory.findings.map(findingView), make("div.columns", panels)];
}
