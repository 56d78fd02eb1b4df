// The screen of a single crawl. Its server exits with it, so the page keeps all that it shows.
import { get, save } from "./api.js";
import { nameOf } from "./format.js";
import { showJob } from "./job.js";
import { showPanes } from "./panes.js";
import { refresh } from "./poll.js";

const failures = [];
let began; // of the crawl that the failures belong to
let final; // its last view
let waiting = false;

async function watch(wait) {
  const known = failures.length;
  const view = await get(`jobs/crawl/watch?failed=${known}${wait ? "&wait" : ""}`, { seconds: wait ? 40 : 15 });
  if (began && began !== view.job.created) location.reload(); // another crawl has taken the port
  began = view.job.created;
  view.failed?.forEach((failure, i) => (failures[known + i] = failure));
  if (view.final) final = view;
  return view;
}

// awaitEnd keeps a call open, which is answered at the end even if the tab is hidden and its timers are slowed.
async function awaitEnd() {
  waiting = true;
  try {
    while (!final) await watch(true);
    refresh();
  } catch {
    waiting = false; // the next refresh reports it, and begins again
  }
}

export async function loadCrawl(server) {
  if (!waiting) awaitEnd();
  const latest = final ?? (await watch(false));
  return () => {
    const view = final ?? latest;
    showPanes(null, "job", `${nameOf(view.job)}, ${view.job.state}`);
    showJob(view, server, () => failuresOf(view.job));
  };
}

function matching(q) {
  const words = q.toLowerCase().split(/\s+/);
  return failures.filter((failure) => {
    const text = Object.values(failure).join("\n").toLowerCase();
    return words.every((word) => text.includes(word));
  });
}

// failuresOf gives them to records.js.
const failuresOf = (job) => ({
  count: failures.length,
  note: failures.length < job.failures && "Only the first 10,000 failures of this run are listed.",
  formats: ["jsonl"],
  async page({ q, offset, limit }) {
    const rows = matching(q);
    return { rows: rows.slice(offset, offset + limit), total: rows.length };
  },
  download: (q) => save(new Blob(matching(q).map((failure) => `${JSON.stringify(failure)}\n`)), "failed.jsonl"),
});
