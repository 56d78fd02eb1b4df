// The controls of the form, each named as its member of the API: making, reading and filling them, and their errors.
import { $, el, tell } from "./dom.js";
import { capital, sentence } from "./format.js";

const form = $("order-form");
const argumentLabels = new Map([
  ["url", "Start URLs"], ["field", "Fields"], ["each", "Item selector"],
  ["allow", "Allowed URLs"], ["deny", "Denied URLs"], ["items", "URLs with items"],
]);

export const control = (name) => form.elements.namedItem(name);

export function labelOf(name) {
  const [, argument] = name.match(/^args\.(.*)/) ?? [];
  if (argument) return argumentLabels.get(argument) ?? capital(argument.replace(/[_-]/g, " "));
  return control(name)?.labels[0].querySelector("b").textContent ?? name;
}

// controlFor makes the labelled control of a spider's argument.
export function controlFor(argument) {
  const name = `args.${argument.name}`;
  const help = argument.help && el("span", { className: "quiet" }, argument.help);
  const caption = el("span", {}, el("b", {}, labelOf(name)), " ", help);
  if (argument.type === "bool") {
    const box = el("input", { name, type: "checkbox", defaultChecked: isTrue(argument.default) });
    return el("label", { className: "check" }, box, caption);
  }
  const common = { name, required: argument.required && !argument.default, spellcheck: false, autocapitalize: "off" };
  return el("label", {}, caption, argument.type.startsWith("[]")
    ? el("textarea", { ...common, rows: 2, placeholder: argument.default ?? "one on each line" })
    : el("input", { ...common, placeholder: argument.default ?? "" }));
}

const isTrue = (value) => /^(1|t|true|yes)$/i.test(value);
const controlsIn = (parent) => [...parent.querySelectorAll("[name]:enabled")];

// valueOf returns what was entered, or undefined if the default is to hold.
export function valueOf(input) {
  if (input.type === "checkbox") return input.checked === input.defaultChecked ? undefined : input.checked;
  const text = input.value.trim();
  if (!text) return undefined;
  if (input.name === "spider_file") return input.value; // an error names its lines by number
  if (input.type === "textarea") return text.split(/\s*\n\s*/);
  return input.type === "number" ? Number(text) : text;
}

const memberOf = (input) => input.name.replace(/^args\./, "");

export const valuesIn = (...parents) =>
  Object.fromEntries(parents.flatMap(controlsIn).map((input) => [memberOf(input), valueOf(input)]));

// fill sets the controls that values has a member for.
export function fill(parent, values) {
  for (const input of parent.querySelectorAll("[name]")) {
    const value = Object.hasOwn(values, memberOf(input)) ? values[memberOf(input)] : undefined;
    if (value === undefined) continue;
    if (input.type === "checkbox") input.checked = isTrue(value);
    else input.value = [value].flat().join("\n");
    if (input.closest("details")) input.closest("details").open = true;
  }
}

export const readArguments = () => valuesIn($("args"), $("more-args"));
export const fillArguments = (values) => ["args", "more-args"].forEach((id) => fill($(id), values));

// check throws the error of the first control that the browser finds wrong.
export function check(parent) {
  const input = controlsIn(parent).find((other) => !other.validity.valid);
  if (!input) return;
  const message = input.validity.valueMissing ? `${labelOf(input.name)} cannot be empty` : input.validationMessage;
  throw Object.assign(new Error(message), { field: input.name });
}

// blame shows an error under the control at fault, or else at the end of place, and brings it into view.
export function blame(error, place) {
  forgive();
  const message = error.message.replace(/^spider \S+: /, "");
  const input = controlsIn(form).find(({ name }) => name === error.field);
  tell($("order-error"), sentence(inFormWords(message, input)));
  if (input) {
    if (input.closest("details")) input.closest("details").open = true;
    input.labels[0].closest(".row, label:not(.row *)").after($("order-error"));
    input.ariaInvalid = "true";
    input.setAttribute("aria-describedby", "order-error");
    input.focus({ preventScroll: true });
  } else place.append($("order-error"));
  $("order-error").scrollIntoView({ block: "center" });
}

// inFormWords puts labels in place of the API's names. Quoted text is the user's own, and stays.
function inFormWords(message, input) {
  const [, name, colon, rest] = message.match(/^(?:argument )?([\w-]+)(:?) (.*)/s) ?? [];
  if (input && name === memberOf(input)) message = colon ? rest : `${labelOf(input.name)} ${rest}`;
  return message.replace(/"[^"]*"|\b[a-z]+_[a-z]+\b/g, (word) => (control(word) ? labelOf(word).toLowerCase() : word));
}

export function forgive() {
  tell($("order-error"));
  $("order-footer").prepend($("order-error")); // out of the part of the form that is made anew for each spider
  for (const input of form.querySelectorAll("[aria-invalid]")) {
    input.ariaInvalid = null;
    input.removeAttribute("aria-describedby");
  }
}

form.addEventListener("input", ({ target }) => target.ariaInvalid && forgive());
