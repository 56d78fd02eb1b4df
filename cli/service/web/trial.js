// The part of the form that tries the selectors on one page, and has the server suggest some.
import { busy } from "./actions.js";
import { send } from "./api.js";
import { $, el, show } from "./dom.js";
import { blame, check, control, fill, fillArguments, forgive, readArguments, valueOf, valuesIn } from "./form.js";
import { number, quantity, textOf } from "./format.js";
import { fieldsOf, namesIn, recordTable } from "./parts.js";

const shownItems = 5;
const seconds = 70; // the server gives up on a page after a minute

let offer = 0; // an answer is dropped if the form has since been made anew

export function offerTrial(server, isPossible) {
  offer++;
  $("trial").hidden = !isPossible;
  $("suggest").hidden = $("like").labels[0].hidden = !server.suggest;
  show($("tried"));
}

const usesFile = () => !$("file").disabled;

const pageToTry = () => valueOf($("sample")) ?? valueOf(control("args.url"))?.[0];

function ask(path, members) {
  const body = { ...members, url: pageToTry(), render: valueOf(control("render")) };
  return send("POST", path, { body, seconds }).catch((error) => {
    if (error.field === "args.url" && valueOf($("sample"))) error.field = undefined; // the start URLs were not sent
    throw error;
  });
}

async function tryOut() {
  if (!pageToTry()) check($("args"));
  check($("file"));
  const { items, warning } = await ask("scrape", { ...readArguments(), ...valuesIn($("file")) });
  return () => showItems(items, `The page gives ${quantity(items.length, "item")}.`, warning);
}

async function suggest() {
  if (!pageToTry()) throw Object.assign(new Error("give the URL of a page to suggest from"), { field: "args.url" });
  const { args, spider_file, items } = await ask("suggest", { like: valueOf($("like")) });
  return () => {
    if (usesFile()) fill($("file"), { spider_file });
    else fillArguments({ each: "", field: "", ...args, url: undefined });
    showItems(items ?? [], `Filled in the ${usesFile() ? "spider file" : "selectors"}, which take items like these.`);
  };
}

function showItems(items, summary, warning) {
  const records = items.map(fieldsOf);
  const gaps = namesIn(records).map((name) => {
    const empty = records.filter((fields) => ["", "[]"].includes(textOf(fields.get(name)))).length;
    return empty > 0 && `${name} is empty in ${number(empty)} of ${number(records.length)}`;
  });
  const doubts = warning || gaps.filter(Boolean).join("; ");
  show($("tried"), el("p", {}, summary), doubts && el("p", { className: "notice warning" }, doubts),
    records.length && el("div", { className: "scroll", tabIndex: 0 }, recordTable(records.slice(0, shownItems))));
  $("tried").scrollIntoView({ block: "nearest" });
}

for (const [id, work] of [["try", tryOut], ["suggest", suggest]]) {
  $(id).onclick = () => busy($(id), async () => {
    const mine = offer;
    forgive();
    show($("tried"));
    const draw = await work().catch((error) => () => blame(error, $("trial")));
    if (mine === offer) draw();
  });
}
