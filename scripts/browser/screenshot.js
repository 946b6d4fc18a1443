// Takes the picture of the page for the README. scripts/browser.sh sets PICTURE to where it goes.

import { test } from "node:test";
import { withPage } from "./harness.js";

test("the picture", () =>
  withPage("report/advice.hw.spv", async (page) => {
    await page.getByRole("link", { name: "window" }).first().click();
    const end = await page.locator(".detail .per-cycle").evaluate((it) => it.getBoundingClientRect().bottom + scrollY + 12);
    await page.getByRole("heading", { level: 1 }).click();
    await page.screenshot({ path: process.env.PICTURE, fullPage: true, clip: { x: 0, y: 0, width: 1200, height: end } });
  }));
