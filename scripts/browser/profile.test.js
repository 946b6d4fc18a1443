// Uses a profile's page as a reader would.

import assert from "node:assert/strict";
import { test } from "node:test";
import { jsonOf, lostText, openAll, press, rows, searchFor, startPrinting, text, texts, withPage } from "./harness.js";

const [COUNTS, FLOW, HUNG] = ["counts", "flow", "hung"].map((name) => `profile/stored/${name}.profile`);

test("measurements stand beside the prediction", () =>
  withPage(COUNTS, async (page) => {
    await searchFor(page, "Consumer");
    assert.equal(await text(page, ".memory .by-measured"), "65 / 74");
    assert.match(await text(page, ".launches"), /^1 launch\. Time on the emulator, not on an FPGA: [\d.]+ .?s\.$/);
    await press(page, "bins");
    assert.deepEqual(await texts(page, ".measured .heat div"), ["bank 0 32 / 35", "bank 1 33 / 35", "bank 2 0 / 2", "bank 3 0 / 2"]);
    assert.deepEqual(await texts(page, ".measured-lines tbody td:nth-child(3)"), ["10", "64", "0"]);
    assert.deepEqual([await page.locator(".addresses .untouched").count(), await text(page, ".gaps")], [6, "[10] to [15]"]);
    const [predicted, measured] = [await page.locator(".verdict").boundingBox(), await page.locator(".measured").boundingBox()];
    assert.equal(predicted?.y, measured?.y);
  }));

test("kernels, memories and functions are ranked", () =>
  withPage(COUNTS, async (page) => {
    assert.match(await text(page, ".calls"), /receive\(\) counts\.cpp:\d+64 calls/);
    /** @type {Activity[]} */
    const kernels = jsonOf("profile", COUNTS).kernels;
    const slowest = kernels.toSorted((a, b) => b.total_ns - a.total_ns).map((kernel) => kernel.short_name);
    assert.deepEqual((await texts(page, ".times a")).slice(0, 3), slowest.slice(0, 3));
    assert.deepEqual((await texts(page, ".busiest li")).slice(2, 4), ["bins in Consumer139 accesses", "first in Accessor96 accesses"]);
  }));

test("the hottest element is named, and each can be read by pointer or keyboard", () =>
  withPage(COUNTS, async (page) => {
    await searchFor(page, "Consumer");
    await press(page, "bins");
    assert.equal(await text(page, ".hottest"), "Hottest: [9], with 17 loads and 17 stores.");
    await page.locator('.addresses [tabindex="0"]').press("ArrowRight");
    assert.equal(await text(page, ".measured output"), "[10]: never touched");
    await page.locator(".addresses button").nth(4).hover();
    assert.equal(await text(page, ".measured output"), "[4]: 16 loads and 17 stores");
  }));

test("places are given as elements, and banks by the prediction where no attribute fixes them", () =>
  withPage(FLOW, async (page) => {
    assert.match((await texts(page, ".attention li"))[0], /^table in layouts::Inside out of bounds/);
    const expected = [
      ["table", ".measured .finding", /flow\.cpp:\d+: 1 load, at \[9\]\[1\] of \[8\]\[4\]$/],
      ["grid", ".gaps", /^\[1\]\[4\] to \[3\]\[7\]$/],
      ["grid", ".measured-lines tbody", /^(flow\.cpp:[\d–, ]+)+$/],
      ["padded", ".gaps", /^\[12\] to \[15\]$/],
      ["lanes", ".measured", /by predicted bankbank 0 0 \/ 12bank 1 0 \/ 12bank 2 1 \/ 12bank 3 0 \/ 12/],
    ];
    await searchFor(page, "Inside");
    for (const [name, where, pattern] of expected) {
      await press(page, `${name}`);
      assert.match(await text(page, `${where}`), RegExp(pattern));
      await press(page, `${name}`);
    }
  }));

test("loops, pipes and each task are counted", () =>
  withPage(FLOW, async (page) => {
    assert.ok((await rows(page, ".pipes tbody tr")).some((cells) => `${cells}` === "WordsId,Source → Sink,24,24"));
    assert.match(await text(page, ".calls"), /spare\(.*\) flow\.cpp:\d+0 calls/);
    await searchFor(page, "Shapes");
    const loops = await rows(page, ".counted-loops tbody tr");
    assert.deepEqual([loops[1].slice(1), loops.at(-1)?.slice(1)], [["6", "12", "72"], ["0", "", "0"]]);
    await searchFor(page, "Tasks");
    assert.deepEqual(await texts(page, ".task h4 code"), ["few", "many", "row", "row #2"]);
    assert.match((await texts(page, ".task"))[1], /2 calls.*kWeights: 60 loads and 0 stores/);
  }));

test("a kernel that never ended comes first, with where it waits", () =>
  withPage(HUNG, async (page) => {
    const first = (await texts(page, ".attention li")).slice(0, 4).sort();
    assert.deepEqual(first.map((item) => item.replace(/:\d+/g, "")), [
      "Owner never endedit waits for the result of a task, at flow.cppits task listener waits to read from the pipe AbsentId, at flow.cpp",
      "Poll never endedit last tried in vain to read from the pipe SilentId, at flow.cpp",
      "Receive never endedit waits to read from the pipe LengthId, at flow.cpp",
      "Send never endedit waits to write to the pipe PayloadId, at flow.cpp",
    ]);
  }));

test("rows of several builds say which", () =>
  withPage([COUNTS, FLOW], async (page) => {
    /** @type {Activity[]} */
    const kernels = jsonOf("profile", [COUNTS, FLOW]).kernels;
    for (const item of await texts(page, ".times li")) {
      assert.ok(kernels.some(({ short_name: name, build }) => item.startsWith(`${name} in `) && item.includes(`build ${build.id}`)), item);
    }
    assert.match(await text(page, "h2"), /build \w{8}, from profile\/stored\/counts\.profile/);
  }));

test("a phone keeps each label whole, and paper gets every heat map", () =>
  withPage(FLOW, async (page) => {
    await page.setViewportSize({ width: 400, height: 700 });
    await openAll(page);
    assert.deepEqual(await lostText(page), []);
    assert.ok(await page.locator(".measured-lines td:first-child > span").evaluateAll((all) => all.every((it) => new Set([...it.getClientRects()].map((box) => box.y)).size === 1)));

    await page.goto("about:blank");
    await page.goBack();
    await startPrinting(page);
    /** @type {Counts[]} */
    const memories = jsonOf("profile", FLOW).kernels.flatMap((/** @type {Kernel} */ kernel) => kernel.memories);
    assert.equal(await page.locator(".addresses").count(), memories.filter(({ loads, stores }) => loads + stores > 0).length);
  }));
