// The pieces that pages are made of.

import { amended, path, withQuery } from "./api.js";
import { fields, h } from "./dom.js";
import { capital, count, moment, relative } from "./format.js";

/** @import { Child, Children, Props } from "./dom.js" */
/** @typedef {"good" | "warn" | "bad" | "busy" | "plain"} Tone */

const ICONS = {
  run: "M5 3l8 5-8 5z",
  abort: "M4 4h8v8H4z",
  pause: "M5.5 3.5v9M10.5 3.5v9",
  resume: "M3.5 3.5v9M7 3.5l6 4.5-6 4.5z",
  reset: "M2.5 2.5v3.5H6M2.9 6A5.5 5.5 0 1 1 2.7 9.5",
  upload: "M8 10.5v-8M4.5 6L8 2.5 11.5 6M2.5 11v2.5h11V11",
  remove: "M4 4l8 8M12 4l-8 8",
  good: "M3.5 8.5l3 3 6-7",
  warn: "M8 2.5l6 11H2zM8 7v2.5M8 11.5v.1",
  bad: "M4 4l8 8M12 4l-8 8",
  busy: "M8 2.5A5.5 5.5 0 1 1 2.5 8",
  plain: "M4 8h8",
  explain: "M7 2.5a4.5 4.5 0 1 0 0 9a4.5 4.5 0 0 0 0-9M10.3 10.3l3.2 3.2",
};

/** @type {Record<RunState, Tone>} */
export const RUN_TONES = {
  waiting: "plain",
  processing: "busy",
  complete: "good",
  error: "bad",
  aborted: "plain",
  timeout: "bad",
};

/** @param {keyof typeof ICONS} name */
export const icon = (name) =>
  h(`svg.icon.icon-${name}`, { viewBox: "0 0 16 16", "aria-hidden": "true" }, h("path", { d: ICONS[name] }));

/** @type {(tone: Tone, text: string, title?: string | null) => Child} */
export const tag = (tone, text, title) => h(`span.tag.${tone}`, { title }, text);

/** @param {RunState} state */
export const status = (state) => h(`span.status.${RUN_TONES[state]}`, {}, icon(RUN_TONES[state]), capital(state));

/** @type {(content?: Child) => Child} */
export const muted = (content = "–") => h("span.muted", {}, content);

/** @param {Child} content */
export const code = (content) => h("code", {}, content);

/** @type {(address: string, ...content: Children) => Child} */
export const link = (address, ...content) => h("a", { href: `#${address}` }, content);

/** @param {string} name */
export const pipelineLink = (name) => link(path`/pipelines/${name}`, name);

/** @param {number} id */
export const runLink = (id) => link(path`/runs/${id}`, `Run ${id}`);

/** @param {Children} items */
export const listed = (items) => items.map((item, index) => [index > 0 && ", ", item]);

/** @param {string} time */
export const ago = (time) => h("time", { datetime: time, title: moment(time) }, relative(time));

/** @param {string} time */
export const at = (time) => h("time", { datetime: time, title: relative(time) }, moment(time));

/** @param {number} number */
export const figure = (number) => (number ? count(number) : muted("0"));

/** @param {string | null | undefined} value */
export const cell = (value) => (typeof value === "string" ? value : h("i.muted", {}, "null"));

/**
 * Whether it is the second click of a double click, which must not act again, or act on what the first has put there.
 * @param {Event} event
 */
export const isRepeated = (event) => event instanceof MouseEvent && event.detail > 1;

/**
 * A tenant's name, in quotes if spaces around it would not show.
 * @param {string | null} name
 */
export const tenantName = (name) => (name === null || (name && name === name.trim()) ? cell(name) : `“${name}”`);

/** @param {string[]} names */
export const chips = (names) =>
  h(
    "ul.chips",
    {},
    names.map((name) => h("li", {}, code(name))),
  );

/**
 * One that is `off` keeps its focus, which a disabled one would lose.
 * @param {string} label
 * @param {() => unknown} action
 * @param {{ kind?: string, picture?: keyof typeof ICONS, off?: boolean, name?: string }} [options]
 *   `kind` is `primary`, `danger`, `quiet` or `bare`, which shows only the picture. `name` is for screen readers.
 */
export function button(label, action, { kind, picture, off, name } = {}) {
  const bare = kind === "bare";
  const props = {
    type: "button",
    class: kind,
    title: bare && label,
    "aria-label": name ?? (bare && label),
    "aria-disabled": off && "true",
    onclick: (/** @type {Event} */ event) => off || isRepeated(event) || action(),
  };
  return h("button", props, picture && icon(picture), !bare && label);
}

/**
 * @param {Child} title
 * @param {{ parent?: [string, string], beside?: Child, note?: Child, actions?: Child }} [options]
 */
export function heading(title, { parent, beside, note, actions } = {}) {
  return h(
    "div.heading",
    {},
    h(
      "div",
      {},
      parent && h("p.parent", {}, link(parent[0], parent[1]), " /"),
      h("div.title", {}, h("h1", {}, title), beside),
      note && h("p.muted", {}, note),
    ),
    h("div.actions", {}, actions),
  );
}

/** @type {(title: string, aside: Child, ...content: Children) => Child} */
export const section = (title, aside, ...content) =>
  h(
    "section.card",
    { key: title, "aria-label": title },
    h("header", {}, h("h2", {}, title), h("div.actions", {}, aside)),
    content,
  );

/** @type {(title: string, help: Child, action?: Child) => Child} */
export const empty = (title, help, action) => h("div.empty", {}, h("strong", {}, title), h("p", {}, help), action);

/** @type {(tone: Tone, title: string, detail: Child, action?: Child) => Child} */
export const notice = (tone, title, detail, action) =>
  h(`div.notice.${tone}`, { key: title }, icon(tone), h("div", {}, h("strong", {}, title), h("p", {}, detail)), action);

/** @param {[string, Child, Child?][]} items Each a label, a value and a remark. */
export const tiles = (items) =>
  h(
    "dl.tiles",
    {},
    items.map(([label, value, remark]) =>
      h("div", {}, h("dt", {}, label), h("dd.value", {}, value), remark && h("dd.muted", {}, remark)),
    ),
  );

/** @param {string} text */
export const listing = (text) => h("pre", { tabindex: 0 }, text);

/** @type {(label: string, control: Child, help?: Child) => Child} */
export const field = (label, control, help) =>
  h("div.field", {}, h("label", {}, h("span", {}, label), control), help && h("small", {}, help));

/** @type {(name: string, label: string, help: string) => Child} */
export const checkbox = (name, label, help) =>
  h("label.check", {}, h("input", { type: "checkbox", name }), h("span", {}, label, h("small", {}, help)));

/**
 * A form whose fields are the parameters of the page's address. Changing one leads to the first page.
 * @param {(values: Record<string, string>, changed: string) => Query} toQuery What to change in the address.
 * @param {Children} content
 */
export function filters(toQuery, ...content) {
  /** @param {Event} event */
  function onchange(event) {
    const changed = /** @type {HTMLInputElement} */ (event.target).name;
    location.replace(amended(toQuery(fields(event), changed)));
  }
  return h("form.filters", { onchange, onsubmit: (event) => event.preventDefault(), "aria-label": "Filters" }, content);
}

/** @param {Props} props */
export const input = (props) =>
  h("input", { autocomplete: "off", autocapitalize: "off", spellcheck: "false", ...props });

/** @type {(props: Props, options: [string, string][]) => Child} */
export const select = (props, options) =>
  h(
    "select",
    props,
    options.map(([value, text]) => h("option", { value, key: value }, text)),
  );

/** @type {(id: string, values: string[]) => Child} */
export const suggestions = (id, values) =>
  h(
    "datalist",
    { id },
    values.map((value) => h("option", { value })),
  );

/**
 * On a narrow screen each row becomes a card, unless the table is `raw` data, which scrolls.
 * @template T
 * @param {string} label
 * @param {T[]} rows
 * @param {[title: string, show: (row: T) => Child, kind?: string][]} columns
 * @param {{ row?: (row: T) => Props, raw?: boolean, header?: (title: string, index: number) => Child }} [options]
 */
export function table(label, rows, columns, { row: propsOf, raw, header } = {}) {
  const head = columns.map(([title, , kind], index) =>
    h("th", { scope: "col", class: kind }, header?.(title, index) ?? h("span", {}, title)),
  );
  const body = rows.map((row) =>
    h(
      "tr",
      propsOf?.(row),
      columns.map(([title, show, kind]) => h("td", { class: kind, "data-label": title }, show(row))),
    ),
  );
  return h(
    "div.scroll",
    raw ? { tabindex: 0, role: "group", "aria-label": label } : {},
    h(
      raw ? "table.raw" : "table.stacked",
      { "aria-label": label },
      h("thead", {}, h("tr", {}, head)),
      h("tbody", {}, body),
    ),
  );
}

/**
 * @param {{ address: string, query: Record<string, string> }} route
 * @param {number | null} next
 * @param {[first: string, further: string]} words
 */
export function pager({ address, query }, next, [first, further]) {
  return (
    (query.cursor !== undefined || next !== null) &&
    h(
      "nav.pager",
      { "aria-label": "Pages" },
      query.cursor !== undefined && link(withQuery(address, { ...query, cursor: null }), `← ${first}`),
      h("span"),
      next !== null && link(withQuery(address, { ...query, cursor: next }), `${further} →`),
    )
  );
}
