// What an operator can do to a pipeline or a run, from any page.

import { may, path, send } from "./api.js";
import { openDialog } from "./dialog.js";
import { h } from "./dom.js";
import { instant, localZone } from "./format.js";
import { button, checkbox, code, field, input, listed, runLink, suggestions } from "./parts.js";
import { act } from "./view.js";

/**
 * The same four buttons whatever the state, so that an update never puts another under the pointer.
 * @param {Pipeline} pipeline
 * @param {"bare"} [kind]
 */
export function pipelineActions(pipeline, kind) {
  const { name, paused, running } = pipeline;
  const [toggle, toggling] = paused
    ? /** @type {const} */ (["resume", "Resume"])
    : /** @type {const} */ (["pause", "Pause"]);
  const pause = async () => {
    await send("POST", path`/pipelines/${name}/${toggle}`);
    return paused ? `Resumed ${name}.` : `Paused ${name}. It runs only when asked.`;
  };
  return (
    may("operate") && [
      button("Run", () => act(() => startRun(name)), { kind: kind ?? "primary", picture: "run", name: `Run ${name}` }),
      button("Abort", () => abort(running), { kind, picture: "abort", name: `Abort ${name}`, off: !running.length }),
      button(toggling, () => act(pause), { kind, picture: toggle, name: `${toggling} ${name}` }),
      button("Reset…", () => askToReset(pipeline), { kind, picture: "reset", name: `Reset ${name}` }),
    ]
  );
}

/** @param {string} name */
export async function startRun(name) {
  /** @type {Run} */
  const run = await send("POST", path`/pipelines/${name}/runs`);
  return [runLink(run.id), ` of ${name} has started.`];
}

/** @param {Run[]} runs */
export function abort(runs) {
  return act(async () => {
    await Promise.all(runs.map((run) => send("POST", path`/runs/${run.id}/abort`)));
    return ["Stopping ", listed(runs.map((run) => runLink(run.id))), ". What is committed stands."];
  });
}

/** @param {Pipeline} pipeline */
export const checkpointsOf = (pipeline) => pipeline.outputs.flatMap((output) => output.checkpoints);

/** @param {Pipeline} pipeline */
export const tenantsOf = (pipeline) => [...new Set(checkpointsOf(pipeline).flatMap(({ tenant }) => tenant ?? []))];

/** @param {Pipeline} pipeline */
export function askToReset(pipeline) {
  const {
    name,
    definition: { source, outputs },
  } = pipeline;
  const tables = [...new Set(Object.values(outputs).flatMap((output) => output.table ?? []))];
  openDialog({
    title: `Reset ${name}?`,
    confirm: "Reset",
    danger: true,
    body: () => [
      h(
        "p",
        {},
        "These tables are rebuilt from the source, with every pipeline that writes them. ",
        "Readers see the old metrics until the new ones are complete.",
      ),
      h(
        "ul.chips",
        {},
        tables.map((table) => h("li", {}, code(table))),
      ),
      source.tenant && field("Tenant", input({ name: "tenant", list: "tenants", placeholder: "All tenants" })),
      suggestions("tenants", tenantsOf(pipeline)),
      source.time &&
        h(
          "div.pair",
          {},
          field("From", input({ name: "from", type: "datetime-local" }), "Empty for the beginning."),
          field("Before", input({ name: "to", type: "datetime-local" }), `Times are in ${localZone}.`),
        ),
      checkbox("allow_loss", "Allow loss of history", "Also removes metrics whose raw rows no longer exist."),
    ],
    async submit({ tenant, from, to, allow_loss }) {
      const query = {
        reset: true,
        tenant: tenant || null,
        from: instant(from),
        to: instant(to),
        allow_loss: !!allow_loss,
      };
      /** @type {Run} */
      const run = await send("POST", path`/pipelines/${name}/runs`, { query });
      return [runLink(run.id), ` is resetting ${name}.`];
    },
  });
}
