import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { test } from "node:test";

import { JSON_NULL, JsonNumber, Timestamp, map } from "../src/index.ts";
import { parseJson } from "../src/json.ts";
import { batch, failure, fields, rowsOf, run } from "./host.js";

const at = Timestamp.fromMicroseconds;
const hex = (text) => Buffer.from(text).toString("hex");
const exactly = (value) => (value instanceof Timestamp ? { at: value.epochMicroseconds } : value);

// Each value with its bytes, as plugin.wit describes them.
const LAYOUTS = [
  ["bool", true, "01"],
  ["int16", -2, "feff"],
  ["int32", 2 ** 30, "00000040"],
  ["int64", 2n ** 63n - 1n, "ffffffffffffff7f"],
  ["float32", -Infinity, "000080ff"],
  ["float64", -0, "0000000000000080"],
  ["numeric", "-12.50", hex("-12.50")],
  ["numeric", "NaN", hex("NaN")],
  ["text", "é😀%41", "c3a9f09f9880253431"],
  ["bytes", new Uint8Array([0, 255]), "00ff"],
  ["uuid", "00010203-0405-0607-0809-0a0b0c0d0e0f", "000102030405060708090a0b0c0d0e0f"],
  ["date", at(-86_400_000_000n), "ffffffff"],
  ["date", at(Infinity), "ffffff7f"],
  ["date", at(-Infinity), "00000080"],
  ["date", at(2n ** 30n * 86_400_000_000n), "00000040"],
  ["time", 86_400_000_000, "0060d71d14000000"],
  ["timestamp", at(-1n), "ffffffffffffffff"],
  ["timestamp", at(2n ** 63n - 2n), "feffffffffffff7f"],
  ["timestamptz", at(-Infinity), "0000000000000080"],
  ["interval", { months: 1, days: -2, microseconds: 3n }, "01000000feffffff0300000000000000"],
  ["json", { a: [null, 0.5, new JsonNumber("12345678901234567891")] }, hex('{"a":[null,0.5,12345678901234567891]}')],
  ["json", JSON_NULL, hex("null")],
  ["bits", "101000001", "07a080"],
  ["bits", "", "00"],
];

test("values lie as the contract says", () => {
  for (const [type, x, stored] of LAYOUTS) {
    const data = batch({ x: type }, [{ x }]);
    assert.equal(hex(data.columns[0].values), stored, type);
    assert.deepEqual(exactly(rowsOf(fields({ x: type }), data)[0].x), exactly(x), type);
  }
});

test("values pass through a map with nulls and in arrays", () => {
  const plain = (rows) => rows.map(({ one, many }) => [exactly(one), many?.map(exactly)]);
  for (const [type, one] of LAYOUTS) {
    const output = { one: type, many: `${type}[]` };
    const rows = Array(3)
      .fill([
        { one, many: [one, null] },
        { one: null, many: null },
        { one, many: [] },
      ])
      .flat();
    assert.deepEqual(plain(run(map({ output, map: (row) => row }), output, rows)), plain(rows), type);
  }
});

test("a wrong value names its row, column and type", () => {
  const wrong = [
    ["bool", 1],
    ["int16", 2 ** 15],
    ["int32", 1.5],
    ["int64", 2 ** 53],
    ["int64", 2n ** 63n],
    ["float32", 1e39],
    ["numeric", "1,5"],
    ["text", 7],
    ["text", "\ud800"],
    ["uuid", "1234"],
    ["date", new Date(1)],
    ["time", -1],
    ["timestamp", new Date(NaN)],
    ["interval", { hours: 1 }],
    ["json", { a: NaN }],
    ["json", [new Map()]],
    ["bits", "012"],
    ["text[]", "ab"],
    ["json[]", [undefined]],
  ];
  for (const [type, value] of wrong) {
    const plugin = map({ output: { x: type }, map: ({ n }) => ({ x: n ? value : null }) });
    const { row, message } = failure(() => run(plugin, { n: "int32" }, [{ n: 0 }, { n: 1 }]));
    assert.equal(row, 1);
    assert.ok(message.startsWith(`column \`x\` is ${type} and wants `), message);
  }
});

test("a timestamp is a Date that compares and changes as one", () => {
  assert.ok(at(-Infinity) < new Date(0) && new Date(8.64e15) < at(2n ** 63n - 2n) && at(2n ** 63n - 2n) < at(Infinity));
  const time = at(3_601_000_007n);
  assert.equal(JSON.stringify([time, at(Infinity)]), '["1970-01-01T01:00:01.000007Z","infinity"]');
  time.setUTCDate(2);
  assert.equal(time.epochMicroseconds, 90_001_000_007n);
  time.setUTCMinutes(0, 0, 0);
  assert.equal(time.epochMicroseconds, 90_000_000_000n);
});

test("only a JSON number that would change is kept as text", () => {
  const kept = ["9007199254740993", "0.10000000000000000001", "1e400", "1e-400"];
  assert.deepEqual(
    parseJson(`[${kept.join()}]`),
    kept.map((text) => new JsonNumber(text)),
  );
  assert.deepEqual(parseJson("[0.30000000000000004, 1.5000000000000000000, 1e300, 0]"), [0.1 + 0.2, 1.5, 1e300, 0]);
});
