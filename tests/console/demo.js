// Follows the link that `millrace demo --preset drill4j --serve` prints.

import assert from "node:assert/strict";
import { env } from "node:process";

import { inBrowser } from "./browser.js";

await inBrowser(async (page, { press, follow, see, row }) => {
  await page.goto(env.CONSOLE);
  await see("Complete", row("coverage"));
  assert.doesNotMatch(page.url(), /key/);

  // Rows that arrived after the link was printed are loaded with nobody asking.
  await page.goto(page.url().replace("#/", "#/runs?pipeline=builds&state=complete"));
  await row("schedule")
    .filter({ has: page.getByRole("cell", { name: /^[1-9]$/ }) })
    .first()
    .waitFor();

  await follow("Plugins");
  await follow("skip-package");
  await press("Diff version 2");
  const methods = page.getByRole("table", { name: "Rows that would differ" }).locator(row("metrics.methods"));
  assert.match(await methods.innerText(), /\+[1-9][\d,]*\s+−[1-9]/);
});
