// Does what only a real component can show. python/plugin.py does the same, for the same cases.

import { aggregator, bucket, filter, map, setup, transform } from "millrace";

console.log("built");

export default setup({
  settings: { job: String },
  open({ settings: { job }, input, lookup }) {
    console.log("opened", job, "é");
    console.error("to stderr");
    if (job === "echo") return map({ output: Object.fromEntries(input), map: (row) => row });
    if (job === "lookup") {
      const blocked = new Set(lookup("blocked").map((row) => row.name));
      return filter({ keepColumns: ({ name }) => name.map((each) => !blocked.has(each)) });
    }
    if (job === "months") return months;
    return transform({ output: { i: "int16" }, transform: count });
  },
});

function* count({ n }) {
  if (n < 0) throw new RangeError("n is negative \ud800");
  for (let i = 0; i < n; i++) yield { i };
}

const months = aggregator({
  by: [bucket("at", "month")],
  output: { n: ["int64", "sum"] },
  start: () => ({ n: 0 }),
  add: (group) => group.n++,
});
