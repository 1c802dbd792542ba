// Mistakes that the SDK's types must catch. Only the compiler runs this.

import { aggregator, filter, map } from "../src/index.ts";

// @ts-expect-error a column may be null
filter({ reads: { path: "text" }, keep: (row) => row.path.length > 1 });
// @ts-expect-error the column is not read
filter({ reads: ["path"], keep: (row) => row.pth === null });
// @ts-expect-error the setting is a number
filter({ settings: { least: Number }, keep: (_row, { least }) => least === "1" });
// @ts-expect-error the column is text
map({ output: { speed: "text" }, map: () => ({ speed: 1 }) });
// @ts-expect-error there is no such type
map({ output: { speed: "string" }, map: () => ({ speed: null }) });

aggregator({
  reads: { id: "int64" },
  output: { n: ["int64", "sum"], ids: ["int64[]", "plugin"] },
  start: () => new Set<bigint | null>(),
  add: (ids, { id }) => ids.add(id),
  finish: (ids) => ({ n: ids.size, ids }),
  // @ts-expect-error `merge` has only the columns whose rule is `plugin`
  merge: (stored, fresh) => (stored.n ? stored : fresh),
});
