// The loop that keeps the page fresh.
import { keepingFocus } from "./dom.js";

let load; // asks the server, and returns the function that draws its answer
let fail; // draws the error of load, and says whether to try again
let turn = 0; // an answer to an earlier refresh is dropped
let latest; // the refresh that has the turn
let timer;

export function poll(loader, failer) {
  [load, fail] = [loader, failer];
}

// refresh resolves once the page is drawn, be that by a later refresh.
export const refresh = () => (latest = takeTurn(++turn));

async function takeTurn(mine) {
  clearTimeout(timer);
  const { draw, error } = await load().then((draw) => ({ draw }), (error) => ({ error }));
  if (mine !== turn) return latest;
  if (error && !fail(error)) return;
  timer = setTimeout(refresh, document.hidden ? 10000 : 1000);
  if (draw) keepingFocus(draw);
}

document.addEventListener("visibilitychange", () => document.hidden || refresh());
