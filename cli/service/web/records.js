// A tab that pages through a job's items or failures, searches them and downloads them.
import { onPress } from "./actions.js";
import { $, el, show, tell } from "./dom.js";
import { capital, number, sentence, textOf } from "./format.js";
import { Pager, cell, definitions, fieldsOf, namesIn, none, onSearch, row, table } from "./parts.js";

export class Records {
  #pager = new Pager(25, () => this.#load());
  #job;
  #source;
  #records = [];
  #loaded; // the version of the job that they are of
  #turn = 0;

  // Noun is "item" or "failure". Columns has the heading of each field to show; without it, all are shown.
  constructor(tab, noun, columns) {
    tab.append($("records").content.cloneNode(true), this.#pager.element);
    const [search, format, button, note, body] = tab.querySelectorAll("input, select, button, .note, .scroll");
    Object.assign(this, { noun, columns, search, format, button, note, body });
    search.ariaLabel = search.placeholder = `Search the ${noun}s`;
    body.ariaLabel = `${noun}s`;
    onSearch(search, () => {
      this.#pager.offset = 0;
      this.#load();
    });
    onPress(button, () => this.#source.download(search.value.trim(), format.value));
    body.onclick = ({ target }) => {
      const clicked = target.closest("tbody tr");
      if (clicked && (target.matches("button") || getSelection().isCollapsed)) this.#open(clicked);
    };
  }

  // A source has count, formats, page({q, offset, limit}), download(q, format) and perhaps a note.
  show(job, source) {
    if (job.id !== this.#job?.id) {
      [this.search.value, this.#pager.offset, this.#loaded] = ["", 0, undefined];
      show(this.body, none("Loading…"));
      this.#pager.draw(0);
    }
    [this.#job, this.#source] = [job, source];
    show(this.format, ...source.formats.map((name) => el("option", { value: name }, name)));
    if (this.#loaded !== this.#version()) this.#load();
    else if (!this.search.value) this.#pager.draw(source.count);
  }

  // While a job runs, a page is loaded again until it is full. A search is not, for it reads all of the records.
  #version() {
    const { id, state, ended } = this.#job;
    const { offset, limit } = this.#pager;
    return [id, state, ended, this.search.value ? "" : Math.min(this.#source.count, offset + limit)].join();
  }

  async #load() {
    const mine = ++this.#turn;
    const [q, { offset, limit }] = [this.search.value.trim(), this.#pager];
    this.#loaded = this.#version();
    this.body.ariaBusy = "true";
    const { rows, total, error } = await this.#source.page({ q, offset, limit }).catch((error) => ({ error }));
    if (mine !== this.#turn) return;
    this.body.ariaBusy = null;
    if (error) {
      this.#loaded = undefined;
      tell(this.note, sentence(error.message));
      return;
    }
    this.#records = rows.map(fieldsOf);
    tell(this.note, this.#source.note);
    tell(this.button, q ? "Download matches" : "Download");
    this.button.hidden = this.format.hidden = total === 0;
    show(this.body, rows.length ? this.#table(offset) : none(q ? `No ${this.noun} matches.` : `No ${this.noun}s.`));
    this.#pager.draw(total);
  }

  #table(offset) {
    const names = this.columns ? Object.keys(this.columns) : namesIn(this.#records);
    return table(["#", ...(this.columns ? Object.values(this.columns) : names)], this.#records.map((fields, i) => row(
      el("td", {}, el("button", { className: "link", title: "Show all of it" }, number(offset + i + 1))),
      ...names.map((name) => cell(textOf(fields.get(name)))),
    )));
  }

  #open(clicked) {
    const fields = [...this.#records[clicked.sectionRowIndex]]
      .map(([name, value]) => [this.columns?.[name] ?? name, textOf(value) || "–"]);
    tell($("record-title"), `${capital(this.noun)} ${clicked.cells[0].textContent}`);
    show($("record-fields"), definitions(fields));
    $("record").showModal();
  }
}
