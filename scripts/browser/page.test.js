// Drives the report's page in headless Chromium. scripts/browser.sh sets BINARY and CHROMIUM.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

/** @typedef {import("playwright-core").Page} Page */

const { BINARY = "", CHROMIUM, SCREENSHOTS } = process.env;
const folder = mkdtempSync(join(tmpdir(), "report-"));
const browser = await chromium.launch({ executablePath: CHROMIUM });
after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

/**
 * Runs `steps` on the page for a fixture or a module, and fails on any console message, dialog or request.
 * @param {string | Buffer} module @param {(page: Page) => Promise<void>} steps
 */
async function withPage(module, steps) {
  const [file, input] = typeof module === "string" ? [module, ""] : ["-", module];
  const path = join(folder, "report.html");
  execFileSync(BINARY, ["report", file, "--format", "html", "-o", path], { cwd: "fixtures", input });
  const [page, url] = [await browser.newPage({ viewport: { width: 1100, height: 700 } }), pathToFileURL(path).href];
  /** @type {string[]} */
  const problems = [];
  page.on("console", (message) => problems.push(message.text()));
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("dialog", (dialog) => dialog.dismiss().finally(() => problems.push(dialog.message())));
  page.on("request", (request) => request.url() === url || problems.push(request.url()));
  await page.goto(url);
  await steps(page);
  await page.close();
  assert.deepEqual(problems, []);
}

/** A kernel with an `int[64]` for each name, all with one annotation. @param {string} kernel @param {string[]} names @param {string} annotation */
function moduleOf(kernel, names, annotation) {
  /** @param {string} text */
  const string = (text) => {
    const bytes = Buffer.alloc((Buffer.byteLength(text) & ~3) + 4);
    bytes.write(text);
    return Array.from({ length: bytes.length / 4 }, (_, word) => bytes.readUInt32LE(4 * word));
  };
  const Op = { Name: 5, MemoryModel: 14, EntryPoint: 15, TypeVoid: 19, TypeInt: 21, TypeArray: 28, TypePointer: 32, TypeFunction: 33, Constant: 43, Function: 54, FunctionEnd: 56, Variable: 59, Decorate: 71, Label: 248, Return: 253 };
  const [KERNEL_MODEL, LOCAL, USER_SEMANTIC] = [6, 7, 5635];
  const [main, nothing, int, length, array, pointer, signature, label, first] = [1, 2, 3, 4, 5, 6, 7, 8, 9];
  const instructions = [
    [Op.MemoryModel, 2, 2],
    [Op.EntryPoint, KERNEL_MODEL, main, ...string(kernel)],
    ...names.map((name, index) => [Op.Name, first + index, ...string(name)]),
    ...names.map((_, index) => [Op.Decorate, first + index, USER_SEMANTIC, ...string(annotation)]),
    [Op.TypeVoid, nothing],
    [Op.TypeInt, int, 32, 0],
    [Op.Constant, int, length, 64],
    [Op.TypeArray, array, int, length],
    [Op.TypePointer, pointer, LOCAL, array],
    [Op.TypeFunction, signature, nothing],
    [Op.Function, nothing, main, 0, signature],
    [Op.Label, label],
    ...names.map((_, index) => [Op.Variable, pointer, first + index, LOCAL]),
    [Op.Return],
    [Op.FunctionEnd],
  ];
  const code = instructions.flatMap(([op, ...operands]) => [((operands.length + 1) << 16) | op, ...operands]);
  return Buffer.from(Uint32Array.from([0x07230203, 0x10400, 0, first + names.length, 0, ...code]).buffer);
}

/** @param {Page} page */
const memories = (page) => page.locator(".memory button").allTextContents();
/** @param {Page} page @param {string} name */
const press = (page, name) => page.getByRole("button", { name }).first().click();

test("memories come largest first, and sort and search", () =>
  withPage("report/banking.hw.spv", async (page) => {
    assert.deepEqual(await memories(page), ["tile", "rows", "plain", "pairs"]);
    await press(page, "Memory");
    assert.deepEqual(await memories(page), ["pairs", "plain", "rows", "tile"]);
    await page.keyboard.press("Enter");
    assert.deepEqual(await memories(page), ["tile", "rows", "plain", "pairs"]);
    await page.getByRole("searchbox").fill("BANK_BITS");
    assert.deepEqual(await memories(page), ["rows"]);
    await page.getByRole("searchbox").fill("no such thing");
    assert.equal(await page.locator("main").textContent(), "Nothing to show.");
  }));

test("a memory opens to its layout and heat map, and a bank to its sites", () =>
  withPage("report/banking.hw.spv", async (page) => {
    await press(page, "tile");
    assert.deepEqual(await page.locator(".heat button").allTextContents(), ["bank 00 / 0", "bank 11 / 1", "bank 22 / 0", "bank 31 / 0"]);
    for (const colorScheme of SCREENSHOTS ? /** @type {const} */ (["light", "dark"]) : []) {
      await page.emulateMedia({ colorScheme });
      await page.screenshot({ path: `${SCREENSHOTS}/${colorScheme}.png`, fullPage: true });
    }
    await press(page, "bank 2");
    assert.deepEqual(await page.locator(".sites td:first-child").allTextContents(), ["banking.cpp:8", "banking.cpp:20"]);
    await press(page, "tile");
    await press(page, "rows");
    const secondWords = page.locator(".layout tr:nth-child(3) td");
    assert.deepEqual(await secondWords.allTextContents(), ["[0][1]", "[1][1]", "[2][1]", "[3][1]"]);
    assert.match((await page.locator(".call").last().textContent()) ?? "", /third.*@critical_path/);
  }));

test("findings stand beside their memory", () =>
  withPage("compiled/quirks.hw.spv", async (page) => {
    await press(page, "huge");
    assert.match((await page.locator(".detail .finding").textContent()) ?? "", /error\[not-power-of-two\]/);
  }));

test("every memory of every fixture opens", () =>
  withPage("compiled", async (page) => {
    await page.evaluate(() => document.querySelectorAll("details").forEach((kernel) => (kernel.open = true)));
    await page.waitForFunction(() => !document.querySelector("summary:only-child"));
    await page.evaluate(() => document.querySelectorAll("tr").forEach((row) => row.matches(".memory") && row.click()));
    assert.ok((await page.locator(".detail").count()) > 200);
    assert.doesNotMatch((await page.locator("main").textContent()) ?? "", /undefined|NaN|\bnull\b/);
  }));

test("hostile names stay text", () => {
  const hostile = `</div></script><img src="x" onerror="alert(1)">&amp;<!--`;
  return withPage(moduleOf(hostile, [hostile, "a\u202eb"], `{merge:${hostile}:depth}`), async (page) => {
    assert.deepEqual(await memories(page), [hostile, "a\\u{202e}b"]);
    await press(page, "onerror");
    assert.equal(await page.locator("dd code").textContent(), `{merge:${hostile}:depth}`);
    assert.equal(await page.locator("img").count(), 0);
  });
});

test("thousands of memories with millions of banks are drawn a page at a time", () => {
  const names = Array.from({ length: 5000 }, (_, index) => `m${index}`);
  return withPage(moduleOf("big", names, "{bankwidth:4}{numbanks:4194304}"), async (page) => {
    assert.equal((await memories(page)).length, 100);
    await press(page, "4,900 left");
    assert.equal((await memories(page)).length, 200);
    await page.getByRole("searchbox").fill("m4999");
    await press(page, "m4999");
    assert.match((await page.locator(".detail").textContent()) ?? "", /too many banks/);
    assert.ok((await page.locator("*").count()) < 500);
  });
});
