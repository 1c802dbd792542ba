import { get } from "../api.js";
import { h } from "../dom.js";
import { capital } from "../format.js";
import { at, code, empty, heading, muted, pager, table, tag } from "../parts.js";

/** @type {(route: import("../view.js").Route) => import("../view.js").Screen} */
export function audit(route) {
  async function draw() {
    /** @type {Page<AuditEntry>} */
    const page = await get("/audit", { cursor: route.query.cursor, limit: 25 });
    return [
      heading("Audit log", { note: "Every change, and every attempt at one by a known key." }),
      h(
        "div.card",
        {},
        page.items.length
          ? table(
              "Audit log",
              page.items,
              [
                ["Action", (it) => h("strong", {}, capital(it.action.replaceAll("_", " "))), "lead"],
                ["When", (it) => at(it.at), "whole"],
                ["Who", (it) => it.actor, "whole"],
                [
                  "Target",
                  (it) => [code(it.target), it.detail && h("small.clipped", { title: it.detail }, it.detail)],
                  "prose whole",
                ],
                ["Result", result],
              ],
              { row: (it) => ({ key: it.id }) },
            )
          : empty("Nothing yet", "Runs that are asked for, uploads and other changes will be listed here."),
        pager(route, page.next, ["Newest", "Older"]),
      ),
    ];
  }
  return { title: "Audit log", live: true, draw };
}

/** @param {AuditEntry} entry */
function result({ status }) {
  if (status === null) return muted();
  return status < 400 ? tag("good", "Done") : tag("bad", `${status < 500 ? "Refused" : "Failed"} (${status})`);
}
