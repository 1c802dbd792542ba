import assert from "node:assert/strict";
import { test } from "node:test";

import { encode } from "@msgpack/msgpack";

import { ordered } from "../src/index.ts";
import { MAX_ROWS } from "../src/output.ts";
import { Session } from "../src/session.ts";
import { batch, drain, failure, fields, open, push, rowsOf } from "./host.js";

const INPUT = { user: "text", at: "timestamptz", n: "int32" };

const pushed = (...rows) =>
  batch(
    { user: "text", n: "int32", starts: "bool" },
    rows.map(([user, n, starts]) => ({ user, n, starts })),
  );

const totals = (options) =>
  ordered({
    reads: ["n"],
    settings: { copies: 1 },
    by: ["user"],
    order: ["at"],
    output: { total: "int32" },
    start: () => ({ total: 0 }),
    *add(group, { n }) {
      if (n === null) throw new Error("n is null");
      group.total += n;
      yield group;
    },
    finish: ({ total }, { copies }) => Array(copies).fill({ total: -total }),
    ...options,
  });

test("groups follow the marks across batches and flushes", () => {
  const session = open(totals(), INPUT);
  const pieces = push(session, pushed(["a", 1, true]));
  pieces.push(...push(session, pushed(["A", 2, false], [null, 4, true], [null, 8, true])));
  session.flush();
  pieces.push(...drain(session), ...push(session, pushed(["b", 16, true])));
  const found = pieces.flatMap((piece) => rowsOf(session.plan.output, piece));
  assert.equal(found.map(({ user, total }) => `${user ?? "_"}${total}`).join(" "), "a1 a3 a-3 _4 _-4 _8 _-8 b16");
});

test("many rows leave in pieces", () => {
  const session = open(totals(), INPUT, { copies: MAX_ROWS + 1 });
  push(session, pushed(["a", 1, true]));
  session.flush();
  const sizes = drain(session).map((piece) => piece.rows);
  assert.deepEqual(sizes, [MAX_ROWS, 1]);
});

test("the plan states the grouping", () => {
  const { plan } = open(totals({ key: ["total"], notNull: ["n"], time: "t", gapMicroseconds: 2e6 }), INPUT);
  assert.deepEqual(plan.key, ["user", "total"]);
  assert.deepEqual(Object.fromEntries(plan.extensions), {
    "ordered.by": '["user"]',
    "ordered.order": '["at"]',
    "ordered.not-null": '["n"]',
    "ordered.time": "t",
    "ordered.gap": "2000000",
  });
  assert.deepEqual(open(totals({ key: [] }), INPUT).plan.key, ["user"]);
  assert.deepEqual(open(totals(), INPUT).plan.key, []);
  assert.deepEqual(open(totals({ preceding: 0 }), INPUT).plan.extensions.at(-1), ["ordered.preceding", "0"]);
});

test("an exception is blamed on its row", () => {
  const { kind, row } = failure(() => push(open(totals(), INPUT), pushed(["a", 1, true], ["a", null, false])));
  assert.deepEqual({ kind, row }, { kind: "row", row: 1 });
});

test("an older host is refused", () => {
  const request = { settings: encode({}), input: fields(INPUT), lookups: [], extensions: [] };
  const { kind, message } = failure(() => new Session(totals(), request));
  assert.equal(kind, "settings");
  assert.match(message, /needs a newer Millrace/);
});
