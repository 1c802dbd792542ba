/** Plays the host's part, so that the SDK's logic is tested without building a component. */

import { Buffer } from "node:buffer";

import { encode } from "@msgpack/msgpack";

import { columnOf, decode } from "../src/columns.ts";
import { Writer } from "../src/output.ts";
import { Session } from "../src/session.ts";

// QuickJS has these, and older versions of Node.js do not.
for (const [name, encoding] of [
  ["Base64", "base64"],
  ["Hex", "hex"],
]) {
  Uint8Array[`from${name}`] ??= (text) => new Uint8Array(Buffer.from(text, encoding));
  Uint8Array.prototype[`to${name}`] ??= function () {
    return Buffer.from(this).toString(encoding);
  };
}

export const fields = (types) => Object.entries(types).map(([name, typeName]) => ({ name, typeName }));

export function batch(types, rows) {
  const writer = new Writer(fields(types));
  for (const row of rows) writer.addAfter([], row);
  return writer.take();
}

export function rowsOf(output, data) {
  const table = decode(output, data.data ?? data);
  const row = (at) => Object.fromEntries(output.map(({ name }) => [name, columnOf(table, name).values[at]]));
  return Array.from({ length: table.length }, (_, at) => row(at));
}

export function open(plugin, input, settings = {}, lookups = {}) {
  const tables = Object.entries(lookups).map(([name, [types, rows]]) => ({
    name,
    fields: fields(types),
    data: batch(types, rows),
  }));
  const extensions = [["host.ordered", "1"]];
  return new Session(plugin, { settings: encode(settings), input: fields(input), lookups: tables, extensions });
}

export function drain(session) {
  const pieces = [];
  for (let piece; (piece = session.next());) pieces.push(piece.val);
  return pieces;
}

export function push(session, data) {
  session.push(data);
  return drain(session);
}

/** The mask of a filter, or the rows that another step yields. */
export function run(plugin, input, rows, settings, lookups) {
  const session = open(plugin, input, settings, lookups);
  const pieces = push(session, batch(Object.fromEntries(session.plan.reads.map((name) => [name, input[name]])), rows));
  if (session.plan.kind === "filter") return [...pieces[0]];
  session.flush();
  return [...pieces, ...drain(session)].flatMap((piece) => rowsOf(session.plan.output, piece));
}

export function failure(call) {
  try {
    call();
  } catch (error) {
    if (!error.tag) throw error;
    return { kind: error.tag, row: error.val.row, message: error.val.message ?? error.val };
  }
  throw new Error("the call did not fail");
}
