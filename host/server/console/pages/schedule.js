// A pipeline's schedules, and their editor.

import { get, may, path, send } from "../api.js";
import { openDialog } from "../dialog.js";
import { h } from "../dom.js";
import { explain, relative } from "../format.js";
import { button, code, empty, field, input, listed, muted, pipelineLink, section, suggestions } from "../parts.js";

/** @typedef {{ id: number, cron: string, zone: string, times: string[], failure: string, timer?: number }} Draft */

const CONTINUOUS = "continuous";
const TYPING_MS = 200;

/** @param {Pipeline} pipeline */
const schedulesOf = ({ definition }) =>
  [definition.schedule ?? []]
    .flat()
    .map((it) => (typeof it === "string" ? { cron: it, zone: "" } : { cron: it.cron, zone: it.zone ?? "" }));

/** @param {Pipeline} pipeline */
export function scheduleSection(pipeline) {
  const after = pipeline.definition.after ?? [];
  const lines = [
    ...schedulesOf(pipeline).map(({ cron, zone }) =>
      h("li", {}, code(cron), cron !== CONTINUOUS && muted(` in ${zone || "UTC"}`)),
    ),
    ...(after.length ? [h("li", {}, "After the success of ", listed(after.map(pipelineLink)))] : []),
  ];
  return section(
    "Schedule",
    may("admin") && button("Edit schedule…", () => edit(pipeline)),
    lines.length ? h("ul.lines", {}, lines) : empty("No schedule", "It runs only when asked."),
  );
}

/** @param {Pipeline} pipeline */
function edit(pipeline) {
  let ids = 0;
  /** @type {(schedule?: { cron: string, zone: string }) => Draft} */
  const draft = (schedule = { cron: "0 0 * * * ?", zone: "" }) => ({ ...schedule, id: ids++, times: [], failure: "" });
  let drafts = schedulesOf(pipeline).map((schedule) => draft(schedule));
  if (!drafts.length) drafts = [draft()];

  /** @param {Draft} it */
  async function preview(it) {
    const [typed, cron, zone] = [it.cron + it.zone, it.cron.trim(), it.zone.trim()];
    const asked = /** @type {Promise<{ times: string[] }>} */ (
      cron === CONTINUOUS ? Promise.resolve({ times: [] }) : get("/schedules/preview", { cron, zone: zone || null })
    );
    const found = await asked.then(
      ({ times }) => ({ times, failure: times.length || cron === CONTINUOUS ? "" : "It never fires again." }),
      (/** @type {unknown} */ error) => ({ times: [], failure: explain(error) }),
    );
    if (it.cron + it.zone === typed) Object.assign(it, found);
    redraw();
  }

  /** @param {Draft} it */
  function editor(it) {
    const typed = (/** @type {"cron" | "zone"} */ name) => (/** @type {Event} */ event) => {
      it[name] = /** @type {HTMLInputElement} */ (event.target).value;
      clearTimeout(it.timer);
      it.timer = setTimeout(() => void preview(it), TYPING_MS);
    };
    const remove = () => {
      drafts = drafts.filter((other) => other !== it);
      redraw();
    };
    const times = it.times.map((time) =>
      h("li", {}, h("time", { datetime: time }, wallClock(time)), muted(relative(time))),
    );
    return h(
      "div.draft",
      { key: it.id },
      h(
        "div.pair",
        {},
        field("Cron expression", input({ class: "mono", value: it.cron, required: true, oninput: typed("cron") })),
        field("Time zone", input({ value: it.zone, list: "zones", placeholder: "UTC", oninput: typed("zone") })),
        button("Remove this schedule", remove, { kind: "bare", picture: "remove" }),
      ),
      h(
        "div",
        { "aria-live": "polite" },
        h("p.failure", {}, it.failure),
        it.cron === CONTINUOUS && h("p.muted", {}, "It runs again and again."),
        h("ol.times", { "aria-label": "Next starts" }, times),
      ),
    );
  }

  const add = () => {
    const added = draft();
    drafts.push(added);
    return preview(added);
  };
  const redraw = openDialog({
    title: `Schedule of ${pipeline.name}`,
    confirm: "Save",
    body: () => [
      h("p", {}, "Write Quartz cron (seconds first), Unix cron (five fields) or ", code(CONTINUOUS), "."),
      h("div.body", {}, drafts.length ? drafts.map(editor) : muted("With no schedule, it runs only when asked.")),
      h("div", {}, button("Add a schedule", add)),
      suggestions("zones", Intl.supportedValuesOf("timeZone")),
    ],
    async submit() {
      const schedules = drafts.map(({ cron, zone }) =>
        zone.trim() ? { cron: cron.trim(), zone: zone.trim() } : cron.trim(),
      );
      const schedule = schedules.length > 1 ? schedules : (schedules[0] ?? null);
      await send("PUT", path`/pipelines/${pipeline.name}/schedule`, { body: { schedule } });
      return `Saved the schedule of ${pipeline.name}.`;
    },
  });
  for (const it of drafts) void preview(it);
}

/**
 * As the clocks of the schedule's own zone will show it.
 * @param {string} time
 */
function wallClock(time) {
  const day = new Date(time.slice(0, 10)).toLocaleDateString(undefined, { weekday: "short", timeZone: "UTC" });
  return `${day} ${time.slice(0, 10)} ${time.slice(11, 19)} ${time.slice(19).replace(/Z|\+00:00/, "UTC")}`;
}
