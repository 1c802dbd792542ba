/** The types of `plugin.wit`, as componentize-qjs passes them. */

/** Names the column that ends an ordered step's batches, and is true on the first row of each group. */
export const STARTS_GROUP = "#starts_group";

export interface Field {
  name: string;
  typeName: string;
}

export interface Buffers {
  length: number;
  validity: Uint8Array;
  offsets: number[];
  values: Uint8Array;
  keys: number[] | null;
}

export interface Batch {
  rows: number;
  columns: Buffers[];
}

export interface Request {
  settings: Uint8Array;
  input: Field[];
  lookups: { name: string; fields: Field[]; data: Batch }[];
  extensions: [string, string][];
}

export interface Plan {
  kind: "filter" | "map" | "transform" | "aggregator";
  reads: string[];
  output: Field[];
  drops: string[];
  key: string[];
  merge: [string, string][];
  time: { column: string; grain: string; zone: string; source: string } | null;
  stateFormat: string;
  olderStateFormats: string[];
  behaviour: string;
  extensions: [string, string][];
}

export type Output =
  | { tag: "mask"; val: Uint8Array }
  | { tag: "rows"; val: Batch }
  | { tag: "derived"; val: { data: Batch; origins: number[] } };

export type Failure =
  { tag: "settings" | "other"; val: string } | { tag: "row"; val: { row: number; message: string } };
