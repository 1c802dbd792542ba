// Ignores requests to some paths.

import { filter } from "millrace";

export default filter({
  reads: { path: "text" },
  settings: { prefixes: ["/health"] }, // with their defaults
  keep: ({ path }, { prefixes }) => path === null || !prefixes.some((prefix) => path.startsWith(prefix)),
});
