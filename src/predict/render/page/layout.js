// Pictures of where a memory's elements lie, and the look-up of any one of them.

import { make, section } from "./dom.js";
import { byteAt, layoutOf, parseElement, subscriptsAt, wordAt } from "./elements.js";
import { isBuilt, predictedView } from "./figures.js";
import { nameOf, shortName } from "./names.js";
import { chooseTyped, chosen } from "./state.js";
import { count, counted } from "./text.js";

/** @import {Layout} from "./elements.js" */

const PICTURED_BANKS = 8;
const PICTURED_WORDS = 4;

/** @param {Field[]} fields */
function addressView(fields) {
  const boxes = fields.map(({ role, low, bits }) => {
    const box = make(`div.${role}`, `${role} `, make("small", bits > 1 ? `${low + bits - 1}:${low}` : `${low}`));
    box.style.flexGrow = `${bits}`;
    return box;
  });
  return make("div.address", boxes);
}

/** The aligned window of at most `size` numbers below `end` that holds `number`. @param {number} number @param {number} size @param {number} end */
function windowAround(number, size, end) {
  const first = number - (number % size);
  return Array.from({ length: Math.min(size, end - first) }, (_, step) => first + step);
}

/** Some words of some banks, each with the element that it starts with. @param {Layout} layout @param {number | null} marked A byte to show. */
function wordsView(layout, marked) {
  const { dimensions, element } = layout;
  const bytes = dimensions.reduce((product, length) => product * length, element);
  const centre = wordAt(layout, marked ?? 0);
  const banks = windowAround(centre.bank, PICTURED_BANKS, layout.banks);
  const words = windowAround(centre.word, PICTURED_WORDS, layout.depth);
  /** @param {number} bank @param {number} word */
  const cell = (bank, word) => {
    const byte = byteAt(layout, bank, word);
    const isMarked = marked !== null && bank === centre.bank && word === centre.word;
    return make(isMarked ? "td.marked" : "td", byte < bytes && subscriptsAt(dimensions, element, byte));
  };
  // A column for each bank, so that a narrow screen can wrap them.
  const columns = banks.map((bank) => make("table", make("tr", make("th", `bank ${bank}`)), words.map((word) => make("tr", cell(bank, word)))));
  const labels = make("table", make("tr", make("th", "word")), words.map((word) => make("tr", make("th", `${word}`))));
  const whole = `${counted(layout.banks, "bank")} of ${counted(layout.depth, "word")}`;
  return [make("div.layout", labels, columns), make("p.note", `The element that starts each word. In all, ${whole}.`)];
}

/** @param {Memory} memory @param {Layout} layout @param {number} byte The first of an element. */
function whereText(memory, layout, byte) {
  const name = shortName(nameOf(memory)) + subscriptsAt(layout.dimensions, layout.element, byte);
  const [first, last] = [wordAt(layout, byte), wordAt(layout, byte + (memory.element_bytes ?? 1) - 1)];
  /** @param {{bank: number, word: number}} where */
  const text = ({ bank, word }) => `bank ${bank}, word ${count(word)}`;
  const isSplit = first.bank !== last.bank || first.word !== last.word;
  const where = isSplit ? `runs from ${text(first)} to ${text(last)}` : `is in ${text(first)}`;
  const offset = byte % layout.width ? `, from byte ${byte % layout.width}` : "";
  return `${name} ${where}${isSplit ? "" : offset}${layout.isFixed ? "" : ", if the banking is as predicted"}.`;
}

/** @param {Memory} memory @param {Layout} layout @param {string} path @param {string | null} searched The element in the search. */
function lookUpView(memory, layout, path, searched) {
  const input = /** @type {HTMLInputElement} */ (make("input"));
  const [answer, picture] = [make("output"), make("div")];
  const show = () => {
    const found = input.value.trim() ? parseElement(input.value, layout.dimensions) : { problem: "" };
    const byte = "index" in found ? found.index * layout.element : null;
    answer.replaceChildren("index" in found ? make("b", whereText(memory, layout, found.index * layout.element)) : make("i", found.problem));
    picture.replaceChildren(...wordsView(layout, byte));
  };
  input.placeholder = layout.dimensions.map((length) => `[${length - 1}]`).join("");
  input.value = chosen(`${path}:element`) ?? searched ?? "";
  input.oninput = () => {
    chooseTyped(`${path}:element`, input.value, path);
    show();
  };
  show();
  return [make("p.look-up", make("label", "Find an element ", input), " ", answer), picture];
}

/** @param {Memory} memory */
function whyNoLayout({ geometry, system }) {
  if (system.split_into) return "Each member is in a memory of its own.";
  if (system.depth && system.banks) return `No bits of an address select one of ${system.banks} banks: the banks take turns.`;
  return `${geometry.is_irregular ? "Its banking is invalid" : "Its size or banking is not known"}, so no element can be placed.`;
}

/** @param {Memory} memory @param {string} path @param {string | null} searched The element in the search. */
export function layoutView(memory, path, searched) {
  const layout = layoutOf(memory);
  if (!layout) {
    return isBuilt(memory) && section("Elements by bank", make("p.note", whyNoLayout(memory)));
  }
  const padding = layout.element === memory.element_bytes ? "" : `, with each element padded to ${counted(layout.element, "byte")}`;
  return section(
    "Elements by bank",
    make("p.note", "The bits of a byte's address, ", layout.isFixed ? "as the attributes fix them" : predictedView("as predicted"), `${padding}:`),
    addressView(layout.fields),
    layout.dimensions.length > 0 ? lookUpView(memory, layout, path, searched) : wordsView(layout, null),
  );
}
