// What an operator can do to a pipeline or a run, from any page.

import { may, path, send } from "./api.js";
import { button, listed, runLink } from "./parts.js";
import { askToReset } from "./reset.js";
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
