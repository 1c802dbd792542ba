import { tenantsOf } from "../actions.js";
import { all, may, path, send } from "../api.js";
import { openDialog } from "../dialog.js";
import { h } from "../dom.js";
import { inDays } from "../format.js";
import {
  ago,
  button,
  code,
  empty,
  field,
  heading,
  input,
  muted,
  pipelineLink,
  section,
  select,
  suggestions,
  table,
} from "../parts.js";

/** @typedef {RetentionSetting & { pipeline: Pipeline }} Setting */

/** @returns {import("../view.js").Screen} */
export const retention = () => ({ title: "Retention", draw });

async function draw() {
  const pipelines = /** @type {Pipeline[]} */ (await all("/pipelines")).filter((it) => it.definition.source.time);
  const note = "How long raw rows and metrics are kept. Where no period is set, nothing is removed.";
  if (!pipelines.length) {
    const help = ["Retention needs to know how old a row is. Give a pipeline's source a ", code("time"), " column."];
    return [heading("Retention", { note }), h("div.card", {}, empty("No pipeline can have retention", help))];
  }
  const lists = pipelines.map(async (pipeline) =>
    /** @type {RetentionSetting[]} */ (await all(path`/pipelines/${pipeline.name}/retention`)).map((it) => ({
      ...it,
      pipeline,
    })),
  );
  const settings = (await Promise.all(lists)).flat();
  const controls = (/** @type {Setting} */ it) =>
    may("admin") && [
      button("Edit…", () => edit([it.pipeline], it), { name: `Edit ${describe(it)}` }),
      button("Remove…", () => askToRemove(it), { name: `Remove ${describe(it)}` }),
    ];
  return [
    heading("Retention", {
      note,
      actions: may("admin") && button("Set a tenant's periods…", () => edit(pipelines), { kind: "primary" }),
    }),
    section(
      "Tenants' own periods",
      null,
      settings.length
        ? table(
            "Tenants' own periods",
            settings,
            [
              ["Tenant", (it) => h("strong", {}, it.tenant ?? muted("No tenant")), "lead"],
              ["Pipeline", (it) => pipelineLink(it.pipeline.name)],
              ["Raw rows", (it) => period(it.raw, "Default")],
              ["Metrics", (it) => period(it.metrics, "Default")],
              ["Changed", (it) => [ago(it.updated_at), h("small", {}, `by ${it.updated_by}`)]],
              ["Actions", controls, "controls"],
            ],
            { row: (it) => ({ key: JSON.stringify([it.pipeline.name, it.tenant]) }) },
          )
        : empty("No tenant has periods of its own", "Every tenant follows the defaults below."),
    ),
    section(
      "Defaults",
      muted("From each pipeline's definition"),
      table("Defaults", pipelines, [
        ["Pipeline", (it) => pipelineLink(it.name), "lead"],
        ["Raw rows", (it) => period(it.definition.retention?.raw, "For ever")],
        ["Metrics", (it) => period(it.definition.retention?.metrics, "For ever")],
        ["From a query", (it) => (it.definition.retention?.query ? "Yes, ahead of these" : muted("No"))],
      ]),
    ),
  ];
}

/** @type {(length: string | null | undefined, otherwise: string) => import("../dom.js").Child} */
const period = (length, otherwise) => inDays(length) ?? muted(otherwise);

/** @param {{ tenant: string | null, pipeline: Pipeline }} it */
const describe = ({ tenant, pipeline }) => (tenant === null ? pipeline.name : `${tenant} in ${pipeline.name}`);

/** @type {(pipelines: Pipeline[], setting?: Setting) => void} */
function edit(pipelines, setting) {
  openDialog({
    title: setting ? `Periods of ${describe(setting)}` : "Set a tenant's periods",
    confirm: "Save",
    body: () => [
      !setting &&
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
          field("Tenant", input({ name: "tenant", list: "tenants" }), "Empty for rows with no tenant."),
        ),
      suggestions("tenants", [...new Set(pipelines.flatMap(tenantsOf))]),
      h(
        "div.pair",
        {},
        field(
          "Keep raw rows for",
          input({ name: "raw", value: inDays(setting?.raw), placeholder: "Default" }),
          "Such as 30d or 12h.",
        ),
        field(
          "Keep metrics for",
          input({ name: "metrics", value: inDays(setting?.metrics), placeholder: "Default" }),
          "Such as 365d.",
        ),
      ),
      h("p.warn", {}, "Older rows are deleted for good when retention next runs."),
    ],
    async submit({ name = setting?.pipeline.name ?? "", tenant, raw, metrics }) {
      const body = { raw: raw?.trim() || null, metrics: metrics?.trim() || null };
      /** @type {{ warnings: { message: string }[] }} */
      const { warnings } = await send("PUT", path`/pipelines/${name}/retention`, {
        query: { tenant: setting ? setting.tenant : tenant || null },
        body,
      });
      return ["Saved the periods.", ...warnings.map(({ message }) => `Warning: ${message}.`)].join(" ");
    },
  });
}

/** @param {Setting} setting */
function askToRemove(setting) {
  openDialog({
    title: `Remove the periods of ${describe(setting)}?`,
    confirm: "Remove",
    danger: true,
    body: () =>
      h(
        "p",
        {},
        "The pipeline's defaults apply again. If they are shorter, older rows are deleted when retention next runs.",
      ),
    async submit() {
      await send("DELETE", path`/pipelines/${setting.pipeline.name}/retention`, { query: { tenant: setting.tenant } });
      return "The defaults apply again.";
    },
  });
}
