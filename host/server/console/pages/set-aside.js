// The rows that a pipeline has set aside.

import { startRun } from "../actions.js";
import { get, may, path, send } from "../api.js";
import { openDialog } from "../dialog.js";
import { h } from "../dom.js";
import { ago, button, code, empty, listing, muted, pager, section, table, tag } from "../parts.js";
import { act } from "../view.js";

/** @import { Child } from "../dom.js" */
/** @import { Route } from "../view.js" */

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
        ["Tenant", (row) => row.tenant ?? muted(), "name"],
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
