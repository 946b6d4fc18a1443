// Finds memories. Each word of a search must match the memory, its kernel or its module.

import { concernsOf } from "./concerns.js";
import { byId } from "./dom.js";
import { kernelName, nameOf, shortName } from "./names.js";
import { once } from "./pool.js";
import { baseName, placeText, shortPlace } from "./text.js";

/** @import {Entry} from "./outline.js" */
/** @typedef {{words: string[], element: string | null}} Query `element` is the `[5][7]` of `tile[5][7]`. */
/** @typedef {{index: number, memory: Memory, isExact: boolean}} Hit */
/** @typedef {{entry: Entry, hits: Hit[], isExact: boolean}} Match */

/**
 * What can be searched, in lower case. `whole` adds signatures and folders to `brief`. They hold so
 * many words that they are searched only if nothing else matches.
 * @typedef {{nameParts: string[], brief: string, whole: string}} Texts
 */

/** A shorter word, such as `in`, matches only where a name or a part of one starts. */
const SHORTEST_ANYWHERE = 3;

/** @type {Map<string, string>} */
const SPELLINGS = new Map(Object.entries(JSON.parse(byId("spellings").textContent ?? "")));

/** An annotation as it is stored and as C++ spells it: `{pump:1} singlepump`. @param {string} annotation */
function spelled(annotation) {
  const written = annotation.replace(/\{sizeinfo:[^{}]*\}/, "");
  const inCpp = [...written.matchAll(/\{(\w+):([^{}]*)\}/g)].map(([, key, value]) => {
    const withValue = SPELLINGS.has(key) ? `${SPELLINGS.get(key)}(${value.replace(":", ",")})` : "";
    return SPELLINGS.get(`${key}:${value}`) ?? withValue;
  });
  return [written, ...inCpp].join(" ");
}

/** @param {string} name @param {(string | null | false)[]} brief @param {(string | null)[]} whole @returns {Texts} */
function textsOf(name, brief, whole) {
  const short = shortName(name);
  const briefText = [short, ...brief].filter(Boolean).join("\n").toLowerCase();
  return {
    nameParts: [short, ...short.split(/[^\p{L}\p{N}]+|(?<=\p{Ll})(?=\p{Lu})/u)].map((part) => part.toLowerCase()),
    brief: briefText,
    whole: [briefText, name, ...whole].join("\n").toLowerCase(),
  };
}

const memoryTexts = once((/** @type {Memory} */ memory) => {
  const { system, geometry, location, holders } = memory;
  const brief = [
    shortName(memory.function ?? ""),
    shortPlace(location),
    memory.storage,
    system.kind,
    system.verdict,
    geometry.is_irregular && "invalid",
    ...holders.map((holder) => shortName(nameOf(holder))),
    ...memory.annotations.map(spelled),
    ...memory.findings.map((finding) => finding.code),
    ...concernsOf(memory).map((concern) => concern.kind),
  ];
  return textsOf(nameOf(memory), brief, [memory.function, placeText(location), ...holders.map(nameOf)]);
});

const entryTexts = once((/** @type {Entry} */ { kernel, module }) => textsOf(kernelName(kernel), [baseName(module.source)], [module.source]));

const functionTexts = once((/** @type {Kernel["functions"][number]} */ each) => {
  const findings = each.findings.flatMap(({ severity, code }) => [severity, code]);
  return textsOf(nameOf(each), [...each.annotations, ...findings], []);
});

/** Takes attributes and elements as they are pasted from the source. @param {string} text @returns {Query} */
export function parseQuery(text) {
  const subscripts = /(?<=\w)(?:\[\s*\d+\s*\])+/;
  const bare = text.toLowerCase().replace(subscripts, "").replace(/\[\[|\]\]|intel::/g, "");
  /** @param {string} call @param {string} name */
  const tightened = (call, name) => ([...SPELLINGS.values()].includes(name) ? call.replace(/[\s"]/g, "") : call);
  const words = bare.replace(/(\w+)\([^()]*\)/g, tightened).split(/,?\s+|(?<=\)),/);
  return { words: words.filter(Boolean), element: text.match(subscripts)?.[0] ?? null };
}

/** @param {Entry[]} entries @param {string[]} words @param {"brief" | "whole"} depth @returns {Match[]} */
function matchesAt(entries, words, depth) {
  /** @param {Texts} texts @param {string} word */
  const has = (texts, word) =>
    word.length < SHORTEST_ANYWHERE && depth === "brief" ? texts.nameParts.some((part) => part.startsWith(word)) : texts[depth].includes(word);
  const isNamed = once((/** @type {string} */ name) => words.includes(shortName(name).toLowerCase()));

  return entries.flatMap((entry) => {
    const { memories, functions } = entry.kernel;
    const rest = words.filter((word) => !has(entryTexts(entry), word));
    const hits = memories.flatMap((memory, index) =>
      rest.every((word) => has(memoryTexts(memory), word)) ? [{ index, memory, isExact: isNamed(nameOf(memory)) }] : [],
    );
    const isListed = hits.length > 0 || rest.length === 0 || functions.some((each) => rest.every((word) => has(functionTexts(each), word)));
    return isListed ? [{ entry, hits, isExact: isNamed(kernelName(entry.kernel)) || hits.some((hit) => hit.isExact) }] : [];
  });
}

/** The kernels that match, those with an exact name first. @param {Entry[]} entries @param {Query} query */
export function search(entries, { words }) {
  const brief = matchesAt(entries, words, "brief");
  const isShort = words.every((word) => word.length < SHORTEST_ANYWHERE);
  const matches = brief.length > 0 || isShort ? brief : matchesAt(entries, words, "whole");
  return matches.sort((a, b) => Number(b.isExact) - Number(a.isExact));
}
