import assert from "node:assert/strict";
import { test } from "node:test";

import { encode } from "@msgpack/msgpack";

import { globals } from "../src/globals.ts";
import { Timestamp, filter, map, setup, transform } from "../src/index.ts";
import { decodeMessagePack } from "../src/msgpack.ts";
import { MAX_BYTES, MAX_ROWS } from "../src/output.ts";
import { locate } from "../src/stack.ts";
import { batch, failure, open, push, rowsOf, run } from "./host.js";

const INPUT = { n: "int32", path: "text" };
const ROWS = [
  { n: 1, path: "/a" },
  { n: 2, path: null },
  { n: 3, path: "/b" },
];

test("a filter is one function over a row", () => {
  assert.deepEqual(
    run(
      filter((row) => row.n > 1 && row.path !== null),
      INPUT,
      ROWS,
    ),
    [0, 0, 1],
  );
});

test("any name is a column's, and only those read can be used", () => {
  const input = { ["__proto__"]: "int32", 'a"]\n': "int32" };
  const rows = [{ ["__proto__"]: 1, 'a"]\n': 2 }];
  assert.deepEqual(
    run(
      filter((row) => Object.values(row).join() === "1,2"),
      input,
      rows,
    ),
    [1],
  );
  const { message } = failure(() => run(filter({ reads: ["n"], keep: (row) => !row.path }), INPUT, ROWS));
  assert.match(message, /^TypeError: there is no column `path`; there are n\n/);
});

test("a column that is missing or of another type is refused at once", () => {
  const opening = (reads) => failure(() => open(filter({ reads, keep: () => true }), INPUT));
  assert.equal(opening({ n: "int64" }).message, "the input column `n` is int32, but the plugin reads it as int64");
  assert.equal(opening(["pth"]).kind, "settings");
  assert.throws(() => filter({ read: ["n"], keep: () => true }), /there is no option `read`/);
});

test("an exception has its row and stack", () => {
  const { row, message } = failure(() =>
    run(
      filter(({ path }) => path.startsWith("/")),
      INPUT,
      ROWS,
    ),
  );
  assert.equal(row, 1);
  assert.match(message, /^TypeError: .*\n +at /);
  assert.equal(
    failure(() =>
      run(
        filter(({ n }) => n < 3 || undefined),
        INPUT,
        ROWS,
      ),
    ).row,
    2,
  );
});

test("a column is mapped once for each value in use", () => {
  const seen = [];
  const mapColumns = ({ path }) => ({ length: path.map((value) => seen.push(value) && value.length) });
  const session = open(map({ reads: ["path"], output: { length: "int32" }, mapColumns }), INPUT);
  const [values] = batch(
    { path: "text" },
    ["unused", "/ab", "/a", null].map((path) => ({ path })),
  ).columns;
  const [piece] = push(session, { rows: 4, columns: [{ ...values, keys: [2, 1, 2, 1] }] });
  assert.deepEqual(
    rowsOf(session.plan.output, piece).map((row) => row.length),
    [2, 3, 2, 3],
  );
  assert.deepEqual(seen, ["/a", "/ab"]);
  assert.equal(failure(() => push(session, { rows: 4, columns: [{ ...values, keys: [2, 2, 3, 3] }] })).row, 2);
});

test("a row must have the output columns", () => {
  const giving = (result) =>
    failure(() => run(map({ output: { a: "int32", b: "int32" }, map: () => result }), INPUT, ROWS));
  assert.match(giving({ a: 1 }).message, /no value for the output column `b`/);
  assert.match(giving({ a: 1, b: 2, c: 3 }).message, /no output column `c`/);
  assert.match(giving(Promise.resolve()).message, /got Promise, not an object such as \{ a, b \}/);
});

test("a transform is drawn on only as far as a piece needs", () => {
  function* forever() {
    for (let i = 0; ; i++) yield { i };
  }
  const session = open(transform({ output: { i: "int32" }, transform: forever }), INPUT);
  session.push(batch(INPUT, ROWS));
  session.next();
  const piece = session.next().val;
  assert.deepEqual([piece.origins, rowsOf(session.plan.output, piece)[0]], [Array(MAX_ROWS).fill(0), { i: MAX_ROWS }]);
});

test("large values come in small pieces", () => {
  const session = open(map({ output: { s: "text" }, map: () => ({ s: "x".repeat(MAX_BYTES / 2) }) }), INPUT);
  assert.deepEqual(
    push(session, batch(INPUT, ROWS)).map((piece) => piece.rows),
    [2, 1],
  );
});

test("settings and lookups reach setup, and wrong ones are named", () => {
  const plugin = setup({
    settings: { least: Number, paths: [String] },
    open({ settings, lookup }) {
      const allowed = new Set(lookup("allowed").map((row) => row.n));
      return filter(({ n, path }) => allowed.has(n) && n >= settings.least && !settings.paths.includes(path));
    },
  });
  const lookups = { allowed: [{ n: "int32" }, [{ n: 1 }, { n: 3 }]] };
  assert.deepEqual(run(plugin, INPUT, ROWS, { least: 2 }, lookups), [0, 0, 1]);
  for (const [settings, message] of [
    [{}, "the setting `least` is missing"],
    [{ least: "1" }, "the setting `least` must be a number"],
    [{ least: 1, paths: ["a", 2] }, "the setting `paths[1]` must be a string"],
    [{ least: 1, path: [] }, "there is no setting `path`; there are least, paths"],
  ]) {
    assert.deepEqual(
      failure(() => open(plugin, INPUT, settings, lookups)),
      { kind: "settings", row: undefined, message },
    );
  }
  assert.equal(
    failure(() => open(plugin, INPUT, { least: 1 })).message,
    "there is no lookup `allowed`; there are none",
  );
});

test("MessagePack is read as the reference package writes it", () => {
  const numbers = Array.from({ length: 53 }, (_, bits) => [2 ** bits - 1, 2 ** bits, -(2 ** bits), -1 - 2 ** bits]);
  const sized = [0, 15, 16, 200, 70_000].map((n) => [
    "é".repeat(n),
    new Uint8Array(n),
    Array(n).fill(0),
    { ...Array(n).fill(1) },
  ]);
  const value = [null, true, false, 0.1, numbers, sized];
  assert.deepEqual(decodeMessagePack(encode(value)), value);
  assert.equal(decodeMessagePack(encode(-(2n ** 63n), { useBigInt64: true })), -(2n ** 63n));
});

test("a plan holds only strings", () => {
  assert.match(failure(() => open(filter({ behaviour: 1, keep: () => true }), INPUT)).message, /strings: got number/);
});

test("a place in the bundle is found in its source", () => {
  const sourceMap = { sources: ["../a.js", "../b.js"], mappings: "AAAA;;ACgBA,IADG" };
  assert.deepEqual([locate(sourceMap, 2, 3), locate(sourceMap, 2, 9)], ["b.js:17:1", "b.js:16:4"]);
  assert.equal(locate(sourceMap, 1, 0), undefined);
});

test("the console prints any value", () => {
  const printed = [];
  const { console, TextDecoder } = globals((bytes) => printed.push(bytes), assert.fail);
  const looped = {};
  looped.a = looped;
  console.log("%s of", "é", { n: 1n, at: Timestamp.fromMicroseconds(Infinity), tags: new Set(["x"]) }, looped);
  const expected = 'é of { n: 1n, at: infinity, tags: ["x"] } { a: { a: { a: { a: … } } } }\n';
  assert.equal(new TextDecoder().decode(printed[0]), expected);
});
