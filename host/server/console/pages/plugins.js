import { all, get, may, path, send } from "../api.js";
import { openDialog } from "../dialog.js";
import { h } from "../dom.js";
import { button, code, empty, field, heading, input, link, listed, muted, pipelineLink, table, tag } from "../parts.js";
import { Warning } from "../view.js";

/** @returns {import("../view.js").Screen} */
export const plugins = () => ({ title: "Plugins", live: true, draw });

async function draw() {
  /** @type {StoredPlugin[]} */
  const items = await all("/plugins");
  const help = [
    code("millrace plugin new"),
    " starts one in Rust, Python, JavaScript, C or Go, and ",
    code("millrace plugin build"),
    " makes the file to upload.",
  ];
  return [
    heading("Plugins", { note: "Your own code. The standard plugins are built in.", actions: uploadButton() }),
    h(
      "div.card",
      {},
      items.length
        ? table(
            "Plugins",
            items,
            [
              ["Plugin", (it) => h("strong", {}, link(path`/plugins/${it.name}`, it.name)), "lead"],
              ["Active", (it) => (it.active === null ? muted("None") : `Version ${it.active}`)],
              ["Latest", (it) => (it.latest === it.active ? muted("The same") : tag("busy", `Version ${it.latest}`))],
              [
                "Used by",
                (it) => (it.used_by.length ? listed(it.used_by.map(pipelineLink)) : muted("No pipeline")),
                "whole",
              ],
            ],
            { row: (it) => ({ key: it.name }) },
          )
        : empty("No plugins of your own yet", help),
    ),
  ];
}

/** @param {string} [plugin] Default: the user names it. */
export function uploadButton(plugin) {
  const label = plugin ? "Upload a version…" : "Upload a plugin…";
  return may("admin") && button(label, () => askToUpload(plugin), { kind: "primary", picture: "upload" });
}

/** @param {string} [plugin] */
function askToUpload(plugin) {
  /** @param {Event} event */
  function suggestName(event) {
    const { files, form } = /** @type {HTMLInputElement} */ (event.target);
    const name = form?.elements.namedItem("plugin");
    if (name instanceof HTMLInputElement) name.value ||= files?.[0]?.name.replace(/\.wasm$/, "") ?? "";
  }
  openDialog({
    title: plugin ? `Upload a version of ${plugin}` : "Upload a plugin",
    confirm: "Upload",
    body: () => [
      h("p", {}, "The file is checked, compiled and stored. No pipeline uses it until you activate it."),
      field(
        "WebAssembly file",
        h("input", { type: "file", name: "file", accept: ".wasm", required: true, onchange: suggestName }),
      ),
      !plugin &&
        field(
          "Name",
          input({ name: "plugin", required: true, pattern: "[\\w\\-]{1,63}" }),
          "Letters, digits, _ and -.",
        ),
    ],
    async submit(values, form) {
      const name = plugin ?? values.plugin ?? "";
      /** @type {PluginVersion} */
      const stored = await send("PUT", path`/plugins/${name}`, {
        body: /** @type {File} */ (new FormData(form).get("file")),
      });
      location.hash = path`/plugins/${name}`;
      /** @type {StoredPlugin} */
      const { has_standard_name } = await get(path`/plugins/${name}`);
      const said = `Stored as version ${stored.version} of ${name}.`;
      return has_standard_name
        ? new Warning(`${said} That is the name of a standard plugin, whose place it would take.`)
        : said;
    },
  });
}
