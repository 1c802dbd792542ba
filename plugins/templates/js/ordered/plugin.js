// Finds each path's outages: runs of failed requests, which a success or five quiet minutes end.

import { ordered } from "millrace";

const QUIET_MS = 5 * 60 * 1000;

/** @typedef {{ outage: { started_at: Date, latest: Date, failures: number } | null }} Group */

export default ordered({
  reads: { at: "timestamptz", status: "int32" },
  settings: { min_failures: 2 },
  by: ["path"],
  order: ["at"],
  notNull: ["status"],
  output: { started_at: "timestamptz", failures: "int64" },
  // With these two, a late row makes Millrace recompute only the rows around it, and not the whole group.
  time: "started_at",
  gapMicroseconds: QUIET_MS * 1000,

  /** @returns {Group} */
  start: () => ({ outage: null }),

  // Called for each of a path's rows, in order.
  *add(group, { at, status }, settings) {
    if (at === null || status === null) return;
    const goesOn = group.outage && status >= 500 && at.getTime() - group.outage.latest.getTime() < QUIET_MS;
    if (!goesOn) yield* endOutage(group, settings);
    if (status >= 500) {
      group.outage ??= { started_at: at, latest: at, failures: 0 };
      group.outage.latest = at;
      group.outage.failures += 1;
    }
  },

  finish: endOutage,
});

/**
 * @param {Group} group
 * @param {{ min_failures: number }} settings
 */
function* endOutage(group, { min_failures }) {
  const { outage } = group;
  group.outage = null;
  if (outage && outage.failures >= min_failures) yield { started_at: outage.started_at, failures: outage.failures };
}
