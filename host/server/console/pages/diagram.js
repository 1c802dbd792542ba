// A pipeline's steps: a line from the source through the shared steps, and under it a tree with a line for each output.

import { openDialog } from "../dialog.js";
import { h } from "../dom.js";
import { counted } from "../format.js";
import { listing } from "../parts.js";

/** @import { Child } from "../dom.js" */

/** @param {Pipeline} pipeline */
export function diagram({ definition: { source, steps = [], outputs } }) {
  const joins = source.joins?.length ?? 0;
  const facts = ["Source", source.cursor && `by ${source.cursor}`, joins && counted(joins, "join")].filter(Boolean);

  /** @type {(parent: string | null) => Child} */
  function branches(parent) {
    const fed = Object.entries(outputs).filter(([, output]) => (output.from ?? null) === parent);
    return (
      fed.length > 0 &&
      h(
        "ul",
        {},
        fed.map(([name, { steps = [], ...output }]) => {
          const end = output.table
            ? box("table", "Table", output.table, output)
            : box("partial", "Partial result", name, output);
          return h(
            "li",
            { key: name },
            h("ol", { "aria-label": `Output ${name}` }, steps.map(step), end),
            branches(name),
          );
        }),
      )
    );
  }

  return h(
    "div.diagram",
    {},
    h(
      "ol",
      { "aria-label": "Source and shared steps" },
      box("source", facts.join(" · "), source.table ?? "A query", source),
      steps.map(step),
    ),
    branches(null),
  );
}

/** @param {Step} it */
const step = (it) => box("step", it.version ? `Step · version ${it.version}` : "Step", it.plugin, it);

/** @type {(kind: string, caption: string, name: string, settings: object) => Child} */
function box(kind, caption, name, settings) {
  const text = () => JSON.stringify(settings, (_, /** @type {unknown} */ value) => value ?? undefined, 2);
  const onclick = () => openDialog({ title: name, body: () => listing(text()) });
  return h(
    "li",
    {},
    h(`button.box.${kind}`, { type: "button", onclick }, h("small", {}, caption), h("span", {}, name)),
  );
}
