// A pipeline as its rows flow: from the source through the shared steps, then along a branch for each output.

import { path, withQuery } from "../api.js";
import { openDialog } from "../dialog.js";
import { h } from "../dom.js";
import { counted } from "../format.js";
import { link, listing, tag } from "../parts.js";

/** @import { Child } from "../dom.js" */

/** @param {Pipeline} pipeline */
export function diagram(pipeline) {
  const { source, steps = [] } = pipeline.definition;
  const shared = h("ol", { "aria-label": "Source and shared steps" }, sourceBox(source), steps.map(step));
  return h(
    "div.diagram",
    { tabindex: 0, role: "group", "aria-label": "Flow" },
    h("div.fork", {}, shared, branches(pipeline, null)),
  );
}

/** @type {(pipeline: Pipeline, parent: string | null) => Child} */
function branches(pipeline, parent) {
  const fed = Object.entries(pipeline.definition.outputs).filter(([, output]) => (output.from ?? null) === parent);
  const branch = (/** @type {[string, Output]} */ [name, { steps = [], ...output }]) =>
    h(
      "li.fork",
      { key: name },
      h("ol", { "aria-label": `Output ${name}` }, steps.map(step), outputBox(pipeline, name, output)),
      branches(pipeline, name),
    );
  return fed.length > 0 && h("ul", {}, fed.map(branch));
}

/** @param {Source} source */
function sourceBox(source) {
  const { table, files, shards = [], joins = [], mode, cursor, where } = source;
  const facts = [
    cursor ? `by ${cursor}` : mode && mode !== "append" && `mode ${mode}`,
    shards.length > 0 && counted(shards.length, "shard"),
    where && "filtered",
  ];
  const details = [facts.filter(Boolean).join(" · "), ...joins.map((join) => `joins ${join.table ?? "a query"}`)];
  return h(
    "li",
    {},
    box({ kind: "source", caption: files ? "Files" : "Source", name: table ?? "A query", details }, source),
  );
}

/** @param {Step} it */
function step(it) {
  const by = it.with?.by;
  const caption = it.version ? `Step · version ${it.version}` : "Step";
  const details = Array.isArray(by) ? [`by ${by.join(", ")}`] : [];
  return h("li", {}, box({ kind: "step", caption, name: it.plugin, details }, it));
}

/** @type {(pipeline: Pipeline, name: string, output: Output) => Child} */
function outputBox(pipeline, name, output) {
  const stored = pipeline.outputs.find((it) => it.name === name);
  if (!stored) return h("li", {}, box({ kind: "partial", caption: "Partial result", name }, output));
  const tab = (/** @type {string} */ segment) =>
    withQuery(path`/pipelines/${pipeline.name}/${segment}`, { output: name });
  const beside = [
    stored.checkpoints.some((it) => it.stale.length) && tag("warn", "Stale"),
    output.table && stored.has_time && link(tab("chart"), "Chart"),
    output.table && link(tab("rows"), "Rows"),
  ];
  const caption = output.table ? "Table" : "Export";
  return h("li", {}, box({ kind: "table", caption, name: stored.table }, output), h("div.beside", {}, beside));
}

/** @type {(look: { kind: string, caption: string, name: string, details?: string[] }, settings: object) => Child} */
function box({ kind, caption, name, details = [] }, settings) {
  const text = () => JSON.stringify(settings, (_, /** @type {unknown} */ value) => value ?? undefined, 2);
  const onclick = () => openDialog({ title: name, body: () => listing(text()) });
  return h(
    `button.box.${kind}`,
    { type: "button", onclick },
    h("small", {}, caption),
    h("span", {}, name),
    details.filter(Boolean).map((detail) => h("small.clipped", { title: detail }, detail)),
  );
}
