// Short forms of C++ names, which run to thousands of characters in real designs.

import { once } from "./pool.js";

const LONGEST_NAME = 56;
const KEPT_START = 24;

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
  const named = outline.split("::{…}")[0].replace(/\(…?\)( const)?/g, "").replace(/::operator(<…>)?$/, "");
  return named.includes("operator") ? named : named.slice(named.lastIndexOf(" ") + 1);
}

/** The longest form of a name that fits in a table. */
export const shortName = once((/** @type {string} */ whole) => {
  const name = whole.replace(CAST_OF_NUMBER, "");
  if (name.length <= LONGEST_NAME) return name;
  const outline = collapsed(name, 0);
  const forms = [collapsed(name, 1), outline].filter((form) => !form.includes("{"));
  const short = forms.find((form) => form.length <= LONGEST_NAME) ?? (bareName(outline) || outline);
  // The middle goes: a field's path starts with its variable, and a function's ends with its own name.
  return short.length > LONGEST_NAME ? `${short.slice(0, KEPT_START)}…${short.slice(KEPT_START + 1 - LONGEST_NAME)}`.toWellFormed() : short;
});

/** @param {Named} named */
export const nameOf = (named) => named.name ?? `%${named.id}`;

/** @param {Kernel} kernel */
export const kernelName = (kernel) => kernel.name ?? "Reached by no kernel";
