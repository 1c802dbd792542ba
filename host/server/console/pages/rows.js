// The rows that a pipeline has written.

import { Problem, orRefusal, withQuery } from "../api.js";
import { h } from "../dom.js";
import { count, counted, explain } from "../format.js";
import { button, cell, code, empty, field, filters, input, link, muted, pager, table } from "../parts.js";
import { openExplanation } from "./explain.js";
import { OutputView } from "./output.js";

/** @import { Child } from "../dom.js" */
/** @import { Route } from "../view.js" */

const PAGE_ROWS = 25;
const CELL_CHARS = 60;

/** @type {(pipeline: Pipeline, route: Route) => Promise<Child>} */
export async function outputRows(pipeline, route) {
  const outputs = OutputView.choices(pipeline);
  const name = route.query.output ?? outputs[0]?.name;
  if (!name) return h("div.card", {}, empty("No tables", "None of this pipeline's outputs writes a table."));
  const view = new OutputView(pipeline, route, name);
  const { filter, sort, descending, cursor } = route.query;
  /** @type {[OutputTable, OutputRows | Problem]} */
  const [shape, rows] = await Promise.all([
    view.get(""),
    orRefusal(view.get("/rows", { filter, sort, descending, cursor, count: true, limit: PAGE_ROWS })),
  ]);
  const offset = Number(cursor ?? 0);
  /** @type {(values: Record<string, string>, changed: string) => Query} */
  const toQuery = ({ output, row }, changed) =>
    changed === "output"
      ? { output, filter: null, sort: null, descending: null }
      : { cursor: Math.max(0, Math.floor(Number(row)) - 1) };
  return h(
    "div.card",
    {},
    filters(
      toQuery,
      view.picker(outputs),
      field("From row", input({ name: "row", type: "number", min: 1, value: String(offset + 1) })),
      !(rows instanceof Problem) && h("p.count", { role: "status" }, tally(rows, offset)),
    ),
    shape.columns.length > 0 && view.conditionBar(shape),
    rows instanceof Problem ? empty("These rows cannot be shown", explain(rows)) : listRows(view, shape, rows),
    !(rows instanceof Problem) && pager(route, rows.next, ["First", "Next"]),
  );
}

/** @type {(rows: OutputRows, offset: number) => string} */
function tally({ items, total, exceeds_total }, offset) {
  const all = exceeds_total ? `over ${counted(total, "row")}` : counted(total, "row");
  return items.length && items.length < total ? `${count(offset + 1)}–${count(offset + items.length)} of ${all}` : all;
}

/** @type {(view: OutputView, shape: OutputTable, rows: OutputRows) => Child} */
function listRows(view, shape, rows) {
  const { address, query } = view.route;
  if (!rows.items.length) {
    if (rows.total) return empty("No rows here", "There are not that many.");
    return query.filter
      ? empty("No row matches", "Loosen a filter, or remove it.")
      : empty("No rows", [code(rows.table), " is filled when a run passes rows on to it."]);
  }
  /** @type {(column: string, index: number) => Child} */
  function header(column, index) {
    if (index === 0) return null;
    const isSorted = query.sort === column;
    const descending = isSorted && !query.descending ? true : null;
    const sorted = withQuery(address, { ...query, cursor: null, sort: column, descending });
    return link(sorted, column, isSorted && muted(query.descending ? " ↓" : " ↑"));
  }
  return rowTable(view, shape, rows, header);
}

/**
 * Each row with a button that explains it.
 * @param {OutputView} view
 * @param {OutputTable} shape
 * @param {OutputRows} rows
 * @param {(column: string, index: number) => Child} [header]
 */
export function rowTable(view, shape, rows, header) {
  const isNumber = (/** @type {string} */ name) => shape.columns.some((it) => it.name === name && it.is_number);
  /** @type {[string, (row: Cells) => Child, string?][]} */
  const columns = rows.columns.map((name, index) => [
    name,
    (row) => shortCell(row[index]),
    isNumber(name) ? "number" : "text",
  ]);
  const open = (/** @type {Cells} */ row) => openExplanation(view.address, shape, named(rows, row));
  const explainer = (/** @type {Cells} */ row) =>
    button("Explain", () => open(row), { kind: "bare", picture: "explain" });
  /** @type {(row: Cells) => import("../dom.js").Props} */
  const row = (cells) => ({
    class: "opens",
    // The button has its own handler, and a drag only selects text.
    onclick: ({ target }) =>
      (target instanceof Element && target.closest("button")) || String(getSelection()) || open(cells),
  });
  return table(`Rows of ${rows.table}`, rows.items, [["Explain", explainer, "controls"], ...columns], {
    raw: true,
    header,
    row,
  });
}

/** @type {(rows: OutputRows, cells: Cells) => Row} */
export const named = ({ columns }, cells) =>
  Object.fromEntries(columns.map((name, index) => [name, cells[index] ?? null]));

/** @param {string | null | undefined} value */
const shortCell = (value) =>
  value && value.length > CELL_CHARS ? h("span", { title: value }, `${value.slice(0, CELL_CHARS / 2)}…`) : cell(value);
