import { get } from "../api.js";
import { h } from "../dom.js";
import { capital, reworded } from "../format.js";
import {
  RUN_TONES,
  at,
  code,
  empty,
  field,
  filters,
  heading,
  input,
  muted,
  pager,
  runLink,
  select,
  table,
  tag,
} from "../parts.js";

/** @type {(route: import("../view.js").Route) => import("../view.js").Screen} */
export function audit(route) {
  const { search, failed, cursor } = route.query;
  async function draw() {
    /** @type {Page<AuditEntry>} */
    const page = await get("/audit", { search, failed, cursor, limit: 25 });
    const none =
      search || failed
        ? empty("No entry matches", "Loosen a filter.")
        : empty("Nothing yet", "Runs that are asked for, uploads and other changes will be listed here.");
    return [
      heading("Audit log", { note: "Every change, and every attempt at one by a known key." }),
      h(
        "div.card",
        {},
        filters(
          (values) => values,
          field(
            "Search",
            input({ name: "search", type: "search", value: search, placeholder: "Who, action or target" }),
          ),
          field(
            "Result",
            select({ name: "failed", value: failed ?? "" }, [
              ["", "Any result"],
              ["true", "Refused or failed"],
            ]),
          ),
        ),
        page.items.length ? entries(page.items) : none,
        pager(route, page.next, ["Newest", "Older"]),
      ),
    ];
  }
  return { title: "Audit log", live: true, draw };
}

/** @param {AuditEntry[]} items */
const entries = (items) =>
  table(
    "Audit log",
    items,
    [
      ["Action", (it) => h("strong", {}, capital(it.action.replaceAll("_", " "))), "lead"],
      ["When", (it) => at(it.at), "whole"],
      ["Who", (it) => it.actor, "name whole"],
      ["Target", (it) => [target(it.target), detail(it)], "prose whole"],
      ["Result", result],
    ],
    { row: (it) => ({ key: it.id }) },
  );

/**
 * A request's path, and under it the parameters, as they were meant.
 * @param {string} text
 */
function target(text) {
  if (!text.startsWith("/")) return code(text);
  const [address = "", ...rest] = text.split("?");
  const given = [...new URLSearchParams(rest.join("?"))].filter(([, value]) => value !== "false");
  const parameters = given.map(([name, value]) => `${name}: ${value}`).join(", ");
  return [code(address.replace(/^\/api\/v1\//, "")), parameters && h("small", {}, parameters)];
}

/** @param {AuditEntry} entry */
function detail({ detail, run, run_state, run_error }) {
  if (run !== null && run_state) return h("small", {}, runLink(run), run_error && `: ${reworded(run_error)}`);
  return detail && h("small", {}, reworded(detail));
}

/** @param {AuditEntry} entry */
function result({ status, run_state }) {
  if (status === null) return muted();
  if (status >= 400) return tag("bad", `${status < 500 ? "Refused" : "Failed"} (${status})`);
  // The reply came before the end of the run.
  if (run_state && run_state !== "complete") {
    return tag(RUN_TONES[run_state], RUN_TONES[run_state] === "bad" ? "Failed" : capital(run_state));
  }
  return status === 202 && !run_state ? tag("plain", "Accepted") : tag("good", "Done");
}
