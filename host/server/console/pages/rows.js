// The rows that a pipeline has written, and those that it has set aside.

import { startRun } from "../actions.js";
import { get, may, path, send, withQuery } from "../api.js";
import { openDialog } from "../dialog.js";
import { fields, h } from "../dom.js";
import { ago, button, cell, code, empty, field, listing, muted, pager, section, select, table, tag } from "../parts.js";
import { act, refresh } from "../view.js";

/** @import { Child } from "../dom.js" */
/** @import { Route } from "../view.js" */

/** @type {(pipeline: Pipeline, route: Route) => Promise<Child>} */
export async function outputRows({ name, definition }, route) {
  /** @type {[string, string][]} */
  const outputs = Object.entries(definition.outputs).flatMap(([output, { table }]) => (table ? [[output, table]] : []));
  const output = route.query.output ?? outputs[0]?.[0];
  if (!output) return h("div.card", {}, empty("No tables", "None of this pipeline's outputs writes a table."));
  /** @type {OutputRows} */
  const rows = await get(path`/pipelines/${name}/outputs/${output}/rows`, { cursor: route.query.cursor, limit: 25 });
  const onchange = (/** @type {Event} */ event) => (location.hash = withQuery(route.address, fields(event)));
  /** @type {[string, (row: (string | null)[]) => Child][]} */
  const columns = rows.columns.map((column, index) => [column, (row) => cell(row[index])]);
  return h(
    "div.card",
    {},
    h(
      "form.filters",
      { onchange },
      field("Table", select({ name: "output", value: output }, outputs)),
      button("Refresh", refresh),
    ),
    rows.items.length
      ? table(`Rows of ${rows.table}`, rows.items, columns, { raw: true })
      : empty("No rows", [code(rows.table), " is filled when a run passes rows on to it."]),
    pager(route, rows.next, ["First", "Next"]),
  );
}

/** @type {(pipeline: Pipeline, route: Route) => Promise<Child>} */
export async function setAsideRows({ name, definition }, route) {
  /** @type {Page<SetAsideRow>} */
  const rows = await get(path`/pipelines/${name}/set-aside`, { cursor: route.query.cursor, limit: 25 });
  if (!rows.items.length) {
    const help =
      definition.on_error === "set_aside"
        ? "A row that a step or a table refuses is kept here, while the others load."
        : ["A row that is refused fails the run. With ", code('on_error = "set_aside"'), " it is kept here instead."];
    return h("div.card", {}, empty("No rows are set aside", help), pager(route, null, ["First", "Next"]));
  }
  const replay = async () => {
    await send("POST", path`/pipelines/${name}/set-aside/replay`);
    return [await startRun(name), " It tries the rows again, as the source now has them."];
  };
  const inspect = (/** @type {SetAsideRow} */ row) =>
    openDialog({
      title: `Row ${row.identity}`,
      body: () => [h("p.failure", {}, row.error), listing(JSON.stringify(row.data, null, 2))],
    });
  return section(
    "Refused rows",
    may("operate") && button("Replay all", () => act(replay), { picture: "reset" }),
    table(
      "Set-aside rows",
      rows.items,
      [
        ["Row", (row) => [code(row.identity), " ", row.replaying && tag("busy", "To be replayed")], "lead"],
        ["Output", (row) => row.output],
        ["Tenant", (row) => row.tenant ?? muted()],
        ["Error", (row) => row.error, "prose whole"],
        ["Set aside", (row) => ago(row.recorded_at)],
        [
          "Actions",
          (row) => button("Inspect", () => inspect(row), { name: `Inspect row ${row.identity}` }),
          "controls",
        ],
      ],
      { row: (row) => ({ key: JSON.stringify([row.output, row.tenant, row.identity]) }) },
    ),
    pager(route, rows.next, ["First", "Next"]),
  );
}
