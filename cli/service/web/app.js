// Which screen is shown, the buttons, and the loop that keeps the page fresh.
import { Refusal, get, hasToken, send, setToken } from "./api.js";
import { $, el, tell } from "./dom.js";
import { describe, showJob, showJobs } from "./job.js";
import { openOrder } from "./order.js";

const listed = 200;

let server; // what it says of itself
let job; // the one that is shown
let complaint; // why the last button did not work
let turn = 0; // an answer to an earlier refresh is dropped
let timer;

const fragment = () => new URLSearchParams(location.hash.slice(1));

function screen(name) {
  for (const id of ["login", "empty", "app"]) $(id).hidden = id !== name;
  $("new").hidden = name === "login" || server.single;
}

// viewOf returns nothing if the job is gone.
const viewOf = (id) => id && get(`jobs/${encodeURIComponent(id)}/view`).catch((error) => {
  if (error.status !== 404) throw error;
});

async function load() {
  server ??= await get("server");
  // Behind a long queue, the jobs that run are not among the newest.
  const lists = await Promise.all([get(`jobs?limit=${listed}`), get("jobs?state=running")]);
  const jobs = [...new Map(lists.flat().map((job) => [job.id, job])).values()];
  return { jobs, view: (await viewOf(fragment().get("job"))) || (await viewOf(jobs[0]?.id)) };
}

function draw({ jobs, view }) {
  tell("server", [
    server.version,
    !server.single && `${jobs.filter(({ state }) => state === "running").length} of ${server.max_running} running`,
    !server.single && !server.durable && "jobs are kept only until the server stops",
  ].filter(Boolean).join(" · "));
  screen(view ? "app" : "empty");
  job = view?.job;
  if (!job) return;
  // Another caller's new job must not take this one's place under the user's pointer.
  if (fragment().get("job") !== job.id) history.replaceState(null, "", `#job=${job.id}`);
  $("jobs").hidden = server.single;
  showJobs(jobs, job.id);
  showJob(view, server);
  tell("error", complaint ?? job.error);
}

function trouble(error) {
  if (!error) return "";
  if (error instanceof Refusal) return `The server says: ${error.message}.`;
  if (server?.single) return "The crawl has ended, or cannot be reached. These are its last figures.";
  return "The server cannot be reached. Trying again…";
}

async function refresh() {
  const mine = ++turn;
  clearTimeout(timer);
  const { loaded, error } = await load().then((loaded) => ({ loaded }), (error) => ({ error }));
  if (mine !== turn) return;
  const locked = error?.status === 401;
  tell("offline", locked ? "" : trouble(error));
  $("app").classList.toggle("stale", Boolean(error));
  if (locked) {
    server = undefined;
    screen("login");
    tell("login-error", hasToken() ? "The server does not know this token." : "");
    $("token").focus();
    return;
  }
  timer = setTimeout(refresh, document.hidden ? 10000 : 1000);
  if (loaded) draw(loaded);
}

function navigate() {
  if (fragment().has("token")) {
    setToken(fragment().get("token"));
    history.replaceState(null, "", location.pathname); // keeps it out of the history and off the screen
  }
  complaint = undefined;
  refresh();
}

function confirmed(verb, question, consequence) {
  tell("question", question);
  tell("consequence", consequence);
  tell("yes", verb);
  $("confirm").returnValue = "";
  $("confirm").showModal();
  return new Promise((resolve) => ($("confirm").onclose = () => resolve($("confirm").returnValue === "yes")));
}

async function download({ id, spider }) {
  const href = URL.createObjectURL(await (await send("GET", `jobs/${id}/items`)).blob());
  el("a", { href, download: `${spider}-${id}.jsonl` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

const order = () => openOrder(({ id }) => (location.hash = `job=${id}`));
const buttons = {
  new: order,
  first: order,
  download,
  pause: ({ id }) => send("POST", `jobs/${id}/pause`),
  resume: ({ id }) => send("POST", `jobs/${id}/resume`),
  async stop({ id }) {
    const sure = await confirmed("Stop", "Stop this crawl?", "Its items are kept. To go on later, pause it instead.");
    if (sure) await send("POST", `jobs/${id}/stop`);
  },
  async delete(job) {
    const sure = await confirmed("Delete", "Delete this job?", `${describe(job)}, will be gone for good.`);
    if (sure) await send("DELETE", `jobs/${job.id}`);
  },
};
for (const [id, act] of Object.entries(buttons)) {
  $(id).onclick = async () => {
    $(id).disabled = true;
    complaint = await act(job).then(() => undefined, (error) => error.message);
    $(id).disabled = false;
    refresh();
  };
}

$("yes").onclick = () => $("confirm").close("yes");
$("no").onclick = () => $("confirm").close();
$("login").onsubmit = (event) => {
  event.preventDefault();
  setToken($("token").value);
  $("token").value = "";
  refresh();
};
addEventListener("hashchange", navigate);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
navigate();
