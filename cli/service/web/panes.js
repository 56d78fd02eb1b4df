// The two panes of the page: a list, and what is chosen from it.
import { $, el, only, tell } from "./dom.js";
import { linkTo } from "./route.js";

const lists = ["job-list", "schedule-list"];
const details = ["job", "schedule", "no-jobs", "no-schedules", "missing"];

// showPanes takes the ID of each pane's content, or nothing for a pane that is not needed.
export function showPanes(list, detail, title) {
  only(list, lists);
  only(detail, details);
  $("app").className = detail ? "chosen" : "";
  $("up").hidden = !list;
  $("up").href = list === "job-list" ? "#jobs" : "#schedules";
  tell($("up"), list && (list === "job-list" ? "All jobs" : "All schedules"));
  document.title = `${title} · Trawl`;
}

export function showMissing(list, kind, id) {
  tell($("missing-title"), `No such ${kind}`);
  tell($("missing-text"), `This server has no ${kind} ${id}. It may have been deleted.`);
  showPanes(list, "missing", `No such ${kind}`);
}

// entry is a row of a list, with a line for each remark.
export function entry(kind, id, chosen, name, badge, ...remarks) {
  return el("a", { href: linkTo({ [kind]: id }), ariaCurrent: id === chosen ? "page" : null },
    el("b", { title: name }, name), badge,
    ...remarks.map((text) => text && el("small", { className: "quiet", title: text }, text)));
}
