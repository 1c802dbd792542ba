/** Points a stack at the plugin's own files rather than at the bundle. */

export interface SourceMap {
  sources: string[];
  mappings: string;
}

declare global {
  /** `millrace plugin build` puts it ahead of the bundle. */
  var millraceSourceMap: SourceMap | undefined;
}

/** The frames of a stack, without the SDK's. */
export function originalStack(stack: string): string[] {
  const frames = stack.split("\n").filter((line) => /^\s+at /.test(line) && !line.endsWith("(native)"));
  const map = globalThis.millraceSourceMap;
  if (!map) return frames;
  return frames.flatMap((frame) => {
    const [place, line, column] = /[^ (]*bundle\.js:(\d+):(\d+)/.exec(frame) ?? [];
    const found = place && locate(map, Number(line) - 1, Number(column) - 1);
    return found && !found.startsWith("sdk/") ? [frame.replace(place, () => found)] : [];
  });
}

const BASE64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/** Each segment of a source map holds differences from the one before, so all up to the place must be read. */
export function locate(map: SourceMap, line: number, column: number): string | undefined {
  let [source, sourceLine, sourceColumn] = [0, 0, 0];
  let found: string | undefined;
  for (const [number, segments] of map.mappings.split(";", line + 1).entries()) {
    let at = 0;
    for (const segment of segments ? segments.split(",") : []) {
      const [columns = 0, sources = 0, sourceLines = 0, sourceColumns = 0] = numbers(segment);
      at += columns;
      source += sources;
      sourceLine += sourceLines;
      sourceColumn += sourceColumns;
      if (number === line && (at <= column || !found)) {
        found = [map.sources[source]?.replace(/^\.\.\//, ""), sourceLine + 1, sourceColumn + 1].join(":");
      }
    }
  }
  return found;
}

function numbers(segment: string): number[] {
  const found = [];
  let [value, shift] = [0, 0];
  for (const character of segment) {
    const digit = BASE64.indexOf(character);
    value |= (digit & 31) << shift;
    shift += 5;
    if (digit < 32) {
      found.push(value & 1 ? -(value >> 1) : value >> 1);
      value = shift = 0;
    }
  }
  return found;
}
