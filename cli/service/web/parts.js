// The pieces that several screens are made of.
import { el, tell } from "./dom.js";
import { number, textOf } from "./format.js";

const maxCell = 300;
const maxColumns = 40;

export const none = (text) => el("p", { className: "none" }, text);

export const cell = (text, className = "") =>
  el("td", { className, title: text.slice(0, maxCell) }, text.slice(0, maxCell));

export const row = (...cells) => el("tr", {}, ...cells);

// table takes each column's name, or its whole heading.
export const table = (columns, rows) => el("table", {},
  el("thead", {}, row(...columns.map((column) => (column instanceof Node ? column : el("th", {}, column))))),
  el("tbody", {}, ...rows));

export const figureHeading = (name) => el("th", { className: "figures" }, name);

// fieldsOf takes any item, since a spider's need not be an object.
export const fieldsOf = (item) =>
  new Map(item && Object.getPrototypeOf(item) === Object.prototype ? Object.entries(item) : [["value", item]]);

export const namesIn = (records) => [...new Set(records.flatMap((fields) => [...fields.keys()]))].slice(0, maxColumns);

// recordTable has a column for each field of the records, which are Maps.
export function recordTable(records) {
  const names = namesIn(records);
  return table(names, records.map((fields) => row(...names.map((name) => cell(textOf(fields.get(name)))))));
}

// definitions leaves out the [name, text] pairs that have no text.
export const definitions = (pairs) => el("dl", {},
  ...pairs.filter(([, text]) => text).flatMap(([name, text]) => [el("dt", {}, name), el("dd", {}, text)]));

// badge says how a job stands. One that finished with losses or warnings must not look clean.
export function badge({ state, error, lost, warnings }) {
  const flaw = state === "finished" && (error || lost ? "lost data" : warnings?.length && "warning");
  return el("span", { className: `state ${flaw ? "flawed" : state}` }, flaw || state);
}

// A Pager steps through a long list, and calls turned at each step.
export class Pager {
  offset = 0;
  #range = el("span", { className: "quiet", role: "status" });
  #back = el("button", { className: "back", onclick: () => this.#turn(this.#back, -this.limit) }, "Previous");
  #forth = el("button", { className: "forth", onclick: () => this.#turn(this.#forth, this.limit) }, "Next");
  element = el("div", { className: "pager", hidden: true }, this.#range, this.#back, this.#forth);

  constructor(limit, turned) {
    Object.assign(this, { limit, turned });
  }

  #turn(button, by) {
    if (button.ariaDisabled === "true") return; // a disabled button would lose the focus
    this.offset = Math.max(0, this.offset + by);
    this.turned();
  }

  draw(count) {
    if (this.offset > 0 && this.offset >= count) { // the list has shrunk, or the user was quicker than the server
      this.offset = Math.max(0, Math.ceil(count / this.limit) - 1) * this.limit;
      this.turned();
    }
    const end = Math.min(count, this.offset + this.limit);
    tell(this.#range, `${number(this.offset + 1)}–${number(end)} of ${number(count)}`);
    this.#back.ariaDisabled = this.offset === 0;
    this.#forth.ariaDisabled = end === count;
    this.#back.hidden = this.#forth.hidden = count <= this.limit;
    this.element.hidden = count === 0;
  }
}

// onSearch calls changed when the user has stopped typing.
export function onSearch(input, changed) {
  let timer;
  input.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(changed, 200);
  };
}
