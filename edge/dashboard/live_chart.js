// The chart of the chosen channel. It follows the samples until it is paused or zoomed.

import { ChartStack } from "./chart.js";
import { $, announce, say } from "./dom.js";

let charted = null; // the address of its channel
let paused = false;
let zoomed = false;

export const stack = new ChartStack($("#charts"), $("#closeup .toolbar"), (range) => {
  if (range || zoomed) pause(Boolean(range));
  zoomed = Boolean(range);
});

// A paused chart names its channel in the address, so that the page does not turn to a newer alarm.
function pause(on) {
  if (on === paused) return;
  paused = on;
  if (on) history.replaceState(null, "", charted);
  else stack.group.reset();
  say($("#pause"), on ? "Resume" : "Pause");
  $("#pause").classList.toggle("lit", on);
  announce("paused");
}
$("#pause").onclick = () => pause(!paused);

export function showLiveChart(charts, { href, silent }, finished) {
  if (href !== charted) pause(false);
  charted = href;
  if (!paused && !document.hidden) stack.show(charts);
  $("#closeup .toolbar").hidden = !$("#charts").firstChild;
  const waiting = charts.length ? "" : finished ? "The source has finished" : "Waiting for samples";
  say($("#chart-note"), silent ? "No samples are coming" : paused ? "Paused" : waiting);
}
