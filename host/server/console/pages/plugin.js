import { all, get, may, path, send } from "../api.js";
import { openDialog } from "../dialog.js";
import { h } from "../dom.js";
import { bytes, counted, explain } from "../format.js";
import {
  ago,
  button,
  checkbox,
  code,
  empty,
  heading,
  listed,
  notice,
  listing,
  pipelineLink,
  runLink,
  section,
  table,
  tag,
} from "../parts.js";
import { refresh } from "../view.js";
import { difference } from "./difference.js";
import { uploadButton } from "./plugins.js";

/** @import { Route, Screen } from "../view.js" */

/** @type {(route: Route) => Screen} */
export function plugin({ segments: [, name = ""] }) {
  /** @type {{ version: number, stop: AbortController, report?: RunReport, failure?: string } | null} */
  let diff = null;
  const leave = () => {
    diff?.stop.abort();
    diff = null;
  };

  /** @param {number} version */
  async function compare(version) {
    leave();
    const mine = (diff = { version, stop: new AbortController() });
    void refresh();
    const found = await send("POST", path`/plugins/${name}/diff`, {
      query: { version, samples: 5 },
      signal: mine.stop.signal,
    }).then(
      (report) => ({ report }),
      (/** @type {unknown} */ error) => ({ failure: explain(error) }),
    );
    Object.assign(mine, found);
    if (diff === mine) await refresh();
  }

  /** @param {StoredPlugin} it */
  function diffSection(it) {
    if (!diff || diff.version === it.active) return null;
    const { version, report, failure } = diff;
    const close = () => {
      leave();
      return refresh();
    };
    const actions = [
      button(report || failure ? "Close" : "Cancel", close),
      report &&
        may("admin") &&
        button(`Activate version ${version}…`, () => askToActivate(it, version), { kind: "primary" }),
    ];
    const waiting = empty(
      "Rebuilding aside…",
      "The live metrics stay as they are. This takes as long as a reset.",
      h("progress"),
    );
    return section(
      `What version ${version} would change`,
      actions,
      h("div", { "aria-live": "polite" }, failure ? notice("bad", "The diff failed", failure) : !report && waiting),
      report && difference(report.tables),
    );
  }

  async function draw() {
    /** @type {[StoredPlugin, PluginVersion[], Page<PluginLog>]} */
    const [it, versions, logs] = await Promise.all([
      get(path`/plugins/${name}`),
      all(path`/plugins/${name}/versions`),
      get(path`/plugins/${name}/logs`, { limit: 3 }),
    ]);
    const { previous } = it;
    const controls = (/** @type {PluginVersion} */ { version, active }) => [
      !active &&
        may("operate") &&
        it.used_by.length > 0 &&
        button("Diff", () => compare(version), { name: `Diff version ${version}` }),
      !active &&
        may("admin") &&
        button("Activate…", () => askToActivate(it, version), { name: `Activate version ${version}` }),
      h("a.button.quiet", { href: path`api/v1/plugins/${name}/versions/${version}`, download: true }, "Download"),
    ];
    return [
      heading(name, {
        parent: ["/plugins", "Plugins"],
        note: it.used_by.length ? ["Used by ", listed(it.used_by.map(pipelineLink))] : "No pipeline uses it.",
        actions: [
          previous !== null &&
            may("admin") &&
            button("Roll back…", () => askToRollBack(it, previous), { picture: "reset" }),
          uploadButton(name),
        ],
      }),
      section(
        "Versions",
        null,
        table(
          "Versions",
          versions,
          [
            [
              "Version",
              (row) => [h("strong", {}, `Version ${row.version}`), " ", row.active && tag("good", "Active")],
              "lead",
            ],
            ["Digest", (row) => h("code", { title: row.digest }, row.digest.slice(0, 12))],
            ["Size", (row) => bytes(row.bytes)],
            ["Uploaded", (row) => [ago(row.created_at), h("small", {}, `by ${row.created_by}`)], "whole"],
            ["Actions", controls, "controls"],
          ],
          { row: (row) => ({ key: row.version }) },
        ),
      ),
      diffSection(it),
      section(
        "Log",
        null,
        logs.items.length
          ? logs.items.map((log) => [
              h("p.foot", {}, runLink(log.run), ` of ${log.pipeline}, `, ago(log.started_at)),
              listing(log.lines.join("\n")),
            ])
          : h("p.foot", {}, "It has printed nothing."),
      ),
    ];
  }
  return { title: name, draw, leave };
}

/** @type {(plugin: StoredPlugin, version: number) => void} */
function askToActivate(plugin, version) {
  askToSwap(plugin, version, "Activate", () =>
    send("POST", path`/plugins/${plugin.name}/activate`, { query: { version } }),
  );
}

/** @type {(plugin: StoredPlugin, version: number) => void} */
function askToRollBack(plugin, version) {
  askToSwap(plugin, version, "Roll back to", () => send("POST", path`/plugins/${plugin.name}/rollback`), "previous");
}

/**
 * @param {StoredPlugin} plugin
 * @param {number} version
 * @param {string} verb
 * @param {() => Promise<PluginVersion>} swap
 * @param {number | "previous"} target How a reset names the version.
 */
function askToSwap({ name, used_by }, version, verb, swap, target = version) {
  openDialog({
    title: `${verb} version ${version} of ${name}?`,
    confirm: verb.replace(/ to$/, ""),
    body: () =>
      used_by.length
        ? [
            h(
              "p",
              {},
              "Runs take it up at their next checkpoint. Stored metrics stay as they are, marked stale until a reset.",
            ),
            h(
              "ul.chips",
              {},
              used_by.map((pipeline) => h("li", {}, code(pipeline))),
            ),
            checkbox(
              "reset",
              `Also reset ${counted(used_by.length, "pipeline")}`,
              "The version and the rebuilt metrics take effect together.",
            ),
          ]
        : h("p", {}, "No pipeline uses this plugin yet."),
    async submit({ reset }) {
      if (!reset) return `Version ${(await swap()).version} of ${name} is active.`;
      /** @type {Run} */
      const run = await send("POST", "/reset", { query: { activate: `${name}@${target}` } });
      location.hash = path`/runs/${run.id}`;
      return `Version ${version} of ${name} becomes active when the reset ends.`;
    },
  });
}
