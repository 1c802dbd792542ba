// Counts the requests to each path, and finds the slowest.

import { aggregator } from "millrace";

/** @typedef {{ slowest_ms: number | null, slowest_id: bigint | null }} Slowest */

export default aggregator({
  reads: { id: "int64", ms: "int32" },
  by: ["path"],
  // Each output column has a type, and a rule that combines it with what earlier runs stored.
  output: { requests: ["int64", "sum"], slowest_ms: ["int32", "plugin"], slowest_id: ["int64", "plugin"] },
  stateFormat: "slowest-1",

  /** @returns {Slowest & { requests: number }} */
  start: () => ({ requests: 0, slowest_ms: null, slowest_id: null }),

  add(group, { id, ms }) {
    group.requests += 1;
    if (isSlower(ms, id, group)) {
      group.slowest_ms = ms;
      group.slowest_id = id;
    }
  },

  // Combines the columns whose rule is `plugin`. The order of the two must not matter.
  merge: (stored, fresh) => (isSlower(fresh.slowest_ms, fresh.slowest_id, stored) ? fresh : stored),
});

/**
 * A tie goes to the lower id.
 *
 * @param {number | null} ms
 * @param {bigint | null} id
 * @param {Slowest} other
 */
function isSlower(ms, id, { slowest_ms, slowest_id }) {
  if (ms === null || id === null) return false;
  return slowest_ms === null || slowest_id === null || ms > slowest_ms || (ms === slowest_ms && id < slowest_id);
}
