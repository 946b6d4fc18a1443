// Takes the picture of the page for the README. scripts/browser.sh sets PICTURE to where it goes.

import { test } from "node:test";
import { withPage } from "./harness.js";

test("the picture", () =>
  withPage(["page/spectrum_hardware.spv", "--family", "agilex5"], async (page) => {
    const end = await page.locator(".design").evaluate((it) => it.getBoundingClientRect().bottom + scrollY + 8);
    await page.screenshot({ path: process.env.PICTURE, fullPage: true, clip: { x: 0, y: 0, width: 1200, height: end } });
  }));
