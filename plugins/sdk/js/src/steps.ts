/** Filters, maps and transforms. */

import type { AnyRow, Table } from "./columns.ts";
import { AtRow, Misuse, eachRow, kindOf } from "./errors.ts";
import { checkOptions, fieldsOf, type Opening } from "./opening.ts";
import { Writer, listed } from "./output.ts";
import type { Columns, Defaults, Fields, Reads, Result, Results, Row, Settings } from "./schema.ts";
import type { Batch, Output, Plan } from "./wire.ts";

export const OPEN: unique symbol = Symbol("open");

/** What a plugin exports. */
export interface Step {
  [OPEN](opening: Opening): OpenStep;
}

export interface OpenStep {
  plan: Pick<Plan, "kind" | "reads"> & Partial<Plan>;
  push(table: Table): Iterable<Output>;
  flush?(): Iterable<Output>;
  merge?(stored: Batch, fresh: Batch): Batch;
}

export interface Options<R extends Reads, D extends Defaults> {
  /** The columns to read, as `{ name: type }` or `[name]`. By default all, which is slower. */
  reads?: R;
  /**
   * Each setting with its default, whose kind a given value must have. In the place of a default, `String`, `Number`,
   * `Boolean`, `Array` or `Object` requires the setting, `[String]` is an empty list of strings, and null takes anything.
   */
  settings?: D;
  /** A version that you change when results would change. Without it, every build counts as a change. */
  behaviour?: string;
}

export const OPTIONS = ["reads", "settings", "behaviour"];

interface OutputOptions<O extends Fields> {
  /** The name and type of each column to add or replace. */
  output: O;
  /** Input columns to remove. */
  drops?: readonly string[];
}

type ForRow<R extends Reads, D extends Defaults, T> = (row: Row<R>, settings: Settings<D>) => T;
type ForColumns<R extends Reads, D extends Defaults, T> = (columns: Columns<R>, settings: Settings<D>) => T;

export type Callback = (row: AnyRow, settings: AnyRow) => unknown;

/** The options of any step, without the types that only a plugin's author needs. */
type Loose = Options<Reads, Defaults> & Partial<OutputOptions<Fields>> & Record<string, Callback | undefined>;

/** Keeps or ignores each row. `keep` decides for one row; `keepColumns` for a whole batch at once. */
export function filter<const R extends Reads = Fields, D extends Defaults = Defaults>(
  options:
    | ((row: Row) => boolean)
    | (Options<R, D> & { keep?: ForRow<R, D, boolean>; keepColumns?: ForColumns<R, D, Iterable<boolean>> }),
): Step;
export function filter(given: object): Step {
  const options = (typeof given === "function" ? { keep: given } : given) as Loose;
  checkOptions(options, ["keep", "keepColumns"], OPTIONS);
  const { keep, keepColumns } = options;
  return {
    [OPEN](opening) {
      const [shape, settings] = [opening.shape(options.reads), opening.settings(options.settings)];
      function decide(table: Table): unknown[] {
        if (!keep) return listed(keepColumns?.(shape.columns(table), settings), table.length, "a filter");
        const rowAt = shape.rows(table);
        return eachRow(table.length, (row) => keep(rowAt(row), settings));
      }
      return {
        plan: { kind: "filter", reads: shape.names, behaviour: options.behaviour },
        push(table) {
          const kept = decide(table);
          // Were undefined taken for false, a forgotten `return` would ignore rows without a word.
          for (let row = 0, end = kept.length; row < end; row++) {
            if (typeof kept[row] === "boolean") continue;
            throw new AtRow(row, new Misuse(`a filter returns true or false: got ${kindOf(kept[row])}`));
          }
          const mask = new Uint8Array(kept.length);
          mask.set(kept as number[]);
          return [{ tag: "mask", val: mask }];
        },
      };
    },
  };
}

/** Adds or replaces columns. `map` gives one row's new values; `mapColumns` those of a whole batch at once. */
export function map<const O extends Fields, const R extends Reads = Fields, D extends Defaults = Defaults>(
  options: Options<R, D> &
    OutputOptions<O> & {
      map?: ForRow<R, D, NoInfer<Results<O>>>;
      mapColumns?: ForColumns<R, D, NoInfer<{ [Name in keyof O]: Iterable<Result<O[Name]>> }>>;
    },
): Step;
export function map(given: object): Step {
  const options = given as Loose;
  checkOptions(options, ["map", "mapColumns"], [...OPTIONS, "output", "drops"]);
  const { map, mapColumns } = options;
  return {
    [OPEN](opening) {
      const { shape, settings, writer, plan } = prepare(opening, "map", options);

      /** The function that adds a row to the writer. */
      function adder(table: Table): (row: number) => boolean {
        if (map) {
          const rowAt = shape.rows(table);
          return (row) => writer.add(map(rowAt(row), settings));
        }
        const made = writer.check(mapColumns?.(shape.columns(table), settings));
        const raws = writer.columns.map((column) => {
          const values = listed(made[column.name], table.length, `column \`${column.name}\``);
          return eachRow(table.length, (row) => column.dump(values[row]));
        });
        return (row) =>
          writer.addAfter(
            raws.map((column) => column[row]),
            made,
          );
      }

      return {
        plan,
        *push(table) {
          const add = adder(table);
          let row = 0;
          try {
            for (; row < table.length; row++) if (add(row)) yield { tag: "rows", val: writer.take() };
          } catch (error) {
            throw new AtRow(row, error);
          }
          if (writer.length) yield { tag: "rows", val: writer.take() };
        },
      };
    },
  };
}

/** Makes any number of rows from each row, by a generator or as an array. Other columns follow each new row. */
export function transform<const O extends Fields, const R extends Reads = Fields, D extends Defaults = Defaults>(
  options: Options<R, D> & OutputOptions<O> & { transform: ForRow<R, D, NoInfer<Iterable<Results<O>>>> },
): Step;
export function transform(given: object): Step {
  const options = given as Loose & { transform: Callback };
  checkOptions(options, ["transform"], [...OPTIONS, "output", "drops"]);
  const { transform } = options;
  return {
    [OPEN](opening) {
      const { shape, settings, writer, plan } = prepare(opening, "transform", options);
      let origins: number[] = [];

      function take(): Output {
        const val = { data: writer.take(), origins };
        origins = [];
        return { tag: "derived", val };
      }

      return {
        plan,
        *push(table) {
          const rowAt = shape.rows(table);
          let row = 0;
          try {
            for (; row < table.length; row++) {
              const results = transform(rowAt(row), settings);
              if (typeof results !== "object" || results === null || !(Symbol.iterator in results)) {
                throw new Misuse(`a transform yields its rows or returns an array: got ${kindOf(results)}`);
              }
              for (const result of results as Iterable<unknown>) {
                origins.push(row);
                if (writer.add(result)) yield take();
              }
            }
          } catch (error) {
            throw new AtRow(row, error);
          }
          if (writer.length) yield take();
        },
      };
    },
  };
}

function prepare(opening: Opening, kind: "map" | "transform", options: Loose) {
  const [shape, output] = [opening.shape(options.reads), fieldsOf(options.output)];
  const plan = { kind, reads: shape.names, output, drops: options.drops as string[], behaviour: options.behaviour };
  return { shape, settings: opening.settings(options.settings), writer: new Writer(output), plan };
}
