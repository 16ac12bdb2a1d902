// One source's channels, and one channel's trace and picture.

import { drawChart } from "./chart.js";
import { $, link, list, printable, say } from "./dom.js";

const ENCODINGS = {
  gadf: ["GADF", "Each square compares every moment of a signal's last window with every other."],
  pgse_map: ["PGSE", "Time runs left to right, quick changes are at the top, and bright is strong."],
};
let charted = null;

const paused = () => $("#pause").ariaPressed === "true";

function pause(on) {
  $("#pause").ariaPressed = on;
  say($("#pause"), on ? "Resume" : "Pause");
}
$("#pause").onclick = () => pause(!paused());

export function showDetail(detail, source) {
  $("#detail").hidden = !detail;
  if (!detail) return;
  const silent = source.tone === "silent";
  $("#detail").classList.toggle("stale", silent);
  say($("#detail h2"), source.name);
  say($("#detail > .heading .pill"), source.words, source.tone);
  say($("#models"), detail.models.length ? `model ${detail.models.join(", ")}` : "It has open alarms, and has sent nothing since the daemon started.");
  $("#detail .panes").hidden = !detail.channel;
  const rows = source.channels.map(([name, tone, words], c) => ({
    ...detail.channels[c], name, tone, words, silent, href: link(source.name, name), chosen: name === detail.channel,
  }));
  list($("#channels"), "channel", rows, ({ name }) => name, fillChannel);
  if (detail.channel) showCloseup(detail, rows.find(({ chosen }) => chosen));
}

function fillChannel(row, { name, tone, words, checked, value, unit, spark = [], silent, href, chosen }) {
  Object.assign(row, { href, title: printable(name), ariaCurrent: chosen });
  say($("b", row), name);
  say($(".value", row), silent || value == null ? "–" : `${figure(value)} ${unit}`);
  say($(".pill", row), words, tone);
  say($(".checked", row), `${checked} checked`);
  const step = 100 / Math.max(1, spark.length - 1);
  const strokes = spark.map((y, i) => (y === null ? "" : `${spark[i - 1] == null ? "M" : "L"}${(i * step).toFixed(1)} ${100 - y}`));
  $("path", row).setAttribute("d", strokes.join(""));
}

function figure(value) {
  const size = Math.abs(value);
  if (size >= 1e7 || (size && size < 1e-3)) return value.toExponential(2);
  return size >= 1e4 ? value.toFixed(0) : value.toPrecision(size < 1 ? 3 : 4);
}

function showCloseup({ chart, spans, encoding, images }, { name, unit, checked, reason, silent, href }) {
  say($("#closeup h3"), unit ? `${name} (${unit})` : name);
  if (href !== charted) pause(false);
  charted = href;
  $("#chart").classList.toggle("empty", !chart);
  if (chart && !paused() && !document.hidden) drawChart($("#chart"), chart, spans);
  $(".legend .expected").hidden = !chart?.expected.some((value) => value !== null);
  $(".legend .gathering").hidden = $(".legend .alarmed").hidden = !spans.length;
  say($("#chart-note"), silent ? "No samples are coming" : paused() ? "Paused" : chart ? "" : "Waiting for samples");
  say($("#reason"), reason && `Checked ${checked} of the time. The rest: ${reason}.`);
  const [title, meaning] = ENCODINGS[encoding] ?? [];
  $("#seen").className = encoding ?? "";
  say($("#seen h3"), title ? `What the network ${silent ? "last saw" : "sees"} (${title})` : "No picture yet");
  say($("#seen figcaption p"), meaning);
  list($("#seen > div"), "image", images, (_, place) => place, (figure, [label, uri]) => {
    $("img", figure).src = uri;
    say($("span", figure), label);
    figure.title = printable(label);
  });
}
