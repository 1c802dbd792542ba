import { Misuse } from "./errors.ts";
import { checkOptions } from "./opening.ts";
import type { Defaults, Row, Settings, TypeName } from "./schema.ts";
import { OPEN, type Step } from "./steps.ts";

/** What a step is given before any row. */
export interface Context<D extends Defaults = Defaults> {
  settings: Settings<D>;
  /** The name and type of each column that the step may read. */
  input: ReadonlyMap<string, TypeName>;
  /** The names of the lookups. */
  lookups: readonly string[];
  /** The rows of a lookup. Throws a SettingsError if there is none of that name. */
  lookup: (name: string) => Row[];
}

/**
 * Runs `open` once, before any row, to make a step of any kind.
 *
 * Use it to prepare lookups, to check settings, or when the columns depend on them.
 */
export function setup<D extends Defaults = Defaults>(options: {
  /** As for a filter. */
  settings?: D;
  open(context: Context<D>): Step;
}): Step {
  checkOptions(options, ["open"], ["settings"]);
  return {
    [OPEN](opening) {
      const step = options.open({
        settings: opening.settings(options.settings) as Settings<D>,
        input: new Map(opening.input) as Map<string, TypeName>,
        lookups: opening.lookups,
        lookup: (name) => opening.lookup(name) as Row[],
      });
      return checkStep(step, "what `open` returns")[OPEN](opening);
    },
  };
}

export function checkStep(step: unknown, what: string): Step {
  if (typeof step === "object" && step !== null && OPEN in step) return step as Step;
  throw new Misuse(`${what} must be made by filter, map, transform, aggregator, ordered or setup`);
}
