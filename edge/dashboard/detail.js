// One source's channels, and one channel's chart and picture.

import { $, link, list, say } from "./dom.js";
import { showLiveChart } from "./live_chart.js";
import { drawSpark, dropSpark } from "./spark.js";

const ENCODINGS = {
  gadf: ["GADF", "Each square compares every moment of a signal's last window with every other."],
  pgse_map: ["PGSE", "Time runs left to right, quick changes are at the top, and bright is strong."],
};
const UNHEARD = "It has open alarms, and has sent nothing since the daemon started.";

export function showDetail(detail, source) {
  $("#detail").hidden = !detail;
  if (!detail) return;
  const silent = source.tone === "silent";
  $("#detail").classList.toggle("stale", silent);
  say($("#detail h2"), source.name);
  say($("#detail > .heading .pill"), source.words, source.tone);
  say($("#models"), detail.models.length ? `model ${detail.models.join(", ")}` : UNHEARD);
  $("#detail .panes").hidden = !detail.channel;
  const rows = source.channels.map(([name, tone, words], c) => ({
    ...detail.channels[c], name, tone, words, silent, href: link(source.name, name), chosen: name === detail.channel,
  }));
  list($("#channels"), "channel", rows, ({ name }) => name, fillChannel, (row) => dropSpark($(".spark", row)));
  if (detail.channel) showCloseup(detail, rows.find(({ chosen }) => chosen));
}

function fillChannel(row, { label, tone, words, checked, value, unit, spark = [], silent, href, chosen }) {
  Object.assign(row, { href, ariaCurrent: chosen });
  say($("b", row), label);
  say($(".value", row), `${silent || value == null ? "–" : Charts.figure(value, 4)} ${unit}`);
  say($(".pill", row), words, tone);
  say($(".checked", row), `${checked} checked`);
  drawSpark($(".spark", row), spark);
}

function showCloseup({ charts, encoding, images, finished }, row) {
  showLiveChart(charts, row, finished);
  say($("#reason"), row.reason && `${row.label} was checked ${row.checked} of the time. The rest: ${row.reason}.`);
  const [title, meaning] = ENCODINGS[encoding] ?? [];
  $("#seen").className = encoding ?? "";
  say($("#seen h3"), title ? `What the network ${row.silent || finished ? "last saw" : "sees"} (${title})` : "No picture yet");
  say($("#seen figcaption p"), meaning);
  list($("#seen > div"), "image", images, (_, place) => place, (figure, [label, uri]) => {
    $("img", figure).src = uri;
    say($("span", figure), label);
  });
}
