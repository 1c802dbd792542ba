// Dialogs. The browser's own element keeps focus inside, closes on Escape and gives focus back.

import { fields, h, render } from "./dom.js";
import { explain } from "./format.js";
import { button } from "./parts.js";
import { refresh, toast } from "./view.js";

/** @import { Child } from "./dom.js" */

/**
 * @param {object} dialog
 * @param {string} dialog.title
 * @param {() => Child} dialog.body
 * @param {string} [dialog.confirm] The label of the button that submits it.
 * @param {boolean} [dialog.danger]
 * @param {(values: Record<string, string>, form: HTMLFormElement) => Promise<Child>} [dialog.submit]
 *   Gives what to say. If it fails, the dialog stays open with the error and all that was typed.
 * @returns {() => void} Draws the body again.
 */
export function openDialog({ title, body, confirm, danger, submit }) {
  const element = document.createElement("dialog");
  let [busy, failure] = [false, ""];

  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    if (busy || !submit) return;
    [busy, failure] = [true, ""];
    draw();
    try {
      const message = await submit(fields(event), /** @type {HTMLFormElement} */ (event.currentTarget));
      element.close();
      toast("good", message);
    } catch (error) {
      failure = explain(error);
      if (!element.open) toast("bad", failure);
    }
    busy = false;
    draw();
    await refresh();
  }

  function draw() {
    const props = { class: danger ? "danger" : "primary", "aria-disabled": busy && "true" };
    render(
      element,
      h(
        "form",
        { onsubmit },
        h("h2", {}, title),
        h("div.body", {}, body()),
        h("p.failure", { role: "alert" }, failure),
        h(
          "footer",
          {},
          button(confirm && !busy ? "Cancel" : "Close", () => element.close()),
          confirm && h("button", props, busy ? "Working…" : confirm),
        ),
      ),
    );
  }

  element.ariaLabel = title;
  element.addEventListener("close", () => element.remove());
  draw();
  document.body.append(element);
  element.showModal();
  return draw;
}

export function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}
