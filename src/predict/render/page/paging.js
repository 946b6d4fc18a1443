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
 * A table of a row for each item.
 * @template Item
 * @param {string} kind Its class.
 * @param {string[]} headings One that starts with `#` heads numbers.
 * @param {Item[]} items
 * @param {(item: Item) => (Child | Child[])[]} cellsOf
 * @param {Child[]} [totals] The first cells of a last row.
 */
export function pagedTable(kind, headings, items, cellsOf, totals) {
  /** @param {string} tag @param {(Child | Child[])[]} cells */
  const row = (tag, cells) => make("tr", cells.map((cell, at) => make(headings[at].startsWith("#") ? `${tag}.number` : tag, cell)));
  const body = make("tbody");
  const more = paged(body, items, (item) => row("td", cellsOf(item)));
  const head = make("thead", row("th", headings.map((heading) => heading.replace("#", ""))));
  return make("div", make(`table.${kind}`, head, body, totals && make("tfoot", row("td", headings.map((_, at) => totals[at])))), more);
}
