import { abort } from "../actions.js";
import { get, may, path } from "../api.js";
import { h } from "../dom.js";
import {
  bytes,
  capital,
  count,
  counted,
  duration,
  moment,
  reworded,
  roughly,
  scopeText,
  secondsBetween,
  span,
} from "../format.js";
import {
  ago,
  button,
  code,
  empty,
  figure,
  heading,
  link,
  listing,
  muted,
  notice,
  pipelineLink,
  section,
  status,
  table,
  tiles,
} from "../parts.js";
import { REPAIR_COLUMNS } from "./history.js";

/** @import { Child } from "../dom.js" */
/** @import { Route, Screen } from "../view.js" */

/** @type {(route: Route) => Screen} */
export function run({ segments: [, id = ""] }) {
  /** @type {Screen} */
  const screen = {
    title: `Run ${id}`,
    async draw() {
      /** @type {Run} */
      const it = await get(path`/runs/${id}`);
      screen.live = !it.finished_at;
      return page(it);
    },
  };
  return screen;
}

/** @param {Run} it */
function page(it) {
  const [open, seconds] = [!it.finished_at, secondsBetween(it.started_at, it.finished_at)];
  const stopped = it.state === "aborted";
  const progress = {
    max: it.rows_expected || null,
    value: it.rows_expected ? it.rows_read : null,
    "aria-label": "Rows read",
  };
  return [
    heading(`Run ${it.id}`, {
      parent: ["/runs", "Runs"],
      beside: status(it.state),
      note: [
        `${capital(it.kind)} run of `,
        pipelineLink(it.pipeline),
        ` on ${it.node}`,
        it.scope && `, for ${scopeText(it.scope)}`,
      ],
      actions: open && may("operate") && button("Abort", () => abort([it]), { kind: "danger", picture: "abort" }),
    }),
    it.error &&
      notice(stopped ? "plain" : "bad", stopped ? "The run was stopped" : "The run failed", reworded(it.error)),
    open && h("progress", progress),
    tiles([
      ["Started", ago(it.started_at), moment(it.started_at)],
      [
        open ? "Running for" : "Took",
        duration(seconds),
        it.seconds_left !== null && `about ${span(it.seconds_left)} left`,
      ],
      [
        "Rows read",
        count(it.rows_read),
        `${roughly(it.rows_read / Math.max(seconds, 0.001))} a second, ${bytes(it.bytes_read)} in all`,
      ],
      ["Trigger", it.trigger, h("span", { title: it.call }, it.call)],
    ]),
    section(
      "Stages",
      it.stages.length > 0 && muted("The solid part of a bar is the time spent working"),
      it.stages.length
        ? timeline(it, seconds)
        : empty("No stages", open ? "None has been recorded yet." : "It ended before any work began."),
    ),
    it.outputs.length > 0 &&
      section("Row balance", muted("Read = ignored + waiting + set aside + passed on"), balance(it)),
    it.repairs.length > 0 && section("Repairs", null, table("Repairs", it.repairs, REPAIR_COLUMNS)),
    it.plugins.length > 0 &&
      section(
        "Plugins",
        null,
        table("Plugins", it.plugins, [
          [
            "Plugin",
            (used) => (used.version === null ? used.name : link(path`/plugins/${used.name}`, used.name)),
            "lead",
          ],
          ["Version", (used) => used.version ?? muted("Standard")],
          ["Digest", (used) => code(used.digest.slice(0, 12))],
          ["Busy", (used) => duration(used.busy_seconds), "number"],
          ["Peak memory", (used) => bytes(used.peak_memory_bytes), "number"],
        ]),
      ),
    section(
      "Log",
      null,
      it.log.length ? listing(it.log.join("\n")) : h("p.foot", {}, "No warnings, and no plugin printed anything."),
    ),
  ];
}

/** @type {(run: Run, seconds: number) => Child} */
function timeline({ stages, started_at }, seconds) {
  const percent = (/** @type {number} */ part, whole = seconds) =>
    `${Math.min(100, (100 * part) / Math.max(whole, 0.001))}%`;
  const ordered = stages.toSorted((a, b) => secondsBetween(b.started_at, a.started_at));
  const outputs = [...new Set(ordered.map((stage) => stage.output))];
  const line = (/** @type {Stage} */ stage) => {
    const [start, length] = [
      secondsBetween(started_at, stage.started_at),
      secondsBetween(stage.started_at, stage.finished_at),
    ];
    const label = `From ${duration(start)} to ${duration(start + length)}, busy for ${duration(stage.busy_seconds)}`;
    const bar = {
      "--start": percent(start),
      "--length": percent(length),
      "--busy": percent(stage.busy_seconds, length),
    };
    return h(
      "li",
      {},
      h("span", {}, stage.stage),
      h("div.track", { role: "img", title: label, "aria-label": label }, h("div.bar", bar)),
      h("span.number", {}, duration(stage.busy_seconds)),
      h("span.number.muted", {}, stage.rows > 0 && counted(stage.rows, "row")),
    );
  };
  return h(
    "div.timeline",
    {},
    h(
      "div.axis",
      { "aria-hidden": "true" },
      h(
        "div",
        {},
        [0, 0.5, 1].map((fraction) => h("span", {}, duration(fraction * seconds))),
      ),
    ),
    outputs.map((output) => [
      h("h3", {}, output ?? "All outputs"),
      h("ol", {}, ordered.filter((it) => it.output === output).map(line)),
    ]),
  );
}

/** @param {Run} run */
function balance({ kind, state, outputs }) {
  const isAside = kind !== "incremental" && (kind !== "reset" || state !== "complete");
  /** @type {[string, (it: Balance) => Child, string][]} */
  const removed = [["Rows removed", (it) => figure(it.rows_removed ?? 0), "number"]];
  return table("Row balance", outputs, [
    ["Output", (it) => [it.output, h("small", {}, it.table)], "lead"],
    ["Read", (it) => figure(it.rows_read), "number"],
    ["Ignored", (it) => figure(it.rows_ignored), "number"],
    ["Waiting", (it) => figure(it.rows_waiting), "number"],
    ["Set aside", (it) => figure(it.rows_set_aside), "number"],
    ["Passed on", (it) => figure(it.rows_passed), "number"],
    [isAside ? "Rebuilt aside" : "Rows written", (it) => figure(it.rows_written), "number"],
    ...(outputs.some((it) => it.rows_removed !== null) ? removed : []),
  ]);
}
