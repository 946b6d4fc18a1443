// Makes elements. Text from a module only ever becomes text nodes.

import { shortName } from "./names.js";
import { placeText, shortPlace } from "./text.js";

export const DEEPEST_INDENT = 12;
const UNBROKEN_LETTERS = 32;

/** Writes as escapes the characters that would hide or reorder their neighbours. @param {string} text */
export const inert = (text) => text.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (c) => `\\u{${c.codePointAt(0)?.toString(16)}}`);

/**
 * @param {string} selector A tag, then any classes, as in `td.number`.
 * @param {(Child | Child[])[]} children Those that are false or null are left out.
 */
export function make(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const child of children.flat()) {
    if (child) element.append(typeof child === "string" ? inert(child) : child);
  }
  return element;
}

/** @param {HTMLElement} element @param {string} title */
export function titled(element, title) {
  element.title = inert(title);
  return element;
}

/** Sets how much of its colour or length an element has. @param {HTMLElement} element @param {number} part @param {number} whole */
export function shaded(element, part, whole) {
  element.style.setProperty("--share", `${whole > 0 ? part / whole : 0}`);
  return element;
}

/** @param {number} part @param {number} whole */
export const barView = (part, whole) => part > 0 && shaded(make("span.bar"), Math.min(part, whole), whole);

/** Sets an element in under its parent in a tree. @param {HTMLElement} element @param {number} depth */
export function indented(element, depth) {
  element.classList.add("branch");
  element.classList.toggle("nested", depth > 0);
  element.style.setProperty("--depth", `${Math.min(depth, DEEPEST_INDENT)}`);
  return element;
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} title @param {(Child | Child[])[]} children */
export const section = (title, ...children) => make("section", make("h3", title), ...children);

/** Code that one click selects. @param {string} code */
export const codeView = (code) => make("code.copy", code);

/** A message, with its `[[attributes]]` and what it has in backticks set as code. @param {string} message */
export function proseView(message) {
  const pieces = message.split(/(`[^`]+`|\[\[intel::[^\]]+\]\])/);
  return pieces.map((piece, at) => (at % 2 === 0 ? piece : codeView(piece.replaceAll("`", ""))));
}

/** @typedef {[term: string, value: Child | Child[]]} Fact */

/** Those without a value are left out. @param {string} selector @param {Fact[]} facts */
export const factsView = (selector, facts) => make(selector, facts.flatMap(([term, value]) => (value ? [make("dt", term), make("dd", value)] : [])));

/** Only a name that is too long for a narrow screen may wrap, and never inside its line number. @param {Place | null} place */
export function placeView(place) {
  if (!place) return make("i", "no line");
  const text = [...shortPlace(place)];
  return titled(make("span", text.slice(0, -UNBROKEN_LETTERS).join(""), make("span.unbroken", text.slice(-UNBROKEN_LETTERS).join(""))), placeText(place));
}

/** A short form, with a button for the whole. @param {string} short @param {() => Child[]} whole */
export function expandable(short, whole) {
  const [text, button] = [make("code", short), make("button.whole")];
  /** @param {boolean} isWhole */
  const show = (isWhole) => {
    text.replaceChildren(isWhole ? make("span", whole()) : inert(short));
    button.textContent = isWhole ? "shorten" : "in full";
    button.ariaExpanded = `${isWhole}`;
    button.onclick = () => show(!isWhole);
  };
  show(false);
  return make("span", text, " ", button);
}

/** @param {string} name */
export const nameView = (name) => (shortName(name) === name ? make("code", name) : expandable(shortName(name), () => [name]));

/** @param {Finding} finding */
export function findingView({ severity, code, message, hint }) {
  return make(`p.finding.${severity}`, make("b", `${severity}[${code}] `), proseView(message), " ", make("small", proseView(hint)));
}
