// One operator's way through the console, on the project in millrace.toml.

import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { env } from "node:process";

import { inBrowser } from "./browser.js";

const { CONSOLE, KEY, MARKUP } = env;

await inBrowser(async (page, { press, follow, see, row, dialog }) => {
  const go = (address) => page.goto(`${CONSOLE}/#${address}`);
  const api = (method, route, options) => page.request.fetch(`${CONSOLE}/api/v1${route}`, { method, ...options });
  const asAdmin = async (method, route, data) =>
    (await api(method, route, { data, headers: { "x-api-key": KEY } })).json();
  const signIn = async (key) => {
    await page.getByLabel("API key").fill(key);
    await page.keyboard.press("Enter");
  };
  const seeMarkupAsText = async (within) => {
    await see(MARKUP, within);
    assert.equal(await page.locator('img[src="x"]').count(), 0);
  };
  const hasFocus = async (locator) => assert.ok(await locator.evaluate((element) => element.matches(":focus")));

  // Signing in leads to the page that was asked for.
  const reply = await go("/runs");
  assert.match(reply.headers()["content-security-policy"], /^default-src 'none'; script-src 'self'; style-src 'self'/);
  await signIn("a wrong key");
  await see("The key is unknown");
  await signIn(KEY);
  await see("No runs yet");
  const [cookie] = await page.context().cookies();
  assert.deepEqual([cookie.httpOnly, cookie.sameSite], [true, "Strict"]);

  // The cookie changes nothing for a request that a page of another origin could make.
  assert.equal((await api("GET", "/me")).status(), 200);
  for (const headers of [{}, { "x-millrace-console": "1", "sec-fetch-site": "same-site" }]) {
    assert.equal((await api("POST", "/pipelines/calls/pause", { headers })).status(), 403);
  }
  assert.equal((await asAdmin("GET", "/pipelines/calls")).paused, false);

  // Running, by keyboard. Updates leave the focus where it is.
  await follow("Overview");
  for (const name of ["notes", "noisy", "broken", "endless"]) await press(`Run ${name}`);
  const runCalls = page.getByRole("button", { name: "Run calls" });
  await runCalls.press("Enter");
  await see("Complete", row("calls"));
  await see("1 set aside", row("notes"));
  await see("Processing", row("endless"));
  await hasFocus(runCalls);

  // From the nodes to a failing task.
  await follow("Nodes");
  await see("Serving");
  await see("1 failing", row("broken"));
  await see("Connected", row("broken"));
  await follow("broken");
  await seeMarkupAsText(page.getByRole("table", { name: "Tasks", exact: true }));
  await page.getByRole("banner").getByRole("link", { name: "Overview" }).click();

  // Aborting and pausing.
  await press("Abort endless");
  await see("Aborted", row("endless"));
  await press("Pause notes");
  await see("Paused", row("notes"));
  await press("Resume notes");
  await see("On request", row("notes"));

  // Filtering. A run's error and its log stay text.
  await follow("Runs");
  await page.getByLabel("Status").selectOption("error");
  await row("calls").waitFor({ state: "detached" });
  await Promise.all([row("noisy").waitFor(), row("broken").waitFor()]);
  assert.equal(await page.locator("tbody tr").count(), 2);
  await row("broken").getByRole("link", { name: /^Run/ }).click();
  await see("The run failed");
  await seeMarkupAsText();
  await page.goBack();
  await page.getByLabel("Pipeline").selectOption("noisy");
  await row("broken").waitFor({ state: "detached" });
  await row("noisy").getByRole("link", { name: /^Run/ }).click();
  await seeMarkupAsText(page.getByRole("region", { name: "Log" }));
  await page.goBack();
  await page.getByLabel("Started before").fill("2001-01-01T00:00");
  await see("No run matches");
  await follow("Clear filters");
  await row("calls").getByRole("link", { name: /^Run/ }).click();
  await page.getByRole("region", { name: "Stages" }).getByRole("img").first().waitFor();
  assert.match(await page.getByRole("table", { name: "Row balance" }).innerText(), /5\s+2\s+0\s+0\s+3\s+3/);

  // Uploading, diffing and activating.
  await follow("Plugins");
  await follow("skip");
  await press("Upload a version…");
  const file = dialog.getByLabel("WebAssembly file");
  await file.setInputFiles({ name: "text.wasm", mimeType: "application/wasm", buffer: Buffer.from("not code") });
  await press("Upload", dialog);
  await see(/WebAssembly/, dialog.getByRole("alert"));
  await file.setInputFiles("next.wasm");
  await press("Upload", dialog);
  await press("Diff version 2");
  assert.match(await page.getByRole("table", { name: "Rows that would differ" }).innerText(), /calls\s+\+2\s+−2\s+0/);
  await seeMarkupAsText(page.getByRole("table", { name: "Sample rows" }));
  await press("Activate version 2");
  await press("Activate", dialog);
  await see("Active", row("Version 2"));

  // Resetting one tenant. Escape cancels, and gives the focus back.
  await follow("Overview");
  await see("Stale", row("calls"));
  await press("Reset calls");
  await page.keyboard.press("Escape");
  await hasFocus(page.getByRole("button", { name: "Reset calls" }));
  await page.keyboard.press("Enter");
  await dialog.getByLabel("Tenant").fill("red");
  await press("Reset", dialog);
  await follow("calls");
  await follow("Checkpoints");
  await see("As of last run", row("red"));
  await see("Stale", row(MARKUP));
  await follow("Output rows");
  await see("a/One", row("red"));
  await seeMarkupAsText();

  // Rolling back.
  await go("/plugins/skip");
  await press("Roll back…");
  await press("Roll back", dialog);
  await see("Active", row("Version 1"));

  // The schedule editor.
  await go("/pipelines/calls");
  await press("Edit schedule…");
  await dialog.getByLabel("Cron expression").fill("0 61 * * * ?");
  await see("61", dialog.locator(".failure"));
  await dialog.getByLabel("Cron expression").fill("0 30 4 1 1 ? 2090");
  await dialog.getByLabel("Time zone").fill("Asia/Tokyo");
  await see("2090-01-01 04:30:00 +09:00", dialog);
  await press("Save", dialog);
  await see("in Asia/Tokyo");
  assert.equal((await asAdmin("GET", "/pipelines/calls")).next_start, "2089-12-31T19:30:00Z");

  // Set-aside rows.
  await go("/pipelines/notes/set-aside");
  await page.getByRole("button", { name: /^Inspect row/ }).click();
  await seeMarkupAsText(dialog);
  await press("Close", dialog);
  await press("Replay all");
  await see("It tries the rows again");

  // Retention.
  await follow("Retention");
  await press("Set a tenant's periods…");
  await dialog.getByLabel("Tenant").fill(MARKUP);
  await dialog.getByLabel("Keep raw rows for").fill("soon");
  await press("Review", dialog);
  await see("soon", dialog.getByRole("alert"));
  await dialog.getByLabel("Keep raw rows for").fill("365d");
  await press("Review", dialog);
  await press("Save", dialog);
  await see("retention has no schedule");
  await see("365 days", row(MARKUP));
  await press(`Remove ${MARKUP} in calls`);
  await press("Review", dialog);
  await press("Remove", dialog);
  await see("No tenant has periods of its own");
  await asAdmin("POST", "/pipelines/calls/retention/runs");
  await follow("Overview");
  await see("Retention failed", row("calls"));
  await follow("calls");
  await see("Retention failed");
  await seeMarkupAsText();

  await follow("Audit log");
  await see("MILLRACE_API_KEY", row("Activate plugin"));
  await see("Done", row("Replay set aside rows"));

  // No page is wider than a phone, and a wrong address says what is missing.
  await page.setViewportSize({ width: 360, height: 740 });
  const pages = {
    "/": "Overview",
    "/pipelines/calls": "calls",
    "/runs": "Runs",
    "/runs/1": "Run 1",
    "/nodes": "Nodes",
    "/pipelines/broken/tasks": "broken",
    "/plugins/skip": "skip",
  };
  for (const [address, name] of Object.entries(pages)) {
    await go(address);
    await page.getByRole("heading", { name, exact: true, level: 1 }).waitFor();
    assert.ok(await page.locator("html").evaluate((root) => root.scrollWidth <= root.clientWidth), address);
  }
  await go("/runs/999");
  await see("There is no run 999");

  // A lost server leaves the last figures up, with a warning.
  await go("/");
  await row("calls").waitFor();
  await page.context().setOffline(true);
  await see("This page is out of date");
  await see("Complete", row("calls"));
  await page.context().setOffline(false);
  await page.getByText("This page is out of date").waitFor({ state: "detached" });

  // Signing out ends the cookie on the server too.
  await press("Sign out");
  await see("Sign in to Millrace");
  assert.equal((await api("GET", "/me", { headers: { cookie: `${cookie.name}=${cookie.value}` } })).status(), 401);

  // A reader is offered no action, and is out as soon as the key is revoked.
  const reader = await asAdmin("POST", "/keys", { name: MARKUP, role: "read" });
  await page.setViewportSize({ width: 1280, height: 720 });
  await signIn(reader.key);
  await row("calls").waitFor();
  await seeMarkupAsText(page.getByRole("banner"));
  assert.equal(await page.getByRole("main").getByRole("button").count(), 0);
  assert.equal(await page.getByRole("link", { name: "Audit log" }).count(), 0);
  await go("/plugins/skip");
  await row("Version 2").waitFor();
  assert.equal(await page.getByRole("main").getByRole("button").count(), 0);
  await asAdmin("DELETE", `/keys/${reader.id}`);
  await follow("Overview");
  await see("You were signed out");
});
