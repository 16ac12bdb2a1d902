// One card for each episode, in the list of alarms and in their history.

import { acknowledge, act, unacknowledge } from "./actions.js";
import { $, list, say } from "./dom.js";
import { askForNote, follow } from "./note_dialog.js";

export const showCards = (parent, alarms) =>
  list(parent, "alarm", alarms, ({ source, episode }) => `${episode} ${source}`, fillCard);

function stateOf({ state, is_false, is_unseen }) {
  if (is_false) return "marked false";
  return { raised: "new", cleared: is_unseen ? "cleared unseen" : "cleared" }[state] ?? state;
}

// The parts that an opened alarm has too.
export function describe(element, alarm) {
  Object.assign(element.dataset, { state: alarm.state, level: alarm.level });
  element.classList.toggle("unseen", alarm.is_unseen);
  say($(".level", element), alarm.level);
  say($(".state", element), stateOf(alarm));
  say($(".ids", element), `#${alarm.ids} ${alarm.finding}`);
  say($(".summary", element), alarm.summary);
  say($(".advice", element), alarm.advice);
  list($(".remark", element), "line", alarm.note ? alarm.note.split(/\r?\n/) : [], (_, place) => place, say);
  const facts = [`Raised ${alarm.raised} UTC`, alarm.size && `size ${alarm.size}`, alarm.standing];
  say($(".facts", element), facts.filter(Boolean).join(" · "));
}

function fillCard(card, alarm) {
  const { ids } = alarm;
  describe(card, alarm);
  follow(alarm);
  say($("a", card), `${alarm.source} · ${alarm.channels}`);
  if (alarm.lead) $("a", card).href = `#alarm=${alarm.lead}`;
  const offer = (name, may, onclick) => Object.assign($(`[name=${name}]`, card), { hidden: !may, onclick });
  offer("acknowledge", alarm.may_acknowledge, () => acknowledge([alarm]));
  offer("unacknowledge", alarm.may_unacknowledge, () => unacknowledge(ids));
  offer("unshelve", alarm.may_unshelve, () => act("unshelve", { ids }, "Taken off the shelf."));
  offer("note", alarm.may_annotate, () => askForNote(alarm));
  const shelves = $("details", card);
  shelves.hidden = !alarm.may_shelve;
  for (const button of shelves.querySelectorAll("button")) {
    button.onclick = () => {
      shelves.open = false;
      act("shelve", { ids, for: button.value }, `Shelved for ${button.textContent}.`);
    };
  }
}
