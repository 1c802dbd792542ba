import { all, get, may, path, send } from "../api.js";
import { h, part } from "../dom.js";
import { bytes, explain } from "../format.js";
import {
  ago,
  button,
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
import { askToActivate, askToRestore, askToRollBack } from "./swap.js";

/** @import { Route, Screen } from "../view.js" */

/** @type {(route: Route) => Screen} */
export function plugin({ segments: [, name = ""] }) {
  /** @type {{ version: number, against: number | null, stop: AbortController, report?: RunReport, failure?: string } | null} */
  let diff = null;
  const leave = () => {
    diff?.stop.abort();
    diff = null;
  };

  /** @type {(version: number, against: number | null) => Promise<void>} */
  async function compare(version, against) {
    leave();
    const mine = (diff = { version, against, stop: new AbortController() });
    void refresh().then(() => part("diff")?.scrollIntoView({ block: "nearest" }));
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
    // It compared with metrics that another version made.
    if (diff?.against !== it.active) leave();
    if (!diff) return null;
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
      "Comparing the versions…",
      "The live metrics stay as they are. This takes about as long as two resets.",
      h("progress"),
    );
    const panel = section(
      `What version ${version} would change`,
      actions,
      h("div", { "aria-live": "polite" }, failure ? notice("bad", "The diff failed", failure) : !report && waiting),
      report && [
        difference(report.tables),
        h("p.foot", {}, "Compared with the active version ", ago(report.started_at), "."),
      ],
    );
    return h("div", { id: "diff" }, panel);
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
        button("Diff", () => compare(version, it.active), { name: `Diff version ${version}` }),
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
      it.has_standard_name && standardNotice(it),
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
  return { title: name, live: true, draw, leave };
}

/** @param {StoredPlugin} it */
function standardNotice(it) {
  if (it.active === null) {
    const detail = `Activating a version replaces the standard ${it.name} in every pipeline that uses it.`;
    return notice("warn", "A standard plugin has this name", detail);
  }
  const restore = may("admin") && button("Restore the standard plugin…", () => askToRestore(it));
  return notice("warn", `This replaces the standard ${it.name}`, "Every step that names it runs this code.", restore);
}
