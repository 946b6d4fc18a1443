// Short forms of C++ names, which run to thousands of characters in real designs.

import { once } from "./pool.js";

const LONGEST_NAME = 56;
const LONGEST_DIFFERENCE = 32;

/** The `.rest.rest.rest` of a nested tuple. */
const REPEATED_MEMBER = /(\.\w+)(?:\1\b){2,}/g;

/** The cast in `Kernel<(unsigned long)4>`. */
const CAST_OF_NUMBER = /\((?:unsigned |signed )?(?:char|short|int|long|long long)\)(?=-?\d)/g;

/** An operator whose sign looks like a bracket, a bracket, or other text. */
const NAME_PIECES = /operator(?:\(\)|<=>|<<=?|>>=?|[<>]=?|->\*?)|[<>(){}]|(?:(?!operator)[^<>(){}])+|operator/g;

/** `f<a<b>>(c)` with what lies more than `deepest` brackets down left out: `f<…>(…)` for 0. @param {string} name @param {number} deepest */
function collapsed(name, deepest) {
  let [text, depth] = ["", 0];
  for (const [piece] of name.matchAll(NAME_PIECES)) {
    if (depth > 0 && ">)}".includes(piece)) depth--;
    if (depth <= deepest) text += piece;
    else if (!text.endsWith("…")) text += "…";
    if ("<({".includes(piece)) depth++;
  }
  return text;
}

/** A function's name without its result and parameters. A lambda goes by the function that it is written in. @param {string} outline Collapsed to depth 0. */
function bareName(outline) {
  const [outer, ...inner] = outline.replace(/\(…?\)( const)?/g, "").split("::{…}");
  // A kernel's class may be declared inside the lambda of `submit`.
  const own = inner.at(-1)?.replace(/^::operator(<…>)?(?!\w)/, "") ?? "";
  const named = outer.replace(/::operator(<…>)?$/, "") + own;
  return named.includes("operator") ? named : named.slice(named.lastIndexOf(" ") + 1);
}

/** The middle goes: a field's path starts with its variable, and a function's ends with its own name. @param {string} text @param {number} most */
export function clipped(text, most) {
  const start = Math.floor(most * 0.43);
  return text.length > most ? `${text.slice(0, start)}…${text.slice(start + 1 - most)}`.toWellFormed() : text;
}

/** The longest form of a name that fits in a table. */
export const shortName = once((/** @type {string} */ whole) => {
  const name = whole.replace(CAST_OF_NUMBER, "");
  if (name.length <= LONGEST_NAME) return name;
  const folded = name.replace(REPEATED_MEMBER, (run, member) => `${member}×${run.length / member.length}`);
  const outline = collapsed(folded, 0);
  const forms = [collapsed(folded, 1), outline].filter((form) => !form.includes("{"));
  return clipped(forms.find((form) => form.length <= LONGEST_NAME) ?? (bareName(outline) || outline), LONGEST_NAME);
});

/** The parameters of the function that a kernel is written in say nothing of it. @param {string} name */
export const shortKernelName = (name) => shortName(name).replace(/(?<=[\w>])\([^()]*\)( const)?(?=::)/g, "");

/** The last word of each name that no other has. @param {string[][]} names */
function ownWords(names) {
  const holders = Map.groupBy(names.flatMap((words) => [...new Set(words)]), (word) => word);
  return names.map((words) => words.findLast((word) => holders.get(word)?.length === 1 && !/^\d/.test(word)) ?? "");
}

/** The words of each name at the positions where they are not all alike. @param {string[][]} names */
function varyingWords(names) {
  const varies = names[0].map((word, at) => names.some((other) => other[at] !== word));
  return names.map((words) => words.filter((_, at) => varies[at] !== false).join(", "));
}

/** What tells each name from the others: some of its words, or else a number. @param {string[]} names */
function differences(names) {
  const words = names.map((name) => name.replace(CAST_OF_NUMBER, "").match(/[\p{L}\p{N}_]+/gu) ?? []);
  /** @param {string[]} texts */
  const isTelling = (texts) => new Set(texts).size === names.length && texts.every((text) => text && text.length <= LONGEST_DIFFERENCE);
  return [ownWords(words), varyingWords(words)].find(isTelling)?.map((text) => `(${text})`) ?? names.map((_, at) => `#${at + 1}`);
}

/** The short forms of names that are shown together. Those that would look alike gain what tells them apart. @param {string[]} names */
export function labelsOf(names, shorten = shortName) {
  /** @type {Map<string, string>} */
  const labels = new Map();
  for (const [short, namesakes] of Map.groupBy(new Set(names), (name) => shorten(name))) {
    if (namesakes.length > 1) differences(namesakes).forEach((difference, at) => labels.set(namesakes[at], `${short} ${difference}`));
  }
  return names.map((name) => labels.get(name) ?? shorten(name));
}

/** Each file's name, with as many folders as it takes to tell it from the others. @param {string[]} sources */
export function sourceLabels(sources) {
  /** @param {string} source */
  const endings = (source) => source.split("/").map((_, at, steps) => steps.slice(-1 - at).join("/"));
  const holders = Map.groupBy([...new Set(sources)].flatMap(endings), (ending) => ending);
  return sources.map((source) => endings(source).find((ending) => holders.get(ending)?.length === 1) ?? source);
}

/** @param {Named} named */
export const nameOf = (named) => named.known_as ?? named.name ?? `%${named.id}`;

/** @param {Kernel} kernel */
export const kernelName = (kernel) => kernel.measured?.short_name ?? kernel.name ?? "Reached by no kernel";
