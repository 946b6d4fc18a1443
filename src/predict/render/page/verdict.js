// Why a memory has its verdict, and what to do about it.

import { verdictBadge } from "./concerns.js";
import { codeView, factsView, make, placeView, proseView } from "./dom.js";
import { isStated } from "./origin.js";
import { pagedTable } from "./paging.js";
import { blocksText, count, counted, placeText, sentence } from "./text.js";

const PICTURED_ACCESSES = 32;

/** A square for each access: full if it has a port, and crossed if it must wait. @param {string} access @param {number} asked @param {string} port @param {number} ports */
function portsView(access, asked, port, ports) {
  const squares = Array.from({ length: Math.min(asked, PICTURED_ACCESSES) }, (_, at) => make(at < ports ? "span.served" : "span.waiting"));
  const picture = make("span.squares", squares, asked > PICTURED_ACCESSES && "…");
  picture.ariaHidden = "true";
  const excess = asked > ports && make("b", `: ${count(asked - ports)} too many`);
  return asked > 0 && make("p.ports", make("span", `${counted(asked, access)} for ${counted(ports, port)}`, excess), picture);
}

/** @param {Cycle} cycle */
function cycleView(cycle) {
  /** @type {Map<string, Cycle["lines"][number]>} */
  const lines = new Map();
  for (const { location, reads, writes } of cycle.lines) {
    const known = lines.get(placeText(location)) ?? { reads: 0, writes: 0 };
    lines.set(placeText(location), { location, reads: known.reads + reads, writes: known.writes + writes });
  }
  return make(
    "div.cycle",
    make("h4", cycle.bank === null ? "The worst cycle, when these meet in one bank" : `The worst cycle, in bank ${cycle.bank}`),
    portsView("store", cycle.writes, "write port", cycle.write_ports),
    portsView("load", cycle.reads, "read port", cycle.read_ports),
    pagedTable("cycle-lines", ["Line", "#Loads", "#Stores"], [...lines.values()], (line) => [placeView(line.location), count(line.reads), count(line.writes)]),
  );
}

/** @param {Memory} memory */
export function verdictView(memory) {
  const { system } = memory;
  const cycle = (system.kind === "ram" || system.verdict === "arbitrated") && system.verdict !== "unknown" && system.worst_cycle;
  return make(
    `section.card.verdict.${system.verdict}`,
    make("h3", isStated(memory) ? "Stated: " : "Predicted: ", system.verdict),
    make("p", sentence(system.reason), system.verdict === "arbitrated" && " Accesses that share a port take turns, and the loop stalls."),
    cycle && cycleView(cycle),
  );
}

/** @param {Outcome} outcome */
const outcomeView = (outcome) => make("span", verdictBadge(outcome.verdict), ` ${blocksText(outcome.system, "+") || "no blocks"}`);

/** @param {Remedy} remedy @param {Outcome} [before] */
function remedyView({ message, attributes, remove, after }, before) {
  /** @type {import("./dom.js").Fact[]} */
  const facts = [
    ["Before", before && outcomeView(before)],
    ["After", after && outcomeView(after)],
    ["In a rule", attributes && ["add ", codeView(attributes), remove.length > 0 && `, remove ${remove.join(", ")}`]],
  ];
  return [make("p", proseView(sentence(message))), factsView("dl", facts)];
}

/** @param {Advice} advice @param {string} reason That of the verdict, which stands beside it and need not be repeated. */
export function adviceView(advice, reason) {
  const { message, alternative, before } = advice;
  return make(
    "section.card.advice",
    make("h3", "Advice"),
    remedyView({ ...advice, message: message.split(`${reason}. `).at(-1) ?? message }, before),
    alternative && [make("h4", "Alternative"), ...remedyView(alternative)],
  );
}
