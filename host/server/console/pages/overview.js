import { checkpointsOf, pipelineActions } from "../actions.js";
import { all, get, may } from "../api.js";
import { h } from "../dom.js";
import { count, counted, roughly, secondsBetween, span, sum } from "../format.js";
import {
  RUN_TONES,
  ago,
  code,
  empty,
  heading,
  link,
  muted,
  pipelineLink,
  status,
  table,
  tag,
  tiles,
} from "../parts.js";

/** @import { Child } from "../dom.js" */

const BARS = 24;

/** @returns {import("../view.js").Screen} */
export const overview = () => ({ title: "Overview", live: true, draw });

async function draw() {
  /** @type {[Pipeline[], { pipelines: Record<string, RowsRead[]> }]} */
  const [pipelines, throughput] = await Promise.all([all("/pipelines"), get("/throughput")]);
  const top = heading("Overview", { beside: h("span.live", {}, "Live") });
  if (!pipelines.length) {
    const help = ["Add one to ", code("millrace.toml"), " and run ", code("millrace apply"), ". It will appear here."];
    return [top, h("div.card", {}, empty("No pipelines yet", help))];
  }
  const reads = new Map(Object.entries(throughput.pipelines));
  /** @type {[string, (pipeline: Pipeline) => Child, string?][]} */
  const columns = [
    [
      "Pipeline",
      (it) => [h("strong", {}, pipelineLink(it.name)), h("small", {}, it.definition.source.table ?? "a query")],
      "lead",
    ],
    ["Last run", lastRun, "last-run"],
    ["Next start", nextStart, "steady"],
    ["Lag", lag, "steady"],
    ["Metrics", (it) => h("div.tags", {}, condition(it))],
    ["Throughput", (it) => sparkline(reads.get(it.name) ?? []), "double"],
  ];
  if (may("operate")) columns.push(["Actions", (it) => pipelineActions(it, "bare"), "controls"]);
  return [
    top,
    summary(pipelines, [...reads.values()]),
    h("div.card", {}, table("Pipelines", pipelines, columns, { row: (it) => ({ key: it.name }) })),
  ];
}

/** @type {(pipelines: Pipeline[], reads: RowsRead[][]) => Child} */
function summary(pipelines, reads) {
  const failing = pipelines.filter(isFailing);
  const stale = pipelines.filter((it) => it.stale);
  const active = pipelines.filter((it) => it.enabled && !it.paused);
  const [behind] = active
    .filter((it) => it.caught_up_at)
    .sort((a, b) => secondsBetween(b.caught_up_at ?? "", a.caught_up_at));
  const names = (/** @type {Pipeline[]} */ some) => some.map((it) => it.name).join(", ");
  const of = muted(` of ${count(pipelines.length)}`);
  return tiles([
    [
      "Failing",
      [h("span", { class: failing.length > 0 && "bad" }, failing.length), of],
      names(failing) || "No last run failed",
    ],
    [
      "Stale",
      [h("span", { class: stale.length > 0 && "warn" }, stale.length), of],
      names(stale) || "No reset is needed",
    ],
    ["Greatest lag", behind ? lag(behind) : muted(), behind?.name ?? "No active pipeline has run"],
    ["Throughput", roughly(sum(reads.map(rowsPerMinute))), "rows a minute, over recent runs"],
  ]);
}

/** @param {Pipeline} pipeline */
const isFailing = ({ last_run }) => last_run !== null && RUN_TONES[last_run.state] === "bad";

/** @param {Pipeline} pipeline */
export function lastRun({ running, last_run }) {
  const run = running.find((it) => it.state === "processing") ?? running[0] ?? last_run;
  if (!run) return muted("Never run");
  const detail = run.finished_at ? ago(run.finished_at) : `${roughly(run.rows_read)} rows so far`;
  const kind = run.kind !== "incremental" && `${run.kind}, `;
  return [h("span", { title: run.error }, link(`/runs/${run.id}`, status(run.state))), h("small", {}, kind, detail)];
}

/** @param {Pipeline} pipeline */
export function nextStart({ paused, enabled, next_start, definition }) {
  if (paused) return tag("warn", "Paused");
  if (!enabled) return tag("plain", "Disabled");
  if ([definition.schedule].flat().includes("continuous")) return "Continuous";
  if (next_start) return ago(next_start);
  return muted(definition.after?.length ? `After ${definition.after.join(", ")}` : "On request");
}

/** @param {Pipeline} pipeline */
export const lag = ({ caught_up_at }) => (caught_up_at ? span(secondsBetween(caught_up_at)) : muted());

/** @param {Pipeline} pipeline */
export function condition(pipeline) {
  const checkpoints = checkpointsOf(pipeline);
  // Each output has its own entry for the same row.
  const most = (/** @type {"waiting" | "overdue" | "set_aside"} */ kind) =>
    Math.max(0, ...pipeline.outputs.map((output) => sum(output.checkpoints.map((it) => it[kind]))));
  const tags = [
    pipeline.stale && tag("warn", "Stale", [...new Set(checkpoints.flatMap((it) => it.stale))].join("\n")),
    pipeline.problem && tag("bad", "Problem", pipeline.problem),
    pipeline.failed_retention && tag("bad", "Retention failed", pipeline.failed_retention.error ?? ""),
    pipeline.shares.some((it) => it.connection === "unreachable") && tag("bad", "Unreachable"),
    pipeline.held_by && tag("warn", "Held back", pipeline.held_by),
    most("set_aside") > 0 && tag("warn", `${roughly(most("set_aside"))} set aside`),
    most("waiting") > 0 && tag(most("overdue") ? "warn" : "plain", `${roughly(most("waiting"))} waiting`),
  ].filter(Boolean);
  if (tags.length) return tags;
  if (!pipeline.caught_up_at) return muted("Not loaded yet");
  return isFailing(pipeline) ? tag("warn", "Behind") : tag("good", "Fresh");
}

/**
 * The first run's rows arrived before the time that is measured, so they are left out.
 * @param {RowsRead[]} runs
 */
function rowsPerMinute([first, ...rest]) {
  if (!first) return 0;
  return (60 * sum(rest.map((run) => run.rows_read))) / Math.max(60, secondsBetween(first.started_at));
}

/** @param {RowsRead[]} runs */
function sparkline(runs) {
  const most = Math.max(0, ...runs.map((run) => run.rows_read));
  const bars = Array.from({ length: BARS }, (_, index) => {
    const rows = runs[index - BARS + runs.length]?.rows_read ?? 0;
    const height = rows ? 3 + (21 * rows) / most : 1.5;
    return h("rect", { x: index * 5, y: 24 - height, width: 3.5, height, rx: 0.75, class: !rows && "idle" });
  });
  const label = `Rows read by the last ${counted(runs.length, "run")}: up to ${count(most)}`;
  return h(
    "div.sparkline",
    { title: label },
    h("svg", { viewBox: `0 0 ${BARS * 5} 24`, role: "img", "aria-label": label }, bars),
    h("span", {}, roughly(rowsPerMinute(runs)), muted("/min")),
  );
}
