// Which screen is shown: the log-in, a single crawl, the jobs or the schedules.
import { dismiss, onPress, reconnected } from "./actions.js";
import { Refusal, get, hasToken, setToken } from "./api.js";
import { loadCrawl } from "./crawl.js";
import { $, focusHeading, only, show, tell } from "./dom.js";
import { facts } from "./format.js";
import { loadJobs } from "./jobs.js";
import { openOrder } from "./order.js";
import { badge } from "./parts.js";
import { poll, refresh } from "./poll.js";
import { route } from "./route.js";
import { loadSchedules } from "./schedules.js";

let server; // what it says of itself
let offline = false;

async function load() {
  if (!server || (offline && !server.single)) server = await get("server"); // it may be back with other settings
  const section = route().has("schedules") || route().has("schedule") ? "schedules" : "jobs";
  const draw = await (server.single ? loadCrawl : { jobs: loadJobs, schedules: loadSchedules }[section])(server);
  return () => {
    if (offline) reconnected();
    offline = false;
    tell($("offline"));
    only("app", ["app", "login"]);
    document.body.className = server.single ? "single" : "service";
    for (const link of $("sections").children) link.ariaCurrent = link.hash === `#${section}` ? "page" : null;
    tell($("server"), facts(server.version, !server.single && !server.durable && "jobs last until the server stops"));
    draw();
  };
}

function fail(error) {
  if (error.status === 401) {
    askForToken();
    return false;
  }
  offline = true;
  if (error instanceof Refusal) tell($("offline"), `The server says: ${error.message}.`);
  else if (server?.single) tell($("offline"), "The crawl is gone with no word of its end. These are its last figures.");
  else tell($("offline"), "The server cannot be reached. Trying again…");
  if ($("state").querySelector(".running, .paused, .queued")) show($("state"), badge({ state: "unknown" }));
  return true;
}

function askForToken() {
  server = undefined;
  document.body.className = "";
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  only("login", ["app", "login"]);
  tell($("offline"));
  tell($("login-error"), hasToken() && "The server does not know this token.");
  $("token").focus();
}

function takeToken() {
  if (!route().has("token")) return;
  setToken(route().get("token"));
  history.replaceState(null, "", location.pathname); // keeps it out of the history and off the screen
}

$("login").onsubmit = (event) => {
  event.preventDefault();
  setToken($("token").value);
  $("token").value = "";
  refresh();
};
$("skip").onclick = focusHeading;
for (const id of ["new-job", "first-job"]) onPress($(id), () => openOrder(server));
for (const id of ["new-schedule", "first-schedule"]) onPress($(id), () => openOrder(server, { schedule: {} }));
addEventListener("hashchange", async () => {
  takeToken();
  dismiss();
  await refresh();
  if (document.activeElement.matches("h1")) scrollTo(0, 0); // another screen has taken the last one's place
});

poll(load, fail);
takeToken();
refresh();
