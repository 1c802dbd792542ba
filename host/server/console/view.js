// Shows the present page, and keeps it up to date.

import { Problem } from "./api.js";
import { h, part, render } from "./dom.js";
import { explain } from "./format.js";
import { button, empty, heading, link, notice } from "./parts.js";

/** @import { Child } from "./dom.js" */
/** @typedef {{ address: string, segments: string[], query: Record<string, string> }} Route */
/**
 * @typedef {object} Screen
 * @property {string} title
 * @property {() => Promise<Child>} draw Fetches what the page shows, and describes it.
 * @property {boolean} [live] Whether to draw it again and again.
 * @property {() => void} [leave]
 */

const INTERVAL_MS = 2000;
const TOAST_MS = 8000;

/** @type {{ screen: Screen, key: string, drawn: boolean } | null} */
let current = null;
let shownKey = "";
let refreshes = 0;
let timer = 0;

/**
 * @param {Screen} screen
 * @param {string} key With the same key as the last, the page is updated in place and focus stays where it is.
 */
export function show(screen, key) {
  current?.screen.leave?.();
  current = { screen, key, drawn: false };
  document.title = `${screen.title} · Millrace`;
  part("main").ariaBusy = "true";
  return refresh();
}

export async function refresh() {
  if (!current) return;
  const [page, mine, began, main] = [current, ++refreshes, performance.now(), part("main")];
  clearTimeout(timer);
  const outcome = await page.screen.draw().then(
    (content) => ({ content }),
    (/** @type {unknown} */ error) => ({ error }),
  );
  if (mine !== refreshes) return;

  const lasting =
    "error" in outcome && outcome.error instanceof Problem && [400, 403, 404].includes(outcome.error.status);
  const outdated = "error" in outcome && page.drawn && !lasting;
  render(
    part("trouble"),
    outdated && notice("warn", "This page is out of date", `${explain(outcome.error)} Trying again…`),
  );
  if (!outdated) {
    const content = "error" in outcome ? failure(page.screen, outcome.error, lasting) : outcome.content;
    const hadFocus = main.contains(document.activeElement);
    render(main, h("div.page", { key: page.key }, content));
    page.drawn = "content" in outcome;
    if (page.key !== shownKey) {
      scrollTo(0, 0);
      const first = /** @type {HTMLElement | null} */ (main.querySelector("[autofocus]"));
      (first ?? (shownKey ? main : null))?.focus({ preventScroll: true });
    } else if (hadFocus && !main.contains(document.activeElement)) main.focus({ preventScroll: true });
    shownKey = page.key;
  }
  main.ariaBusy = null;

  // A slow server is asked less often.
  if (!lasting && (page.screen.live || "error" in outcome)) {
    timer = setTimeout(() => document.hidden || refresh(), Math.max(INTERVAL_MS, 2 * (performance.now() - began)));
  }
}

document.addEventListener("visibilitychange", () => document.hidden || refresh());

/** @type {(screen: Screen, error: unknown, lasting: boolean) => Child} */
function failure(screen, error, lasting) {
  const way = lasting ? link("/", "Go to the overview") : button("Try again", refresh);
  return [heading(screen.title), h("div.card", {}, empty("This page cannot be shown", explain(error), way))];
}

/** What an action gives that has succeeded, but not as the user may think. */
export class Warning {
  /** @param {Child} message */
  constructor(message) {
    this.message = message;
  }
}

/**
 * Says what came of an action. A success goes by itself, a failure with the next action, and a warning only when it is
 * dismissed.
 * @param {"good" | "warn" | "bad"} tone
 * @param {Child} message
 */
export function toast(tone, message) {
  const element = document.createElement("div");
  const list = part("toasts");
  element.className = `toast ${tone}`;
  render(element, [
    h("p", {}, message),
    button("Dismiss", () => element.remove(), { kind: "bare", picture: "remove" }),
  ]);
  for (const earlier of list.querySelectorAll(".good, .bad")) earlier.remove();
  list.append(element);
  if (list.children.length > 3) list.firstElementChild?.remove();
  if (tone === "good") setTimeout(() => element.matches(":hover, :focus-within") || element.remove(), TOAST_MS);
}

/** @param {Child | Warning} outcome */
export function announce(outcome) {
  if (outcome instanceof Warning) toast("warn", outcome.message);
  else if (outcome) toast("good", outcome);
}

/** @param {() => Promise<Child | Warning>} action Gives what to say when it has succeeded. */
export async function act(action) {
  await action().then(announce, (/** @type {unknown} */ error) => toast("bad", explain(error)));
  await refresh();
}
