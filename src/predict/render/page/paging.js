// Long lists are drawn a page at a time on the screen, and whole on paper.

import { make } from "./dom.js";
import { count } from "./text.js";

const PAGE_ITEMS = 100;

/** Past this many items in all, laying out the paper would hang the browser. */
const PRINTED_ITEMS = 20_000;

/** How many more items may be printed; null on the screen. @type {number | null} */
let roomOnPaper = null;

export const isPrinting = () => roomOnPaper !== null;

/** @param {boolean} prints */
export function setPrinting(prints) {
  roomOnPaper = prints ? PRINTED_ITEMS : null;
}

/**
 * Appends the first items to `parent`, and returns the button that appends more.
 * @template Item
 * @param {HTMLElement} parent
 * @param {Item[]} items
 * @param {(item: Item) => HTMLElement} draw
 * @param {{page?: number, isWanted?: (item: Item) => boolean}} options No wanted item is left for later.
 */
export function paged(parent, items, draw, { page = PAGE_ITEMS, isWanted } = {}) {
  const more = make("button.more");
  let shown = 0;
  /** @param {number} end */
  const showUpTo = (end) => {
    const added = items.slice(shown, end).map(draw);
    for (const element of added) parent.append(element);
    shown += added.length;
    const left = count(items.length - shown);
    more.textContent = isPrinting() ? `${left} more did not fit: search for fewer` : `Show more (${left} left)`;
    more.hidden = shown === items.length;
    return added;
  };
  more.onclick = () => {
    const [first] = showUpTo(2 * shown);
    if (more.hidden) focusOn(first);
  };

  if (roomOnPaper === null) {
    showUpTo(Math.max(page, isWanted ? items.findLastIndex(isWanted) + 1 : 0));
  } else {
    const end = Math.min(items.length, roomOnPaper);
    roomOnPaper -= end;
    showUpTo(end);
  }
  return shown < items.length && more;
}

/** Moves the focus to an element's first control, or else to the element. @param {HTMLElement} element */
export function focusOn(element) {
  const control = element.querySelector("summary, button, a");
  if (!control) element.tabIndex = -1;
  /** @type {HTMLElement} */ (control ?? element).focus({ preventScroll: true });
}

/**
 * @param {string} selector
 * @param {"th" | "td"} tag
 * @param {string[]} headings One that starts with `#` heads numbers.
 * @param {(Child | Child[])[]} cells
 */
export function tableRow(selector, tag, headings, cells) {
  /** @param {string} heading @param {number} at */
  const cellOf = (heading, at) => {
    const title = heading.replace(/^#/, "");
    const cell = make(title === heading ? tag : `${tag}.number`, tag === "th" ? title : cells[at]);
    cell.dataset.title = title;
    return cell;
  };
  return make(selector, headings.map(cellOf));
}

/**
 * A table of a row for each item.
 * @template Item
 * @param {string} kind Its classes.
 * @param {string[]} headings
 * @param {Item[]} items
 * @param {(item: Item) => (Child | Child[])[]} cellsOf
 * @param {{totals?: Child[], page?: number}} options `totals` are the first cells of a last row.
 */
export function pagedTable(kind, headings, items, cellsOf, { totals, page } = {}) {
  const body = make("tbody");
  const more = paged(body, items, (item) => tableRow("tr", "td", headings, cellsOf(item)), { page });
  return make("div", make(`table.${kind}`, headRow(headings), body, totals && make("tfoot", tableRow("tr", "td", headings, totals))), more);
}

/** @param {string[]} headings */
export const headRow = (headings) => make("thead", tableRow("tr", "th", headings, []));
