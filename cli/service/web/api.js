// Calls to the server. Their paths are relative, since it may be mounted under a prefix.

const key = `trawl token ${location.pathname}`;

export const hasToken = () => Boolean(sessionStorage.getItem(key));
export const setToken = (token) => sessionStorage.setItem(key, token.trim());

// A Refusal is an answer with an error. Any other exception means that no answer came.
export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export async function send(method, path, body, signal) {
  const token = sessionStorage.getItem(key) ?? "";
  if (!/^[!-~]+$/.test(token)) throw new Refusal(401, "the token is missing or wrong");
  const headers = { Authorization: `Bearer ${token}` };
  const response = await fetch(`api/${path}`, { method, headers, body: JSON.stringify(body), signal });
  if (response.ok) return response;
  const answer = await response.json().catch(() => ({}));
  throw new Refusal(response.status, answer.error ?? `the server answered with status ${response.status}`);
}

export const get = async (path) => (await send("GET", path, undefined, AbortSignal.timeout(15000))).json();
