// One job: its heading, its buttons, what is wrong with it, and its tabs.
import { confirmed, onPress } from "./actions.js";
import { send } from "./api.js";
import { showDetails } from "./details.js";
import { $, el, only, show, tell } from "./dom.js";
import { facts, nameOf, number, quantity, sentence, size, time } from "./format.js";
import { openOrder } from "./order.js";
import { showOverview } from "./overview.js";
import { badge } from "./parts.js";
import { Records } from "./records.js";
import { go, linkTo, route } from "./route.js";

const items = new Records($("tab-items"), "item");
const failures = new Records($("tab-failures"), "failure",
  { url: "URL", cause: "Cause", referer: "Linked from", error: "Error" });

let job;
let server;

// showJob takes a function that gives the source of the job's "items" or "failed".
export function showJob(view, about, sourceOf) {
  [job, server] = [view.job, about];
  showHeading();
  showButtons();
  showNotices(view.hosts ?? []);
  ({
    overview: () => showOverview(view),
    items: () => items.show(job, sourceOf("items")),
    failures: () => failures.show(job, sourceOf("failed")),
    details: () => showDetails(job),
  })[showTabs()]();
}

function showHeading() {
  const { stats, state } = job;
  tell($("name"), nameOf(job));
  show($("state"), badge(job));
  tell($("facts"), facts(
    !server.single && `${job.spider} ${job.id}`,
    job.started ? time(stats.elapsed_ns / 1e9) : state === "queued" && "waiting for its turn",
    job.bytes > 0 && size(job.bytes),
    state === "finished" && (stats.reason === "finished" ? "ran to its end" : `ended by ${stats.reason}`),
  ));
}

function showButtons() {
  const ended = ["finished", "failed", "stopped"].includes(job.state);
  tell($("pause"), job.resumable ? "Resume" : !ended && "Pause"); // one button, so that it keeps the focus
  $("pause").classList.toggle("primary", job.resumable);
  $("stop").hidden = ended;
  $("retry").hidden = !job.retryable;
  $("again").hidden = $("delete").hidden = server.single || !ended;
  $("copy").hidden = server.single;
}

function showNotices(hosts) {
  const warnings = [
    ...hosts.filter((host) => job.state === "running" && host.outage > 0).map((host) =>
      `${host.name} has been down for ${time(Math.ceil(host.outage))}. Its requests wait until it answers a probe.`),
    ...(job.warnings ?? []).filter(({ kind }) => !job.error || !kind.startsWith("lost_")).map(({ message }) => message),
    job.delivery?.state === "failed" && "The webhook could not be delivered. See Details.",
  ];
  tell($("error"), sentence(job.error));
  show($("warnings"), ...warnings.map((text) => text && el("p", { className: "notice warning" }, text)));
}

// showTabs returns the one that is chosen.
function showTabs() {
  const tabs = new Map([
    ["overview", ["Overview"]],
    !server.single && ["items", ["Items", job.items]],
    ["failures", ["Failures", job.failures]],
    !server.single && ["details", ["Details"]],
  ].filter(Boolean));
  const chosen = tabs.has(route().get("tab")) ? route().get("tab") : "overview";
  show($("tabs"), ...[...tabs].map(([tab, [name, count]]) =>
    el("a", { href: linkTo({ job: job.id, tab }), ariaCurrent: tab === chosen ? "page" : null },
      name, count > 0 && el("small", {}, number(count)))));
  only(`tab-${chosen}`, ["tab-overview", "tab-items", "tab-failures", "tab-details"]);
  return chosen;
}

const post = (id, verb) => send("POST", `jobs/${id}/${verb}`);

onPress($("pause"), () => post(job.id, job.resumable ? "resume" : "pause"));
onPress($("retry"), () => post(job.id, "retry"));
onPress($("again"), async () => go({ job: (await post(job.id, "again")).id }));
onPress($("copy"), () => openOrder(server, { order: { ...job, ...job.limits } }));
onPress($("stop"), async () => {
  const { id } = job;
  if (await confirmed("Stop", "Stop this crawl?", "Its items are kept. To go on later, pause it instead.")) {
    await post(id, "stop");
  }
});
onPress($("delete"), async () => {
  const { id } = job;
  const consequence = `${nameOf(job)}, with ${quantity(job.items, "item")}, will be gone for good.`;
  if (await confirmed("Delete", "Delete this job?", consequence)) {
    await send("DELETE", `jobs/${id}`);
    go({});
  }
});
