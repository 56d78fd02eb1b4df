// The form that starts a job, made from the spider's own arguments.
import { get, send } from "./api.js";
import { $, el, tell } from "./dom.js";

function fieldFor(arg) {
  const help = arg.help && el("span", { className: "quiet" }, ` ${arg.help}`);
  const label = el("span", {}, el("b", {}, arg.name), help);
  if (arg.type === "bool") {
    const defaultChecked = /^(1|t|true|yes)$/i.test(arg.default ?? "");
    const box = el("input", { name: arg.name, type: "checkbox", defaultChecked });
    return el("label", { className: "check" }, box, label);
  }
  const common = { name: arg.name, required: arg.required && !arg.default, spellcheck: false };
  return el("label", {}, label, arg.type.startsWith("[]")
    ? el("textarea", { ...common, rows: 2, placeholder: arg.default ?? "one on each line" })
    : el("input", { ...common, placeholder: arg.default ?? "" }));
}

// valueOf returns what was entered, or undefined if the spider's default is to hold.
function valueOf(input) {
  if (input.type === "checkbox") return input.checked === input.defaultChecked ? undefined : input.checked;
  const text = input.value.trim();
  if (!text) return undefined;
  if (input.type === "textarea") return text.split(/\s*\n\s*/);
  return input.type === "number" ? Number(text) : text;
}

const valuesIn = (id) =>
  Object.fromEntries([...$(id).querySelectorAll("[name]")].map((input) => [input.name, valueOf(input)]));

// openOrder shows the form, with what was last entered, and calls started with the new job.
export async function openOrder(started) {
  tell("order-error");
  if (!$("spider").length) {
    const spiders = await get("spiders");
    $("spider").replaceChildren(...spiders.map(({ name }) => el("option", { value: name }, name)));
    $("spider").onchange = () => $("args").replaceChildren(...spiders[$("spider").selectedIndex].args.map(fieldFor));
    $("spider").onchange();
  }
  $("cancel").onclick = () => $("order").close();
  $("order-form").onsubmit = async (event) => {
    event.preventDefault();
    $("submit").disabled = true;
    try {
      const order = { spider: $("spider").value, args: valuesIn("args"), render: $("render").checked };
      const job = await (await send("POST", "jobs", { ...order, ...valuesIn("limits") })).json();
      $("order").close();
      started(job);
    } catch (error) {
      tell("order-error", error.message);
    }
    $("submit").disabled = false;
  };
  $("order").showModal();
  $("args").querySelector("[name]")?.focus();
}
