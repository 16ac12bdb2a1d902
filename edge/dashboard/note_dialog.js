// The dialog in which an operator marks an alarm as false, or keeps a note about it.

import { act } from "./actions.js";
import { $, say } from "./dom.js";

const dialog = $("#note-dialog");
let judged = null;

export function askForNote(alarm) {
  judged = alarm;
  follow(alarm);
  $("#is-false").checked = alarm.is_false;
  $("#note").value = alarm.note;
  say($(".refusal", dialog), "");
  dialog.showModal();
}

// Saving acknowledges, so the dialog shows the alarm as it is now, and not as it was when it opened.
export function follow(alarm) {
  if (alarm.episode !== judged?.episode) return;
  judged = alarm;
  say($(".summary", dialog), `${alarm.source}, ${alarm.level}: ${alarm.summary}`);
}

$("#cancel").onclick = () => dialog.close();
$("form", dialog).onsubmit = async (submit) => {
  submit.preventDefault();
  const form = { ids: judged.ids, false: $("#is-false").checked, note: $("#note").value };
  dialog.close();
  const refusal = await act("acknowledge", form, form.false ? "Marked as a false alarm." : "Saved.", judged.unacknowledged);
  say($(".refusal", dialog), refusal);
  if (refusal) dialog.showModal(); // with the note as it was typed
};
