// Charts, rows and their explanations, against plain SQL over the source.

import assert from "node:assert/strict";

import { inBrowser } from "./browser.js";
import { assertFitsWidth, enter, millrace, serve, sql, value } from "./stage.js";

const { url } = await serve();
millrace(["run"]);
const COUNTED = "from raw_data.calls where class_name <> 'a/Call'";
const LAST_HOUR = `${COUNTED} and at >= (select date_trunc('hour', max(at)) from raw_data.calls)`;

await inBrowser(async (page, { press, follow, see, dialog }) => {
  const go = await enter(page, url);
  const choose = async (label, option, title) => {
    await page.getByLabel(label).selectOption(option);
    await see(title);
  };
  const pointAtEnd = async (figure, series) => {
    const area = page.locator(".u-over");
    const { width, height } = await area.boundingBox();
    const position = { x: width - 1, y: height / 2 };
    const shown = page.locator(".u-series").filter({ hasText: series }).getByText(figure, { exact: true });
    await area.hover({ position });
    await shown.waitFor();
    return () => area.click({ position });
  };
  const addFilter = async (column, comparison, text) => {
    await page.getByLabel("Filter by").selectOption(column);
    await page.getByLabel("Comparison").selectOption(comparison);
    await page.getByLabel("Value").fill(text);
    await press("Add filter");
  };

  // The flow leads to the chart, which sums a count across tenants and says so.
  await go("/pipelines/calls");
  const flow = page.getByRole("region", { name: "Flow" });
  assert.match(await flow.innerText(), /raw_data.calls[^]*skip[^]*rollup\s+by team, hour\(at\)[^]*metrics.hourly/);
  await follow("Chart", flow);
  await see("Sum of n across team, by hour");
  await pointAtEnd(value(`select count(*) ${LAST_HOUR}`), "n");
  await choose("Column", "total", "Sum of total across team, by hour");
  const openPoint = await pointAtEnd(value(`select sum(ms) ${LAST_HOUR}`), "total");
  await openPoint();
  await see("This point combines 3 rows", dialog);
  await press("Close", dialog);
  await choose("Per", "day", "Sum of total across team, per day");
  await pointAtEnd(value(`select sum(ms) ${COUNTED} and at >= (select max(at)::date from raw_data.calls)`), "total");

  // An average of averages is never drawn.
  await choose("Column", "mean", "Split or filter by `team`");
  assert.equal(await page.locator("canvas").count(), 0);
  await press("Split by team");
  await see("mean, by hour and team");
  await pointAtEnd(value(`select avg(ms) ${LAST_HOUR} and team = 'blue'`), "blue");

  // Dragging zooms, and a point of one row opens its explanation.
  const box = await page.locator(".u-over").boundingBox();
  await page.mouse.move(box.x + 100, box.y + 50);
  await page.mouse.down();
  await page.mouse.move(box.x + 300, box.y + 50, { steps: 3 });
  await page.mouse.up();
  await page.waitForURL(/from=.*to=/);
  await page.getByLabel("Before").waitFor();
  assert.equal(await dialog.count(), 0);
  await page.getByLabel("Range").selectOption("Last 24 hours");
  await page.getByLabel("Before").waitFor({ state: "detached" });
  await addFilter("team", "=", "red");
  await page.locator(".u-series").filter({ hasText: "blue" }).waitFor({ state: "detached" });

  // The rows keep the filter. They are counted, sorted and jumped to, and their figures are in view.
  await follow("Output rows");
  await see("1–25 of 240 rows");
  await addFilter("total", ">", "100");
  const matching = "from metrics.hourly where team = 'red' and total > 100";
  await see(`of ${value(`select count(*) ${matching}`)} rows`);
  await follow("total");
  await follow("total ↑");
  await page.getByLabel("From row").fill("7");
  await page.keyboard.press("Enter");
  await see("7–31 of");
  const [seventh] = sql(`select hour::text, total ${matching} order by total desc, team, hour offset 6 limit 1`);
  assert.ok((await page.locator("tbody tr").first().innerText()).includes(seventh.hour));
  await addFilter("n", "=", "many");
  await see("These rows cannot be shown");
  for (const condition of ["n = many", "team = red"]) {
    await press(`Remove ${condition}`);
    await page.getByText(condition).waitFor({ state: "detached" });
  }
  await page.getByTitle("long".repeat(40)).first().waitFor();
  assert.ok(await page.locator(".scroll").evaluate((element) => element.scrollWidth <= element.clientWidth));

  // An edited raw row is repaired. The pipeline's page lists that, and the row's explanation has its earlier value.
  const [edited] = sql("update raw_data.calls set ms = ms + 9000 where id = 4 returning team, ms");
  millrace(["run", "calls"]);
  await go("/pipelines/calls");
  await see(`Tenant ${edited.team}`, page.getByRole("table", { name: "Repairs" }));
  await follow("Output rows");
  await addFilter("total", ">", "9000");
  await see("1 row");

  await page.setViewportSize({ width: 360, height: 640 });
  await go("/pipelines/calls/chart?split=team");
  await page.locator("canvas").waitFor();
  await assertFitsWidth(page);
  await go("/pipelines/totals/chart");
  await see("Nothing to chart");
});
