// The alarms that need attention.

import { acknowledge } from "./actions.js";
import { showCards } from "./cards.js";
import { $, announce, say } from "./dom.js";

let lastListed = "";

export function showAlarms({ alarms, listed, daemon, read_only }, lost) {
  $("#read-only").hidden = !read_only;
  say($("#why-read-only"), read_only && `This page is read-only. ${read_only}`);
  showCards($("#current ul"), alarms);
  say($("#show-current"), listed ? `Current (${listed})` : "Current");
  $("#current ul").inert = lost;
  const unseen = lost ? [] : alarms.filter((alarm) => alarm.may_acknowledge);
  const all = $("#acknowledge-all");
  all.hidden = unseen.length < 2;
  say(all, `Acknowledge these ${unseen.length}`);
  all.onclick = () => acknowledge(unseen);
  const more = listed > alarms.length ? `${listed - alarms.length} more are less urgent or older. History has them all.` : "";
  say($("#current > .note"), listed ? more : daemon ? "No alarm needs attention." : "None is known.");
  const nowListed = JSON.stringify(alarms.map(({ ids, state, level, note, is_false }) => [ids, state, level, note, is_false]));
  if (nowListed !== lastListed) announce("listed");
  lastListed = nowListed;
}
