// What has been repaired, and which figures can no longer be made again.

import { get, path } from "../api.js";
import { h } from "../dom.js";
import { capital, count, counted, moment, scopeText } from "../format.js";
import { ago, empty, figure, link, muted, pager, runLink, section, table, tenantName } from "../parts.js";

/** @import { Child } from "../dom.js" */
/** @import { Route } from "../view.js" */

const SEALS_SHOWN = 5;

/** @type {(pipeline: Pipeline, route: Route) => Promise<Child>} */
export async function history(pipeline, route) {
  /** @type {Page<PastRepair>} */
  const page = await get(path`/pipelines/${pipeline.name}/repairs`, { cursor: route.query.cursor, limit: 25 });
  const none = empty("No repairs", "When a source row that was counted changes, its figures are made again.");
  return [
    section(
      "Repairs",
      checked(pipeline),
      page.items.length ? pastRepairs(page.items) : none,
      pager(route, page.next, ["Newest", "Older"]),
    ),
    sealedHistory(pipeline, Infinity) ??
      section("Sealed history", null, empty("Nothing is sealed", "Figures are sealed when their raw rows are purged.")),
  ];
}

/** @param {Pipeline} pipeline */
export async function latestRepairs(pipeline) {
  /** @type {Page<PastRepair>} */
  const { items } = await get(path`/pipelines/${pipeline.name}/repairs`, { limit: 3 });
  return items.length > 0 && section("Latest repairs", link(historyOf(pipeline), "All repairs"), pastRepairs(items));
}

/** @param {Pipeline} pipeline */
const historyOf = ({ name }) => path`/pipelines/${name}/history`;

/** @param {Pipeline} pipeline */
const checked = ({ checked_at, unchecked_changes }) =>
  checked_at &&
  muted(["The whole source was checked ", ago(checked_at), unchecked_changes && ", and may have changed since"]);

/** @param {PastRepair[]} repairs */
const pastRepairs = (repairs) =>
  table("Repairs", repairs, [
    ["Run", (it) => [runLink(it.run), h("small", {}, ago(it.started_at))]],
    ...REPAIR_COLUMNS,
  ]);

/** @type {[string, (repair: Repair) => Child, string?][]} */
export const REPAIR_COLUMNS = [
  ["Table", (it) => [it.table, h("small", {}, capital(scopeText(it.region)))], "name whole"],
  ["Cause", (it) => capital(it.cause), "prose whole"],
  ["Added", (it) => figure(it.added), "number"],
  ["Removed", (it) => figure(it.removed), "number"],
  ["Changed", (it) => figure(it.changed), "number"],
];

/** @param {Pipeline} pipeline */
export function sealedHistory(pipeline, shown = SEALS_SHOWN) {
  const { sealed, gone_parents, definition } = pipeline;
  if (!sealed.length && !gone_parents) return null;
  const parents = gone_parents > 0 && ` Rows of ${counted(gone_parents, "deleted parent")} stay counted.`;
  return section(
    "Sealed history",
    sealed.length > shown && link(historyOf(pipeline), `All ${count(sealed.length)} ranges`),
    sealed.length > 0 &&
      table("Sealed history", sealed.slice(0, shown), [
        ["Output", (it) => it.output ?? "All outputs", "lead"],
        ["Tenant", (it) => (definition.source.tenant ? tenantName(it.tenant) : muted()), "name"],
        ["From", (it) => (it.from ? moment(it.from) : muted("The beginning")), "whole"],
        ["Up to", (it) => (it.to ? moment(it.to) : muted("Not known")), "whole"],
      ]),
    h(
      "p.foot",
      {},
      sealed.length > 0 && "These figures count raw rows that have gone, so no repair makes them again.",
      parents,
    ),
  );
}
