// Where a pipeline stands, in a few words.

import { h } from "../dom.js";
import { reworded, roughly, secondsBetween, span, sum } from "../format.js";
import { ago, link, muted, status, tag } from "../parts.js";

/** @import { Tone } from "../parts.js" */

/** @type {Record<Freshness, [Tone, string, string]>} */
const FRESHNESS = {
  failing: ["bad", "Failing", "The last run of some tenant or shard failed."],
  behind: ["warn", "Behind", "Rows that have arrived since it last caught up are not being loaded."],
  not_loaded: ["plain", "Not loaded yet", "It has yet to catch up for the first time."],
  unscheduled: ["plain", "As of last run", "It has no schedule. Rows may have arrived since."],
  fresh: ["good", "Fresh", "It has caught up as often as its schedule asks."],
};

/** @param {Pipeline} pipeline */
export const checkpointsOf = (pipeline) => pipeline.outputs.flatMap((output) => output.checkpoints);

/** @param {Pipeline} pipeline */
export const tenantsOf = (pipeline) => [...new Set(checkpointsOf(pipeline).flatMap(({ tenant }) => tenant ?? []))];

/** @param {Pipeline} pipeline */
export function lastRun({ running, last_run }) {
  const run = running.find((it) => it.state === "processing") ?? running[0] ?? last_run;
  if (!run) return muted("Never run");
  const detail = run.finished_at ? ago(run.finished_at) : `${roughly(run.rows_read)} rows so far`;
  const kind = run.kind !== "incremental" && `${run.kind}, `;
  const state = run.kind === "reset" && run.state === "error" ? tag("warn", "Reset failed") : status(run.state);
  return [
    h("span", { title: run.error && reworded(run.error) }, link(`/runs/${run.id}`, state)),
    h("small", {}, kind, detail),
  ];
}

/** @param {Pipeline} pipeline */
export function nextStart({ paused, enabled, next_start, definition }) {
  if (paused) return tag("warn", "Paused");
  if (!enabled) return tag("plain", "Disabled");
  const watchesFiles = definition.source.files && !definition.schedule && !definition.after?.length;
  if (watchesFiles || [definition.schedule].flat().includes("continuous")) return "Continuous";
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
  return [(pipeline.freshness !== "fresh" || !tags.length) && tag(...FRESHNESS[pipeline.freshness]), tags];
}

/** @type {(pipeline: Pipeline, checkpoint: Checkpoint) => import("../dom.js").Child} */
export function checkpointCondition({ freshness, paused }, { error, stale }) {
  if (error) return tag("bad", "Failing", reworded(error));
  if (stale.length) return tag("warn", "Stale", stale.join("\n"));
  if (paused) return tag(...FRESHNESS.behind);
  // The trouble is another tenant's or shard's.
  return freshness === "failing" || freshness === "not_loaded" ? tag("plain", "Loaded") : tag(...FRESHNESS[freshness]);
}
