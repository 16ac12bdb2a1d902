// What an operator does about an alarm, and the way back from an acknowledgement.

import { $, announce, say } from "./dom.js";
import { withToken } from "./token.js";

const PATIENCE_MS = 15000;
const RECEIPT_MS = 30000;
let fading;

// A row moves once it is handled, so the second click of a double click would land on the next one.
$("#alarms").addEventListener("click", (click) => {
  if (click.detail < 2 || !click.target.closest("a, button, summary")) return;
  click.preventDefault();
  click.stopPropagation();
}, { capture: true });

// Gives the reason why it was not done, or "".
async function post(action, form) {
  try {
    const options = { method: "POST", headers: withToken(), signal: AbortSignal.timeout(PATIENCE_MS) };
    const answer = await fetch(action, { ...options, body: new URLSearchParams(form) });
    return answer.ok ? "" : `Not done: ${(await answer.text()).trim()}`;
  } catch {
    return "The dashboard did not answer, so that may not have been done.";
  }
}

// The receipt takes the focus, since the button that had it has gone. `undone` are the ids that its Undo takes.
export async function act(action, form, done, undone = []) {
  const refusal = await post(action, form);
  const receipt = $("#receipt");
  say($("p", receipt), refusal || done);
  receipt.classList.toggle("refused", Boolean(refusal));
  $("#undo").hidden = refusal || !undone.length;
  $("#undo").onclick = () => unacknowledge(undone.join());
  receipt.hidden = false;
  receipt.focus({ preventScroll: true });
  clearTimeout(fading);
  if (!refusal) fading = setTimeout(() => (receipt.hidden = true), RECEIPT_MS);
  announce("handled");
  return refusal;
}
$("#dismiss").onclick = () => ($("#receipt").hidden = true);

// By id, so that an alarm which nobody has been shown is never acknowledged.
export function acknowledge(alarms) {
  const ids = alarms.flatMap(({ unacknowledged }) => unacknowledged);
  const what = alarms[1] ? `${alarms.length} alarms` : `${alarms[0].source} · ${alarms[0].channels}`;
  act("acknowledge", { ids: ids.join() }, `Acknowledged ${what}.`, ids);
}

export const unacknowledge = (ids) => act("unacknowledge", { ids }, "The acknowledgement has been taken back.");
