// Opens pages in headless Chromium. scripts/browser.sh sets BINARY and CHROMIUM.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

/** @import {Page} from "playwright-core" */

/** A file or folder under fixtures/, several arguments, or a module. @typedef {string | string[] | Buffer} Input */

const { BINARY = "", CHROMIUM } = process.env;
const folder = mkdtempSync(join(tmpdir(), "report-"));
const browser = await chromium.launch({ executablePath: CHROMIUM });
after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

/** A folder that goes when the tests end. @param {string} name */
export function scratch(name) {
  mkdirSync(join(folder, name), { recursive: true });
  return join(folder, name);
}

/** @param {string} command @param {Input} input @param {string[]} options */
function run(command, input, options, { status = 0, cwd = "fixtures" } = {}) {
  const [operands, bytes] = Buffer.isBuffer(input) ? [["-"], input] : [[input].flat(), ""];
  const result = spawnSync(BINARY, [command, ...operands, ...options], { cwd, input: bytes, maxBuffer: Infinity, encoding: "utf8" });
  assert.equal(result.status, status, result.stderr);
  return result.stdout;
}

/** What a command says as JSON, to hold the page against. @param {string} command @param {Input} input */
export const jsonOf = (command, input) => JSON.parse(run(command, input, ["--format", "json"]));

/**
 * Runs `steps` on the page for a module or a profile, and fails on any console message, dialog or request.
 * @param {Input} input
 * @param {(page: Page, file: string) => Promise<void>} steps
 * @param {{status?: number, cwd?: string}} setting The status with which the command must end, and where it runs.
 */
export async function withPage(input, steps, setting = {}) {
  const file = join(folder, "report.html");
  run(!Buffer.isBuffer(input) && `${input}`.endsWith(".profile") ? "profile" : "report", input, ["--format", "html", "-o", file], setting);
  const [page, url] = [await browser.newPage({ viewport: { width: 1200, height: 700 } }), pathToFileURL(file).href];
  /** @type {string[]} */
  const problems = [];
  page.on("console", (message) => problems.push(message.text()));
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("dialog", (dialog) => dialog.dismiss().finally(() => problems.push(dialog.message())));
  page.on("request", (request) => request.url().split("#")[0] === url || problems.push(request.url()));
  try {
    await page.goto(url);
    await steps(page, file);
  } finally {
    await page.close();
    assert.deepEqual(problems, []);
  }
}

/** The text of each element, with plain spaces. @param {Page} page @param {string} selector */
export async function texts(page, selector) {
  return (await page.locator(selector).allTextContents()).map((text) => text.replaceAll("\u00a0", " "));
}

/** @param {Page} page @param {string} selector */
export const text = async (page, selector) => (await texts(page, selector)).join("\n");

/** The text of each cell of each row. @param {Page} page @param {string} selector */
export function rows(page, selector) {
  return page.locator(selector).evaluateAll((all) => all.map((row) => [...row.children].map((cell) => cell.textContent.replaceAll("\u00a0", " "))));
}

/** @param {Page} page */
export const memories = (page) => texts(page, ".memory button");

/** @param {Page} page */
export const openMemories = (page) => texts(page, ".memory button[aria-expanded=true]");

/** @param {Page} page @param {string | RegExp} name */
export const press = (page, name) => page.getByRole("button", { name }).first().click();

/** @param {Page} page @param {string} words */
export const searchFor = (page, words) => page.getByRole("searchbox").fill(words);

/** Opens every kernel and every memory. @param {Page} page */
export async function openAll(page) {
  await page.locator("details").evaluateAll((kernels) => kernels.forEach((kernel) => kernel.setAttribute("open", "")));
  await page.waitForFunction(() => !document.querySelector("summary:only-child"));
  await page.locator(".memory:not(:has(+ .detail))").evaluateAll((rows) => {
    // Chromium warns of so many steps of history at once.
    history.pushState = () => {};
    rows.forEach((row) => row.dispatchEvent(new Event("click")));
  });
}

/** Lays the page out as for A4, inside its margins. @param {Page} page */
export async function startPrinting(page) {
  await page.setViewportSize({ width: 718, height: 1000 });
  await page.emulateMedia({ media: "print" });
  await page.evaluate(() => dispatchEvent(new Event("beforeprint")));
}

/** The text of whatever sticks out of the window. A diagram may scroll. @param {Page} page */
export function lostText(page) {
  return page.locator("body *:not(.diagram *)").evaluateAll((elements) => {
    const width = document.documentElement.clientWidth;
    const lost = elements.filter((element) => element.getBoundingClientRect().right > width || element.getBoundingClientRect().left < 0);
    return lost.slice(-3).map((element) => element.textContent?.slice(0, 80));
  });
}
