// Changing which version of a plugin is active. Each request names the version that its dialog did.

import { all, path, send } from "../api.js";
import { openDialog } from "../dialog.js";
import { h } from "../dom.js";
import { counted } from "../format.js";
import { checkbox, chips, notice } from "../parts.js";
import { Reset, outcome } from "../reset.js";
import { act } from "../view.js";

/** @typedef {{ verb: string, preposition: string, route: string, target: string }} Swap `target` is its name in a reset. */

/** @type {(plugin: StoredPlugin, version: number) => Promise<void>} */
export const askToActivate = (plugin, version) =>
  act(() => askToSwap(plugin, version, { verb: "Activate", preposition: "", route: "activate", target: `${version}` }));

/** @type {(plugin: StoredPlugin, version: number) => Promise<void>} */
export const askToRollBack = (plugin, version) =>
  act(() =>
    askToSwap(plugin, version, {
      verb: "Roll back",
      preposition: " to",
      route: "rollback",
      target: `previous:${version}`,
    }),
  );

/** @type {(plugin: StoredPlugin, version: number, swap: Swap) => Promise<null>} */
async function askToSwap(plugin, version, { verb, preposition, route, target }) {
  const { name, used_by } = plugin;
  /** @type {Pipeline[]} */
  const pipelines = await all("/pipelines");
  const users = pipelines.filter((it) => used_by.includes(it.name));
  const reset = new Reset();
  const redraw = openDialog({
    title: `${verb}${preposition} version ${version} of ${name}?`,
    confirm: verb,
    body: () => [
      plugin.has_standard_name &&
        plugin.active === null &&
        notice("warn", `This replaces the standard ${name}`, "This page will have a button that restores it."),
      users.length ? consequences(users) : h("p", {}, "No pipeline uses this plugin yet."),
      users.length > 0 &&
        checkbox(
          "reset",
          `Also reset ${counted(users.length, "pipeline")}`,
          "The version and the rebuilt metrics take effect together.",
        ),
      reset.progress(),
    ],
    async submit(values) {
      if (values.reset) {
        const run = await reset.carryOut("/reset", { activate: `${name}@${target}` }, redraw);
        return outcome(run, `has made version ${version} of ${name} active, and reset ${run.pipeline}`);
      }
      await send("POST", path`/plugins/${name}/${route}`, { query: { version } });
      return `Version ${version} of ${name} is active.`;
    },
  });
  return null;
}

/** @param {Pipeline[]} users */
function consequences(users) {
  const rebuilt = users.filter((it) => it.definition.rebuild_stale).map((it) => it.name);
  const kept = users.map((it) => it.name).filter((name) => !rebuilt.includes(name));
  return [
    h("p", {}, "Runs take it up at their next checkpoint."),
    rebuilt.length > 0 && [
      h("p.warn", {}, "These have rebuild_stale, so their stored metrics are rewritten even without a reset:"),
      chips(rebuilt),
    ],
    kept.length > 0 && [
      h("p", {}, "The stored metrics of these stay as they are, marked stale until a reset:"),
      chips(kept),
    ],
  ];
}

/** @param {StoredPlugin} plugin */
export function askToRestore({ name, used_by }) {
  openDialog({
    title: `Restore the standard ${name}?`,
    confirm: "Restore",
    danger: true,
    body: () => [
      h("p", {}, "Every uploaded version is deleted; download any that you want to keep."),
      used_by.length > 0 && [h("p", {}, "These run the standard plugin again:"), chips(used_by)],
    ],
    async submit() {
      await send("DELETE", path`/plugins/${name}`);
      location.hash = "/plugins";
      return `The standard ${name} is back.`;
    },
  });
}
