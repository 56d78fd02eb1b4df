// Calls to the server. Their paths are relative, since it may be mounted under a prefix.
import { el } from "./dom.js";

const key = `trawl token ${location.pathname}`;

export const hasToken = () => Boolean(sessionStorage.getItem(key));
export const setToken = (token) => sessionStorage.setItem(key, token.trim());

// A Refusal is the server's answer with an error. Its field names the member of the request that is at fault.
export class Refusal extends Error {
  constructor(status, { error, field }) {
    super(error ?? `the server answered with status ${status}`);
    Object.assign(this, { status, field });
  }
}

// Unreachable means that no answer came, or only a proxy's.
export class Unreachable extends Error {
  constructor() {
    super("the server cannot be reached");
  }
}

// call waits so many seconds for the answer to begin.
async function call(method, path, { body, seconds = 15 } = {}) {
  const token = sessionStorage.getItem(key) ?? "";
  if (!/^[!-~]+$/.test(token)) throw new Refusal(401, { error: "the token is missing or wrong" });
  const patience = new AbortController();
  const timer = setTimeout(() => patience.abort(), 1000 * seconds);
  const headers = { Authorization: `Bearer ${token}` };
  const response = await fetch(`api/${path}`, { method, headers, body: JSON.stringify(body), signal: patience.signal })
    .catch(unreachable)
    .finally(() => clearTimeout(timer));
  if (response.ok) return response;
  const answer = await response.json().catch(() => ({}));
  throw !answer.error && response.status >= 502 ? new Unreachable() : new Refusal(response.status, answer);
}

function unreachable() {
  throw new Unreachable();
}

const textOf = (response) => response.text().catch(unreachable);

// parse keeps the digits of a number that a double cannot hold, such as a scraped ID.
const parse = (text) => JSON.parse(text, (_, value, context) =>
  (typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER && context
    ? JSON.rawJSON(context.source)
    : value));

export async function send(method, path, options) {
  return parse((await textOf(await call(method, path, options))) || "null");
}

export const get = (path, options) => send("GET", path, options);

// find is get, but returns nothing if there is no such thing.
export const find = (path) => get(path).catch((error) => {
  if (error.status !== 404) throw error;
});

// query leaves out the parameters that are empty.
export const query = (parameters) => new URLSearchParams(Object.entries(parameters).filter(([, value]) => value));

// list returns some rows of an array or of JSON Lines, and how many there are in all.
export async function list(path, parameters, options) {
  const response = await call("GET", `${path}?${query(parameters)}`, options);
  const text = await textOf(response);
  const isArray = response.headers.get("Content-Type").startsWith("application/json");
  const rows = isArray ? parse(text) : text.split("\n").filter(Boolean).map(parse);
  return { rows, total: Number(response.headers.get("X-Total-Count") ?? rows.length) };
}

// download goes by way of a blob, since a link cannot carry the token.
export async function download(path, name) {
  save(await (await call("GET", path, { seconds: 3600 })).blob().catch(unreachable), name);
}

export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  el("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}
