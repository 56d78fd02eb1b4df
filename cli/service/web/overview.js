// A job's first tab: its plots, its hosts, its counts by cause and its latest items.
import { $, el, show } from "./dom.js";
import { number, percent, secondsIn, time, total } from "./format.js";
import { cell, figureHeading, none, recordTable, row, table } from "./parts.js";
import { plot, rates } from "./plot.js";

const plots = { pages: plot($("pages"), "/s"), items: plot($("items"), "/s"), pending: plot($("pending"), "") };

export function showOverview({ job, history, hosts, fill, latest }) {
  showPlots(job, history ?? []);
  showHosts(job, hosts ?? []);
  showCounts(job.stats);
  showFill(fill ?? []);
  const records = (latest ?? []).map((cells) => new Map(cells.map(({ name, text }) => [name, text])));
  show($("latest"), records.length ? recordTable(records) : none("No items."));
}

function showPlots(job, history) {
  for (const name of ["pages", "items"]) {
    const points = rates(history, name);
    const mean = job[name] / (job.stats.elapsed_ns / 1e9 || 1);
    const latest = points.at(-1)?.[1] ?? mean;
    const remark = job.state === "running" ? `${number(latest)}/s now` : `${number(mean)}/s overall`;
    plots[name](job[name], job.started ? remark : "", points);
  }
  const remark = job.state === "running" ? `${number(job.stats.downloading)} in flight` : "";
  plots.pending(job.pending, remark, history.map((sample) => [sample.seconds, sample.pending]));
}

function paceOf(host, job) {
  if (host.given_up) return cell("given up", "bad");
  if (job.state !== "running" || !host.slots) return cell("–", "quiet");
  if (host.outage > 0) return cell(`down for ${time(Math.ceil(host.outage))}`, "bad");
  if (host.rest > 0) return cell(`resting for ${time(host.rest)}`, "bad");
  const slots = Math.min(host.slots, job.limits.per_host ?? Infinity);
  const gap = Math.max(host.gap, secondsIn(job.limits.delay));
  return cell(`${slots} at once${gap > 0 ? `, ${time(gap)} apart` : ""}`);
}

function showHosts(job, hosts) {
  const rows = hosts.map((host) => row(
    cell(host.name), paceOf(host, job), cell(host.latency ? time(host.latency) : "–", "figures"),
    cell(number(host.requests), "figures"), cell(number(host.errors), `figures ${host.errors ? "bad" : "quiet"}`),
  ));
  const columns = ["Host", "Pace", ...["Latency", "Requests", "Errors"].map(figureHeading)];
  show($("hosts"), rows.length ? table(columns, rows) : none("No host has been asked."));
}

const bar = (label, value, figure, className = "") => el("div", { className: `bar ${className}` },
  el("span", { title: label }, label), el("progress", { value, ariaHidden: "true" }), el("b", {}, figure));

function barsOf(counts, examples) {
  const sorted = Object.entries(counts ?? {}).sort(([, a], [, b]) => b - a);
  return sorted.flatMap(([label, n]) => [
    bar(label, Math.max(0, n / (sorted[0][1] || 1)), number(n)),
    examples?.[label] && el("small", { className: "quiet" }, examples[label]),
  ]);
}

function showCounts(stats) {
  const { held, ...again } = stats.requeued ?? {}; // waiting for robots.txt is no news
  show($("causes"), ...barsOf(stats.failed), !total(stats.failed) && none("Nothing has failed."));
  const panels = {
    lost: barsOf(stats.lost_items, stats.examples), // no tab lists these
    skipped: barsOf(stats.skipped),
    requeued: barsOf(again),
    dropped: barsOf(stats.dropped),
    counters: barsOf(stats.counts),
  };
  for (const [id, bars] of Object.entries(panels)) {
    show($(id), ...bars);
    $(id).parentElement.hidden = !bars.length;
  }
}

function showFill(fields) {
  const mixed = fields.some(({ type }) => type !== fields[0].type);
  const bars = fields.map((rate) => {
    const share = rate.filled / (rate.items || 1);
    return bar(mixed ? `${rate.type}.${rate.field}` : rate.field, share, percent(rate), share < 0.9 ? "low" : "");
  });
  show($("fill"), ...bars, !bars.length && none("No items to count."));
}
