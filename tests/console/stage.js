// Starts servers and runs SQL for a script. The test has put `millrace` on the path, and the project in the folder.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import process, { env } from "node:process";

export const KEY = env.MILLRACE_API_KEY;

export const millrace = (words, variables) =>
  execFileSync("millrace", words, { encoding: "utf8", env: { ...env, ...variables }, stdio: "pipe" });

/** The last statement's rows, each value as text. */
export const sql = (statements, database = env.DATABASE_URL) =>
  JSON.parse(millrace(["sql", "--json", statements], { DATABASE_URL: database }));

export const value = (statements) => Object.values(sql(statements)[0])[0];

/** It ends with the script. */
export async function serve({ words = [], variables, listen = "127.0.0.1:0" } = {}) {
  const options = { env: { ...env, ...variables }, stdio: ["ignore", "ignore", "pipe"] };
  const server = spawn("millrace", ["serve", "--listen", listen, ...words], options);
  process.on("exit", () => server.kill("SIGKILL"));
  let log = "";
  const url = await new Promise((resolve, reject) => {
    server.on("exit", () => reject(new Error(log)));
    server.stderr.on("data", (text) => {
      log += text;
      const [, url] = /listening on (http:\S+)\s/.exec(log) ?? [];
      if (url) resolve(url);
    });
  });
  server.unref();
  server.stderr.unref();

  async function api(method, route, body) {
    const type = body instanceof Uint8Array ? "application/wasm" : "application/json";
    const headers = { "x-api-key": KEY, "content-type": type };
    const sent = type === "application/json" ? JSON.stringify(body) : body;
    const reply = await globalThis.fetch(`${url}/api/v1${route}`, { method, headers, body: sent });
    assert.ok(reply.status < 500, `${method} ${route} answered ${reply.status}`);
    return reply.json();
  }
  async function stop() {
    server.ref();
    server.kill("SIGKILL");
    await once(server, "exit");
  }
  return { url, api, stop };
}

/** Signs in, and gives a function that goes to a page. */
export async function enter(page, url) {
  await page.goto(`${url}/#key=${encodeURIComponent(KEY)}`);
  await page.getByRole("heading", { name: "Overview" }).waitFor();
  return (address) => page.goto(`${url}/#${address}`);
}

export async function assertFitsWidth(page) {
  const fits = (element) => element.scrollWidth <= element.clientWidth;
  for (const element of await page.locator("html, .scroll:has(.stacked)").all()) {
    assert.ok(await element.evaluate(fits), page.url());
  }
}
