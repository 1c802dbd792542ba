// Setting periods on one of two pipelines that share a raw table.

import assert from "node:assert/strict";

import { inBrowser } from "./browser.js";
import { assertFitsWidth, enter, serve, value } from "./stage.js";

const { url, api } = await serve();
for (const name of ["calls", "totals"]) await api("POST", `/pipelines/${name}/runs?wait=true`);

await inBrowser(async (page, { press, follow, see, gone, row, dialog }) => {
  const go = await enter(page, url);
  const review = async (values) => {
    for (const [label, text] of Object.entries(values)) await dialog.getByLabel(label).fill(text);
    await press("Review", dialog);
  };
  const begin = async () => {
    await press("Set a tenant's periods…");
    await dialog.getByLabel("Pipeline").selectOption("totals");
  };
  const line = (tenant, pipeline) => row(tenant).filter({ has: page.getByRole("link", { name: pipeline }) });

  await go("/retention");
  await see("from pipeline calls", row("totals"));

  // A period is spelt out, with the rows that would go, before anything is saved.
  await begin();
  await review({ Tenant: "red ", "Keep raw rows for": "400 Days" });
  await see("Write it as `red`", dialog.getByRole("alert"));
  await review({ Tenant: "rde" });
  await see("No rows of tenant `rde` have been read", dialog);
  await review({ Tenant: "red", "Keep raw rows for": "0" });
  await see("period is zero", dialog.getByRole("alert"));
  await review({ "Keep raw rows for": "6m" });
  await see("kept for 6 minutes", dialog);
  const beyondBoth =
    "select count(*) from raw_data.calls where team = 'red' and at < date_trunc('day', now()) - interval '5 days'";
  await see(`${value(beyondBoth)} rows would be deleted for good`, dialog);
  await see("pipeline `calls` keeps them for longer", dialog);
  assert.equal(value("select count(*) from millrace.retention_settings"), "0");

  // An edit takes the review back. Warnings stay, and are not green.
  await dialog.getByLabel("Keep raw rows for").fill("400 Days");
  await gone("would be deleted for good");
  await review({});
  await see("No row would be deleted", dialog);
  await press("Save", dialog);
  await see("has no schedule", page.locator(".toast.warn"));

  // Setting the other period leaves the first, which applies in both pipelines.
  await begin();
  await review({ Tenant: "red", "Keep metrics for": "365d" });
  await press("Save", dialog);
  await see("365 days", line("red", "totals"));
  await see("400 days", line("red", "totals"));
  assert.match(await line("red", "calls").innerText(), /400 days\s+from pipeline totals/);
  await api("POST", "/pipelines/calls/retention/runs");
  assert.equal(value("select count(*) from raw_data.calls where team = 'red'"), "480");
  assert.ok(Number(value("select count(*) from raw_data.calls where team = 'blue'")) < 300);

  // A long name leaves the buttons in view.
  await api("PUT", `/pipelines/calls/retention?tenant=${"long".repeat(40)}`, { raw: "9d" });
  await page.reload();
  await see("9 days");
  await assertFitsWidth(page);
  await page.setViewportSize({ width: 360, height: 640 });
  await assertFitsWidth(page);

  // Removing periods shows what would then go.
  await press("Remove red in totals");
  await review({});
  await see(`${value(beyondBoth)} rows would be deleted for good`, dialog);
  await press("Remove", dialog);
  await gone("400 days");

  await follow("Audit log");
  await see("raw rows: 400 days; metrics: 365 days");
  await go("/pipelines/calls");
  await see("blue", page.getByRole("table", { name: "Sealed history" }));
});
