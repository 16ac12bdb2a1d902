// The history of alarms, with its filters.

import { showCards } from "./cards.js";
import { $, say } from "./dom.js";
import { Question } from "./question.js";

const TYPING_MS = 200;

const question = new Question("history");
const form = $("#history form");
let pages = []; // where each page after the first begins
let typing;

export async function showHistory() {
  if ($("#history").hidden) return;
  const answer = await question.ask({ ...Object.fromEntries(new FormData(form)), before: pages.at(-1) ?? "" });
  if (!answer) return;
  const { alarms = [], older, trouble } = answer;
  showCards($("#history ul"), alarms);
  const none = older ? "None of these matches. There are older alarms to search." : "No stored alarm matches.";
  say($("#history > .note"), trouble ?? (alarms.length ? "" : none));
  Object.assign($("#older"), { hidden: !older, onclick: () => turnTo([...pages, older]) });
  Object.assign($("#newer"), { hidden: !pages.length, onclick: () => turnTo(pages.slice(0, -1)) });
}

function turnTo(page) {
  pages = page;
  $("#history ul").scrollTop = 0;
  showHistory();
}

form.onsubmit = (submit) => submit.preventDefault();
form.oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(turnTo, TYPING_MS, []);
};

for (const shown of ["current", "history"]) {
  $(`#show-${shown}`).onclick = () => {
    for (const name of ["current", "history"]) {
      $(`#${name}`).hidden = name !== shown;
      $(`#show-${name}`).ariaPressed = name === shown;
    }
    turnTo([]);
  };
}
