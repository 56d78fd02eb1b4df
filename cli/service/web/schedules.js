// The screen of the schedules: their list, and the one that is chosen.
import { confirmed, onPress } from "./actions.js";
import { find, get, send } from "./api.js";
import { describeOrder } from "./details.js";
import { $, el, show, tell } from "./dom.js";
import { date, facts, nameOf, quantity, sentence } from "./format.js";
import { showHistory } from "./history.js";
import { openOrder } from "./order.js";
import { entry, showMissing, showPanes } from "./panes.js";
import { badge } from "./parts.js";
import { chooser, go, linkTo } from "./route.js";

let schedule; // the one that is shown
let server;

export async function loadSchedules(about) {
  const choose = chooser("schedule");
  const schedules = await get("schedules");
  const id = choose(schedules[0]);
  const chosen = schedules.find((other) => other.id === id);
  const runs = chosen && (await find(`schedules/${id}/runs`));
  return () => {
    [schedule, server] = [chosen, about];
    show($("schedules"), ...schedules.map((other) => entryOf(other, id)));
    if (runs) {
      showPanes("schedule-list", "schedule", titleOf(schedule));
      showSchedule();
      showHistory(runs);
    } else if (id) showMissing("schedule-list", "schedule", id);
    else if (!schedules.length) showPanes(null, "no-schedules", "Schedules");
    else showPanes("schedule-list", null, "Schedules");
  };
}

const titleOf = ({ id, job, last }) => nameOf({ ...job, url: job.args?.url?.[0] ?? last?.url }) || id;
const timingOf = ({ cron, timezone }) => `${cron} ${timezone}`;
const nextOf = ({ next }) => next && `next ${date(next, { timeZoneName: "short" })}`;

// A schedule that waits for its time stands as its last run does.
function badgeOf({ active, paused, error, last }) {
  const state = (active && "running") || (paused && "paused") || (error && "failed");
  return badge(state ? { state } : last ?? { state: "waiting" });
}

const entryOf = (other, chosen) => entry("schedule", other.id, chosen, titleOf(other), badgeOf(other),
  timingOf(other), nextOf(other),
  other.last && `last ${date(other.last.created)} · ${quantity(other.last.items, "item")}`);

function showSchedule() {
  tell($("schedule-name"), titleOf(schedule));
  show($("schedule-state"), badgeOf(schedule));
  show($("schedule-facts"), el("span", {}, facts(timingOf(schedule), nextOf(schedule))),
    schedule.active && el("a", { href: linkTo({ job: schedule.active }) }, "See the run under way"));
  tell($("schedule-error"), sentence(schedule.error));
  tell($("schedule-pause"), schedule.paused ? "Resume" : "Pause");
  show($("schedule-order"), describeOrder({ ...schedule, ...schedule.job }));
}

const post = (verb) => send("POST", `schedules/${schedule.id}/${verb}`);

onPress($("schedule-run"), () => post("run"));
onPress($("schedule-pause"), () => post(schedule.paused ? "resume" : "pause"));
onPress($("schedule-edit"), () => openOrder(server, { order: schedule.job, schedule }));
onPress($("schedule-delete"), async () => {
  const { id } = schedule;
  const consequence = `${titleOf(schedule)} will not run again, and its history will be gone. Its jobs stay.`;
  if (await confirmed("Delete", "Delete this schedule?", consequence)) {
    await send("DELETE", `schedules/${id}`);
    go({ schedules: "" });
  }
});
