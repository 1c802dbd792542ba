// Two nodes and two shards, behind a proxy that speaks TLS.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { request } from "node:http";
import { createServer } from "node:https";
import { env } from "node:process";
import { URL, fileURLToPath } from "node:url";

import { inBrowser } from "./browser.js";
import { enter, serve, sql } from "./stage.js";

const words = ["-f", fileURLToPath(new URL("cluster.toml", import.meta.url))];
const start = (name) => serve({ words, variables: { MILLRACE_NODE: name } });
const one = await start("one");
const two = await start("two");

let behind = one;
const certificate = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=localhost";
execFileSync("openssl", [...certificate.split(" "), "-keyout", "key.pem", "-out", "cert.pem"], { stdio: "pipe" });
const proxy = createServer({ key: readFileSync("key.pem"), cert: readFileSync("cert.pem") }, (asked, reply) => {
  const passed = request(behind.url + asked.url, { method: asked.method, headers: asked.headers }, (answer) =>
    answer.pipe(reply.writeHead(answer.statusCode, answer.headers)),
  );
  asked.pipe(passed.on("error", () => (reply.headersSent ? reply.destroy() : reply.writeHead(502).end())));
});
await once(proxy.listen(0, "127.0.0.1").unref(), "listening");

await inBrowser(
  async (page, { press, follow, see, gone, row, tile }) => {
    const go = await enter(page, `https://127.0.0.1:${proxy.address().port}`);
    const [cookie] = await page.context().cookies();
    assert.deepEqual([cookie.secure, cookie.httpOnly], [true, true]);
    await see("Fresh", row("calls"));

    // The other node knows the cookie, for changes too, and each shard is with its own node.
    behind = two;
    await press("Pause calls");
    await see("Paused", row("calls"));
    await press("Resume calls");
    await follow("Nodes");
    await see(/^one/, row("east"));
    await see(/^two/, row("west"));
    await see("Connected", row("west"));

    // A shard that is away shows as such, and then no longer.
    const shard = new URL(env.SHARD).pathname.slice(1);
    sql(`alter database ${shard} allow_connections false`);
    sql(`select pg_terminate_backend(pid) from pg_stat_activity where datname = '${shard}'`);
    await see("Unreachable", row("west"));
    await see("Connected", row("east"));
    await go("/pipelines/calls");
    await see("The source cannot be reached");
    assert.doesNotMatch(await tile("Metrics").innerText(), /Fresh/);
    await follow("Output rows");
    await see("3 rows");
    sql(`alter database ${shard} allow_connections true`);
    await see("Fresh", tile("Metrics"));

    // While the server is gone the page says so. It goes on after the restart, with nobody signing in again.
    await two.stop();
    await see("This page is out of date");
    behind = await start("three");
    await gone("This page is out of date");
    sql("insert into raw_data.calls (team) values ('green')", env.SHARD);
    await row("green").waitFor();
    await follow("Nodes");
    await see("Lost", page.getByRole("table", { name: "Nodes" }).locator(row("two")));
    await see("Serving", page.getByRole("table", { name: "Nodes" }).locator(row("three")));
  },
  { ignoreHTTPSErrors: true },
);
