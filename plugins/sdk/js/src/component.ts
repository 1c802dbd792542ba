/**
 * The component's entry: joins the plugin to componentize-qjs.
 *
 * The top level runs once, during the build, and its memory becomes the component's.
 */

import stderr from "wasi:cli/stderr@0.2.12";
import stdout from "wasi:cli/stdout@0.2.12";

import { describe } from "./errors.ts";
import { globals, type Print } from "./globals.ts";
import { Session } from "./session.ts";
import { checkStep } from "./setup.ts";
import type { Step } from "./steps.ts";
import type { Batch, Output, Plan, Request } from "./wire.ts";

/** There are no streams during the build, so what is printed then waits for `open`. */
let waiting: (() => void)[] | undefined = [];

function printer(open: () => OutputStream): Print {
  let stream: OutputStream | undefined;
  return function print(bytes) {
    if (waiting) {
      waiting.push(print.bind(null, bytes));
      return;
    }
    stream ??= open();
    for (let at = 0; at < bytes.length; at += 4096) stream.blockingWriteAndFlush(bytes.subarray(at, at + 4096));
  };
}

async function load(): Promise<Step> {
  try {
    const exported: { default?: unknown } = await import("millrace-plugin");
    return checkStep(exported.default, "the plugin's default export");
  } catch (error) {
    throw Object.assign(new Error(describe(error)), { stack: "" });
  }
}

Object.assign(
  globalThis,
  globals(
    printer(() => stdout.getStdout()),
    printer(() => stderr.getStderr()),
  ),
);
Object.assign(Error, { stackTraceLimit: 50 });
const plugin = await load();
let session: Session;

export const step = {
  open(request: Request): Plan {
    const prints = waiting ?? [];
    waiting = undefined;
    for (const print of prints) print();
    session = new Session(plugin, request);
    return session.plan;
  },
  push(input: Batch): void {
    session.push(input);
  },
  next: (): Output | null => session.next(),
  flush(): void {
    session.flush();
  },
  merge: (stored: Batch, fresh: Batch): Batch => session.merge(stored, fresh),
};
