// Resets. Their dialogs stay open until the run has ended, so that a refusal comes beside the fields that can mend it.

import { Problem, get, path, send } from "./api.js";
import { openDialog } from "./dialog.js";
import { h } from "./dom.js";
import { count, counted, instant, localInput, localZone, reworded, scopeText, sum } from "./format.js";
import { tenantsOf } from "./pages/health.js";
import { checkbox, chips, field, input, runLink, suggestions } from "./parts.js";
import { Warning } from "./view.js";

/** @import { Child } from "./dom.js" */

const POLL_MS = 400;

/** A reset that a dialog has started. */
export class Reset {
  /** @type {Run | null} */
  #run = null;

  /**
   * Gives the run once it is complete, and fails with its error otherwise.
   * @param {string} route
   * @param {Query} query
   * @param {() => void} redraw
   */
  async carryOut(route, query, redraw) {
    /** @type {Run} */
    let run = await send("POST", route, { query });
    try {
      while (!run.finished_at) {
        this.#run = run;
        redraw();
        await new Promise((resolve) => setTimeout(resolve, POLL_MS));
        run = await latest(run);
      }
    } finally {
      this.#run = null;
    }
    if (run.state !== "complete") throw new Error(run.error ?? `The reset ended as ${run.state}.`);
    return run;
  }

  /** @returns {Child} */
  progress() {
    const run = this.#run;
    return (
      run &&
      h(
        "div",
        { role: "status" },
        h("progress", { max: run.rows_expected || null, value: run.rows_expected ? run.rows_read : null }),
        h("p.muted", {}, runLink(run.id), ` has read ${counted(run.rows_read, "row")}. It goes on if you close this.`),
      )
    );
  }
}

/**
 * A server that is away for a moment says nothing of the run.
 * @param {Run} run
 * @returns {Promise<Run>}
 */
const latest = (run) =>
  /** @type {Promise<Run>} */ (get(path`/runs/${run.id}`)).catch((/** @type {unknown} */ error) => {
    if (error instanceof Problem && (error.status === 0 || error.status >= 500)) return run;
    throw error;
  });

/**
 * @param {Pipeline} pipeline
 * @param {Scope} [scope] That of an interrupted reset, to go on with.
 */
export function askToReset(pipeline, scope) {
  const { name, definition, outputs } = pipeline;
  const tenants = tenantsOf(pipeline);
  const byTenant = definition.source.tenant && outputs.every((it) => it.resets_by_tenant !== false);
  const timeless = outputs.filter((it) => it.resets_by_time === false).map((it) => it.name);
  const reset = new Reset();
  const limit = (/** @type {"from" | "to"} */ end) =>
    input({ name: end, type: "datetime-local", step: "any", value: localInput(scope?.[end]) });
  const range = () =>
    timeless.length
      ? h(
          "p.muted",
          {},
          `It cannot be limited to a range of time, since rows of ${timeless.join(", ")} combine all times.`,
        )
      : h(
          "div.pair",
          {},
          field("From", limit("from"), "Empty for the beginning."),
          field("Before", limit("to"), `Times are in ${localZone}.`),
        );
  const redraw = openDialog({
    title: scope ? `Continue the reset of ${name}?` : `Reset ${name}?`,
    confirm: scope ? "Continue" : "Reset",
    danger: true,
    body: () => [
      h(
        "p",
        {},
        "These are rebuilt from the source, with every pipeline that writes them. ",
        "Readers see the old metrics until the new ones are complete.",
      ),
      scope &&
        h(
          "p",
          {},
          "With the same choices and definitions it goes on from where it stopped, and otherwise begins anew.",
        ),
      chips([...new Set(outputs.map((output) => output.table))]),
      byTenant &&
        field("Tenant", input({ name: "tenant", list: "tenants", placeholder: "All tenants", value: scope?.tenant })),
      suggestions("tenants", tenants),
      definition.source.time && range(),
      checkbox("keep_history", "Keep sealed history", "Metrics whose raw rows no longer exist stay as they are."),
      checkbox("allow_loss", "Allow loss of history", "Removes those metrics instead."),
      reset.progress(),
    ],
    async submit({ tenant, from, to, keep_history, allow_loss }) {
      if (tenant && tenant !== scope?.tenant && tenants.length && !tenants.includes(tenant)) {
        throw new Error(`${name} has read no rows of a tenant “${tenant}”. ${choices(tenants)}`);
      }
      const query = {
        reset: true,
        tenant: tenant || null,
        from: instant(from),
        to: instant(to),
        keep_history: Boolean(keep_history),
        allow_loss: Boolean(allow_loss),
      };
      const run = await reset.carryOut(path`/pipelines/${name}/runs`, query, redraw);
      return outcome(run, `has reset ${name}, ${scopeText(run.scope)}`);
    },
  });
}

/** @param {string[]} tenants */
const choices = (tenants) =>
  `Its tenants are ${tenants.slice(0, 10).join(", ")}${tenants.length > 10 ? `, and ${count(tenants.length - 10)} more` : ""}.`;

/**
 * What to say of a reset that is complete.
 * @param {Run} run
 * @param {string} deed
 */
export function outcome(run, deed) {
  const written = sum(run.outputs.map((it) => it.rows_written));
  const removed = sum(run.outputs.map((it) => it.rows_removed ?? 0));
  const said = [runLink(run.id), ` ${deed}: ${counted(written, "row")} written, ${count(removed)} removed.`];
  const warnings = run.log.filter((line) => !run.plugins.some(({ name }) => line.startsWith(`plugin ${name}: `)));
  return warnings.length ? new Warning([said, warnings.map((line) => `\nWarning: ${reworded(line)}`)]) : said;
}

/** @param {Pipeline} pipeline */
export function askToDropReset({ name }) {
  openDialog({
    title: `Drop the unfinished reset of ${name}?`,
    confirm: "Drop",
    danger: true,
    body: () => h("p", {}, "The rows that it has rebuilt so far are thrown away. The live metrics stay as they are."),
    async submit() {
      await send("DELETE", path`/pipelines/${name}/reset`);
      return `Dropped the reset of ${name}.`;
    },
  });
}
