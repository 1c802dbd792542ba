// The frame around the pages, and which page an address names.

import { Problem, get, may, presentRoute, session, signIn, signOut } from "./api.js";
import { closeDialogs } from "./dialog.js";
import { h, part, render } from "./dom.js";
import { explain } from "./format.js";
import { audit } from "./pages/audit.js";
import { nodes } from "./pages/nodes.js";
import { overview } from "./pages/overview.js";
import { pipeline } from "./pages/pipeline.js";
import { plugin } from "./pages/plugin.js";
import { plugins } from "./pages/plugins.js";
import { retention } from "./pages/retention.js";
import { run } from "./pages/run.js";
import { runs } from "./pages/runs.js";
import { signInScreen } from "./pages/sign-in.js";
import { button, tag } from "./parts.js";
import { act, show } from "./view.js";

/** @import { Route, Screen } from "./view.js" */
/** @typedef {(route: Route) => Screen} Maker */

/** @type {{ label: string, role: Role, paths: string[], list: Maker, one?: Maker }[]} */
const SECTIONS = [
  { label: "Overview", role: "read", paths: ["", "pipelines"], list: overview, one: pipeline },
  { label: "Runs", role: "read", paths: ["runs"], list: runs, one: run },
  { label: "Nodes", role: "read", paths: ["nodes"], list: nodes },
  { label: "Plugins", role: "read", paths: ["plugins"], list: plugins, one: plugin },
  { label: "Retention", role: "read", paths: ["retention"], list: retention },
  { label: "Audit log", role: "admin", paths: ["audit"], list: audit },
];

/** @type {Maker} */
const missing = () => ({
  title: "Not found",
  draw: () => Promise.reject(new Problem(404, "There is no page at this address.")),
});

/** @param {string} [reason] Why the user has to sign in. */
function open(reason) {
  closeDialogs();
  const [route, { caller }] = [presentRoute(), session];
  if (!caller) {
    render(part("bar"), []);
    return show(signInScreen(open, reason), "sign in");
  }
  const section = SECTIONS.find(({ paths }) => paths.includes(route.segments[0] ?? ""));
  const links = SECTIONS.filter(({ role }) => may(role)).map((it) =>
    h("a", { href: `#/${it.paths[0] ?? ""}`, "aria-current": it === section && "page" }, it.label),
  );
  render(
    part("bar"),
    h(
      "div",
      {},
      button("Skip to the page", () => part("main").focus(), { kind: "skip" }),
      h("a.brand", { href: "#/" }, h("img", { src: "console/icon.svg", alt: "" }), "Millrace"),
      h("nav", { "aria-label": "Sections" }, links),
      h(
        "div.caller",
        {},
        h("span.name", { title: caller.name }, caller.name),
        tag("plain", caller.role),
        button("Sign out", () => act(() => signOut().then(() => void open())), { kind: "quiet" }),
      ),
    ),
  );
  const make = (route.segments[1] ? section?.one : section?.list) ?? missing;
  return show(make(route), `/${route.segments.slice(0, 2).join("/")}`);
}

async function navigate() {
  const key = new URLSearchParams(location.hash.slice(1)).get("key");
  try {
    if (key !== null && !location.hash.startsWith("#/")) {
      // Keeps the key out of the address bar and of the Back button.
      history.replaceState(null, "", "#/");
      session.caller = null;
      await signIn(key);
    }
    session.caller ??= await get("/me");
    await open();
  } catch (error) {
    if (key !== null) await open(explain(error));
    else if (isUnknownCaller(error)) await open();
    else await show({ title: "Connecting", draw: reconnect }, "connecting");
  }
}

/** @param {unknown} error */
const isUnknownCaller = (error) => error instanceof Problem && error.status === 401;

/** Fails, and so is tried again, until the server says whether anyone is signed in. */
async function reconnect() {
  try {
    session.caller = await get("/me");
  } catch (error) {
    if (!isUnknownCaller(error)) throw error;
  }
  void open();
  return null;
}

session.onEnd = () => {
  session.caller = null;
  void open("You were signed out: the sign-in has expired, or its key was revoked.");
};
addEventListener("hashchange", () => void navigate());
await navigate();
