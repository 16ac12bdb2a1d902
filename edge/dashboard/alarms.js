// The alarm list, and what an operator does about it.

import { $, link, list, say } from "./dom.js";
import { withToken } from "./token.js";

const STATES = { raised: "new", cleared: "cleared unseen", acknowledged: "acknowledged", shelved: "shelved" };
let handled = () => {};

export const whenHandled = (then) => (handled = then);

async function act(action, ids, span = "") {
  let refusal = "";
  try {
    const body = new URLSearchParams({ ids, for: span });
    const answer = await fetch(action, { method: "POST", headers: withToken(), body, signal: AbortSignal.timeout(15000) });
    if (!answer.ok) refusal = `Not done: ${(await answer.text()).trim()}`;
  } catch {
    refusal = "The dashboard did not answer, so that may not have been done.";
  }
  say($("#refusal"), refusal);
  $("#refusal").hidden = !refusal;
  handled();
}

export function showAlarms({ alarms, listed, daemon, needs_token }, lost) {
  $("#needs-token").hidden = !needs_token;
  list($("#alarms ul"), "alarm", alarms, ({ ids, raised }) => `${ids} ${raised}`, fillAlarm);
  say($("#alarms h2"), listed ? `Alarms (${listed})` : "Alarms");
  $("#alarms ul").inert = lost;
  // By id, so that an alarm which nobody has been shown is never acknowledged.
  const unseen = lost ? [] : alarms.filter((alarm) => alarm.may_acknowledge);
  const all = $("#acknowledge-all");
  all.hidden = unseen.length < 2;
  say(all, `Acknowledge these ${unseen.length}`);
  all.onclick = () => act("acknowledge", unseen.map(({ ids }) => ids).join());
  const more = listed > alarms.length ? `And ${listed - alarms.length} more, less urgent or older: see \`aeromon alarms\`.` : "";
  say($("#alarms > .note"), listed ? more : daemon ? "None." : "None is known.");
}

function fillAlarm(row, alarm) {
  row.dataset.state = alarm.state;
  row.dataset.level = alarm.level;
  say($("h3", row), alarm.finding);
  say($(".level", row), alarm.level);
  say($(".size", row), alarm.size);
  say($(".pill", row), STATES[alarm.state]);
  say($("a", row), `${alarm.source} · ${alarm.channels}`);
  $("a", row).href = link(alarm.source, alarm.channel);
  say($(".summary", row), alarm.summary);
  say($(".advice", row), alarm.advice);
  say($(".note", row), [`#${alarm.ids}`, `${alarm.raised} UTC`, alarm.standing].filter(Boolean).join(" · "));
  $("[data-action=acknowledge]", row).hidden = !alarm.may_acknowledge;
  $("[data-action=unshelve]", row).hidden = !alarm.may_unshelve;
  $("details", row).hidden = !alarm.may_shelve;
  for (const button of row.querySelectorAll("button")) {
    button.onclick = () => {
      $("details", row).open = false;
      act(button.dataset.action, alarm.ids, button.value);
    };
  }
}
