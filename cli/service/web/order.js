// The form that starts a job or keeps a schedule.
import { busy } from "./actions.js";
import { get, send } from "./api.js";
import { $, el, tell } from "./dom.js";
import {
  blame, check, control, controlFor, fill, fillArguments, forgive, readArguments, valueOf, valuesIn,
} from "./form.js";
import { go } from "./route.js";
import { offerTrial } from "./trial.js";

const form = $("order-form");
const fileArguments = [{ name: "url", type: "[]string", help: "in place of the file's own" }];
const firstArguments = ["url", "each", "field"]; // those of site's many that are not folded away

let server;
let spiders;
let edited; // the schedule that is being changed
let isDraft = false; // the form has a new job that was not sent

// openOrder shows the form: filled in from an order, or else as it was left. With a schedule, the job repeats.
export async function openOrder(about, { order, schedule } = {}) {
  [server, spiders, edited] = [about, await get("spiders"), schedule?.id ? schedule : undefined];
  if (order && !order.spider_file && order.spider && !spiders.some(({ name }) => name === order.spider)) {
    throw new Error(`this server no longer has the spider ${order.spider}`);
  }
  if (order || !isDraft) reset(order ?? {});
  isDraft = !order;
  fill($("timing"), schedule ?? {});
  $("repeat").checked = Boolean(schedule);
  $("repeat").parentElement.hidden = Boolean(edited);
  showRepeat();
  forgive();
  $("order").showModal();
  ($("args").querySelector("[name]") ?? control("name")).focus();
  form.scrollTop = 0;
}

const option = (value, text = value) => el("option", { value }, text);

function reset(order) {
  form.reset();
  for (const details of form.querySelectorAll("details")) details.open = false;
  control("spider").replaceChildren(...spiders.map(({ name }) => option(name)));
  if (server.spider_files) control("spider").add(option("", "from a spider file"));
  control("spider").value = order.spider_file ? "" : order.spider ?? spiders[0].name;
  const outputs = new Set([...(server.outputs ?? []), order.output].filter(Boolean));
  control("output").replaceChildren(option("", "none"), ...[...outputs].map((name) => option(name)));
  control("output").labels[0].hidden = !outputs.size;
  control("render").labels[0].hidden = !server.render && !order.render;
  control("changes").labels[0].hidden = !server.durable;
  control("timezone").value = Intl.DateTimeFormat().resolvedOptions().timeZone;
  $("zones").replaceChildren(...Intl.supportedValuesOf("timeZone").map((zone) => option(zone)));
  showSpider();
  fillArguments(order.args ?? {});
  for (const id of ["naming", "file", "settings"]) fill($(id), order);
}

function showSpider() {
  const spider = spiders.find(({ name }) => name === control("spider").value);
  const all = spider?.args ?? fileArguments;
  const isSite = spider?.name === "site";
  const first = isSite ? firstArguments.map((wanted) => all.find(({ name }) => name === wanted)).filter(Boolean) : all;
  const more = all.filter((argument) => !first.includes(argument));
  forgive();
  $("args").replaceChildren(...first.map(controlFor));
  $("more-args").replaceChildren(...more.map(controlFor));
  $("more").hidden = !more.length;
  $("file").hidden = $("file").disabled = Boolean(spider);
  offerTrial(server, isSite || !spider);
}

function showRepeat() {
  const repeats = $("repeat").checked;
  $("timing").hidden = $("timing").disabled = !repeats;
  $("comparing").hidden = $("comparing").disabled = !control("changes").checked;
  tell($("order-title"), edited ? "Edit the schedule" : repeats ? "New schedule" : "New job");
  tell($("submit"), repeats ? "Save" : "Start");
}

async function submit() {
  check(form);
  const args = readArguments();
  const body = { spider: valueOf(control("spider")), args, ...valuesIn($("naming"), $("file"), $("settings")) };
  if (!$("repeat").checked) return { job: (await send("POST", "jobs", { body })).id };
  const schedule = { ...valuesIn($("timing")), paused: edited?.paused, job: body };
  const [method, path] = edited ? ["PUT", `schedules/${edited.id}`] : ["POST", "schedules"];
  return { schedule: (await send(method, path, { body: schedule })).id };
}

control("spider").onchange = () => {
  const { url } = readArguments();
  showSpider();
  fillArguments({ url });
};
$("repeat").onchange = control("changes").onchange = showRepeat;
$("upload").onchange = async () => {
  if ($("upload").files.length) control("spider_file").value = await $("upload").files[0].text();
};
form.onsubmit = (event) => {
  event.preventDefault();
  busy($("submit"), () => submit().then((made) => {
    isDraft = false;
    $("order").close();
    go(made);
  }, (error) => blame(error, $("order-footer"))));
};
