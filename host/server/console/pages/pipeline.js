import { pipelineActions } from "../actions.js";
import { get, may, path, withQuery } from "../api.js";
import { h } from "../dom.js";
import { counted, reworded, scopeText } from "../format.js";
import {
  ago,
  button,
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
  tenantName,
  tiles,
} from "../parts.js";
import { askToDropReset, askToReset } from "../reset.js";
import { outputChart } from "./chart.js";
import { diagram } from "./diagram.js";
import { checkpointCondition, checkpointsOf, condition, lag, lastRun, nextStart } from "./health.js";
import { history, latestRepairs, sealedHistory } from "./history.js";
import { shareTable, tasks } from "./nodes.js";
import { outputRows } from "./rows.js";
import { runTable } from "./runs.js";
import { scheduleSection } from "./schedule.js";
import { setAsideRows } from "./set-aside.js";

/** @import { Child } from "../dom.js" */
/** @import { Route, Screen } from "../view.js" */

const CHECKPOINTS_SHOWN = 200;

/** @type {{ segment: string, label: string, draw: (it: Pipeline, route: Route) => Promise<Child> }[]} */
const TABS = [
  { segment: "", label: "Summary", draw: summary },
  { segment: "chart", label: "Chart", draw: outputChart },
  { segment: "rows", label: "Output rows", draw: outputRows },
  { segment: "history", label: "History", draw: history },
  { segment: "tasks", label: "Tasks", draw: tasks },
  { segment: "checkpoints", label: "Checkpoints", draw: checkpoints },
  { segment: "set-aside", label: "Set-aside rows", draw: setAsideRows },
];

/** @type {(route: Route) => Screen} */
export function pipeline(route) {
  const [, name = "", segment = ""] = route.segments;
  const tab = TABS.find((it) => it.segment === segment);
  const { output, filter } = route.query;
  const tabs = TABS.map((it) => {
    const kept = ["chart", "rows"].includes(it.segment) ? { output, filter } : {};
    const href = withQuery(path`#/pipelines/${name}/${it.segment}`, kept);
    return h("a", { href, "aria-current": it === tab && "page" }, it.label);
  });
  async function draw() {
    /** @type {Pipeline} */
    const it = await get(path`/pipelines/${name}`);
    const note = ["Changed ", ago(it.updated_at), ` by ${it.updated_by}`];
    return [
      heading(name, { parent: ["/", "Overview"], note, actions: pipelineActions(it) }),
      h("div.notices", {}, notices(it).flat().filter(Boolean)),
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
  return { title: name, live: true, draw };
}

/** @param {Pipeline} it */
function notices(it) {
  const reasons = [...new Set(checkpointsOf(it).flatMap((checkpoint) => checkpoint.stale))];
  const reset = may("operate") && button("Reset…", () => askToReset(it));
  const unreachable = it.shares.flatMap(
    (share) => (share.connection === "unreachable" && share.connection_error) || [],
  );
  const unfilled = it.outputs.flatMap((output) => output.unfilled.map((column) => `${column} in ${output.table}`));
  return [
    failure(it),
    unreachable.length > 0 && notice("bad", "The source cannot be reached", [...new Set(unreachable)].join("\n")),
    it.slots.map((slot) => slot.problem && notice("bad", `Slot ${slot.name} has a problem`, reworded(slot.problem))),
    it.failed_retention?.error &&
      notice("bad", "Retention failed", reworded(it.failed_retention.error), runLink(it.failed_retention.id)),
    it.problem && notice("bad", "Its state could not be judged in full", reworded(it.problem)),
    it.stale && notice("warn", "Stored metrics are stale until a reset", reworded(reasons.join("\n")), reset),
    unfilled.length > 0 && notice("warn", "Some columns are null in older rows", unfilled.join("\n"), reset),
    it.held_by && notice("warn", "Open transactions hold back the newest rows", it.held_by),
    it.null_cursors > 0 &&
      notice("warn", "Rows are left out", `The cursor is null in ${counted(it.null_cursors, "row")}.`),
    unfinishedReset(it),
  ];
}

/** @param {Pipeline} it */
function failure({ last_run: run }) {
  if (!run?.error || run.state === "aborted") return null;
  return run.kind === "reset"
    ? notice("warn", "The last reset failed", reworded(run.error), runLink(run.id))
    : notice("bad", "The last run failed", reworded(run.error), runLink(run.id));
}

/** @param {Pipeline} it */
function unfinishedReset(it) {
  const { reset, running } = it;
  if (!reset || running.some((run) => run.kind === "reset")) return null;
  const ways = [button("Continue…", () => askToReset(it, reset.scope)), button("Drop…", () => askToDropReset(it))];
  const detail = [`It covers ${scopeText(reset.scope)}, and began `, ago(reset.started_at), "."];
  return notice("warn", "A reset has not finished", detail, may("operate") && h("div.actions", {}, ways));
}

/** @param {Pipeline} it */
async function summary(it) {
  /** @type {[Page<Run>, Child]} */
  const [runs, repairs] = await Promise.all([get("/runs", { pipeline: it.name, limit: 5 }), latestRepairs(it)]);
  return [
    section("Flow", muted("Choose a box to see its settings"), diagram(it)),
    repairs,
    sealedHistory(it),
    it.shares.length > 1 && section("Tasks by shard and node", null, shareTable(it.shares)),
    section(
      "Latest runs",
      link(withQuery("/runs", { pipeline: it.name }), "All runs"),
      runs.items.length
        ? runTable(runs.items)
        : empty("No runs yet", "Its first run reads the source from the beginning."),
    ),
    scheduleSection(it),
  ];
}

/** @param {Pipeline} it */
async function checkpoints(it) {
  const rows = it.outputs.flatMap((output) =>
    output.checkpoints.map((checkpoint) => ({ output: output.name, ...checkpoint })),
  );
  if (!rows.length)
    return h("div.card", {}, empty("No checkpoints yet", "An output gets one for each tenant when it first runs."));
  const troubled = (/** @type {Checkpoint} */ row) =>
    row.error ? 2 : Number(row.stale.length + row.waiting + row.set_aside > 0);
  const shown = rows.toSorted((a, b) => troubled(b) - troubled(a)).slice(0, CHECKPOINTS_SHOWN);
  return h(
    "div.card",
    {},
    table("Checkpoints", shown, [
      ["Output", (row) => h("strong", {}, row.output), "lead"],
      ["Shard", (row) => row.shard || muted()],
      ["Tenant", (row) => (it.definition.source.tenant ? tenantName(row.tenant) : muted()), "name"],
      ["Position", (row) => (row.position === null ? muted() : code(row.position))],
      ["Moved", (row) => ago(row.updated_at)],
      [
        "Waiting",
        (row) => [figure(row.waiting), row.overdue > 0 && h("small.warn", {}, figure(row.overdue), " overdue")],
        "number",
      ],
      ["Set aside", (row) => figure(row.set_aside), "number"],
      ["Metrics", (row) => checkpointCondition(it, row)],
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
