// The loop that keeps the page fresh.
import { keepingFocus } from "./dom.js";

let load; // asks the server, and returns the function that draws its answer
let fail; // draws the error of load, and says whether to try again
let turn = 0; // an answer to an earlier refresh is dropped
let timer;

export function poll(loader, failer) {
  [load, fail] = [loader, failer];
}

export async function refresh() {
  const mine = ++turn;
  clearTimeout(timer);
  const { draw, error } = await load().then((draw) => ({ draw }), (error) => ({ error }));
  if (mine !== turn || (error && !fail(error))) return;
  timer = setTimeout(refresh, document.hidden ? 10000 : 1000);
  if (draw) keepingFocus(draw);
}

document.addEventListener("visibilitychange", () => document.hidden || refresh());
