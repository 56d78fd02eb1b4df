// Buttons that call the server: one call at a time, and word at once if it fails.
import { Unreachable } from "./api.js";
import { $, tell } from "./dom.js";
import { refresh } from "./poll.js";

let complaint; // the error of the last button

// busy runs work, unless the button is still at it. The button is not disabled, for then it would lose the focus.
export async function busy(button, work) {
  if (button.ariaBusy) return;
  button.ariaBusy = "true";
  try {
    await work();
  } finally {
    button.ariaBusy = null;
  }
}

export function onPress(button, act) {
  button.onclick = (event) => event.detail > 1 || busy(button, async () => { // a double click counts once
    const label = button.textContent;
    dismiss();
    try {
      await act();
    } catch (error) {
      complaint = error;
      tell($("complaint-text"), `${label} did not work: ${error.message}.`);
      $("complaint").hidden = false;
    }
    await refresh();
  });
}

export function dismiss() {
  complaint = undefined;
  $("complaint").hidden = true;
}

// reconnected takes back a complaint that the server could not be reached.
export function reconnected() {
  if (complaint instanceof Unreachable) dismiss();
}

export function confirmed(verb, question, consequence) {
  tell($("question"), question);
  tell($("consequence"), consequence);
  tell($("yes"), verb);
  $("confirm").returnValue = "";
  $("confirm").showModal();
  return new Promise((resolve) => ($("confirm").onclose = () => resolve($("confirm").returnValue === "yes")));
}

$("dismiss").onclick = dismiss;
$("yes").onclick = (event) => event.detail > 1 || $("confirm").close("yes");
for (const button of document.querySelectorAll("dialog .close")) {
  button.onclick = (event) => event.detail > 1 || button.closest("dialog").close();
}
