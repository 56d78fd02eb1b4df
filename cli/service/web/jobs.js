// The screen of the jobs: their list, with its search, and the one that is chosen.
import { download, find, list, query } from "./api.js";
import { $, show } from "./dom.js";
import { date, facts, nameOf, quantity, withoutScheme } from "./format.js";
import { showJob } from "./job.js";
import { entry, showMissing, showPanes } from "./panes.js";
import { Pager, badge, none, onSearch } from "./parts.js";
import { refresh } from "./poll.js";
import { chooser } from "./route.js";

const pager = new Pager(20, async () => {
  await refresh();
  $("jobs").scrollTop = 0;
  if ($("job-list").getBoundingClientRect().top < 0) $("job-list").scrollIntoView();
});

export async function loadJobs(server) {
  const choose = chooser("job");
  const filter = { q: $("job-search").value.trim(), state: $("job-state").value };
  const { rows, total } = await list("jobs", { ...filter, offset: pager.offset, limit: pager.limit });
  const id = choose(rows[0]);
  const view = id && (await find(`jobs/${encodeURIComponent(id)}/view`));
  return () => {
    const isEmpty = !total && !filter.q && !filter.state;
    show($("jobs"), ...rows.map((job) => entryOf(job, id)), !total && none(isEmpty ? "No jobs." : "No job matches."));
    pager.draw(total);
    if (view) {
      showPanes("job-list", "job", `${nameOf(view.job)}, ${view.job.state}`);
      showJob(view, server, (kind) => sourceOf(view.job, kind, server));
    } else if (id) showMissing("job-list", "job", id);
    else if (isEmpty) showPanes(null, "no-jobs", "Jobs");
    else showPanes("job-list", null, "Jobs");
  };
}

const entryOf = (job, chosen) => entry("job", job.id, chosen, nameOf(job), badge(job),
  facts(job.name && withoutScheme(job.url), job.brief),
  facts(date(job.created), quantity(job.items, "item"), job.failures && quantity(job.failures, "failure")),
  facts(job.id, job.schedule && "scheduled"));

// sourceOf gives a job's "items" or "failed" to records.js.
function sourceOf(job, kind, server) {
  const path = `jobs/${job.id}/${kind}`;
  const name = `${nameOf(job).replace(/[^\p{L}\p{N}]+/gu, "-").slice(0, 60)}-${job.id}-${kind}`;
  return {
    count: kind === "items" ? job.items : job.failures,
    formats: server.formats,
    page: (parameters) => list(path, parameters, { seconds: 120 }),
    download: (q, format) => download(`${path}?${query({ q, format })}`, `${name}.${format}`),
  };
}

function search() {
  pager.offset = 0;
  refresh();
}

onSearch($("job-search"), search);
$("job-state").onchange = search;
$("job-list").append(pager.element);
