/**
 * Millrace plugins in JavaScript and TypeScript. A plugin's default export is one step:
 *
 *     export default filter({
 *       reads: { path: "text" },
 *       keep: (row) => row.path !== "/health",
 *     });
 */

export { aggregator, type Aggregator, type Key, type Rule } from "./aggregator.ts";
export { bucket, type Bucket, type Grain, type Zone } from "./buckets.ts";
export type { Column } from "./columns.ts";
export { SettingsError } from "./errors.ts";
export { JSON_NULL, JsonNumber, type Json } from "./json.ts";
export { ordered, type Ordered } from "./ordered.ts";
export type { Row, TypeName, Value } from "./schema.ts";
export { setup, type Context } from "./setup.ts";
export { filter, map, transform, type Step } from "./steps.ts";
export { Timestamp, type Interval } from "./time.ts";
