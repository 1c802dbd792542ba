// What a rebuild found, as a table of counts and then tables of sample rows.

import { h } from "../dom.js";
import { capital, count, counted } from "../format.js";
import { cell, empty, muted, table, tag } from "../parts.js";

/** @import { Child } from "../dom.js" */

const TONES = /** @type {const} */ ({ added: "good", removed: "bad", changed: "warn" });
const SIGNS = { added: "+", removed: "−", changed: "" };

/** @param {TableDifference[]} tables */
export function difference(tables) {
  const differing = tables.filter(
    (it) => it.added + it.removed + it.changed + it.added_columns.length + it.unwritten_columns.length > 0,
  );
  if (!differing.length)
    return empty("Nothing would change", `Both give the same rows in ${counted(tables.length, "table")}.`);
  /** @type {(change: RowChange["change"]) => [string, (it: TableDifference) => Child, string]} */
  const tally = (change) => [
    capital(change),
    (it) => (it[change] ? h(`span.${TONES[change]}`, {}, SIGNS[change], count(it[change])) : muted("0")),
    "number",
  ];
  /** @type {[string, (it: TableDifference) => Child, string]} */
  const notes = ["Columns", (it) => columns(it) || muted(), "whole"];
  return [
    table("Rows that would differ", tables, [
      ["Table", (it) => it.table, "lead"],
      tally("added"),
      tally("removed"),
      tally("changed"),
      ...(tables.some(columns) ? [notes] : []),
    ]),
    differing
      .filter((it) => it.samples.length)
      .map((it, index) =>
        h(
          "details",
          { open: index === 0 },
          h("summary", {}, "Sample rows of ", h("strong", {}, it.table)),
          samples(it),
        ),
      ),
  ];
}

/** @param {TableDifference} it */
function columns(it) {
  const notes = [
    ...Object.entries(it.changed_columns).map(([name, rows]) => `${name} in ${counted(rows, "row")}`),
    ...it.added_columns.map((name) => `${name} is new`),
    ...it.unwritten_columns.map((name) => `${name} is no longer written`),
  ];
  return notes.join(", ");
}

/** @param {TableDifference} it */
function samples(it) {
  const names = [...new Set(it.samples.flatMap((row) => Object.keys({ ...row.before, ...row.after })))];
  /** @type {(name: string) => [string, (row: RowChange) => Child]} */
  const column = (name) => [
    name,
    ({ before, after }) =>
      before && after && name in after && before[name] !== after[name]
        ? [h("del", {}, cell(before[name])), " ", h("ins", {}, cell(after[name]))]
        : cell({ ...before, ...after }[name]),
  ];
  return table(
    `Sample rows of ${it.table}`,
    it.samples,
    [["Change", (row) => tag(TONES[row.change], capital(row.change))], ...names.map(column)],
    { raw: true },
  );
}
