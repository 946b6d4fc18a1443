// What the reader has chosen. It lives in the address, so that a link, a reload and Back all show it:
//
//   #q=tile&sort=-bytes&/Fir/tile=open&/Fir/tile:element=[5][7]&at=/Fir/tile
//
// A kernel or memory goes by its path, and `at` is the one to scroll to.

let choices = new URLSearchParams();

/** The choice that is being typed. All its keystrokes make one step of the history. @type {string | null} */
let typing = null;

/** What the address opens, but the page does not have. @type {string[]} */
let gone = [];

export const gonePaths = () => gone;

/** @param {(path: string) => string | null} current What a path is on this page. */
export function readAddress(current) {
  [choices, typing, gone] = [new URLSearchParams(), null, []];
  for (const [name, value] of new URLSearchParams(location.hash.slice(1))) {
    const [path] = (name === "at" ? value : name).split(":");
    const found = path.startsWith("/") ? current(path) : path;
    if (found === null) {
      if ((name === "at" || value === "open") && !gone.includes(path)) gone.push(path);
    } else if (name === "at") {
      choices.set(name, found);
    } else {
      choices.set(found + name.slice(path.length), value);
    }
  }
}

/** @param {string} name */
export const chosen = (name) => choices.get(name);

/** @param {URLSearchParams} parameters */
const addressOf = (parameters) => `#${parameters.toString().replace(/%(2F|3A|40|5B|5D|7E)/g, decodeURIComponent)}`;

/** @param {Record<string, string | null>} changes Null or no text takes a choice back. */
function changed(changes) {
  const parameters = new URLSearchParams(choices);
  for (const [name, value] of Object.entries(changes)) {
    if (value) parameters.set(name, value);
    else parameters.delete(name);
  }
  return parameters;
}

/** @param {Record<string, string | null>} changes */
export function choose(changes) {
  choices = changed(changes);
  typing = null;
  history.pushState(null, "", addressOf(choices));
}

/** Like `choose`, for text as it is typed. @param {string} name @param {string} text @param {string | null} at */
export function chooseTyped(name, text, at) {
  choices = changed({ [name]: text, at });
  if (typing === name) history.replaceState(null, "", addressOf(choices));
  else history.pushState(null, "", addressOf(choices));
  typing = name;
}

/** What was closed would hide what is found, and so would an element that was typed earlier. @param {string} text @param {boolean} namesElement */
export function chooseSearch(text, namesElement) {
  for (const [name, value] of [...choices]) {
    if (name.endsWith(":element") ? namesElement : name.startsWith("/") && value === "closed") choices.delete(name);
  }
  gone = [];
  chooseTyped("q", text, null);
}

/** The address that shows one kernel or memory. @param {string} path */
export const linkTo = (path) => addressOf(new URLSearchParams({ [path]: "open", at: path }));

/** The same, keeping the order and the other open rows. @param {string} kernelPath @param {string} path */
export const stepTo = (kernelPath, path) => addressOf(changed({ [kernelPath]: "open", [path]: "open", at: path }));

/** Whether the reader has opened this kernel or memory, or something in it. @param {string} path */
export function isOpened(path) {
  if (choices.has(path)) return choices.get(path) === "open";
  return [...choices].some(([name, value]) => value === "open" && name.startsWith(`${path}/`));
}

/** @param {string} path @param {boolean} byDefault */
export const isOpen = (path, byDefault) => isOpened(path) || (byDefault && !choices.has(path));
