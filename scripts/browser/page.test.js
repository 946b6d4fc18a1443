// Uses the report's page as a reader would.

import assert from "node:assert/strict";
import { copyFileSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { jsonOf, lostText, memories, openAll, openMemories, press, scratch, searchFor, startPrinting, text, texts, withPage } from "./harness.js";
import { kernelOf, moduleOf } from "./modules.js";

const BANKING = "report/banking.hw.spv";
const ADVICE = "report/advice.hw.spv";
const LOOKUPS = "page/lookups_hardware.spv";
const PROFILE = "profile/stored/counts.profile";

/** @param {number} length */
const upTo = (length) => Array.from({ length }, (_, index) => index);

/** A kernel whose array one line stores to from 32 instances of a generic lambda, as unrolling by templates gives. */
function unrolledByTemplates() {
  const pipe = `sycl::ext::intel::pipe<InPipe, Tuple<${"float, ".repeat(60)}float>, 3>`;
  const names = upTo(32).map((at) => `auto Solver<${pipe}>::operator()() const::{lambda(auto:1)#1}::operator()<Index<${at}> >(Index<${at}>) const`);
  const steps = names.map((name, index) => ({ name, store: { index, line: 123 } }));
  const arrays = [{ name: "a_load", annotation: "{bankwidth:4}{numbanks:4}" }];
  return { names, module: moduleOf([...steps, { name: `Solve<${pipe}>`, isKernel: true, arrays, calls: upTo(32) }]) };
}

// What the page explains

test("what attributes fix is told from what is predicted, and figures have units", () =>
  withPage(BANKING, async (page) => {
    /** @param {string} name */
    const figures = (name) => texts(page, `.memory[id$="/${name}"] :is(.by-banks, .by-width, .by-depth)`);
    assert.deepEqual(await figures("tile"), ["4", "4 B", "32 words"]);
    assert.deepEqual(await figures("plain"), ["~1", "~4 B", "~128 words"]);
    assert.match(await text(page, "body > .note"), /figures are predictions/);
  }));

test("invalid banking is called invalid, and errors look unlike warnings", () =>
  withPage(kernelOf("main", ["odd"], "{bankwidth:4}{numbanks:3}{merge:alone:depth}"), async (page) => {
    assert.deepEqual(await texts(page, ".memory :is(.by-banks, .by-depth)"), ["invalid", "invalid"]);
    await press(page, "odd");
    assert.doesNotMatch(await text(page, ".detail .layout, .memory"), /open/);
    assert.match(await text(page, ".finding.error"), /error\[not-power-of-two\]/);
    assert.match(await text(page, ".finding.warning"), /warning\[merge-single-member\]/);
    /** @param {string} selector */
    const look = (selector) => page.locator(selector).first().evaluate((it) => [getComputedStyle(it).color, getComputedStyle(it, "::before").content]);
    for (const [error, warning] of [[".finding.error b", ".finding.warning b"], [".badge.error", ".badge.warning"]]) {
      const [first, second] = [await look(error), await look(warning)];
      assert.ok(first[0] !== second[0] && first[1] !== second[1], "they differ in colour and in sign");
    }
  }));

test("sites are grouped by line, and names are short until asked for", () => {
  const { names, module } = unrolledByTemplates();
  return withPage(module, async (page) => {
    await press(page, "a_load");
    assert.deepEqual(await texts(page, ".sites tbody td"), ["made.cpp:123", "0", "32", "0–3", "Solver<…> and 31 others in full"]);
    assert.equal(await text(page, ".kernel summary b"), "Solve<sycl::ext::intel::pipe<…>>");
    const height = (await page.locator(".detail").boundingBox())?.height ?? Infinity;
    assert.ok(height < 1000, `${height} px`);
    await page.locator(".sites .whole").click();
    assert.equal((await texts(page, ".sites li"))[1], names[1]);
  });
});

test("a bank's count and its list agree, unresolved sites included", async () => {
  const arrays = [{ name: "tile", annotation: "{bankwidth:4}{numbanks:4}" }];
  const leaking = moduleOf([{ name: "leak", store: { index: 2, line: 7 }, leaks: true }, { name: "main", isKernel: true, arrays, calls: [0] }]);
  const cases = [
    { input: BANKING, expected: [[0, 0], [1, 1], [2, 0], [1, 0]] },
    { input: leaking, expected: [[1, 0], [1, 0], [1, 1], [1, 0]] },
  ];
  for (const { input, expected } of cases) {
    await withPage(input, async (page) => {
      await press(page, "tile");
      for (const [bank, [loads, stores]] of expected.entries()) {
        await press(page, `bank ${bank} ${loads} / ${stores}`);
        /** @param {number} column */
        const sum = async (column) => (await texts(page, `.detail .sites tbody td:nth-child(${column})`)).reduce((sum, cell) => sum + Number(cell), 0);
        assert.deepEqual([await sum(2), await sum(3)], [loads, stores]);
      }
    });
  }
});

test("any element can be looked up", () =>
  withPage(BANKING, async (page) => {
    const answers = [
      ["tile", "tile[5][7]", "tile[5][7] is in bank 3, word 21.", "[5][7]"],
      ["tile", "7, 15", "tile[7][15] is in bank 3, word 31.", "[7][15]"],
      ["tile", "[8][0]", "8 is out of bounds: that index runs from 0 to 7.", ""],
      ["tile", "[5]", "Give 2 numbers, as in [0][0].", ""],
      ["rows", "[2][9]", "rows[2][9] is in bank 2, word 9.", "[2][9]"],
      ["pairs", "7", "pairs[7] runs from bank 6, word 1 to bank 7, word 1.", "[7]"],
      ["plain", "99", "plain[99] is in bank 0, word 99, if the banking is as predicted.", "[99]"],
    ];
    for (const [name, typed, answer, marked] of answers) {
      await press(page, name);
      await page.getByLabel("Find an element").fill(typed);
      assert.deepEqual([await text(page, "output"), await text(page, ".marked")], [answer, marked]);
      await press(page, name);
    }
    await page.goto(page.url().split("#")[0]);
    await searchFor(page, "tile[5][7]");
    assert.equal(await text(page, "output"), answers[0][2]);
  }));

test("a flagged memory shows the cause, its worst cycle against the ports, and the advice", () =>
  withPage(ADVICE, async (page) => {
    /** @type {Memory[]} */
    const reported = jsonOf("report", ADVICE).modules[0].kernels.flatMap((/** @type {Kernel} */ kernel) => kernel.memories);
    const name = "window";
    const { verdict, reason, worst_cycle: cycle } = reported.find((memory) => memory.name === name)?.system ?? assert.fail(name);
    assert.ok(verdict === "arbitrated" && cycle);
    await page.getByRole("link", { name }).first().click();
    await page.locator(".detail").waitFor();
    assert.ok((await text(page, ".verdict")).includes(reason.slice(1)));
    const waiting = Math.max(0, cycle.writes - cycle.write_ports) + Math.max(0, cycle.reads - cycle.read_ports);
    assert.equal(await page.locator(".waiting").count(), waiting);
    assert.match(await text(page, ".ports"), /\d+ (loads|stores) for \d+ (read|write) ports?: \d+ too many/);
    assert.match(await text(page, ".cycle-lines tbody"), /advice\.cpp:\d+/);

    const advice = jsonOf("advise", ADVICE).modules[0].advice.find((/** @type {Named} */ each) => each.name === name);
    const card = await text(page, ".card.advice");
    assert.ok(card.includes(advice.attributes) && card.includes("[[intel::"), card);
    assert.match(card, /Beforearbitrated.*Afterstall-free/);
    assert.ok(!card.includes(reason), "the cause is given once");

    await searchFor(page, "totals");
    await press(page, "totals");
    assert.match(await text(page, ".card.advice p"), /swap its dimensions/);
    assert.equal(await text(page, ".card.advice code"), "totals[500][8]");
  }));

test("banks that only the prediction has list their lines too, and a memory without banks says why", () =>
  withPage(LOOKUPS, async (page) => {
    await press(page, "lanes");
    // The source stores to lanes 0, 1 and 3, and loads from any.
    for (const [bank, lines] of [[19, 22], [20, 22], [22], [21, 22]].entries()) {
      await page.locator(".instructions button.fits").nth(bank).click();
      assert.deepEqual(await texts(page, ".sites tbody td:first-child"), lines.map((line) => `lookups_hardware.cpp:${line}`));
    }
    await searchFor(page, "kSquares");
    await press(page, "kSquares");
    assert.match(await text(page, ".instructions"), /not listed by bank: it has one bank/);
  }));

test("the page says what it leaves out", async () => {
  for (const options of [["--min-bytes", "1000000"], ["--variable", "plain"]]) {
    await withPage([BANKING, ...options], async (page) => {
      assert.match(await text(page, ".caveat"), /leaves out [34] memories/);
      assert.doesNotMatch(await text(page, "main"), /no memory is predicted to stall|No on-chip memory/);
    });
  }
  const folder = scratch("damaged");
  copyFileSync(`fixtures/${BANKING}`, `${folder}/whole.spv`);
  writeFileSync(`${folder}/cut.spv`, readFileSync(`fixtures/${BANKING}`).subarray(0, 1001));
  await withPage(folder, async (page) => assert.match(await text(page, ".caveat"), /could not be read: cut\.spv\.$/), { status: 2 });
});

// Finding one's way

test("a folder leads with what needs attention and what costs most", () =>
  withPage("compiled", async (page) => {
    /** @type {Module[]} */
    const modules = jsonOf("report", "compiled").modules;
    const headings = await page.locator("h2").evaluateAll((all) => all.map((heading) => heading.firstChild?.textContent));
    assert.deepEqual(headings.toSorted(), modules.map((module) => module.source).toSorted());

    const kinds = ["error", "arbitrated", "slow", "warning", "advice", "unknown", "none"];
    /** @param {string} selector */
    const ranks = async (selector) => {
      const gravest = await page.locator(selector).evaluateAll((all) => all.map((each) => each.querySelector(".badge")?.classList[1] ?? "none"));
      return gravest.map((kind) => kinds.indexOf(kind));
    };
    for (const order of [await ranks(".attention li"), await ranks("div > .kernel:first-child > summary")]) {
      assert.equal(order[0], 0);
      assert.deepEqual(order, order.toSorted());
    }
    assert.ok((await page.locator(".kernel:not([open]) summary .badge").count()) > 0);

    const costs = modules.flatMap((module) => module.kernels).flatMap((kernel) => kernel.memories.map((memory) => memory.system.m20k ?? 0));
    assert.equal((await texts(page, ".costs .number"))[0], `~${Math.max(...costs)} M20K`);
    await page.locator(".costs a").first().click();
    await page.locator(".detail").waitFor();
    assert.deepEqual(await openMemories(page), (await texts(page, ".costs a")).slice(0, 1));
  }));

test("the address holds the state, through a reload and Back", () =>
  withPage(BANKING, async (page) => {
    const state = async () => [await page.getByRole("searchbox").inputValue(), await memories(page), await openMemories(page)];
    await press(page, "Memory");
    await press(page, "tile");
    await press(page, "bank 2");
    await page.getByLabel("Find an element").fill("[5][7]");
    await page.getByRole("searchbox").pressSequentially("numbanks(4)");
    const [address, narrowed] = [page.url(), ["numbanks(4)", ["rows", "tile"], ["tile"]]];
    assert.deepEqual(await state(), narrowed);

    await page.goBack();
    assert.deepEqual(await state(), ["", ["pairs", "plain", "rows", "tile"], ["tile"]]);
    await page.goForward();
    await page.reload();
    assert.deepEqual(await state(), narrowed);

    await page.goto("about:blank");
    await page.goto(address);
    assert.deepEqual(await state(), narrowed);
    assert.match(await text(page, "output"), /bank 3, word 21/);
    assert.deepEqual(await texts(page, ".sites tbody td:first-child"), ["banking.cpp:8", "banking.cpp:20"]);
  }));

test("a link shows its memory, however far down it is", () =>
  withPage(kernelOf("big", upTo(300).map((at) => `m${at}`), "{numbanks:2}"), async (page) => {
    await searchFor(page, "m250");
    await press(page, "m250");
    const link = await page.getByRole("link", { name: "Link to this memory" }).evaluate((it) => /** @type {HTMLAnchorElement} */ (it).href);
    await page.goto("about:blank");
    await page.goto(link);
    assert.equal(await text(page, ":focus"), "m250");
    const top = (await page.locator(".detail").boundingBox())?.y ?? -1;
    assert.ok(top > 0 && top < 700, `${top}`);
  }));

test("a search takes source spellings, verdicts and several words", () =>
  withPage(BANKING, async (page) => {
    await press(page, "Memory");
    await page.keyboard.press("Enter");
    const all = ["tile", "rows", "plain", "pairs"];
    const found = {
      singlepump: ["rows"],
      "{pump:2}": ["pairs"],
      "[[intel::bank_bits(6, 5), intel::bankwidth(4)]]": ["rows"],
      "DOUBLEPUMP numbanks": ["pairs"],
      "stall-free": all,
      arbitrated: [],
      "banking.cpp:17": ["plain"],
      // The kernel's name matches, so none of its rows is hidden.
      transpose: all,
      "transpose ro": ["rows"],
      sizeinfo: [],
    };
    for (const [words, names] of Object.entries(found)) {
      await searchFor(page, words);
      assert.deepEqual(await memories(page), names, words);
    }
    assert.equal(await text(page, "main"), "Nothing found for “sizeinfo”.");
  }));

test("a search puts exact names first, and finds no short word inside another", () =>
  withPage(kernelOf("main", ["window", "data_in", "bins", "input", "in"], "{numbanks:2}"), async (page) => {
    await searchFor(page, "in");
    assert.deepEqual(await memories(page), ["in", "data_in", "input"]);
    await press(page, "Memory");
    assert.deepEqual(await memories(page), ["data_in", "in", "input"]);
  }));

test("a search takes a line, a kind, a member and a reference as the source has them", async () => {
  /** @type {[string, Record<string, string[]>][]} */
  const cases = [
    [LOOKUPS, { "lookups_hardware.cpp:16": ["lanes"], "lookups_hardware.cpp:1": [], rom: ["kSquares"], "ring.slots": ["Ring::slots"] }],
    ["report/work_group.hw.spv", { shared: ["shared"] }],
  ];
  for (const [input, found] of cases) {
    await withPage(input, async (page) => {
      for (const [words, names] of Object.entries(found)) {
        await searchFor(page, words);
        assert.deepEqual((await memories(page)).map((name) => name.replace(/.*::k/, "k")), names, words);
      }
    });
  }
});

test("a search overrides an element that was typed, and a kernel that was closed", () =>
  withPage(BANKING, async (page) => {
    await searchFor(page, "tile[5][3]");
    await page.getByLabel("Find an element").fill("[1][1]");
    await page.locator(".kernel > summary").click();
    await searchFor(page, "tile[7][2]");
    assert.equal(await page.locator("output:visible").textContent(), "tile[7][2] is in bank 2, word 28.");
  }));

test("loads sort before stores, and the largest memories are ranked over all kernels", () =>
  withPage("report/patterns.hw.spv", async (page) => {
    /** @type {Memory[]} */
    const all = jsonOf("report", "report/patterns.hw.spv").modules[0].kernels.flatMap((/** @type {Kernel} */ kernel) => kernel.memories);
    const sizes = all.map((memory) => memory.bytes ?? 0).sort((a, b) => b - a);
    assert.equal((await texts(page, ".sizes .number"))[0], `${sizes[0].toLocaleString("en")} bytes`);
    await press(page, "stores a cycle");
    await openAll(page);
    const tables = await page.locator(".memories").evaluateAll((each) => each.map((table) => [...table.querySelectorAll(".by-accesses")].map((cell) => parseInt(cell.textContent.replaceAll(",", "") || "-1"))));
    assert.deepEqual(tables, tables.map((loads) => loads.toSorted((a, b) => b - a)));
  }));

test("a link keeps its module when others are added, and says when its memory is gone", async () => {
  const [baseline, naive, tuned] = ["baseline", "naive", "tuned"].map((name) => `${scratch(`builds/${name}`)}/design.spv`);
  for (const file of [baseline, naive, tuned]) copyFileSync(`fixtures/${ADVICE}`, file);
  let link = "";
  await withPage([naive, tuned], async (page) => {
    await searchFor(page, "tuned window");
    await press(page, "window");
    link = (await page.locator(".link").getAttribute("href")) ?? "";
  });
  await withPage([baseline, naive, tuned], async (page) => {
    while (await page.locator(".attention + .more:visible").count()) await page.locator(".attention + .more").click();
    assert.deepEqual(new Set((await text(page, ".attention")).match(/\w+\/design\.spv/g)), new Set(["baseline/design.spv", "naive/design.spv", "tuned/design.spv"]));
    await page.goto(page.url() + link);
    assert.match(await text(page, ".module:has(.detail) h2"), /^tuned\/design\.spv/);
  });
  await withPage([tuned], async (page) => {
    await page.goto(page.url() + link);
    assert.deepEqual(await openMemories(page), ["window"]);
    await page.goto(page.url().replaceAll("window", "door"));
    assert.match(await text(page, ".caveat"), /The link names \S+\/door, which is gone/);
  }, { cwd: scratch("builds") });
});

test("names that differ look different, and a kernel inside submit keeps its own", async () => {
  const long = (/** @type {string} */ middle) => `rows.${"left.right.".repeat(4)}${middle}${".up.down".repeat(6)}`;
  const names = [long("alpha"), long("beta"), ...[9, 10, 11].map((depth) => `tuple${".others".repeat(depth)}.value`)];
  const kernel = "main::{lambda(sycl::_V1::handler&)#1}::operator()(sycl::_V1::handler&) const::Scale";
  await withPage(kernelOf(kernel, names, "{numbanks:2}"), async (page) => {
    assert.match((await memories(page)).join(" "), /\(alpha\) .*\(beta\) tuple\.others×9\.value tuple\.others×10\.value tuple\.others×11\.value$/);
    assert.equal(await text(page, ".kernel summary b"), "main::Scale");
  });
});

test("a number in a name goes without its cast", () =>
  withPage(kernelOf("Stage<(unsigned long)16, (int)-1>", ["tile"], "{numbanks:2}"), async (page) => {
    assert.equal(await text(page, ".kernel summary b"), "Stage<16, -1>");
  }));

test("a deep field is found by its variable, however long its path", () =>
  withPage(kernelOf("main", ["history.value", `history${".other.more_values".repeat(8)}.data`], "{numbanks:2}"), async (page) => {
    await searchFor(page, "history");
    assert.match((await memories(page)).join(" "), /^history\.value history\.other.*….*values\.data$/);
  }));

test("the focus stays in the list after Show more", () =>
  withPage(kernelOf("big", upTo(250).map((at) => `m${at}`), "{numbanks:2}"), async (page) => {
    await page.locator(".kernel .more").press("Enter");
    assert.equal(await text(page, ":focus"), "Show more (50 left)");
    await page.keyboard.press("Enter");
    assert.equal(await text(page, ":focus"), (await memories(page))[200]);
  }));

// Nothing is lost

test("every memory of every fixture opens, and fits a narrow screen", async () => {
  for (const input of ["compiled", "report", PROFILE, "../tests/measure/format-1/counts.profile", unrolledByTemplates().module]) {
    await withPage(input, async (page) => {
      await openAll(page);
      assert.equal(await page.locator(".detail").count(), (await memories(page)).length);
      assert.doesNotMatch(await text(page, "main"), /undefined|NaN|\bnull\b|\[object/);
      for (const width of [400, 1024]) {
        await page.setViewportSize({ width, height: 700 });
        assert.deepEqual(await lostText(page), [], `at ${width} px`);
      }
    });
  }
});

test("paper gets every kernel, row and column, and the screen is as it was afterwards", () =>
  withPage("compiled", async (page) => {
    /** @type {Module[]} */
    const modules = jsonOf("report", "compiled").modules;
    const rows = modules.flatMap((module) => [...module.kernels, module.unreached]).flatMap((kernel) => kernel?.memories ?? []);
    const onScreen = await memories(page);
    assert.ok(onScreen.length < rows.length);

    await startPrinting(page);
    assert.equal(await page.locator(".memory:visible").count(), rows.length);
    assert.equal(await page.locator(".verdict.arbitrated").count(), rows.filter((row) => row.system.verdict === "arbitrated").length);
    assert.deepEqual(await lostText(page), []);
    await page.evaluate(() => dispatchEvent(new Event("afterprint")));
    assert.deepEqual(await memories(page), onScreen);
  }));

// Hard inputs

test("hostile names stay text", () => {
  const hostile = `</div></script><img src="x" onerror="alert(1)">&amp;<!--`;
  return withPage(kernelOf(hostile, [hostile, "a\u202eb"], `{merge:${hostile}:depth}`), async (page) => {
    assert.deepEqual(await memories(page), [hostile, "a\\u{202e}b"]);
    await press(page, "onerror");
    await searchFor(page, hostile);
    await page.reload();
    assert.equal((await texts(page, ".facts code"))[0], `{merge:${hostile}:depth}`);
    assert.equal(await page.locator("img").count(), 0);
  });
});

test("thousands of memories with millions of banks are drawn a page at a time", () =>
  withPage(kernelOf("big", upTo(5000).map((at) => `m${at}`), "{bankwidth:4}{numbanks:4194304}"), async (page) => {
    assert.equal((await memories(page)).length, 100);
    await searchFor(page, "m4999");
    await press(page, "m4999");
    await page.getByLabel("Find an element").fill("63");
    assert.match(await text(page, "output"), /bank 63, word 0/);
    assert.ok((await page.locator("*").count()) < 500);
  }));

test("kernels that share their functions share their part of the page", () => {
  const shared = upTo(300).map((at) => ({ name: `step${at}`, annotation: "hot", arrays: [{ name: `tile${at}`, annotation: "{numbanks:2}" }] }));
  const kernels = upTo(40).map((at) => ({ name: `Kernel${at}`, isKernel: true, calls: upTo(300) }));
  const module = moduleOf([...shared, ...kernels]);
  return withPage(module, async (page, file) => {
    assert.ok(statSync(file).size < 2 * module.length, `${statSync(file).size} bytes from ${module.length}`);
    await searchFor(page, "Kernel39 tile299");
    assert.deepEqual([await text(page, "summary b"), await memories(page)], ["Kernel39", ["tile299"]]);
    assert.deepEqual((await texts(page, ".call")).slice(0, 2), ["Kernel39", "step0 hot"]);
  });
});
