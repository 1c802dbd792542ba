// Makes a row for each leaf of a JSON document, so that later steps can group by what is inside it.

import { JSON_NULL, JsonNumber, SettingsError, setup, transform, type Json } from "millrace";

export default setup({
  settings: { column: String, max_depth: 32 },

  open({ settings: { column, max_depth } }) {
    if (!Number.isInteger(max_depth) || max_depth < 1) throw new SettingsError("`max_depth` must be 1 or more");

    return transform({
      reads: { [column]: "json" },
      output: { key: "text", type: "text", value: "text", number: "numeric" },
      drops: ["key", "type", "value", "number"].includes(column) ? [] : [column],
      behaviour: "1",
      *transform(row) {
        const document = row[column];
        if (document === null) return;
        // A stack of its own, since the engine's is small.
        const pending = [{ key: "", depth: 0, node: document === JSON_NULL ? null : document }];
        for (let next; (next = pending.pop());) {
          const { key, depth, node } = next;
          const inside = depth < max_depth ? children(key, node) : [];
          if (inside.length === 0) yield leaf(key, node);
          for (const [key, node] of inside.reverse()) pending.push({ key, depth: depth + 1, node });
        }
      },
    });
  },
});

function children(key: string, node: Json): [string, Json][] {
  if (typeof node !== "object" || node === null || node instanceof JsonNumber) return [];
  if (Array.isArray(node)) return node.map((item, index) => [`${key}[${String(index)}]`, item]);
  return Object.entries(node).map(([name, item]) => [member(key, name), item]);
}

/** An unusual name is quoted, so that `{"a.b": 1}` and `{"a": {"b": 1}}` have different keys. */
function member(key: string, name: string): string {
  if (!/^[\w$-]+$/.test(name)) return `${key}[${JSON.stringify(name)}]`;
  return key ? `${key}.${name}` : name;
}

function leaf(key: string, node: Json): { key: string; type: string; value: string | null; number: string | null } {
  if (node === null) return { key, type: "null", value: null, number: null };
  if (typeof node === "string") return { key, type: "string", value: node, number: null };
  const value = JSON.stringify(node);
  if (typeof node === "number" || node instanceof JsonNumber) return { key, type: "number", value, number: value };
  return { key, type: Array.isArray(node) ? "array" : typeof node, value, number: null };
}
