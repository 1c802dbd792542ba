// Dialogs. The browser's own element keeps focus inside, closes on Escape and gives focus back.

import { fields, h, render } from "./dom.js";
import { explain } from "./format.js";
import { button, isRepeated } from "./parts.js";
import { announce, refresh, toast } from "./view.js";

/** @import { Child } from "./dom.js" */
/** @import { Warning } from "./view.js" */

/**
 * @param {object} dialog
 * @param {string} dialog.title
 * @param {() => Child} dialog.body
 * @param {string | (() => string)} [dialog.confirm] The label of the button that submits it.
 * @param {boolean} [dialog.danger]
 * @param {boolean} [dialog.wide]
 * @param {(values: Record<string, string>) => void} [dialog.changed]
 * @param {(values: Record<string, string>, form: HTMLFormElement) => Promise<Child | Warning>} [dialog.submit]
 *   Gives what to say, or null to stay open. If it fails, the dialog stays open with the error and all that was typed.
 * @returns {() => void} Draws the body again.
 */
export function openDialog({ title, body, confirm, danger, wide, changed, submit }) {
  const element = document.createElement("dialog");
  let busy = false;
  let failure = "";

  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    if (busy || !submit) return;
    busy = true;
    failure = "";
    draw();
    try {
      const outcome = await submit(fields(event), /** @type {HTMLFormElement} */ (event.currentTarget));
      if (outcome !== null) element.close();
      announce(outcome);
    } catch (error) {
      failure = explain(error);
      if (!element.open) toast("bad", failure);
    }
    busy = false;
    draw();
    await refresh();
  }

  /** @param {Event} event */
  function oninput(event) {
    failure = "";
    changed?.(fields(event));
    draw();
  }

  function draw() {
    const onclick = (/** @type {Event} */ event) => isRepeated(event) && event.preventDefault();
    const props = { class: danger ? "danger" : "primary", "aria-disabled": busy && "true", onclick };
    const label = typeof confirm === "function" ? confirm() : confirm;
    render(
      element,
      h(
        "form",
        { onsubmit, oninput },
        h("h2", {}, title),
        h("div.body", {}, body()),
        h("p.failure", { role: "alert" }, failure),
        h(
          "footer",
          {},
          button(label && !busy ? "Cancel" : "Close", () => element.close()),
          label && h("button", props, busy ? "Working…" : label),
        ),
      ),
    );
  }

  element.ariaLabel = title;
  element.classList.toggle("wide", Boolean(wide));
  element.addEventListener("close", () => element.remove());
  draw();
  document.body.append(element);
  element.showModal();
  return draw;
}

export function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}
