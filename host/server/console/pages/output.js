// What the chart and the rows of an output share: which table it is, and the conditions on its rows.

import { amended, get, path, presentRoute } from "../api.js";
import { fields, h } from "../dom.js";
import { button, field, input, select } from "../parts.js";

/** @import { Child } from "../dom.js" */
/** @import { Route } from "../view.js" */

/** @type {Record<Comparison, string>} */
const SIGNS = { eq: "=", ne: "≠", lt: "<", le: "≤", gt: ">", ge: "≥", contains: "contains" };
/** How long an answer about a table serves, unless the pipeline has moved. */
const KEPT_MS = 15_000;

/** @type {Map<string, { stamp: string, at: number, answer: unknown }>} */
const answers = new Map();

/** One output with a table, as an address names it. */
export class OutputView {
  /**
   * @param {Pipeline} pipeline
   * @param {Route} route
   * @param {string} name
   */
  constructor(pipeline, route, name) {
    this.pipeline = pipeline;
    this.route = route;
    this.name = name;
    this.address = path`/pipelines/${pipeline.name}/outputs/${name}`;
    this.conditions = parseConditions(route.query.filter);
  }

  /** @param {Pipeline} pipeline */
  static choices = ({ outputs, definition }) => outputs.filter((it) => definition.outputs[it.name]?.table);

  /**
   * The page is drawn every few seconds, and a table may be large, so it is asked only when it may have changed.
   * @template T
   * @param {string} part
   * @param {Query} [query]
   */
  async get(part, query = {}) {
    const { last_run, running, caught_up_at } = this.pipeline;
    const stamp = JSON.stringify([this.address, query, last_run?.id, running.map((run) => run.id), caught_up_at]);
    let known = answers.get(part);
    if (known?.stamp !== stamp || Date.now() - known.at > KEPT_MS) {
      known = { stamp, answer: await get(this.address + part, query), at: Date.now() };
      answers.set(part, known);
    }
    return /** @type {T} */ (known.answer);
  }

  /** @param {{ name: string, table: string }[]} outputs */
  picker(outputs) {
    return field(
      "Table",
      select(
        { name: "output", value: this.name },
        outputs.map((it) => [it.name, it.table]),
      ),
    );
  }

  /**
   * The conditions in force, and fields for another.
   * @param {OutputTable} table
   * @returns {Child}
   */
  conditionBar({ columns }) {
    /** @param {(present: Condition[]) => Condition[]} change */
    const go = (change) =>
      (location.hash = amended({ filter: filterText(change(parseConditions(presentRoute().query.filter))) }));
    /** @param {Event} event */
    function onsubmit(event) {
      event.preventDefault();
      const { column = "", op = "eq", value = "" } = fields(event);
      const test = op === "null" || op === "set" ? { op: op === "null" ? "eq" : "ne", value: null } : { op, value };
      /** @type {HTMLFormElement} */ (event.currentTarget).reset();
      go((present) => [...present, /** @type {Condition} */ ({ column, ...test })]);
    }
    const chip = (/** @type {Condition} */ it) => {
      const text = conditionText(it);
      const remove = () => go((present) => present.filter((other) => conditionText(other) !== text));
      return h(
        "li",
        {},
        h("code", {}, text),
        button("Remove", remove, { kind: "bare", picture: "remove", name: `Remove ${text}` }),
      );
    };
    /** @type {[string, string][]} */
    const tests = [...Object.entries(SIGNS), ["null", "is null"], ["set", "is not null"]];
    return h(
      "form.conditions",
      { onsubmit, "aria-label": "Conditions" },
      select(
        { name: "column", "aria-label": "Filter by" },
        columns.map(({ name }) => [name, name]),
      ),
      select({ name: "op", "aria-label": "Comparison" }, tests),
      input({ name: "value", "aria-label": "Value", placeholder: "Value" }),
      h("button", {}, "Add filter"),
      h("ul.chips", {}, this.conditions.map(chip)),
    );
  }
}

/** @param {Condition[]} conditions */
export const filterText = (conditions) => (conditions.length ? JSON.stringify(conditions) : null);

/** @param {Condition} condition */
function conditionText({ column, op = "eq", value }) {
  if (value === null) return `${column} ${op === "eq" ? "is null" : "is not null"}`;
  return `${column} ${SIGNS[op]} ${value}`;
}

/**
 * The server judges what an address holds. This only keeps the page whole if that is no list.
 * @param {string | undefined} text
 * @returns {Condition[]}
 */
function parseConditions(text) {
  try {
    /** @type {unknown} */
    const parsed = JSON.parse(text ?? "[]");
    return Array.isArray(parsed) ? parsed.filter(Boolean) : [];
  } catch {
    return [];
  }
}
