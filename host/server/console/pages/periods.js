// Setting a tenant's periods. Nothing is saved until the user has seen what they mean, and which rows would go.

import { all, path, send } from "../api.js";
import { openDialog } from "../dialog.js";
import { h } from "../dom.js";
import { capital, counted, moment, reworded, spelt, sum } from "../format.js";
import { field, figure, input, muted, notice, select, suggestions, table } from "../parts.js";
import { Warning } from "../view.js";
import { tenantsOf } from "./health.js";

/** @import { Child } from "../dom.js" */

/** @type {(pipeline: Pipeline, tenant: string | null) => string} */
export const describe = ({ name }, tenant) => (tenant === null ? name : `${tenant} in ${name}`);

/** @param {Mistake} warning */
const warningText = ({ message, help }) => capital(reworded(help ? `${message}: ${help}.` : `${message}.`));

/**
 * @param {Pipeline[]} pipelines
 * @param {{ tenant: string | null, setting?: RetentionSetting }} [edited] Default: the user names a tenant, and a field
 *   that is left empty keeps what that tenant has.
 */
export function editPeriods(pipelines, edited) {
  const [first] = pipelines;
  if (!first) return;
  let pipeline = first;
  /** @type {{ name: string, tenant: string | null, periods: Periods, preview: PreviewedPeriods } | null} */
  let reviewed = null;
  let edits = 0;
  const period = (/** @type {"raw" | "metrics"} */ name) => {
    const set = edited?.setting?.[name];
    return input({ name, value: set && spelt(set), placeholder: edited ? "Default" : "Unchanged" });
  };

  /** @param {Record<string, string>} values */
  async function review(values) {
    const { name } = pipeline;
    const editsBefore = edits;
    const tenant = edited ? edited.tenant : values.tenant || null;
    /** @type {RetentionSetting[]} */
    const settings = edited ? [] : await all(path`/pipelines/${name}/retention`);
    const kept = settings.find((it) => it.tenant === tenant);
    const periods = {
      raw: values.raw?.trim() || kept?.raw || null,
      metrics: values.metrics?.trim() || kept?.metrics || null,
    };
    /** @type {PreviewedPeriods} */
    const preview = await send("POST", path`/pipelines/${name}/retention/preview`, {
      query: { tenant },
      body: periods,
    });
    if (edits === editsBefore) reviewed = { name, tenant, periods, preview };
    return null;
  }

  openDialog({
    title: edited ? `Periods of ${describe(pipeline, edited.tenant)}` : "Set a tenant's periods",
    confirm: () => (reviewed ? "Save" : "Review"),
    body: () => [
      !edited &&
        h(
          "div.pair",
          {},
          field(
            "Pipeline",
            select(
              { name: "name" },
              pipelines.map(({ name }) => [name, name]),
            ),
          ),
          pipeline.definition.source.tenant &&
            field("Tenant", input({ name: "tenant", list: "tenants" }), "Empty for rows with no tenant."),
        ),
      suggestions("tenants", tenantsOf(pipeline)),
      h(
        "div.pair",
        {},
        field("Keep raw rows for", period("raw"), "Such as 30 days or 12 hours."),
        field("Keep metrics for", period("metrics"), "Such as 6 months or 2 years."),
      ),
      reviewed && consequences(reviewed.preview),
    ],
    changed({ name }) {
      pipeline = pipelines.find((it) => it.name === name) ?? pipeline;
      reviewed = null;
      edits++;
    },
    async submit(values) {
      if (!reviewed) return review(values);
      const { name, tenant, periods } = reviewed;
      /** @type {{ warnings: Mistake[] }} */
      const { warnings } = await send("PUT", path`/pipelines/${name}/retention`, { query: { tenant }, body: periods });
      const said = "Saved the periods.";
      return warnings.length ? new Warning([said, ...warnings.map(warningText)].join("\n")) : said;
    },
  });
}

/** @type {(preview: PreviewedPeriods) => Child} */
function consequences({ raw, metrics, tables, warnings }) {
  const length = (/** @type {string | null} */ period) =>
    h("strong", {}, period ? spelt(period) : "the default period");
  return h(
    "div.body",
    { role: "status" },
    h("p", {}, "Raw rows are to be kept for ", length(raw), ", and metrics for ", length(metrics), "."),
    warnings.length > 0 && notice("warn", "Check this first", warnings.map(warningText).join("\n")),
    tables && expired(tables),
  );
}

/** @param {Expired[]} tables */
function expired(tables) {
  const removed = sum(tables.map((it) => it.removed));
  const reasons = [...new Set(tables.flatMap((it) => Object.keys(it.held_by)))];
  return [
    removed
      ? h("p.bad", {}, `${counted(removed, "row")} would be deleted for good if retention ran now.`)
      : h("p", {}, "No row would be deleted if retention ran now."),
    tables.length > 0 &&
      h(
        "section",
        {},
        table("Rows that would go", tables, [
          ["Table", (it) => [it.table, it.shard && h("small", {}, it.shard)], "lead name"],
          ["Older than", (it) => (it.cutoff ? moment(it.cutoff) : muted())],
          ["Deleted", (it) => figure(it.removed), "number"],
          ["Held", (it) => figure(it.held), "number"],
        ]),
      ),
    reasons.length > 0 && h("p.muted", {}, `Rows are held while ${reworded(reasons.join("; "))}.`),
  ];
}

/** @type {(pipeline: Pipeline, tenant: string | null) => void} */
export function askToRemove(pipeline, tenant) {
  const route = path`/pipelines/${pipeline.name}/retention`;
  /** @type {PreviewedPeriods | null} */
  let preview = null;
  openDialog({
    title: `Remove the periods of ${describe(pipeline, tenant)}?`,
    confirm: () => (preview ? "Remove" : "Review"),
    danger: true,
    body: () =>
      preview ? consequences(preview) : h("p", {}, "The pipeline's defaults apply again, and may be shorter."),
    async submit() {
      if (!preview) {
        preview = await send("POST", `${route}/preview`, { query: { tenant }, body: {} });
        return null;
      }
      await send("DELETE", route, { query: { tenant } });
      return "The defaults apply again.";
    },
  });
}
