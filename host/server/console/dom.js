// Describes elements, and brings the page in line with a description by changing only what differs. So an update keeps
// focus, selection, scrolling and what was typed. Strings only ever become text nodes and attribute values.

/** @typedef {{ tag: string, props: Props, children: (View | string)[], paint?: (element: Element) => void }} View */
/** @typedef {View | string | number | null | undefined | false} Leaf */
/** @typedef {Leaf | Children} Child */
/** @typedef {Child[]} Children */
/**
 * Attributes, and: `key`, which identifies an element among its siblings; `on…`, a handler; `--…`, a CSS variable.
 * @typedef {Record<string, string | number | boolean | null | undefined | ((event: Event) => unknown)>} Props
 */

const SVG_TAGS = new Set(["svg", "path", "rect"]);

/** @type {WeakMap<Node, View>} */
const shown = new WeakMap();

/**
 * @param {string} selector A tag and its classes, as in `p.muted`.
 * @param {Props} [props]
 * @param {Children} children
 * @returns {View}
 */
export function h(selector, props = {}, ...children) {
  const [tag = "", ...classes] = selector.split(".");
  const names = [...classes, props.class].filter(Boolean).join(" ");
  return { tag, props: { ...props, class: names || null }, children: flatten(children) };
}

/**
 * An element whose content a library looks after. `paint` is called on every update.
 * @param {string} selector
 * @param {Props} props
 * @param {(element: Element) => void} paint
 * @returns {View}
 */
export const painted = (selector, props, paint) => ({ ...h(selector, props), paint });

/**
 * What is absent keeps its place as empty text, so that its siblings keep theirs.
 * @param {Child} child
 * @returns {(View | string)[]}
 */
function flatten(child) {
  if (Array.isArray(child)) return child.flatMap(flatten);
  if (child === null || child === undefined || child === false) return [""];
  return [typeof child === "number" ? String(child) : child];
}

/**
 * @param {Element} parent
 * @param {Child} content
 */
export function render(parent, content) {
  const identify = (/** @type {View | undefined} */ view, /** @type {number} */ index) =>
    `${view?.tag ?? ""} ${view?.props.key === undefined ? index : `key ${String(view.props.key)}`}`;
  const before = [...parent.childNodes];
  const unused = new Map(before.map((node, index) => [identify(shown.get(node), index), node]));
  const nodes = flatten(content).map((view, index) => {
    const identity = identify(typeof view === "string" ? undefined : view, index);
    const node = unused.get(identity);
    unused.delete(identity);
    if (typeof view !== "string") return update(node instanceof Element ? node : create(view.tag), view);
    if (!(node instanceof Text)) return new Text(view);
    if (node.data !== view) node.data = view;
    return node;
  });
  // Removing comes first, since moving a node takes its focus.
  const kept = new Set(/** @type {Node[]} */ (nodes));
  for (const node of before) if (!kept.has(node)) node.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/** @param {string} tag */
function create(tag) {
  return SVG_TAGS.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
}

/**
 * @param {Element} element
 * @param {View} view
 */
function update(element, view) {
  const before = shown.get(element)?.props ?? {};
  shown.set(element, view);
  if (view.paint) view.paint(element);
  else render(element, view.children);
  for (const name of Object.keys({ ...before, ...view.props })) {
    const value = view.props[name];
    if (name === "key" || value === before[name]) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), dispatch);
    else if (name.startsWith("--")) /** @type {HTMLElement} */ (element).style.setProperty(name, String(value));
    else if (name === "value" && (element instanceof HTMLInputElement || element instanceof HTMLSelectElement)) {
      if (element.value !== value) element.value = String(value ?? "");
    } else if (value === null || value === undefined || value === false) element.removeAttribute(name);
    else element.setAttribute(name, value === true ? "" : String(value));
  }
  return element;
}

/** @param {Event} event */
function dispatch(event) {
  const handler = shown.get(/** @type {Node} */ (event.currentTarget))?.props[`on${event.type}`];
  if (typeof handler === "function") handler(event);
}

/** @param {string} id */
export function part(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * The text fields of the form that is handling an event.
 * @param {Event} event
 * @returns {Record<string, string>}
 */
export function fields(event) {
  const entries = [...new FormData(/** @type {HTMLFormElement} */ (event.currentTarget))];
  return Object.fromEntries(entries.flatMap(([name, value]) => (typeof value === "string" ? [[name, value]] : [])));
}
