// Finds memories. Each word of a search must match the memory, its kernel or its module.

import { concernsOf, hangConcerns, loopConcerns } from "./concerns.js";
import { byId } from "./dom.js";
import { kernelName, nameOf, shortName } from "./names.js";
import { once } from "./pool.js";
import { baseName, placeText, shortPlace } from "./text.js";
import { loopPlace, loopsOf } from "./timing.js";

/** @import {Entry} from "./outline.js" */
/** @typedef {{words: string[], element: string | null}} Query `element` is the `[5][7]` of `tile[5][7]`. */
/** @typedef {{index: number, memory: Memory, isExact: boolean}} Hit */
/** @typedef {{entry: Entry, hits: Hit[], isExact: boolean, isWhole: boolean}} Match `isWhole` if more than its memories matches. */

/**
 * What can be searched, in lower case. `whole` adds signatures and folders to `brief`. They hold so
 * many words that they are searched only if nothing else matches.
 * @typedef {{nameParts: string[], tags: string[], brief: string, whole: string}} Texts
 */

/** A shorter word, such as `in`, matches only where a name or a part of one starts. */
const SHORTEST_ANYWHERE = 3;

/** These say what a thing is, and so match no part of a name: `rom` does not find `ReadFromDDR`. */
const KEYWORDS = new Set(["ram", "rom", "registers", "stall-free", "invalid", "slow", "error", "arbitrated", "warning", "advice", "unknown"]);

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

/** @param {string} name @param {string[]} tags @param {(string | null | false)[]} brief @param {(string | null)[]} whole @returns {Texts} */
function textsOf(name, tags, brief, whole) {
  const short = shortName(name);
  const briefText = [short, ...tags, ...brief].filter(Boolean).join("\n").toLowerCase();
  return {
    nameParts: [short, ...short.split(/[^\p{L}\p{N}]+|(?<=\p{Ll})(?=\p{Lu})/u)].map((part) => part.toLowerCase()),
    tags: tags.map((tag) => tag.split(" ")[0]),
    brief: briefText,
    whole: [briefText, name, ...whole].join("\n").toLowerCase(),
  };
}

/** A member with attributes is named after its class, but the source reaches `Ring::slots` as `ring.slots`. */
const spellingsOf = once((/** @type {Memory} */ memory) => {
  const member = nameOf(memory).split(/::|\./).at(-1);
  return [shortName(nameOf(memory)), ...memory.holders.map((holder) => `${shortName(nameOf(holder))}.${member}`)].map((name) => name.toLowerCase());
});

const memoryTexts = once((/** @type {Memory} */ memory) => {
  const { system, geometry, location, holders } = memory;
  const brief = [
    shortName(memory.function ?? ""),
    shortPlace(location),
    memory.storage,
    ...spellingsOf(memory),
    ...memory.annotations.map(spelled),
    ...memory.findings.map((finding) => finding.code),
  ];
  const tags = [system.kind, system.verdict, ...(geometry.is_irregular ? ["invalid"] : []), ...concernsOf(memory).map((concern) => concern.kind)];
  return textsOf(nameOf(memory), tags, brief, [memory.name, memory.function, placeText(location), ...holders.map(nameOf)]);
});

const entryTexts = once((/** @type {Entry} */ { kernel, chapter }) => {
  const tags = hangConcerns(kernel).map((concern) => concern.kind);
  return textsOf(kernelName(kernel), tags, [chapter.label || baseName(chapter.module.source)], [kernel.name, chapter.module.source]);
});

const functionTexts = once((/** @type {Kernel["functions"][number]} */ each) =>
  textsOf(nameOf(each), each.findings.map((finding) => finding.severity), [...each.annotations, ...each.findings.map((finding) => finding.code)], []),
);

/** Those of a kernel's loops and tasks. */
const activityTexts = once((/** @type {Kernel} */ kernel) => [
  ...loopsOf(kernel).map((loop) => textsOf("", loopConcerns(loop).map((concern) => concern.kind), [shortPlace(loopPlace(loop))], [placeText(loopPlace(loop))])),
  ...(kernel.measured?.loops ?? []).map((loop) => textsOf("", [], [shortPlace(loop.called_at ?? loop.location)], [placeText(loop.called_at ?? loop.location)])),
  ...(kernel.measured?.tasks ?? kernel.stages).map((stage) => textsOf(stage.name ?? "", [], [], [])),
]);

/** Takes attributes and elements as they are pasted from the source. @param {string} text @returns {Query} */
export function parseQuery(text) {
  const subscripts = /(?<=\w)(?:\[\s*\d+\s*\])+/;
  const bare = text.toLowerCase().replace(subscripts, "").replace(/\[\[|\]\]|intel::/g, "");
  /** @param {string} call @param {string} name */
  const tightened = (call, name) => ([...SPELLINGS.values()].includes(name) ? call.replace(/[\s"]/g, "") : call);
  const words = bare.replace(/(\w+)\([^()]*\)/g, tightened).split(/,?\s+|(?<=\)),/);
  return { words: words.filter(Boolean), element: text.match(subscripts)?.[0] ?? null };
}

/** Only the ends of `state.ring.slots` are known of a member with attributes. @param {string} word */
const withoutMiddle = (word) => word.replace(/^(\w+)\.[\w.]+\.(?=\w+$)/, "$1.");

/** `includes`, but `fir.cpp:5` is not in `fir.cpp:52`. @param {string} text @param {string} word */
function holdsWord(text, word) {
  return /:\d+$/.test(word) ? text.split(word).slice(1).some((after) => !/^\d/.test(after)) : text.includes(word);
}

/** @param {Entry[]} entries @param {string[]} words @param {"brief" | "whole"} depth @returns {Match[]} */
function matchesAt(entries, words, depth) {
  /** @param {Texts} texts @param {string} word */
  const has = (texts, word) => {
    if (KEYWORDS.has(word)) return texts.tags.includes(word) || texts.nameParts[0] === word;
    if (word.length < SHORTEST_ANYWHERE && depth === "brief") return texts.nameParts.some((part) => part.startsWith(word));
    return holdsWord(texts[depth], word) || (depth === "whole" && holdsWord(texts.whole, withoutMiddle(word)));
  };

  return entries.flatMap((entry) => {
    const { kernel } = entry;
    const rest = words.filter((word) => !has(entryTexts(entry), word));
    /** @param {Texts} texts */
    const hasRest = (texts) => rest.every((word) => has(texts, word));
    /** @param {Memory} memory */
    const isNamed = (memory) => words.some((word) => spellingsOf(memory).includes(word));
    const hits = kernel.memories.flatMap((memory, index) => (hasRest(memoryTexts(memory)) ? [{ index, memory, isExact: isNamed(memory) }] : []));
    const isWhole = rest.length === 0 || activityTexts(kernel).some(hasRest);
    const isListed = hits.length > 0 || isWhole || kernel.functions.some((each) => hasRest(functionTexts(each)));
    return isListed ? [{ entry, hits, isWhole, isExact: words.includes(entry.label.toLowerCase()) || hits.some((hit) => hit.isExact) }] : [];
  });
}

/** The kernels that match, those with an exact name first. @param {Entry[]} entries @param {Query} query */
export function search(entries, { words }) {
  const brief = matchesAt(entries, words, "brief");
  const isShort = words.every((word) => word.length < SHORTEST_ANYWHERE);
  const matches = brief.length > 0 || isShort ? brief : matchesAt(entries, words, "whole");
  return matches.sort((a, b) => Number(b.isExact) - Number(a.isExact));
}
