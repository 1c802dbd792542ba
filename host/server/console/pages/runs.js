import { all, get } from "../api.js";
import { h } from "../dom.js";
import { capital, duration, instant, localInput, reworded, scopeText, secondsBetween } from "../format.js";
import {
  RUN_TONES,
  at,
  empty,
  field,
  figure,
  filters,
  heading,
  input,
  link,
  pager,
  pipelineLink,
  runLink,
  select,
  status,
  table,
} from "../parts.js";

const KINDS = ["incremental", "reset", "verify", "diff", "retention", "count"];

/** @type {(route: import("../view.js").Route) => import("../view.js").Screen} */
export function runs(route) {
  const { pipeline, state, kind, since, until, cursor } = route.query;
  const filtered = Boolean(pipeline ?? state ?? kind ?? since ?? until);
  /** @type {Pipeline[] | undefined} */
  let pipelines;

  // The address has instants, so that it names the same runs in any zone.
  /** @type {(values: Record<string, string>, changed: string) => Query} */
  const toQuery = (values, changed) => ({
    [changed]: ["since", "until"].includes(changed) ? instant(values[changed]) : values[changed],
  });
  /** @type {(name: string, any: string, values: string[], show?: (value: string) => string) => import("../dom.js").Child} */
  function choice(name, any, values, show = capital) {
    const value = route.query[name] ?? "";
    return select(
      { name, value },
      [...new Set(["", ...values, value])].map((it) => [it, it ? show(it) : any]),
    );
  }

  async function draw() {
    /** @type {[Page<Run>, Pipeline[]]} */
    const [page, known] = await Promise.all([
      get("/runs", { pipeline, state, kind, since: instant(since), until: instant(until), cursor, limit: 25 }),
      pipelines ?? all("/pipelines"),
    ]);
    pipelines = known;
    const none = filtered
      ? empty("No run matches", "Loosen a filter, or clear them all.")
      : empty("No runs yet", ["Start one from the ", link("/", "overview"), ", or give a pipeline a schedule."]);
    return [
      heading("Runs", { beside: h("span.live", {}, "Live") }),
      h(
        "div.card",
        {},
        filters(
          toQuery,
          field(
            "Pipeline",
            choice(
              "pipeline",
              "All pipelines",
              known.map((it) => it.name),
              String,
            ),
          ),
          field("Status", choice("state", "Any status", Object.keys(RUN_TONES))),
          field("Kind", choice("kind", "Any kind", KINDS)),
          field("Started from", input({ name: "since", type: "datetime-local", value: localInput(since) })),
          field("Started before", input({ name: "until", type: "datetime-local", value: localInput(until) })),
          filtered && link("/runs", "Clear filters"),
        ),
        page.items.length ? runTable(page.items) : none,
        pager(route, page.next, ["Newest", "Older"]),
      ),
    ];
  }
  return { title: "Runs", live: true, draw };
}

/** @param {Run[]} items */
export function runTable(items) {
  return table(
    "Runs",
    items,
    [
      ["Run", (run) => h("strong", {}, runLink(run.id)), "lead"],
      ["Pipeline", (run) => pipelineLink(run.pipeline), "double"],
      [
        "Status",
        (run) => [
          status(run.state),
          run.state !== "aborted" &&
            run.error &&
            h("small.clipped", { title: reworded(run.error) }, reworded(run.error)),
        ],
      ],
      [
        "Kind",
        (run) => [
          capital(run.kind),
          run.scope && h("small.clipped", { title: scopeText(run.scope) }, scopeText(run.scope)),
        ],
      ],
      ["Trigger", (run) => run.trigger],
      ["Started", (run) => at(run.started_at), "double"],
      ["Took", (run) => duration(secondsBetween(run.started_at, run.finished_at)), "number"],
      ["Rows read", (run) => figure(run.rows_read), "number"],
    ],
    { row: (run) => ({ key: run.id }) },
  );
}
