// Why one row of an output is as it is: its source rows, what a recompute gives, and what it was before.

import { get } from "../api.js";
import { openDialog } from "../dialog.js";
import { h } from "../dom.js";
import { capital, count, counted, explain, reworded } from "../format.js";
import { at, cell, chips, notice, runLink, table, tag } from "../parts.js";

/** @import { Child } from "../dom.js" */

/**
 * @param {string} output Its address in the API.
 * @param {OutputTable} shape
 * @param {Row} row
 */
export function openExplanation(output, shape, row) {
  const key = shape.key.length ? Object.fromEntries(shape.key.map((name) => [name, row[name] ?? null])) : row;
  /** @type {Child} */
  let content = h("progress", { "aria-label": "Reading the source" });
  const redraw = openDialog({
    title: `A row of ${shape.table}`,
    wide: true,
    body: () => [shape.key.length > 0 && chips(shape.key.map((name) => `${name} = ${row[name]}`)), content],
  });
  /** @type {Promise<Explanation>} */
  const asked = get(`${output}/explain`, { key: JSON.stringify(key) });
  void asked
    .then(
      (found) => explanation(found, shape),
      (/** @type {unknown} */ error) => notice("bad", "It cannot be explained", explain(error)),
    )
    .then((shown) => {
      content = shown;
      redraw();
    });
}

/** @type {(found: Explanation, shape: OutputTable) => Child} */
function explanation(found, shape) {
  const { stored, recomputed, source, sealed, stale, earlier, notes } = found;
  // The state of sketches and the like says nothing to a reader.
  const isFigure = (/** @type {string} */ name) =>
    !shape.key.includes(name) && !shape.columns.some((it) => it.name === name && it.type === "bytea");
  const figures = Object.keys({ ...stored, ...recomputed?.row }).filter(isFigure);
  return [
    h(
      "div.tags",
      {},
      recomputed && (recomputed.agrees ? tag("good", "A recompute agrees") : tag("warn", "A recompute differs")),
      !stored && tag("warn", "The table no longer has it"),
      recomputed && !recomputed.row && tag("warn", "The source gives no such row"),
      sealed && tag("plain", "Sealed"),
      stale.length > 0 && tag("warn", "Stale"),
    ),
    [...stale, ...notes].map((note) => h("p.muted", {}, capital(reworded(note)))),
    figures.length > 0 && part("Figures", comparison(found, figures)),
    source && part(sourceTitle(source), source.rows.length > 0 && rowsOf("Source rows", source.rows)),
    earlier.length > 0 && part("Earlier values", earlierValues(earlier, figures)),
  ];
}

/** @type {(title: string, content: Child) => Child} */
const part = (title, content) => h("section", { "aria-label": title }, h("h3", {}, title), content);

/** @type {(found: Explanation, figures: string[]) => Child} */
function comparison({ stored, recomputed }, figures) {
  /** @type {[string, (name: string) => Child, string?][]} */
  const columns = [["Column", (name) => name]];
  if (stored) columns.push(["Stored", (name) => cell(stored[name]), "text"]);
  const { row, differs_in = [] } = recomputed ?? {};
  if (row)
    columns.push(["Recomputed", (name) => h(differs_in.includes(name) ? "ins" : "span", {}, cell(row[name])), "text"]);
  return table("Figures", figures, columns, { raw: true });
}

/** @param {NonNullable<Explanation["source"]>} source */
function sourceTitle({ count: all, unread, rows }) {
  const shown = rows.length > 0 && rows.length < all ? `, ${count(rows.length)} shown` : "";
  return `${counted(all, "source row")}${unread ? `, ${count(unread)} not loaded yet` : ""}${shown}`;
}

/** @type {(label: string, rows: Row[]) => Child} */
const rowsOf = (label, rows) =>
  table(
    label,
    rows,
    Object.keys(rows[0] ?? {}).map((name) => [name, (row) => cell(row[name]), "text"]),
    { raw: true },
  );

/** @type {(earlier: Explanation["earlier"], figures: string[]) => Child} */
function earlierValues(earlier, figures) {
  /** @type {[string, (it: Explanation["earlier"][number]) => Child, string?][]} */
  const values = figures.map((name) => [name, (it) => cell(it.row[name]), "text"]);
  return table(
    "Earlier values",
    earlier,
    [
      ["Until", (it) => [at(it.replaced_at), h("small", {}, runLink(it.run))]],
      ["Cause", (it) => capital(it.cause), "text"],
      ...values,
    ],
    { raw: true },
  );
}
