// Reads a design's speed and fit off the page, predicted and stated.

import assert from "node:assert/strict";
import { cpSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { jsonOf, lostText, openAll, press, rows, scratch, searchFor, startPrinting, text, texts, withPage } from "./harness.js";

/** @import {Page} from "playwright-core" */

const SPECTRUM = "page/spectrum_hardware.spv";
const STATED = "stated/histogram";

/** @param {number | null | undefined} number */
const figure = (number) => Number(number).toLocaleString("en");

/** Each arrow as `from → to`, by the boxes that its two ends touch. @param {Page} page */
function arrows(page) {
  return page.locator(".diagram svg").evaluate((picture) => {
    const boxes = [...picture.querySelectorAll("a")].map((box) => ({ name: box.querySelector(".name")?.textContent, area: box.querySelector("rect")?.getBBox() }));
    /** @param {DOMPoint} point */
    const at = ({ x, y }) => boxes.find(({ area }) => area && Math.abs(x - area.x - area.width / 2) < area.width / 2 + 3 && Math.abs(y - area.y - area.height / 2) < area.height / 2 + 3)?.name ?? "outside";
    const lines = [.../** @type {NodeListOf<SVGPathElement>} */ (picture.querySelectorAll(".line"))];
    return lines.map((line) => `${at(line.getPointAtLength(0))} → ${at(line.getPointAtLength(line.getTotalLength()))}`).sort();
  });
}

test("the diagram joins stages as the source's pipes do, and marks the slowest", () =>
  withPage(SPECTRUM, async (page) => {
    assert.deepEqual(await arrows(page), ["Load → fir", "envelope → Store", "fir → envelope"]);
    assert.deepEqual([await text(page, ".diagram .slowest .name"), await text(page, ".diagram .flag")], ["envelope", "slowest"]);
    assert.match(await text(page, ".diagram .pipe"), /SamplesId · 32 bits · 1,024 deep/);

    await page.locator(".diagram .slowest").focus();
    await page.keyboard.press("Enter");
    await page.waitForFunction(() => document.activeElement?.matches(".loops tbody"));
    assert.match(await text(page, ":focus"), /^task envelope.*spectrum_hardware\.cpp:36/);
  }));

test("a pipe from the host comes from outside", () =>
  withPage("page/lookups_hardware.spv", async (page) => {
    assert.deepEqual(await arrows(page), ["outside → run::ReadFromHost"]);
    assert.equal(await text(page, ".diagram .flag"), "longest II");
    assert.match(await text(page, ".speed"), /are unknown: only a run decides the trips of 1 loop; give --trips lookups_hardware\.cpp:18=N/);
  }));

test("loops form a tree with their shares, and a slow one shows its cycle by line", () =>
  withPage(SPECTRUM, async (page) => {
    /** @type {Loop[]} */
    const loops = jsonOf("report", SPECTRUM).modules[0].kernels.find((/** @type {Kernel} */ kernel) => kernel.stages.length > 1).loops;
    const kernel = '[id="/Analyse"]';
    const expected = loops.map((loop) => [`spectrum_hardware.cpp:${loop.location?.line}`, `II ${loop.ii}`, figure(loop.latency), figure(loop.trips), `~${figure(loop.cycles)}`, `${loop.share}%`]);
    assert.deepEqual(await rows(page, `${kernel} .loop`), expected);
    assert.deepEqual(await texts(page, `${kernel} .loop .nested`), ["spectrum_hardware.cpp:37"]);
    assert.deepEqual(await texts(page, `${kernel} .stage b`), ["task fir", "task envelope"]);

    const steps = loops.at(-1)?.recurrence?.lines.map((line) => line.operations) ?? assert.fail("no recurrence");
    for (const where of [kernel, ".speed"]) {
      assert.deepEqual(await texts(page, `${where} .recurrence li > :nth-child(2)`), steps);
      assert.match(await text(page, `${where} .recurrence`), /spectrum_hardware\.cpp:39.*The next iteration waits/);
    }
    assert.match(await text(page, ".attention"), /loop at spectrum_hardware\.cpp:37 in Analyse slow loop/);
    await searchFor(page, "slow");
    assert.deepEqual(await texts(page, ".kernel > summary > b"), ["Analyse"]);
  }));

test("the cost is shown by kernel and stage, and against a part or a budget", () =>
  withPage(SPECTRUM, async (page) => {
    /** @type {Module} */
    const { total, kernels } = jsonOf("report", SPECTRUM).modules[0];
    assert.deepEqual((await texts(page, ".meter > :first-child")).slice(0, 3), [`~${total?.m20k} of 7,110`, `~${total?.mlab} of 24,360`, `~${total?.dsp} of 4,510`]);
    assert.equal(await text(page, ".outcome"), "Fits AGF014");
    const shares = await rows(page, ".shares tbody tr");
    assert.deepEqual(shares.map(([name]) => name), ["Analyse", "envelope slowest", "fir", "own code", "Store", "Load", "pipes"]);
    assert.equal(shares[2][4], `~${kernels.flatMap((kernel) => kernel.stages).find((stage) => stage.name === "fir")?.total.dsp}`);
    const outermost = shares.filter((_, at) => at === 0 || at > 3);
    assert.equal(outermost.reduce((sum, cells) => sum + Number(cells[2].slice(1)), 0), total?.m20k);

    await page.getByLabel("Part").selectOption("AGF027");
    for (const [budget, outcome] of [[`${total?.dsp}`, "Fits the budget"], ["lots", "Fits AGF027"], ["2%", "Does not fit the budget: DSP"]]) {
      await page.getByLabel("Budget of DSP").fill(budget);
      assert.equal(await text(page, ".outcome"), outcome);
    }
    await page.reload();
    assert.equal((await texts(page, ".meter > :first-child"))[2], `~${total?.dsp} of 170`);
  }));

test("the part is the one that was asked for, and none stands in for an unknown one", async () => {
  for (const [target, outcome] of [["10AS066N3F40E2SG", /^Fits 10AS066$/], ["cyclone10gx", /^Does not fit 10CX220: .*DSP/], ["10AX032H4F34E3SG", /^Fit unknown$/]]) {
    await withPage([SPECTRUM, "--family", `${target}`], async (page) => assert.match(await text(page, ".outcome"), RegExp(outcome)));
  }
});

test("a stated report shows the same, and calls nothing a prediction", () =>
  withPage(["--stated", STATED], async (page) => {
    assert.match(await text(page, "h1"), /stated by the back end/);
    assert.deepEqual([await text(page, ".outcome"), (await texts(page, ".meter > :first-child"))[0]], ["Fits 10AX115", "441 of 2,713"]);
    assert.deepEqual((await rows(page, ".shares tbody tr")).map((cells) => cells.slice(0, 2)), [["Count longest II", "26"], ["Feed", "15"], ["pipes", ""], ["board", "400"]]);
    assert.deepEqual([await arrows(page), await text(page, ".diagram .slowest .name")], [["Feed → Count"], "Count"]);
    assert.match(await text(page, '[id="/Count"] .loops'), /histogram\.cpp:21II 3.*Memory dependency|histogram\.cpp:21II 3.*memory dependency/);
    await press(page, "bins");
    assert.equal(await text(page, ".verdict h3"), "Stated: arbitrated");
    await openAll(page);
    assert.doesNotMatch(await text(page, "main"), /~|redicted|undefined|NaN|\bnull\b/);
  }));

test("names from a foreign report stay text", () => {
  const [folder, odd] = [scratch("foreign"), "<img src=x onerror=alert(1)></svg>&lt;"];
  cpSync(join("fixtures", STATED), folder, { recursive: true });
  const tables = join(folder, "reports/resources/json");
  for (const file of readdirSync(tables).map((name) => join(tables, name))) {
    writeFileSync(file, readFileSync(file, "utf8").replace(/Count\b|Samples|bins|example:board/g, (name) => name + odd));
  }
  return withPage(["--stated", folder], async (page) => {
    await openAll(page);
    for (const where of [".diagram a title", ".diagram .pipe title", ".shares", ".pipes", ".memory button", "h2"]) assert.ok((await text(page, where)).includes(odd), where);
    assert.equal(await page.locator("img").count(), 0);
  });
});

test("the pictures fit a phone and paper, and can be read in the dark", async () => {
  for (const input of [SPECTRUM, "cycles", ["--stated", STATED]]) {
    await withPage(input, async (page) => {
      await openAll(page);
      assert.doesNotMatch(await text(page, "main"), /undefined|NaN|\bnull\b|\[object/);
      await page.setViewportSize({ width: 400, height: 700 });
      assert.deepEqual(await lostText(page), []);

      await page.emulateMedia({ colorScheme: "dark" });
      /** @param {string} selector */
      const lightness = (selector) => page.locator(selector).first().evaluate((it) => Number(getComputedStyle(it).fill.match(/\d+/g)?.[1]));
      assert.ok((await lightness(".diagram .box")) < 64 && (await lightness(".diagram .name")) > 160);

      await startPrinting(page);
      assert.deepEqual(await lostText(page), []);
      assert.ok(await page.locator(".diagram").evaluateAll((all) => all.every((it) => it.scrollHeight <= it.clientHeight && it.scrollWidth <= it.clientWidth)));
    });
  }
});
