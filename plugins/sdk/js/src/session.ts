/** The life of a step, from `open` on. */

import { decode } from "./columns.ts";
import { Misuse, kindOf, toFailure } from "./errors.ts";
import { Opening } from "./opening.ts";
import { OPEN, type OpenStep, type Step } from "./steps.ts";
import { STARTS_GROUP, type Batch, type Field, type Output, type Plan, type Request } from "./wire.ts";

/** An opened plugin. The constructor and each method throw only a `Failure`. */
export class Session {
  readonly plan: Plan;
  readonly #step: OpenStep;
  readonly #fields: Field[];
  #pending: Iterator<Output> = [].values();

  constructor(plugin: Step, request: Request) {
    [this.#step, this.plan, this.#fields] = reporting("open", () => {
      const opening = new Opening(request);
      const step = plugin[OPEN](opening);
      opening.refuseUnknownSettings();
      const plan = complete(step.plan);
      const fields = plan.reads.map((name) => ({ name, typeName: opening.typeOf(name) }));
      if (plan.extensions.some(([name]) => name === "ordered.order")) {
        fields.push({ name: STARTS_GROUP, typeName: "bool" });
      }
      return [step, plan, fields] as const;
    });
  }

  push(batch: Batch): void {
    this.#pending = reporting("rows", () => this.#step.push(decode(this.#fields, batch))[Symbol.iterator]());
  }

  next(): Output | null {
    const result = reporting("rows", () => this.#pending.next());
    return result.done ? null : result.value;
  }

  flush(): void {
    this.#pending = reporting("other", () => (this.#step.flush?.() ?? [])[Symbol.iterator]());
  }

  merge(stored: Batch, fresh: Batch): Batch {
    return reporting("other", () => {
      if (!this.#step.merge) throw new Misuse("only an aggregator merges");
      return this.#step.merge(stored, fresh);
    });
  }
}

function reporting<T>(during: "open" | "rows" | "other", call: () => T): T {
  try {
    return call();
  } catch (error) {
    // eslint-disable-next-line @typescript-eslint/only-throw-error -- the bindings take a thrown value for the failure
    throw toFailure(error, during);
  }
}

/** Fills in a plan, and checks what a plugin put there, since the bindings trap without a word on a wrong type. */
function complete(given: OpenStep["plan"]): Plan {
  const { kind, reads, output = [], drops = [], key = [], merge = [], time = null } = given;
  const { stateFormat = "", olderStateFormats = [], behaviour = "", extensions = [] } = given;
  if (!Array.isArray(drops) || !Array.isArray(olderStateFormats)) {
    throw new Misuse("`drops` and `olderStateFormats` want arrays");
  }
  const strings = [drops, key, merge.flat(), olderStateFormats, [stateFormat, behaviour, time?.zone ?? ""]].flat();
  for (const each of strings as unknown[]) {
    if (typeof each !== "string") throw new Misuse(`names, rules and versions are strings: got ${kindOf(each)}`);
  }
  return { kind, reads, output, drops, key, merge, time, stateFormat, olderStateFormats, behaviour, extensions };
}
