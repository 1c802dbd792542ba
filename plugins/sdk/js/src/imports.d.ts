/** What `component.ts` imports from outside the SDK. */

interface OutputStream extends Disposable {
  /** Takes at most 4096 bytes. */
  blockingWriteAndFlush(contents: Uint8Array): void;
}

declare module "wasi:cli/stdout@0.2.12" {
  const stdout: { getStdout(): OutputStream };
  export default stdout;
}

declare module "wasi:cli/stderr@0.2.12" {
  const stderr: { getStderr(): OutputStream };
  export default stderr;
}

/** `millrace plugin build` makes this a name for `plugin.js` or `plugin.ts`. */
declare module "millrace-plugin" {
  const plugin: unknown;
  export default plugin;
}
