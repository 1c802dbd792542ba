import { askToReset, checkpointsOf, pipelineActions } from "../actions.js";
import { get, may, path, withQuery } from "../api.js";
import { h } from "../dom.js";
import { counted } from "../format.js";
import {
  ago,
  button,
  cell,
  code,
  empty,
  figure,
  heading,
  link,
  muted,
  notice,
  runLink,
  section,
  table,
  tag,
  tiles,
} from "../parts.js";
import { diagram } from "./diagram.js";
import { shareTable, tasks } from "./nodes.js";
import { condition, lag, lastRun, nextStart } from "./overview.js";
import { outputRows, setAsideRows } from "./rows.js";
import { runTable } from "./runs.js";
import { scheduleSection } from "./schedule.js";

/** @import { Child } from "../dom.js" */
/** @import { Route, Screen } from "../view.js" */

const CHECKPOINTS_SHOWN = 200;

/** @type {{ segment: string, label: string, live: boolean, draw: (it: Pipeline, route: Route) => Promise<Child> }[]} */
const TABS = [
  { segment: "", label: "Summary", live: true, draw: summary },
  { segment: "tasks", label: "Tasks", live: true, draw: tasks },
  { segment: "checkpoints", label: "Checkpoints", live: true, draw: checkpoints },
  { segment: "rows", label: "Output rows", live: false, draw: outputRows },
  { segment: "set-aside", label: "Set-aside rows", live: true, draw: setAsideRows },
];

/** @type {(route: Route) => Screen} */
export function pipeline(route) {
  const [, name = "", segment = ""] = route.segments;
  const tab = TABS.find((it) => it.segment === segment);
  const tabs = TABS.map((it) =>
    h("a", { href: path`#/pipelines/${name}/${it.segment}`, "aria-current": it === tab && "page" }, it.label),
  );
  async function draw() {
    /** @type {Pipeline} */
    const it = await get(path`/pipelines/${name}`);
    const note = ["Changed ", ago(it.updated_at), ` by ${it.updated_by}`];
    return [
      heading(name, { parent: ["/", "Overview"], note, actions: pipelineActions(it) }),
      h("div.notices", {}, notices(it).filter(Boolean)),
      tiles([
        ["Last run", lastRun(it)],
        ["Next start", nextStart(it)],
        ["Lag", lag(it), "since it last caught up"],
        ["Metrics", h("div.tags", {}, condition(it))],
      ]),
      h("nav.tabs", { "aria-label": "Parts of the pipeline" }, tabs),
      h("div.page", { key: segment }, await (tab?.draw ?? summary)(it, route)),
    ];
  }
  return { title: name, live: tab?.live, draw };
}

/** @param {Pipeline} it */
function notices(it) {
  const reasons = [...new Set(checkpointsOf(it).flatMap((checkpoint) => checkpoint.stale))];
  const reset = may("operate") && button("Reset…", () => askToReset(it));
  const failed = it.last_run?.state !== "aborted" && it.last_run;
  return [
    failed && failed.error && notice("bad", "The last run failed", failed.error, runLink(failed.id)),
    it.failed_retention?.error &&
      notice("bad", "Retention failed", it.failed_retention.error, runLink(it.failed_retention.id)),
    it.problem && notice("bad", "Its state could not be judged in full", it.problem),
    it.stale && notice("warn", "Stored metrics are stale until a reset", reasons.join("\n"), reset),
    it.held_by && notice("warn", "Open transactions hold back the newest rows", it.held_by),
    it.null_cursors > 0 &&
      notice("warn", "Rows are left out", `The cursor is null in ${counted(it.null_cursors, "row")}.`),
    it.reset &&
      !it.running.length &&
      notice("warn", "A reset has not finished", [
        "It began ",
        ago(it.reset.started_at),
        ". The same reset goes on from where it stopped.",
      ]),
  ];
}

/** @param {Pipeline} it */
async function summary(it) {
  /** @type {Page<Run>} */
  const runs = await get("/runs", { pipeline: it.name, limit: 5 });
  return [
    h("div.split", {}, section("Steps", muted("Choose a box to see its settings"), diagram(it)), scheduleSection(it)),
    it.shares.length > 1 && section("Tasks by shard and node", null, shareTable(it.shares)),
    section(
      "Latest runs",
      link(withQuery("/runs", { pipeline: it.name }), "All runs"),
      runs.items.length
        ? runTable(runs.items)
        : empty("No runs yet", "Its first run reads the source from the beginning."),
    ),
  ];
}

/** @param {Pipeline} it */
async function checkpoints(it) {
  const rows = it.outputs.flatMap((output) =>
    output.checkpoints.map((checkpoint) => ({ output: output.name, ...checkpoint })),
  );
  if (!rows.length)
    return h("div.card", {}, empty("No checkpoints yet", "An output gets one for each tenant when it first runs."));
  const troubled = (/** @type {Checkpoint} */ row) => Number(row.stale.length + row.waiting + row.set_aside > 0);
  const shown = rows.toSorted((a, b) => troubled(b) - troubled(a)).slice(0, CHECKPOINTS_SHOWN);
  return h(
    "div.card",
    {},
    table("Checkpoints", shown, [
      ["Output", (row) => h("strong", {}, row.output), "lead"],
      ["Shard", (row) => row.shard || muted()],
      ["Tenant", (row) => (it.definition.source.tenant ? cell(row.tenant) : muted())],
      ["Position", (row) => (row.position === null ? muted() : code(row.position))],
      ["Moved", (row) => ago(row.updated_at)],
      [
        "Waiting",
        (row) => [figure(row.waiting), row.overdue > 0 && h("small.warn", {}, figure(row.overdue), " overdue")],
        "number",
      ],
      ["Set aside", (row) => figure(row.set_aside), "number"],
      ["Metrics", (row) => (row.stale.length ? tag("warn", "Stale", row.stale.join("\n")) : tag("good", "Fresh"))],
    ]),
    rows.length > shown.length &&
      h(
        "p.foot",
        {},
        `${shown.length} of ${counted(rows.length, "checkpoint")}, those with trouble first. `,
        code("millrace status --json"),
        " lists all.",
      ),
  );
}
