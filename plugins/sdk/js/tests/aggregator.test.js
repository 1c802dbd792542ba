import assert from "node:assert/strict";
import { test } from "node:test";

import { MAX_GROUPS } from "../src/aggregator.ts";
import { Timestamp, aggregator, bucket } from "../src/index.ts";
import { batch, drain, failure, fields, open, push, rowsOf, run } from "./host.js";

const counter = (...by) =>
  aggregator({ by, output: { n: ["int32", "sum"] }, start: () => ({ n: 0 }), add: (group) => group.n++ });

test("rows are grouped by columns of any type and by computed keys", () => {
  const plugin = counter("tags", { name: "odd", type: "bool", from: ({ id }) => id % 2 === 1 });
  const rows = [
    [[1n], 1],
    [null, 1],
    [[1n], 3],
    [[1n], 2],
  ].map(([tags, id]) => ({ tags, id }));
  const found = run(plugin, { tags: "int64[]", id: "int32" }, rows).map(Object.values);
  assert.deepEqual(found, [
    [[1n], true, 2],
    [null, true, 1],
    [[1n], false, 1],
  ]);
  assert.deepEqual(run(counter(), {}, [{}, {}]), [{ n: 2 }]);
  assert.deepEqual(run(counter(), {}, []), []);
});

test("many groups are yielded before a flush, and only once", () => {
  const session = open(counter("id"), { id: "int32" });
  const pieces = push(
    session,
    batch(
      { id: "int32" },
      Array.from({ length: MAX_GROUPS }, (_, id) => ({ id })),
    ),
  );
  assert.equal(
    pieces.reduce((sum, piece) => sum + piece.rows, 0),
    MAX_GROUPS,
  );
  session.flush();
  assert.deepEqual(drain(session), []);
});

function zoneNamed(name) {
  const clock = new Intl.DateTimeFormat("sv", { timeZone: name, dateStyle: "short", timeStyle: "medium" });
  return { name, offset: (at) => Math.round((Date.parse(`${clock.format(at)}Z`) - at) / 60_000) };
}

test("a bucket begins in its zone", () => {
  for (const [grain, zone, at, start] of [
    ["minute", undefined, "1969-12-31T23:59:59.5Z", "1969-12-31T23:59:00Z"],
    ["week", undefined, "2027-01-03T12:00Z", "2026-12-28T00:00Z"],
    ["quarter", undefined, "2027-06-30T12:00Z", "2027-04-01T00:00Z"],
    ["year", undefined, "0001-06-30T12:00Z", "0001-01-01T00:00Z"],
    ["hour", "Asia/Kolkata", "2027-01-01T00:10Z", "2026-12-31T23:30Z"],
    ["hour", "Europe/Berlin", "2027-10-31T01:30Z", "2027-10-31T01:00Z"],
    ["day", "Europe/Berlin", "2027-10-31T22:30Z", "2027-10-30T22:00Z"],
    ["day", "America/Sao_Paulo", "2018-11-04T12:00Z", "2018-11-04T03:00Z"],
    ["day", "America/Sao_Paulo", "2019-02-17T12:00Z", "2019-02-17T03:00Z"],
    ["month", "Europe/Berlin", "2027-03-31T12:00Z", "2027-02-28T23:00Z"],
  ]) {
    const plugin = counter(bucket("at", grain, { zone: zone && zoneNamed(zone) }));
    assert.deepEqual(open(plugin, { at: "timestamptz" }).plan.time, {
      column: grain,
      grain,
      zone: zone ?? "UTC",
      source: "at",
    });
    assert.equal(run(plugin, { at: "timestamptz" }, [{ at: new Date(at) }])[0][grain].getTime(), Date.parse(start), at);
  }
});

test("every date has a bucket", () => {
  const [day, far] = [86_400_000_000n, 1000n * 146_097n * 86_400_000_000n];
  const rows = [40n * day, Infinity, -Infinity, far + day].map((at) => ({ on: Timestamp.fromMicroseconds(at) }));
  const found = run(counter(bucket("on", "month")), { on: "date" }, [...rows, { on: null }]);
  assert.deepEqual(
    found.map(({ month }) => month?.epochMicroseconds),
    [31n * day, Infinity, -Infinity, far, undefined],
  );
});

const greatest = (all, keep) => ({ top: all.toSorted((a, b) => a - b).slice(-keep) });
const TOP = aggregator({
  settings: { keep: 2 },
  output: { top: ["int32[]", "plugin"] },
  stateFormat: "top-2",
  olderStateFormats: ["top-1"],
  start: () => [],
  add: (all, { n }) => all.push(n.valueOf()),
  finish: (all, { keep }) => greatest(all, keep),
  merge: (stored, fresh, { keep }) => greatest([...(stored.top ?? []), ...fresh.top], keep),
});

test("merging leaves what was gathered", () => {
  const [session, top] = [open(TOP, { n: "int32" }), { top: "int32[]" }];
  assert.deepEqual([session.plan.stateFormat, session.plan.olderStateFormats], ["top-2", ["top-1"]]);
  push(session, batch({ n: "int32" }, [{ n: 3 }, { n: 1 }, { n: 2 }]));
  const merged = session.merge(batch(top, [{ top: [5, 9] }, { top: null }]), batch(top, [{ top: [7] }, { top: [4] }]));
  assert.deepEqual(rowsOf(fields(top), merged), [{ top: [7, 9] }, { top: [4] }]);
  session.flush();
  assert.deepEqual(rowsOf(fields(top), drain(session)[0]), [{ top: [2, 3] }]);
});

test("an exception in add has its row", () => {
  assert.equal(failure(() => run(TOP, { n: "int32" }, [{ n: 1 }, { n: null }])).row, 1);
});
