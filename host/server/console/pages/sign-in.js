import { signIn } from "../api.js";
import { fields, h } from "../dom.js";
import { explain } from "../format.js";
import { code, field } from "../parts.js";
import { refresh } from "../view.js";

/** @type {(proceed: () => unknown, failure?: string) => import("../view.js").Screen} */
export function signInScreen(proceed, failure) {
  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    try {
      await signIn(fields(event).key ?? "");
      proceed();
    } catch (error) {
      failure = explain(error);
      await refresh();
    }
  }
  const key = { name: "key", type: "password", required: true, autofocus: true, autocomplete: "current-password" };
  return {
    title: "Sign in",
    draw: async () =>
      h(
        "form.card.sign-in",
        { onsubmit },
        h("img", { src: "console/icon.svg", alt: "" }),
        h("h1", {}, "Sign in to Millrace"),
        field("API key", h("input", key)),
        h("p.failure", { role: "alert" }, failure),
        h("button.primary", {}, "Sign in"),
        h(
          "p.muted",
          {},
          "Use the key that ",
          code("millrace serve"),
          " printed when it first started, the one in ",
          code("MILLRACE_API_KEY"),
          ", or one made with ",
          code("millrace keys"),
          ".",
        ),
      ),
  };
}
