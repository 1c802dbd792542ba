// The periods that apply, which a tenant's own setting is only one source of.

import { all, may, path } from "../api.js";
import { h } from "../dom.js";
import { explain, spelt } from "../format.js";
import {
  ago,
  button,
  code,
  empty,
  heading,
  muted,
  notice,
  pipelineLink,
  section,
  table,
  tag,
  tenantName,
} from "../parts.js";
import { tenantsOf } from "./health.js";
import { askToRemove, describe, editPeriods } from "./periods.js";

/** @import { Child } from "../dom.js" */
/**
 * @typedef {object} Line
 * @property {Pipeline} pipeline
 * @property {string | null} tenant
 * @property {RetentionSetting} [setting]
 * @property {PeriodsInForce} [inForce] Missing if the source could not be asked.
 */

const ORIGINS = { setting: "set for the tenant", query: "from the query", default: "the pipeline's default" };

/** @returns {import("../view.js").Screen} */
export const retention = () => ({ title: "Retention", draw });

async function draw() {
  const pipelines = /** @type {Pipeline[]} */ (await all("/pipelines")).filter((it) => it.definition.source.time);
  const note = "How long raw rows and metrics are kept. Where no period applies, nothing is removed.";
  if (!pipelines.length) {
    const help = ["Retention needs to know how old a row is. Give a pipeline's source a ", code("time"), " column."];
    return [heading("Retention", { note }), h("div.card", {}, empty("No pipeline can have retention", help))];
  }
  const found = await Promise.all(pipelines.map(linesOf));
  const tenants = found.flatMap((it) => it.tenants);
  return [
    heading("Retention", {
      note,
      actions: may("admin") && button("Set a tenant's periods…", () => editPeriods(pipelines), { kind: "primary" }),
    }),
    h("div.notices", {}, found.map((it) => it.trouble).filter(Boolean)),
    section(
      "Tenants' own periods",
      null,
      tenants.length
        ? tenantTable(tenants)
        : empty("No tenant has periods of its own", "Every tenant follows the defaults below."),
    ),
    section(
      "Defaults",
      muted("For all other tenants"),
      table(
        "Defaults",
        found.map((it) => it.defaults),
        [
          ["Pipeline", (it) => pipelineLink(it.pipeline.name), "lead"],
          ["Raw rows", (it) => period(it, "raw")],
          ["Metrics", (it) => period(it, "metrics")],
          ["Removal", removal],
        ],
      ),
    ),
  ];
}

/** @type {(pipeline: Pipeline) => Promise<{ defaults: Line, tenants: Line[], trouble: Child }>} */
async function linesOf(pipeline) {
  /** @type {Child} */
  let trouble = null;
  /** @type {[RetentionSetting[], PeriodsInForce[]]} */
  const [settings, periods] = await Promise.all([
    all(path`/pipelines/${pipeline.name}/retention`),
    all(path`/pipelines/${pipeline.name}/retention/periods`).catch((/** @type {unknown} */ error) => {
      trouble = notice("warn", `The periods that apply to ${pipeline.name} are not known`, explain(error));
      return [];
    }),
  ]);
  const own = periods.filter((it) => !it.is_default);
  const tenants = [...new Set([...settings, ...own].map((it) => it.tenant))].map((tenant) => ({
    pipeline,
    tenant,
    setting: settings.find((it) => it.tenant === tenant),
    inForce: own.find((it) => it.tenant === tenant),
  }));
  return { defaults: { pipeline, tenant: null, inForce: periods.find((it) => it.is_default) }, tenants, trouble };
}

/** @param {Line[]} lines */
function tenantTable(lines) {
  const controls = (/** @type {Line} */ { pipeline, tenant, setting }) =>
    may("admin") && [
      button("Edit…", () => editPeriods([pipeline], { tenant, setting }), {
        name: `Edit ${describe(pipeline, tenant)}`,
      }),
      setting &&
        button("Remove…", () => askToRemove(pipeline, tenant), { name: `Remove ${describe(pipeline, tenant)}` }),
    ];
  const changed = (/** @type {Line} */ { setting }) =>
    setting ? [ago(setting.updated_at), h("small", {}, `by ${setting.updated_by}`)] : muted();
  return table(
    "Tenants' own periods",
    lines,
    [
      ["Tenant", whose, "lead name"],
      ["Pipeline", (it) => pipelineLink(it.pipeline.name)],
      ["Raw rows", (it) => period(it, "raw")],
      ["Metrics", (it) => period(it, "metrics")],
      ["Changed", changed, "name"],
      ["Actions", controls, "controls"],
    ],
    { row: (it) => ({ key: JSON.stringify([it.pipeline.name, it.tenant]) }) },
  );
}

/** @param {Line} line */
function whose({ pipeline, tenant, setting }) {
  if (tenant === null) return muted(pipeline.definition.source.tenant ? "Rows with no tenant" : "All rows");
  const known = tenantsOf(pipeline);
  const isUnknown = setting && known.length > 0 && !known.includes(tenant);
  return [h("strong", {}, tenantName(tenant)), isUnknown && [" ", tag("warn", "No such tenant so far")]];
}

/** @type {(line: Line, kind: "raw" | "metrics") => Child} */
function period({ inForce, setting }, kind) {
  const set = setting?.[kind];
  const applied = inForce?.[kind];
  const overruled = set && applied?.origin !== "setting" && h("small.warn", {}, `${spelt(set)} is set here`);
  if (!inForce) return [muted("Not known"), overruled];
  if (!applied) return [muted(kind === "raw" && set ? "No table of its own" : "For ever"), overruled];
  const origin = applied.origin === "other" ? `from ${applied.other?.replaceAll("`", "")}` : ORIGINS[applied.origin];
  return [spelt(applied.length), h("small", {}, origin), overruled];
}

/** @param {Line} line */
const removal = ({ pipeline, inForce }) => [
  pipeline.definition.retention?.schedule ? "On its schedule" : muted("When asked"),
  inForce?.raw?.origin === "other" && h("small", {}, "and by that other pipeline"),
];
