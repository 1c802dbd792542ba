// Diffs, activations and rollbacks, with a second admin at work.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

import { inBrowser } from "./browser.js";
import { enter, serve, value } from "./stage.js";

const { url, api } = await serve();
for (const name of ["calls", "totals"]) await api("POST", `/pipelines/${name}/runs?wait=true`);
for (const file of ["skip-b.wasm", "skip-c.wasm", "unfit.wasm"]) await api("PUT", "/plugins/skip", readFileSync(file));
const active = async () => (await api("GET", "/plugins/skip")).active;

await inBrowser(async (page, { press, follow, see, gone, row, dialog }) => {
  const go = await enter(page, url);

  // On a phone the diff comes into view. It goes when another version becomes active, and does not come back.
  await page.setViewportSize({ width: 360, height: 640 });
  await go("/plugins/skip");
  await press("Diff version 3");
  await page.getByRole("table", { name: "Rows that would differ" }).waitFor();
  const { y } = await page.getByRole("heading", { name: "What version 3 would change" }).boundingBox();
  assert.ok(y >= 0 && y < 640, `the diff is at ${y}`);
  await page.setViewportSize({ width: 1280, height: 720 });

  // The dialog says which metrics stay, and which are rewritten.
  await press("Activate version 2");
  assert.match(await dialog.getByText("rewritten even without a reset").locator("+ ul").innerText(), /^totals$/);
  assert.match(await dialog.getByText("stay as they are").locator("+ ul").innerText(), /^calls$/);
  await press("Activate", dialog);
  await gone("What version 3 would change");
  await press("Roll back…");
  await press("Roll back", dialog);
  await see("Active", row("Version 1"));
  assert.equal(await page.getByText("would change").count(), 0);

  // The page follows the other admin, whose rollback makes this one a refusal.
  for (const version of [2, 3]) await api("POST", `/plugins/skip/activate?version=${version}`);
  await see("Active", row("Version 3"));
  await press("Roll back…");
  await see("Roll back to version 2 of skip?", dialog);
  await api("POST", "/plugins/skip/rollback");
  await press("Roll back", dialog);
  await see("would activate version 1, not 2", dialog.getByRole("alert"));
  await dialog.getByLabel("Also reset").check();
  await press("Roll back", dialog);
  await see("would activate version 1, not 2", dialog.getByRole("alert"));
  await press("Cancel", dialog);
  assert.equal(await active(), 2);

  // A version that does not fit fails in the dialog, and in the audit log.
  await press("Activate version 4");
  await dialog.getByLabel("Also reset").check();
  await press("Activate", dialog);
  await see("missing", dialog.getByRole("alert"));
  await press("Cancel", dialog);
  assert.equal(await active(), 2);
  await follow("Audit log");
  await page.getByLabel("Result").selectOption("Refused or failed");
  await gone("Sign in");
  await page.getByLabel("Search").fill("missing");
  await page.keyboard.press("Enter");
  await row("Roll back plugin").waitFor({ state: "detached" });
  assert.match(await page.locator("tbody").innerText(), /^Reset[^]*activate: skip@4[^]*missing[^]*Failed$/);

  // A plugin with a standard one's name is warned of, and the standard one can be brought back.
  await api("PUT", "/pipelines/quiet", {
    source: { table: "raw_data.calls", cursor: "id" },
    steps: [{ plugin: "ignore-rules", with: { rules: [{ column: "team", equals: "red" }] } }],
    outputs: { quiet: { table: "metrics.quiet" } },
  });
  await follow("Plugins");
  await press("Upload a plugin…");
  await dialog.getByLabel("WebAssembly file").setInputFiles("skip-a.wasm");
  await dialog.getByLabel("Name").fill("ignore-rules");
  await press("Upload", dialog);
  await see("the name of a standard plugin", page.locator(".toast.warn"));
  await press("Activate version 1");
  await see("This replaces the standard ignore-rules", dialog);
  await press("Activate", dialog);
  await press("Restore the standard plugin…");
  await press("Restore", dialog);
  await see("The standard ignore-rules is back");
  await api("POST", "/pipelines/quiet/runs?wait=true");
  assert.equal(value("select count(*) from metrics.quiet"), "960");
});
