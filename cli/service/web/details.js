// What a job or a schedule was asked to do, and what became of a job's webhook.
import { $, el, show } from "./dom.js";
import { labelOf } from "./form.js";
import { date, quantity } from "./format.js";
import { badge, definitions } from "./parts.js";
import { linkTo } from "./route.js";

const settings = ["max_pages", "max_items", "max_time", "depth", "delay", "per_host", "output", "webhook"];

// describeOrder uses the form's words.
export const describeOrder = (order) => definitions([
  ["Spider", !order.spider_file && order.spider],
  ...Object.entries({ url: [], ...order.args }).map(([name, values]) => [labelOf(`args.${name}`), values.join("\n")]),
  ["Spider file", order.spider_file && el("pre", {}, order.spider_file)],
  ...settings.map((name) => [labelOf(name), String(order[name] ?? "")]),
  [labelOf("always_follow"), order.always_follow?.join("\n")],
  ["JavaScript", order.render && "runs in a browser"],
  ["Gives", order.changes && "only the changes since the last run"],
  ...["key", "ignore"].map((name) => [labelOf(name), order[name]?.join(", ")]),
]);

export function showDetails(job) {
  show($("job-order"), describeOrder({ ...job, ...job.limits }));
  show($("job-times"), definitions([
    ["ID", job.id],
    ["Schedule", job.schedule && el("a", { href: linkTo({ schedule: job.schedule }) }, job.schedule)],
    ...[["Created", job.created], ["Started", job.started], ["Ended", job.ended]]
      .map(([name, when]) => [name, when && date(when, { second: "2-digit" })]),
  ]));
  $("delivery").parentElement.hidden = !job.webhook;
  show($("delivery"), describeDelivery(job.delivery));
}

function describeDelivery(delivery) {
  if (!delivery) return definitions([["State", "It is sent when the job ends."]]);
  const { state, attempts, last, next, status, error } = delivery;
  return definitions([
    ["State", badge({ state })],
    ["Sent", attempts > 0 && quantity(attempts, "time")],
    ["Last try", last && date(last, { second: "2-digit" })],
    ["Answer", error || (status && `status ${status}`)],
    ["Next try", next && date(next, { second: "2-digit" })],
  ]);
}
