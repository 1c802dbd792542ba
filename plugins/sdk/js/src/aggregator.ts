/** Aggregators. */

import { truncation, type Bucket } from "./buckets.ts";
import { Shape, columnOf, decode, type AnyRow, type Table } from "./columns.ts";
import { AtRow, Misuse, eachRow, kindOf } from "./errors.ts";
import type { Raw } from "./layouts.ts";
import { checkOptions, fieldsOf, type Opening } from "./opening.ts";
import { OutputColumn, Writer } from "./output.ts";
import type { Defaults, Fields, Reads, Result, Row, Settings, TypeName, Value } from "./schema.ts";
import { OPEN, OPTIONS, type OpenStep, type Options, type Step } from "./steps.ts";
import type { Field, Output, Plan } from "./wire.ts";

/** How two partial results of a column combine. */
export type Rule = "sum" | "min" | "max" | "bit_or" | "union" | "first" | "last" | "plugin";

/** A key column that a function computes from the columns in `reads`. */
export interface Key<R extends Reads = Fields, D extends Defaults = Defaults> {
  name: string;
  type: TypeName;
  from(row: Row<R>, settings: Settings<D>): unknown;
}

type Outputs = Readonly<Record<string, readonly [TypeName, Rule]>>;
type PluginColumn<O extends Outputs> = { [Name in keyof O]: O[Name][1] extends "plugin" ? Name : never }[keyof O];
type Partial<O extends Outputs> = { [Name in PluginColumn<O>]: Value<O[Name][0]> };
type Totals<O extends Outputs, Names extends keyof O = keyof O> = { [Name in Names]: Result<O[Name][0]> };

export interface Aggregator<O extends Outputs, G, R extends Reads, D extends Defaults> extends Options<R, D> {
  /** The key: input columns, at most one `bucket`, and computed keys. Without one, there is one row in all. */
  by?: readonly (string | Bucket | NoInfer<Key<R, D>>)[];
  /** The type and merge rule of each column besides the key. */
  output: O;
  /** Makes the state of a new group. */
  start(settings: Settings<D>): G;
  /** Changes a group's state for one of its rows. */
  add(group: G, row: Row<R>, settings: Settings<D>): void;
  /** Gives a group's output columns. Without it, they are the state's properties of the same names. */
  finish?(group: G, settings: Settings<D>): NoInfer<Totals<O>>;
  /** Combines the columns whose rule is `plugin`. Must be associative and commutative. */
  merge?(stored: Partial<O>, fresh: Partial<O>, settings: Settings<D>): NoInfer<Totals<O, PluginColumn<O>>>;
  /** Names the format of those columns. Change it when stored values mean something else. */
  stateFormat?: string;
  /** The other formats that `merge` can still read. */
  olderStateFormats?: readonly string[];
}

/** An aggregator, without the types that only its author needs. */
interface Loose extends Omit<Aggregator<Outputs, AnyRow, Reads, Defaults>, "by" | "add" | "merge"> {
  by?: readonly AnyKey[];
  add(group: AnyRow, row: AnyRow, settings: AnyRow): unknown;
  merge?(stored: AnyRow, fresh: AnyRow, settings: AnyRow): unknown;
}

type AnyKey = string | Bucket | { name: string; type: string; from(row: AnyRow, settings: AnyRow): unknown };

/** A batch that leaves this many groups has them all yielded, so memory does not grow with the number of keys. */
export const MAX_GROUPS = 50_000;

/** Combines the rows that share a key. */
export function aggregator<const O extends Outputs, G, const R extends Reads = Fields, D extends Defaults = Defaults>(
  options: Aggregator<O, G, R, D>,
): Step;
export function aggregator(options: object): Step {
  const others = ["by", "output", "start", "finish", "merge", "stateFormat", "olderStateFormats"];
  checkOptions(options, ["add"], [...OPTIONS, ...others]);
  return { [OPEN]: (opening) => open(opening, options as Loose) };
}

function open(opening: Opening, options: Loose): OpenStep {
  const [shape, settings] = [opening.shape(options.reads), opening.settings(options.settings)];
  if (options.by !== undefined && !Array.isArray(options.by)) throw new Misuse("`by` wants an array");
  if (typeof options.start !== "function") throw new Misuse("an aggregator needs a function `start`");
  const keys = (options.by ?? []).map((key: AnyKey) => openKey(opening, key, shape, settings));
  const times = keys.flatMap((key) => key.time ?? []);
  if (times.length > 1) throw new Misuse("an aggregator has at most one bucket");

  const totals = fieldsOf(options.output).map(({ name }) => {
    const column: unknown = options.output[name];
    if (!Array.isArray(column) || column.length !== 2) {
      throw new Misuse(`the output column \`${name}\` wants a type and a merge rule, such as ["int64", "sum"]`);
    }
    return { name, typeName: options.output[name][0], rule: options.output[name][1] };
  });
  const merged = totals.filter(({ rule }) => rule === "plugin");
  if (merged.length && !(options.merge && options.stateFormat)) {
    throw new Misuse("the rule `plugin` needs a function `merge` and a `stateFormat`");
  }

  const output = [...keys, ...totals].map(({ name, typeName }) => ({ name, typeName }));
  const [writer, mergedShape] = [new Writer(output), new Shape(merged.map(({ name }) => name))];
  const start = (): AnyRow => {
    const state: unknown = options.start(settings);
    if (typeof state === "object" && state !== null) return state as AnyRow;
    throw new Misuse(`\`start\` returns an object for \`add\` to change: got ${kindOf(state)}`);
  };
  let groups = new Groups(start);

  function* flush(): Generator<Output> {
    const all = groups.all;
    groups = new Groups(start);
    for (const { key, state } of all) {
      const row = options.finish ? writer.check(options.finish(state, settings)) : state;
      if (writer.addAfter(key, row)) yield { tag: "rows", val: writer.take() };
    }
    if (writer.length) yield { tag: "rows", val: writer.take() };
  }

  return {
    plan: {
      kind: "aggregator",
      reads: [...new Set([...keys.flatMap((key) => key.source ?? []), ...shape.names])],
      output,
      key: keys.map(({ name }) => name),
      merge: totals.map(({ name, rule }) => [name, rule]),
      time: times.at(0),
      stateFormat: options.stateFormat,
      olderStateFormats: options.olderStateFormats as string[],
      behaviour: options.behaviour,
    },
    push(table) {
      const [columns, rowAt] = [keys.map((key) => key.read(table)), shape.rows(table)];
      let row = 0;
      try {
        for (; row < table.length; row++) {
          const state = groups.stateOf(columns, row);
          const result = options.add(state, rowAt(row), settings);
          if (typeof result === "object" && result !== state && kindOf(result) === "Promise") {
            throw new Misuse("`add` cannot be async");
          }
        }
      } catch (error) {
        throw new AtRow(row, error);
      }
      return groups.all.length >= MAX_GROUPS ? flush() : [];
    },
    flush,
    merge(stored, fresh) {
      const [storedAt, freshAt] = [stored, fresh].map((batch) => mergedShape.rows(decode(merged, batch)));
      const result = new Writer(merged);
      for (let row = 0; row < stored.rows; row++) result.add(options.merge?.(storedAt(row), freshAt(row), settings));
      return result.take();
    },
  };
}

interface OpenKey extends Field {
  source?: string;
  time?: Plan["time"];
  read(table: Table): Raw[];
}

function openKey(opening: Opening, key: AnyKey, shape: Shape, settings: AnyRow): OpenKey {
  if (typeof key === "string") {
    return { name: key, typeName: opening.typeOf(key), source: key, read: (table) => columnOf(table, key).raws };
  }
  if ("from" in key) {
    const column = new OutputColumn({ name: key.name, typeName: key.type });
    const read = (table: Table): Raw[] => {
      const rowAt = shape.rows(table);
      return eachRow(table.length, (row) => column.dump(key.from(rowAt(row), settings)));
    };
    return { name: key.name, typeName: key.type, read };
  }
  const { name, source, grain } = key;
  const typeName = opening.typeOf(source);
  const truncate = truncation(key, typeName);
  const time = { column: name, grain, zone: key.zone?.name ?? "UTC", source };
  return { name, typeName, source, time, read: (table) => columnOf(table, source).raws.map(truncate) };
}

interface Node {
  next?: Map<Raw, Node>;
  state?: AnyRow;
}

/** The groups, in a tree with a level for each key column. */
class Groups {
  readonly all: { key: Raw[]; state: AnyRow }[] = [];
  readonly #root: Node = {};
  readonly #start: () => AnyRow;

  constructor(start: () => AnyRow) {
    this.#start = start;
  }

  stateOf(columns: Raw[][], row: number): AnyRow {
    let node = this.#root;
    for (let at = 0; at < columns.length; at++) {
      let part = columns[at][row];
      if (typeof part === "object" && part) part = JSON.stringify(part.map(itemText));
      node.next ??= new Map();
      let next = node.next.get(part);
      if (!next) node.next.set(part, (next = {}));
      node = next;
    }
    if (!node.state) {
      node.state = this.#start();
      this.all.push({ key: columns.map((column) => column[row]), state: node.state });
    }
    return node.state;
  }
}

function itemText(item: Raw): string | null {
  return item === null ? null : String(item);
}
