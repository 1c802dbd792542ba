// Opens Chromium for a script, and fails the script if the page ever throws or breaks its content policy.

import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { env } from "node:process";

const { chromium } = createRequire(import.meta.url)(env.PLAYWRIGHT);

const FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

export async function inBrowser(script, options) {
  const browser = await chromium.launch({ executablePath: env.CHROMIUM, args: FLAGS });
  const page = await browser.newPage({ locale: "en-US", timezoneId: "UTC", ...options });
  const faults = [];
  page.setDefaultTimeout(90_000);
  page.on("pageerror", (error) => faults.push(error.message));
  page.on(
    "console",
    (message) => /Content Security Policy|Trusted/.test(message.text()) && faults.push(message.text()),
  );
  try {
    await script(page, {
      press: (name, within = page) => within.getByRole("button", { name, exact: true }).click(),
      follow: (name, within = page) => within.getByRole("link", { name, exact: true }).click(),
      see: (text, within = page) => within.getByText(text).filter({ visible: true }).first().waitFor(),
      row: (name) => page.getByRole("row").filter({ has: page.getByText(name, { exact: true }) }),
      tile: (name) => page.locator(".tiles > div").filter({ has: page.getByRole("term").getByText(name) }),
      gone: (text) => page.getByText(text).first().waitFor({ state: "detached" }),
      dialog: page.getByRole("dialog"),
    });
    assert.deepEqual(faults, []);
  } catch (cause) {
    throw new Error(`at ${page.url()}, after [${faults}]:\n${await page.locator("body").ariaSnapshot()}`, { cause });
  } finally {
    await browser.close();
  }
}
