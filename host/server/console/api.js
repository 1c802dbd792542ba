// Requests to the server, and who is making them. Addresses are relative, so a proxy may add a prefix.

const ROLES = ["read", "operate", "admin"];
/** So that a server that hangs shows as one that is lost. */
const READ_PATIENCE_MS = 30_000;

/** @type {{ caller: Caller | null, onEnd: () => void }} */
export const session = { caller: null, onEnd() {} };
let clockOffset = 0;

export class Problem extends Error {
  /**
   * @param {number} status Zero if no reply came.
   * @param {string} detail
   */
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

/**
 * What a request gives, or why the server refused it, for a page that shows the refusal in place. Other failures pass.
 * @template T
 * @param {Promise<T>} asked
 * @returns {Promise<T | Problem>}
 */
export const orRefusal = (asked) =>
  asked.catch((/** @type {unknown} */ error) => {
    if (error instanceof Problem && [400, 404, 409, 422].includes(error.status)) return error;
    throw error;
  });

/** @param {Role} role */
export function may(role) {
  return session.caller !== null && ROLES.indexOf(session.caller.role) >= ROLES.indexOf(role);
}

/** The server's time, which the browser's may be far from. */
export function now() {
  return Date.now() + clockOffset;
}

/**
 * A template tag that escapes each value as one segment of a path.
 * @param {TemplateStringsArray} parts
 * @param {(string | number)[]} values
 */
export function path(parts, ...values) {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

/**
 * Leaves out the parameters that have no value.
 * @param {string} address
 * @param {Query} query
 */
export function withQuery(address, query) {
  const given = Object.entries(query).filter(([, value]) => value !== null && value !== undefined);
  const text = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return text ? `${address}?${text}` : address;
}

/** @returns {import("./view.js").Route} */
export function presentRoute() {
  const [address = "", search] = location.hash.slice(1).split("?");
  // No name needs escaping, so the segments need no decoding.
  return { address, segments: address.split("/").slice(1), query: Object.fromEntries(new URLSearchParams(search)) };
}

/**
 * The page's address with some parameters changed, from its first page on. It starts from the address bar, which may be
 * ahead of what is shown.
 * @param {Query} changes One that is empty is left out.
 */
export function amended(changes) {
  const { address, query } = presentRoute();
  const given = Object.entries({ ...query, cursor: null, ...changes }).filter(([, value]) => value);
  return `#${withQuery(address, Object.fromEntries(given))}`;
}

/**
 * @param {string} method
 * @param {string} address
 * @param {{ body?: object, signal?: AbortSignal }} options
 * @returns {Promise<unknown>}
 */
async function request(method, address, { body, signal }) {
  const headers = new Headers({ "x-millrace-console": "1" });
  if (body) headers.set("content-type", body instanceof Blob ? "application/wasm" : "application/json");
  const sent = { method, headers, signal, body: body instanceof Blob ? body : JSON.stringify(body) };
  const reply = await fetch(address, sent).catch(() => {
    throw new Problem(0, "The server did not answer.");
  });
  // The header has whole seconds, so a small offset is noise.
  const offset = Date.parse(reply.headers.get("date") ?? "") - Date.now();
  clockOffset = Math.abs(offset) > 5000 ? offset : 0;
  const json = /** @type {{ detail?: string } | null} */ (
    reply.headers.get("content-type")?.includes("json") ? await reply.json() : null
  );
  if (reply.ok) return json;
  if (reply.status === 401 && session.caller) session.onEnd();
  throw new Problem(reply.status, json?.detail ?? `The server answered with status ${reply.status}.`);
}

/**
 * @template T
 * @param {string} route
 * @param {Query} [query]
 */
export function get(route, query = {}) {
  const signal = AbortSignal.timeout(READ_PATIENCE_MS);
  return /** @type {Promise<T>} */ (request("GET", withQuery(`api/v1${route}`, query), { signal }));
}

/**
 * Every page of a list.
 * @template T
 * @param {string} route
 */
export async function all(route) {
  /** @type {Page<T>} */
  let page = await get(route, { limit: 500 });
  const { items } = page;
  while (page.next !== null) {
    page = await get(route, { limit: 500, cursor: page.next });
    items.push(...page.items);
  }
  return items;
}

/**
 * @template T
 * @param {"POST" | "PUT" | "DELETE"} method
 * @param {string} route
 * @param {{ query?: Query, body?: object, signal?: AbortSignal }} [options]
 */
export function send(method, route, { query = {}, ...options } = {}) {
  return /** @type {Promise<T>} */ (request(method, withQuery(`api/v1${route}`, query), options));
}

/** @param {string} key */
export async function signIn(key) {
  session.caller = /** @type {Caller} */ (await request("POST", "console/session", { body: { key } }));
}

export async function signOut() {
  await request("DELETE", "console/session", {});
  session.caller = null;
}
