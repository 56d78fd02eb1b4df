// A schedule's runs side by side, so that the one in which the site changed stands out.
import { $, el, shape, show, tell } from "./dom.js";
import { date, facts, number, percent, quantity, total } from "./format.js";
import { badge, cell, figureHeading, none, row, table } from "./parts.js";
import { ceiling } from "./plot.js";
import { linkTo } from "./route.js";

const maxFields = 20;

// showHistory takes the runs newest first.
export function showHistory(runs) {
  const fields = [...new Set(runs.flatMap((run) => (run.fill ?? []).map(({ field }) => field)))].slice(0, maxFields);
  const columns = ["Run", "State", ...["Items", "Pages", "Failures", ...fields].map(figureHeading)];
  const rows = runs.flatMap((run) => rowsOf(run, fields));
  show($("runs"), runs.length ? table(columns, rows) : none("No run has ended yet."));
  $("trend").hidden = runs.length < 2;
  if (runs.length >= 2) showTrend(runs.toReversed());
}

const troublesOf = (run) => [run.error, ...(run.warnings ?? []).map(({ message }) => message)].filter(Boolean);

function rowsOf(run, fields) {
  const isWarned = (kind, field) => run.warnings?.some((warning) => warning.kind === kind && warning.field === field);
  const figure = (text, isMarked, tone = "") => cell(text, `figures ${isMarked ? "marked" : tone}`);
  const className = troublesOf(run).length ? "troubled" : "";
  const figures = el("tr", { className },
    el("td", {}, el("a", { href: linkTo({ job: run.id }) }, date(run.created))), el("td", {}, badge(run)),
    figure(number(run.items), isWarned("few_items")), figure(number(run.pages)),
    figure(number(run.failures), run.lost > 0),
    ...fields.map((field) => {
      const rate = rateOf(run, field);
      if (!rate.items) return figure("–", isWarned("field_stopped", field), "quiet");
      return figure(percent(rate), isWarned("field_stopped", field), rate.filled < 0.9 * rate.items ? "low" : "");
    }));
  const remarks = troublesOf(run).map((text) => el("tr", { className: "troubled remark" },
    el("td", { colSpan: figures.cells.length }, el("p", {}, text))));
  return [figures, ...remarks];
}

// rateOf adds up a field over the types of item that have it.
function rateOf(run, field) {
  const rates = (run.fill ?? []).filter((rate) => rate.field === field);
  return { filled: total(rates.map(({ filled }) => filled)), items: total(rates.map(({ items }) => items)) };
}

function showTrend(runs) {
  const most = ceiling(Math.max(...runs.map((run) => run.items)));
  const width = 100 / Math.max(runs.length, 14);
  show($("trend-bars"), ...runs.map((run, i) => {
    const height = Math.max(3, (100 * run.items) / most); // a run with no items is still seen
    const troubles = troublesOf(run);
    const bar = shape("rect", { x: width * (i + 0.1), y: 100 - height, width: 0.8 * width, height });
    bar.classList.toggle("troubled", troubles.length > 0);
    bar.appendChild(shape("title", {})).append(facts(date(run.created), quantity(run.items, "item"), ...troubles));
    return bar;
  }));
  tell($("trend-top"), number(most));
  tell($("trend-span"), `${date(runs[0].created)} to ${date(runs.at(-1).created)}`);
}
