/* eslint-disable @typescript-eslint/no-deprecated -- `escape` and `unescape` are the engine's only native way to UTF-8 */

/**
 * Bytes and text. QuickJS has no TextDecoder, and a loop over bytes is ten or more times slower than its built-in
 * functions, so bytes travel as "byte strings", with one character for each.
 */

export const toByteString = (bytes: Uint8Array): string => atob(bytes.toBase64());

export const fromByteString = (bytes: string): Uint8Array => Uint8Array.fromBase64(btoa(bytes));

export const isAscii = (text: string): boolean => !/[\x80-\uffff]/.test(text);

/** Throws a URIError if the bytes are not UTF-8. */
export const decodeUtf8 = (bytes: string): string => decodeURIComponent(escape(bytes));

/** Throws a URIError on half of a surrogate pair. */
export const encodeUtf8 = (text: string): string => unescape(encodeURIComponent(text));
