// .ci/lint-console copies this beside the packages that it imports, and runs it from the repository's root.

import js from "@eslint/js";

export default [
  { ignores: ["host/server/console/vendor/"] },
  js.configs.recommended,
  // tsc knows the browser's names.
  { files: ["host/server/console/**/*.js"], rules: { "no-undef": "off" } },
];
