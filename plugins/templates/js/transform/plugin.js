// Makes a row for each tag in a list.

import { SettingsError, setup, transform } from "millrace";

export default setup({
  settings: { separator: "," }, // with their defaults

  // This runs once, before any row.
  open({ settings: { separator } }) {
    if (separator === "") throw new SettingsError("separator is empty");

    // The other columns follow each new row.
    return transform({
      reads: { tags: "text" },
      output: { tag: "text" },
      drops: ["tags"],
      *transform({ tags }) {
        for (const piece of tags?.split(separator) ?? []) {
          const tag = piece.trim();
          if (tag) yield { tag };
        }
      },
    });
  },
});
