// An alarm that has been opened: the recorded samples around its onset.

import { describe } from "./cards.js";
import { ChartStack } from "./chart.js";
import { $, chosen, link, list, say } from "./dom.js";
import { Question } from "./question.js";

const AGAIN_MS = 2000;

export const stack = new ChartStack($("#recorded"), $("#onset .toolbar"));
const question = new Question("onset");
let opened = null;
let again;

export async function showOnset() {
  clearTimeout(again);
  const { alarm, also = "" } = chosen();
  $("#onset").hidden = !alarm;
  if (alarm !== opened) begin(alarm);
  if (!alarm) return question.drop();
  const answer = await question.ask({ alarm, also });
  if (!answer) return;
  say($("#onset-note"), answer.trouble ?? answer.note);
  if (answer.alarm) show(answer, also);
  if (answer.is_growing || answer.is_unanswered) again = setTimeout(showOnset, AGAIN_MS);
}

function begin(alarm) {
  opened = alarm;
  stack.show([]);
  stack.group.reset();
  $("#onset .told").hidden = $("#onset .toolbar").hidden = true;
  $("#live").href = "#";
  say($("#onset h2"), `Alarm ${alarm}`);
  say($("#onset-note"), "Reading the recordings.");
  if (alarm) $("#onset h2").focus();
}

function show({ alarm, channel, channels, charts }, also) {
  say($("#onset h2"), `${alarm.source} · ${alarm.channels}`);
  describe($("#onset .told"), alarm);
  const is_first = $("#onset .told").hidden;
  $("#onset .told").hidden = false;
  $("#onset .toolbar").hidden = !charts.length;
  $("#live").href = link(alarm.source, channel);
  list($("#also"), "option", ["", ...channels], (name) => name, (option, name) => {
    option.value = name;
    say(option, name || "no other channel");
  });
  $("#also").value = also;
  stack.show(charts);
  if (is_first) $("#onset").scrollIntoView({ block: "nearest" });
}

$("#also").onchange = ({ target }) => (location.hash = new URLSearchParams({ alarm: opened, also: target.value }));
