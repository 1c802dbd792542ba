// .ci/lint-js copies this beside the packages that it imports, and runs it from the repository's root.

import { cwd } from "node:process";

import js from "@eslint/js";
import ts from "typescript-eslint";

export default [
  js.configs.recommended,
  { languageOptions: { globals: { console: "readonly" } } },
  ...ts.config({
    files: ["**/*.ts"],
    extends: [ts.configs.strictTypeChecked],
    languageOptions: { parserOptions: { project: "plugins/sdk/js/tests/tsconfig.json", tsconfigRootDir: cwd() } },
  }),
];
