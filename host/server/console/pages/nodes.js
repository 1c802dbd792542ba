// Nodes, and the tasks that they hold.

import { all, get, path, withQuery } from "../api.js";
import { h } from "../dom.js";
import { capital, count, reworded, span } from "../format.js";
import {
  ago,
  code,
  empty,
  figure,
  heading,
  link,
  muted,
  pager,
  section,
  status,
  table,
  tag,
  tenantName,
} from "../parts.js";

/** @import { Child } from "../dom.js" */
/** @import { Tone } from "../parts.js" */
/** @import { Route, Screen } from "../view.js" */

/** @type {Record<string, Tone>} */
const TONES = { serving: "good", connected: "good", silent: "warn", lost: "bad", unreachable: "bad" };

/** @returns {Screen} */
export const nodes = () => ({ title: "Nodes", live: true, draw });

async function draw() {
  /** @type {[ServingNode[], Share[]]} */
  const [known, shares] = await Promise.all([all("/nodes"), all("/shares")]);
  return [
    heading("Nodes", { beside: h("span.live", {}, "Live") }),
    h(
      "div.card",
      {},
      table("Nodes", known, [
        ["Node", (it) => h("strong", {}, it.name), "lead"],
        ["State", (it) => tag(TONES[it.state] ?? "plain", capital(it.state))],
        ["Tasks", (it) => figure(it.tasks), "number"],
        ["Release", (it) => it.release],
        ["Joined", (it) => ago(it.joined_at)],
        ["Renewed", (it) => ago(it.renewed_at), "steady"],
      ]),
    ),
    shares.length > 0 && section("Tasks by shard and node", null, shareTable(shares)),
  ];
}

/** @param {Share[]} shares */
export function shareTable(shares) {
  const tasksOf = (/** @type {Share} */ it) =>
    withQuery(path`/pipelines/${it.pipeline}/tasks`, { shard: it.shard || null, node: it.node });
  return table("Shares", shares, [
    ["Pipeline", (it) => h("strong", {}, link(tasksOf(it), it.pipeline)), "lead"],
    ["Shard", (it) => it.shard || muted()],
    ["Tasks", (it) => [count(it.tasks), it.failing > 0 && h("small.bad", {}, count(it.failing), " failing")], "number"],
    ...placement((/** @type {Share} */ it) => it.failing > 0),
  ]);
}

/** @type {(pipeline: Pipeline, route: Route) => Promise<Child>} */
export async function tasks({ name, definition }, route) {
  const { shard, node, cursor } = route.query;
  /** @type {Page<Task>} */
  const page = await get("/tasks", { pipeline: name, shard, node, cursor });
  const only = [shard && `of shard ${shard}`, node && `on ${node}`].filter(Boolean).join(" ");
  return section(
    `Tasks ${only}`.trim(),
    only ? link(route.address, "All tasks") : muted("Those that are failing come first"),
    page.items.length
      ? table("Tasks", page.items, [
          ["Shard", (it) => h("strong", {}, it.shard || muted()), "lead"],
          ["Tenant", (it) => (definition.source.tenant ? tenantName(it.tenant) : muted()), "name"],
          ["Checkpoint", (it) => (it.checkpoint === null ? muted() : code(it.checkpoint))],
          ["Last run", (it) => (it.state ? link(`/runs/${it.run_id}`, status(it.state)) : muted("Never run"))],
          ...placement((/** @type {Task} */ it) => it.state !== "complete"),
        ])
      : empty("No tasks here", "They may have moved to another node."),
    pager(route, page.next, ["First", "Next"]),
  );
}

/**
 * @template {Placement} T
 * @param {(it: T) => boolean} isFailing
 * @returns {[string, (it: T) => Child, string?][]}
 */
function placement(isFailing) {
  const prefers = (/** @type {T} */ it) =>
    it.preferred_node && h("small", { class: it.preferred_node !== it.node && "warn" }, `prefers ${it.preferred_node}`);
  const error = (/** @type {T} */ it) =>
    it.error && it.failed_at
      ? [h("span", { class: isFailing(it) ? "bad" : "muted" }, ago(it.failed_at)), clipped(reworded(it.error))]
      : muted();
  return [
    ["Node", (it) => [it.node ?? muted("None"), prefers(it)]],
    ["Connection", (it) => tag(TONES[it.connection] ?? "plain", capital(it.connection), it.connection_error)],
    ["Lag", (it) => (it.lag_seconds === null ? muted() : span(it.lag_seconds)), "steady"],
    ["Last error", error, "prose whole"],
  ];
}

/** @param {string} text */
const clipped = (text) => h("small.clipped", { title: text }, text);
