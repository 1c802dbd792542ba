// What the console says of failures, pauses and resets, to an operator east of Greenwich.

import assert from "node:assert/strict";

import { inBrowser } from "./browser.js";
import { assertFitsWidth, enter, serve, sql, value } from "./stage.js";

const { url, api } = await serve({ variables: { MILLRACE_FAULTS: "rebuild.caught_up=hang@1" } });
for (const name of ["calls", "totals"]) await api("POST", `/pipelines/${name}/runs?wait=true`);

await inBrowser(
  async (page, { press, follow, see, gone, row, tile, dialog }) => {
    const go = await enter(page, url);
    const reset = async (values) => {
      await press("Reset calls");
      for (const [label, text] of Object.entries(values)) await dialog.getByLabel(label, { exact: true }).fill(text);
      await press("Reset", dialog);
    };
    await see("Fresh", row("calls"));
    await see("As of last run", row("totals"));
    await assertFitsWidth(page);

    // A double click acts once, and a paused pipeline is behind.
    await page.getByRole("button", { name: "Run calls" }).dblclick();
    await see("has started");
    assert.equal(value("select count(*) from millrace.runs where pipeline = 'calls'"), "2");
    await api("POST", "/pipelines/totals/runs?wait=true");
    await page.getByRole("button", { name: "Pause calls" }).click();
    await see("Behind", row("calls"));
    await page.getByRole("button", { name: "Resume calls" }).dispatchEvent("click", { detail: 2 });
    await see("calls", tile("Greatest lag"));
    assert.equal(value("select count(*) from millrace.audit where action = 'resume_pipeline'"), "0");
    await press("Resume calls");

    // The first reset hangs. Aborted, it can be continued or dropped, and the tiles move on every tab.
    await go("/pipelines/calls/rows");
    await reset({ Tenant: "red" });
    await see("It goes on if you close this", dialog);
    await press("Close", dialog);
    await see("Processing", tile("Last run"));
    await press("Abort calls");
    await see("It covers tenant red");
    await page.getByRole("button", { name: "Abort calls", disabled: true }).waitFor();
    await press("Continue…");
    assert.equal(await dialog.getByLabel("Tenant").inputValue(), "red");
    await press("Cancel", dialog);
    await press("Drop…");
    await press("Drop", dialog);
    await gone("A reset has not finished");

    // Refusals come inside the dialog, in its own words and zone, and go once their cause is mended.
    await reset({ Tenant: "rde" });
    await see("Its tenants are blue", dialog.getByRole("alert"));
    await dialog.getByLabel("Tenant").fill("red");
    await gone("Its tenants are");
    await dialog.getByLabel("From").fill("2020-01-02T09:20");
    await press("Reset", dialog);
    await see("Use Jan 2, 2020, 09:00:00 or Jan 2, 2020, 10:00:00", dialog.getByRole("alert"));
    await dialog.getByLabel("Before").fill("2020-01-01T09:00");
    await press("Reset", dialog);
    await see("“From” must come before “Before”", dialog.getByRole("alert"));
    await press("Cancel", dialog);
    await follow("Overview", page.getByRole("banner"));
    await see("Fresh", row("calls"));
    await see("0 of 2", tile("Failing"));
    await press("Reset totals");
    await see("It cannot be limited to a range of time", dialog);
    assert.equal(await dialog.getByLabel("From").count(), 0);
    await press("Cancel", dialog);

    // A reset reports the rows that it changed, and what it covered.
    sql(`update metrics.hourly set n = -1 where team = 'red' and hour = (select min(hour) from metrics.hourly);
         insert into metrics.hourly (team, hour) select 'red', now() + i * interval '1 day' from generate_series(1, 2) i`);
    await reset({ Tenant: "red" });
    await see("has reset calls, tenant red: 1 row written, 2 removed");
    await page.locator("#toasts").getByRole("link").click();
    await see("for tenant red");
    assert.match(await page.getByRole("table", { name: "Row balance" }).innerText(), /Rows removed[^]*\s1\s+2$/);

    // One tenant's failure outlasts a reset of another, and of a past day.
    sql(`alter table metrics.hourly add constraint small check (total < 1000);
         insert into raw_data.calls (team, ms) values ('blue', 5000)`);
    await api("POST", "/pipelines/calls/runs?wait=true");
    await go("/");
    for (const part of [{ Tenant: "red" }, { From: "2020-01-01T09:00", Before: "2020-01-02T09:00" }]) {
      await reset(part);
      await dialog.waitFor({ state: "detached" });
      await page.reload();
      await see("1 of 2", tile("Failing"));
      await see("Failing", row("calls"));
    }
    await go("/pipelines/calls/checkpoints");
    await see("Failing", row("blue"));
    await see("Loaded", row("red"));
    await assertFitsWidth(page);

    // The address of a time filter is an instant, and a wrong id gets plain words.
    await go("/runs");
    await page.getByLabel("Started from").fill("2020-01-02T09:00");
    await page.waitForURL(/since=2020-01-02T00%3A00%3A00.000Z$/);
    await go("/runs?since=2020-01-02T03:00:00Z");
    await page.waitForFunction(() => globalThis.document.querySelector("[name=since]").value === "2020-01-02T12:00");
    await go("/runs/abc");
    await see("where an id or a version");

    // A server that fails to say who is signed in has not signed anybody out.
    await page.route("**/api/v1/me", (route) => route.fulfill({ status: 503 }), { times: 2 });
    await go("/");
    await page.reload();
    await see("This page cannot be shown");
    assert.equal(await page.getByLabel("API key").count(), 0);
    await row("calls").waitFor();
  },
  { timezoneId: "Asia/Tokyo" },
);
