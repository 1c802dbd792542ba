// Labels each request as slow or fast.

import { map } from "millrace";

export default map({
  reads: { ms: "int32" },
  settings: { slow_ms: 500 }, // with their defaults
  output: { speed: "text" },
  map({ ms }, { slow_ms }) {
    if (ms === null) return { speed: null };
    if (ms < 0) throw new RangeError("ms is negative");
    return { speed: ms >= slow_ms ? "slow" : "fast" };
  },
});
