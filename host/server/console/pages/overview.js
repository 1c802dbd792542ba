import { pipelineActions } from "../actions.js";
import { all, get, may } from "../api.js";
import { h } from "../dom.js";
import { count, counted, roughly, secondsBetween, sum } from "../format.js";
import { code, empty, heading, muted, pipelineLink, table, tiles } from "../parts.js";
import { condition, lag, lastRun, nextStart } from "./health.js";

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
  const failing = pipelines.filter((it) => it.freshness === "failing");
  const stale = pipelines.filter((it) => it.stale);
  const [behind] = pipelines
    .filter((it) => it.enabled && it.caught_up_at)
    .sort((a, b) => secondsBetween(b.caught_up_at ?? "", a.caught_up_at));
  const names = (/** @type {Pipeline[]} */ some) => some.map((it) => it.name).join(", ");
  const of = muted(` of ${count(pipelines.length)}`);
  return tiles([
    [
      "Failing",
      [h("span", { class: failing.length > 0 && "bad" }, failing.length), of],
      names(failing) || "No tenant or shard is failing",
    ],
    [
      "Stale",
      [h("span", { class: stale.length > 0 && "warn" }, stale.length), of],
      names(stale) || "No reset is needed",
    ],
    ["Greatest lag", behind ? lag(behind) : muted(), behind?.name ?? "No pipeline has caught up yet"],
    ["Throughput", roughly(sum(reads.map(rowsPerMinute))), "rows a minute, over recent runs"],
  ]);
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
