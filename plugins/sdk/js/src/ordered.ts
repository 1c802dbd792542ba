/** Ordered steps. */

import { columnOf, type AnyRow } from "./columns.ts";
import { AtRow, Misuse, SettingsError, kindOf } from "./errors.ts";
import type { Raw } from "./layouts.ts";
import { checkOptions, fieldsOf, type Opening } from "./opening.ts";
import { Writer } from "./output.ts";
import type { Defaults, Fields, Reads, Results, Row, Settings } from "./schema.ts";
import { OPEN, OPTIONS, type OpenStep, type Options, type Step } from "./steps.ts";
import { STARTS_GROUP, type Output } from "./wire.ts";

export interface Ordered<O extends Fields, G, R extends Reads, D extends Defaults> extends Options<R, D> {
  /** The input columns in which a group's rows agree. Without any, all rows are one group. */
  by?: readonly string[];
  /** The input columns that order a group's rows, ascending with nulls last. */
  order: readonly string[];
  /** Rows with a null in any of these input columns are left out. */
  notNull?: readonly string[];
  /** The name and type of each column besides those in `by`, which are written for you. */
  output: O;
  /** The output columns that identify a row in its group; `[]` if a group gives at most one row. */
  key?: readonly string[];
  /**
   * The output column that holds the time of one of the rows that its row was made from. That time is the first `order`
   * column, and rows without it are left out. `gapMicroseconds` and `preceding` need it.
   */
  time?: string;
  /** Promises that consecutive rows further apart than this never affect the same output row. */
  gapMicroseconds?: number | bigint;
  /** Promises instead that an output row has the time of one input row, and depends only on it and so many before it. */
  preceding?: number;
  /** Makes the state of a new group. */
  start(settings: Settings<D>): G;
  /** Takes the group's next row. It may make rows, as a generator or in an array. */
  add:
    | ((group: G, row: Row<R>, settings: Settings<D>) => NoInfer<Iterable<Results<O>>>)
    | ((group: G, row: Row<R>, settings: Settings<D>) => void);
  /** Makes the group's remaining rows. */
  finish?(group: G, settings: Settings<D>): NoInfer<Iterable<Results<O>>>;
}

/** An ordered step, without the types that only its author needs. */
interface Loose extends Omit<Ordered<Fields, unknown, Reads, Defaults>, "add"> {
  add(group: unknown, row: AnyRow, settings: AnyRow): unknown;
}

/** Is given each group's rows whole and in order, and makes final rows from them. */
export function ordered<const O extends Fields, G, const R extends Reads = Fields, D extends Defaults = Defaults>(
  options: Ordered<O, G, R, D>,
): Step;
export function ordered(options: object): Step {
  const others = ["by", "order", "notNull", "output", "key", "time", "gapMicroseconds", "preceding", "start", "finish"];
  checkOptions(options, ["add"], [...OPTIONS, ...others]);
  return { [OPEN]: (opening) => open(opening, options as Loose) };
}

function open(opening: Opening, options: Loose): OpenStep {
  if (!opening.runsOrderedSteps) throw new SettingsError("the plugin is an ordered step, which needs a newer Millrace");
  const shape = opening.shape(options.reads);
  const settings = opening.settings(options.settings);
  if (typeof options.start !== "function") throw new Misuse("an ordered step needs a function `start`");
  const by = names(options.by, "by");
  const own = fieldsOf(options.output);
  const repeated = own.find(({ name }) => by.includes(name));
  if (repeated)
    throw new Misuse(`\`${repeated.name}\` is in \`by\`, so it is written for you; leave it out of \`output\``);

  const output = [...by.map((name) => ({ name, typeName: opening.typeOf(name) })), ...own];
  const writer = new Writer(output);
  const checker = new Writer(own);
  let group: { state: unknown; values: Raw[] } | undefined;

  function* write(results: unknown, values: Raw[]): Generator<Output> {
    if (results === undefined) return;
    if (typeof results !== "object" || results === null || !(Symbol.iterator in results)) {
      throw new Misuse(`\`add\` and \`finish\` yield their rows or return an array: got ${kindOf(results)}`);
    }
    for (const result of results as Iterable<unknown>) {
      if (writer.addAfter(values, checker.check(result))) yield { tag: "rows", val: writer.take() };
    }
  }

  function* endGroup(): Generator<Output> {
    const ended = group;
    group = undefined;
    if (ended) yield* write(options.finish?.(ended.state, settings), ended.values);
  }

  return {
    plan: {
      kind: "aggregator",
      reads: [...new Set([...by, ...shape.names])],
      output,
      key: options.key === undefined ? [] : [...new Set([...by, ...names(options.key, "key")])],
      behaviour: options.behaviour,
      extensions: extensions(options),
    },
    *push(table) {
      const starts = columnOf(table, STARTS_GROUP).values;
      const columns = by.map((name) => columnOf(table, name).raws);
      const rowAt = shape.rows(table);
      for (let row = 0; row < table.length; row++) {
        if (starts[row]) yield* endGroup();
        try {
          group ??= { state: options.start(settings), values: columns.map((column) => column[row]) };
          yield* write(options.add(group.state, rowAt(row), settings), group.values);
        } catch (error) {
          throw new AtRow(row, error);
        }
      }
      if (writer.length) yield { tag: "rows", val: writer.take() };
    },
    *flush() {
      yield* endGroup();
      if (writer.length) yield { tag: "rows", val: writer.take() };
    },
  };
}

function extensions(options: Loose): [string, string][] {
  const parts = {
    by: JSON.stringify(names(options.by, "by")),
    order: JSON.stringify(names(options.order, "order")),
    "not-null": JSON.stringify(names(options.notNull, "notNull")),
    time: options.time,
    gap: options.gapMicroseconds,
    preceding: options.preceding,
  };
  return Object.entries(parts).flatMap(([part, value]): [string, string][] =>
    value === undefined ? [] : [[`ordered.${part}`, String(value)]],
  );
}

function names(given: unknown, option: string): string[] {
  if (given === undefined) return [];
  if (Array.isArray(given) && given.every((name) => typeof name === "string")) return given;
  throw new Misuse(`\`${option}\` wants an array of names`);
}
