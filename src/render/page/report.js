// Draws the JSON report that the page holds. Text from a module only ever becomes text nodes,
// and nothing is drawn until it is opened, so that large reports stay quick.

/**
 * @typedef {{file: string, line: number}} Place
 * @typedef {{loads: number, stores: number}} Counts
 * @typedef {"fits" | "replicated" | "arbitrated"} Pressure
 * @typedef {Counts & {function?: string | null, location: Place | null, banks: [number, number][] | null}} Site
 * @typedef {{severity: string, code: string, message: string, hint: string}} Finding
 * @typedef {{role: string, low: number, bits: number}} Field
 * @typedef {{name: string, direction: string}} Merge
 * @typedef {Record<"banks" | "bank_width" | "depth" | "private_copies" | "pump", number | null> &
 *   {resource: string | null, merge: Merge | null, address_bits: Field[] | null}} Geometry
 * @typedef {Record<"replicates" | "implemented_bytes" | "m20k" | "mlab", number | null>} Estimate
 * @typedef {{id: number, name: string | null}} Named
 * @typedef {Named & Counts & {function: string | null, location: Place | null, storage: string | null,
 *   holders: Named[], bytes: number | null, element_bytes: number | null, dimensions: number[] | null,
 *   annotations: string[], geometry: Geometry, estimate: Estimate | null, unresolved: Counts,
 *   pressure: Pressure | null, bank_sites: (Counts & {pressure: Pressure})[] | null, sites: Site[],
 *   findings: Finding[]}} Memory
 * @typedef {{name: string | null, bytes: number, memories: Memory[], unresolved_sites: Site[],
 *   functions: (Named & {annotations: string[], findings: Finding[]})[],
 *   call_tree: (Named & {depth: number, repeated: boolean})[],
 *   merge_groups: (Merge & {memories: number[]})[]}} Kernel
 * @typedef {{source: string, kernels: Kernel[], unreached: Kernel | null}} Module
 * @typedef {Node | string} Child
 * @typedef {{title: string, key: (memory: Memory) => string | number | null, cell?: (memory: Memory) => Child, isText?: boolean}} Column
 */

const PAGE = 100;
const OPEN_KERNELS = 5;
const DEEPEST_INDENT = 24;
const PICTURED_BANKS = 8;
const PICTURED_WORDS = 4;

const PRESSURES = {
  fits: { rank: 0, mark: "", text: "fit" },
  replicated: { rank: 1, mark: " +", text: "+ replicates" },
  arbitrated: { rank: 2, mark: " !", text: "! exceeded" },
};

/** Writes as escapes the characters that would hide or reorder their neighbours. @param {string} text */
const inert = (text) => text.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (c) => `\\u{${c.codePointAt(0)?.toString(16)}}`);

/** @param {string} selector A tag, then any classes, as in `td.number`. @param {Child[]} children */
function make(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const child of children) element.append(typeof child === "string" ? inert(child) : child);
  return element;
}

/** Appends items a page at a time. @template T @param {HTMLElement} parent @param {T[]} items @param {(item: T, index: number) => Node} draw */
function paged(parent, items, draw) {
  const more = make("button.more");
  let shown = 0;
  more.onclick = () => {
    for (const end = Math.min(items.length, Math.max(PAGE, 2 * shown)); shown < end; shown++) {
      parent.append(draw(items[shown], shown));
    }
    more.textContent = `Show more (${count(items.length - shown)} left)`;
    more.hidden = shown === items.length;
  };
  more.click();
  return more;
}

/** @param {number} number */
const count = (number) => number.toLocaleString("en");
/** @param {number} number @param {string} one */
const counted = (number, one, many = `${one}s`) => `${count(number)} ${number === 1 ? one : many}`;
/** @param {number | null | undefined} number */
const orOpen = (number) => (typeof number === "number" ? count(number) : make("i", "open"));
/** @param {Named} named */
const nameOf = (named) => named.name ?? `%${named.id}`;
/** @param {Place | null} place */
const placeText = (place) => (place ? `${place.file}:${place.line}` : "");
/** @param {Place | null} place */
const shortPlace = (place) => placeText(place).replace(/^.*[\\/]/, "");
/** @param {Counts} counts */
const sitesText = (counts) => `${counted(counts.loads, "load")} and ${counted(counts.stores, "store")}`;
/** @param {Memory} memory */
const isRegister = (memory) => memory.geometry.resource === "register";
/** @param {number} length */
const upTo = (length) => Array.from({ length }, (_, index) => index);

/** @param {Memory} memory */
function shapeText({ element_bytes, dimensions }) {
  return dimensions ? `${element_bytes} B ${dimensions.map((length) => `[${length}]`).join("")}` : "";
}

/** @param {Memory} memory */
function estimateText(memory) {
  const blocks = Object.entries({ M20K: memory.estimate?.m20k, MLAB: memory.estimate?.mlab });
  const texts = blocks.flatMap(([kind, number]) => (typeof number === "number" ? [`${count(number)} ${kind}`] : []));
  return isRegister(memory) ? "registers" : texts.join(" or ");
}

/** @param {string} title @param {"banks" | "bank_width" | "depth"} field @returns {Column} */
const geometryColumn = (title, field) => ({
  title,
  key: (memory) => memory.geometry[field],
  cell: (memory) => (isRegister(memory) ? "" : orOpen(memory.geometry[field])),
});

/** @type {Column[]} */
const COLUMNS = [
  { title: "Memory", isText: true, key: nameOf, cell: (memory) => make("button", nameOf(memory)) },
  { title: "Declared", isText: true, key: (memory) => shortPlace(memory.location) },
  { title: "Shape", isText: true, key: shapeText },
  { title: "Bytes", key: (memory) => memory.bytes },
  geometryColumn("Banks", "banks"),
  geometryColumn("Width", "bank_width"),
  geometryColumn("Depth", "depth"),
  { title: "Loads", key: (memory) => memory.loads },
  { title: "Stores", key: (memory) => memory.stores },
  {
    title: "Ports",
    key: ({ pressure }) => pressure && PRESSURES[pressure].rank,
    cell: ({ pressure }) => (pressure ? make(pressure === "fits" ? "span" : "span.caution", PRESSURES[pressure].text) : ""),
  },
  { title: "Estimate", key: ({ estimate }) => estimate?.m20k ?? estimate?.mlab ?? null, cell: estimateText },
  {
    title: "Findings",
    key: (memory) => memory.findings.length,
    cell: ({ findings }) => (findings.length ? make("span.caution", count(findings.length)) : ""),
  },
];

/** @param {Finding} finding */
function findingView({ severity, code, message, hint }) {
  return make("p.finding", make("span.caution", `${severity}[${code}] `), message, make("small", hint));
}

/** @param {Memory} memory */
function factsView(memory) {
  const { geometry, estimate, holders } = memory;
  /** @type {[string, Child | null | false][]} */
  const facts = [
    ["Attributes", memory.annotations.length ? make("code", memory.annotations.join(" ")) : "none"],
    ["Declared", [placeText(memory.location), memory.function].filter(Boolean).join(" in ")],
    ["Storage", `${memory.storage ?? "struct member"}, %${memory.id}`],
    ["Counted in", holders.map(nameOf).join(", ")],
    ["Merged", geometry.merge && `by ${geometry.merge.direction} in ${geometry.merge.name}`],
    ["Pump", estimate && orOpen(geometry.pump)],
    ["Private copies", estimate && orOpen(geometry.private_copies)],
    ["Stall-free replicates", estimate && (memory.pressure === "arbitrated" ? "more than is possible" : orOpen(estimate.replicates))],
    ["Estimated bytes", estimate && orOpen(estimate.implemented_bytes)],
  ];
  return make("dl", ...facts.flatMap(([term, value]) => (value ? [make("dt", term), make("dd", value)] : [])));
}

/** @param {Field[]} fields */
function addressView(fields) {
  const boxes = fields.map(({ role, low, bits }) => {
    const box = make(`div.${role}`, role, make("small", bits > 1 ? `${low + bits - 1}:${low}` : `${low}`));
    box.style.flexGrow = `${bits}`;
    return box;
  });
  return make("div.address", ...boxes);
}

/** The subscripts of the element that holds a byte. @param {Memory} memory @param {number} byte */
function elementAt(memory, byte) {
  const size = memory.element_bytes || 1;
  let [index, text] = [Math.floor(byte / size), byte % size ? `+${byte % size}` : ""];
  for (const length of (memory.dimensions ?? []).toReversed()) {
    [index, text] = [Math.floor(index / length), `[${index % length}]${text}`];
  }
  return text || "+0";
}

/** The first words of the first banks, each with the element that it starts with. @param {Memory} memory @param {Field[]} fields */
function layoutView(memory, fields) {
  const [banks, width, depth] = [memory.geometry.banks ?? 1, memory.geometry.bank_width ?? 1, memory.geometry.depth ?? 0];
  const stripe = 2 ** (fields.find((field) => field.role === "bank")?.low ?? 0);
  /** @param {number} bank @param {number} word */
  const cell = (bank, word) => {
    const byte = (Math.floor((word * width) / stripe) * banks + bank) * stripe + ((word * width) % stripe);
    return make("td", byte < (memory.bytes ?? 0) ? elementAt(memory, byte) : "");
  };
  const shown = upTo(Math.min(banks, PICTURED_BANKS));
  const rest = banks > PICTURED_BANKS ? [make("th", `… ${count(banks - 1)}`)] : [];
  const head = make("tr", make("th", "bank"), ...shown.map((bank) => make("th", `${bank}`)), ...rest);
  const rows = upTo(Math.min(depth, PICTURED_WORDS)).map((word) =>
    make("tr", make("th", `word ${word}`), ...shown.map((bank) => cell(bank, word))),
  );
  const note = `The element that starts each word, for ${rows.length} of ${counted(depth, "word")} in a bank.`;
  return make("div", make("table.layout", head, ...rows), make("p.note", note));
}

/** @param {Site[]} sites @param {string | null} owner The function of the sites that name none. */
function sitesView(sites, owner) {
  const body = make("tbody");
  const more = paged(body, sites, (site) => {
    const banks = site.banks?.map(([first, last]) => (first === last ? `${first}` : `${first}–${last}`));
    const where = site.function === undefined ? owner : site.function;
    const counts = [site.loads, site.stores].map((number) => make("td.number", count(number)));
    return make("tr", make("td", shortPlace(site.location)), ...counts, make("td", banks?.join(", ") ?? "any"), make("td", make("code", where ?? "")));
  });
  const head = make("tr", make("th", "Line"), make("th.number", "Loads"), make("th.number", "Stores"), make("th", "Banks"), make("th", "Function"));
  return sites.length ? make("div", make("table.sites", make("thead", head), body), more) : make("p.note", "No site.");
}

/** The heat map over the list of sites, which choosing a bank narrows. @param {Memory} memory */
function heatView(memory) {
  const sites = make("div", sitesView(memory.sites, memory.function));
  const banks = memory.bank_sites;
  if (!banks) {
    const isFixed = memory.geometry.address_bits !== null;
    const reason = isFixed ? "there are too many banks to map" : "the attributes do not fix the banking";
    return [make("h3", "Sites"), make("p.note", isRegister(memory) ? "" : `No heat map: ${reason}.`), sites];
  }
  const busiest = Math.max(1, ...banks.map((bank) => bank.loads + bank.stores));
  const cells = banks.map((bank, index) => {
    const cell = make(`button.${bank.pressure}`, make("small", `bank ${index}`), `${bank.loads} / ${bank.stores}${PRESSURES[bank.pressure].mark}`);
    cell.style.setProperty("--share", `${(bank.loads + bank.stores) / busiest}`);
    cell.title = sitesText(bank);
    cell.onclick = () => {
      const isChosen = cell.ariaPressed !== "true";
      for (const other of cells) other.ariaPressed = `${isChosen && other === cell}`;
      const touching = memory.sites.filter((site) => site.banks?.some(([first, last]) => first <= index && index <= last));
      sites.replaceChildren(sitesView(isChosen ? touching : memory.sites, memory.function));
    };
    return cell;
  });
  const legend = "Loads / stores. + has more sites than ports; ! has more than replicates can serve. Choose a bank to see its sites.";
  return [make("h3", "Sites by bank"), make("div.heat", ...cells), make("p.note", legend), sites];
}

/** @param {Memory} memory */
function detailView(memory) {
  const fields = memory.geometry.address_bits;
  const picture = fields ? [make("h3", "Byte address"), addressView(fields), make("h3", "Elements by bank"), layoutView(memory, fields)] : [];
  const escapes = memory.unresolved.loads + memory.unresolved.stores > 0;
  const cell = make(
    "td",
    ...memory.findings.map(findingView),
    make("div.columns", make("div", make("h3", "Memory"), factsView(memory)), make("div", ...picture)),
    ...heatView(memory),
    escapes ? make("p.finding", `Its address escapes, so every count includes ${sitesText(memory.unresolved)} that are unresolved.`) : "",
  );
  cell.setAttribute("colspan", `${COLUMNS.length}`);
  return make("tr.detail", cell);
}

/** @param {Memory} memory */
function memoryRow(memory) {
  const cells = COLUMNS.map(({ key, cell, isText }) => make(isText ? "td" : "td.number", cell?.(memory) ?? key(memory)?.toLocaleString("en") ?? "?"));
  const row = make("tr.memory", ...cells);
  const toggle = /** @type {HTMLElement} */ (cells[0].firstElementChild);
  toggle.ariaExpanded = "false";
  row.onclick = () => {
    const opens = toggle.ariaExpanded === "false";
    toggle.ariaExpanded = `${opens}`;
    if (opens) row.after(detailView(memory));
    else row.nextElementSibling?.remove();
  };
  return row;
}

/** @param {Memory[]} memories @param {Column} by @param {number} direction @returns {HTMLElement} */
function memoriesView(memories, by, direction) {
  const collator = new Intl.Collator("en", { numeric: true });
  const sorted = memories.toSorted((a, b) => {
    const [first, second] = [by.key(a) ?? -1, by.key(b) ?? -1];
    return direction * (by.isText ? collator.compare(`${first}`, `${second}`) : Number(first) - Number(second));
  });
  const headings = COLUMNS.map((column, index) => {
    const heading = make(column.isText ? "th" : "th.number", make("button", column.title));
    if (column === by) heading.ariaSort = direction > 0 ? "ascending" : "descending";
    heading.onclick = () => {
      const next = memoriesView(memories, column, column === by ? -direction : column.isText ? 1 : -1);
      view.replaceWith(next);
      next.querySelectorAll("button")[index].focus();
    };
    return heading;
  });
  const body = make("tbody");
  const view = make("div", make("table", make("thead", make("tr", ...headings)), body), paged(body, sorted, memoryRow));
  return view;
}

/** @param {Kernel} kernel */
function callTreeView(kernel) {
  const annotated = new Map(kernel.functions.map((each) => [each.id, each]));
  const tree = make("div");
  const more = paged(tree, kernel.call_tree, (call) => {
    const own = call.repeated ? undefined : annotated.get(call.id);
    const texts = own?.annotations.map((text) => make("b", make("code", text))) ?? [];
    const remark = call.repeated ? "see above" : call.depth > DEEPEST_INDENT ? `depth ${call.depth}` : "";
    const row = make("div.call", call.depth ? "└ " : "", make("code", nameOf(call)), make("small", remark), ...texts, ...(own?.findings.map(findingView) ?? []));
    row.style.setProperty("--depth", `${Math.min(call.depth, DEEPEST_INDENT)}`);
    return row;
  });
  return [make("h3", "Calls to annotated functions"), tree, more];
}

/** @param {Kernel} kernel */
function mergeGroupsView(kernel) {
  const names = new Map(kernel.memories.map((memory) => [memory.id, nameOf(memory)]));
  const list = make("div");
  const more = paged(list, kernel.merge_groups, ({ name, direction, memories }) =>
    make("div", make("code", name), ` by ${direction}: ${memories.map((id) => names.get(id)).join(", ")}`),
  );
  return [make("h3", "Merge groups"), list, more];
}

/** @param {{source: string, kernel: Kernel, memories: Memory[]}} match @param {number} index */
function kernelView({ source, kernel, memories }, index) {
  const share = memories.length < kernel.memories.length ? `${count(memories.length)} of ` : "";
  const totals = `${share}${counted(kernel.memories.length, "memory", "memories")} · ${counted(kernel.bytes, "byte")} · ${source}`;
  const view = make("details.kernel", make("summary", kernel.name ?? "Reached by no kernel", make("small", totals)));
  const fill = () => {
    if (view.childElementCount > 1) return;
    const bySize = COLUMNS.find((column) => column.title === "Bytes") ?? COLUMNS[0];
    view.append(
      make(
        "div",
        memories.length ? memoriesView(memories, bySize, -1) : make("p.note", "No memory."),
        ...(kernel.merge_groups.length ? mergeGroupsView(kernel) : []),
        ...(kernel.unresolved_sites.length ? [make("h3", "Unresolved sites"), sitesView(kernel.unresolved_sites, null)] : []),
        ...(kernel.call_tree.length ? callTreeView(kernel) : []),
      ),
    );
  };
  view.addEventListener("toggle", fill);
  if (view.toggleAttribute("open", index < OPEN_KERNELS)) fill();
  return view;
}

/** @param {Module[]} modules @param {string} query */
function search(modules, query) {
  /** @param {(string | null)[]} texts */
  const matches = (texts) => texts.some((text) => text?.toLowerCase().includes(query));
  /** @param {Memory} memory */
  const isWanted = (memory) =>
    matches([nameOf(memory), memory.function, placeText(memory.location), ...memory.annotations, ...memory.holders.map(nameOf), ...memory.findings.map(({ code }) => code)]);
  return modules.flatMap(({ source, kernels, unreached }) => {
    const rest = unreached && unreached.memories.length + unreached.functions.length > 0 ? [unreached] : [];
    return [...kernels, ...rest].flatMap((kernel) => {
      const own = kernel.memories.filter(isWanted);
      const isNamed = matches([source, kernel.name]) || kernel.functions.some((each) => matches([each.name, ...each.annotations]));
      return own.length || isNamed ? [{ source, kernel, memories: own.length ? own : kernel.memories }] : [];
    });
  });
}

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {{modules: Module[]}} */
const report = JSON.parse(byId("report").textContent ?? "");
const searchBox = /** @type {HTMLInputElement} */ (byId("search"));

function draw() {
  const found = search(report.modules, searchBox.value.trim().toLowerCase());
  const list = make("div");
  byId("kernels").replaceChildren(list, found.length ? paged(list, found, kernelView) : make("p", "Nothing to show."));
}

searchBox.oninput = draw;
draw();
