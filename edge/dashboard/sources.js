// Every source and channel at a glance.

import { $, link, list, printable, say } from "./dom.js";

const FEW = 6; // sources, for which there is room to name the channels
const NAMED = 32; // channels of one of them
// Worst first.
const TONES = {
  warning: "with a warning", caution: "with a caution", silent: "silent", suspect: "suspect", unchecked: "not checked",
  advisory: "with an advisory", partly: "partly checked", unwatched: "not watched", normal: "normal", finished: "finished",
};
const byName = new Intl.Collator("en", { numeric: true }).compare;
// Only lasting trouble moves a tile to the front, so that the rest stay where the eye left them.
const rank = ({ tone }) => ({ warning: 0, caution: 1, silent: 2, advisory: 3 })[tone] ?? 4;

export const census = (sources) =>
  Object.entries(TONES)
    .map(([tone, words]) => ({ tone, words, count: sources.filter((source) => source.tone === tone).length }))
    .filter(({ count }) => count);

export function showSources(sources, chosen, outage) {
  const many = sources.length > FEW;
  const wanted = many ? $("#filter").value.toLowerCase() : "";
  const shown = sources
    .filter(({ name, tone }) => name.toLowerCase().includes(wanted) || TONES[tone] === wanted)
    .sort((a, b) => (many && rank(a) - rank(b)) || byName(a.name, b.name))
    .map((source) => ({ ...source, chosen: source.name === chosen, named: !many && source.channels.length <= NAMED }));
  $("#sources").classList.toggle("many", many);
  $("#filter").hidden = !many;
  const counts = census(sources).map((count) => ({ ...count, many }));
  list($("#census"), "count", counts, ({ tone }) => tone, (pill, { tone, words, count }) => {
    say(pill, `${count} ${words}`, tone);
    pill.disabled = !many;
    pill.onclick = () => ($("#filter").value = $("#filter").value === words ? "" : words);
  });
  list($("#sources .tiles"), "tile", shown, ({ name }) => name, fillTile);
  const none = sources.length ? "No source has that name or state." : outage ? "None is known." : "No source has sent samples yet.";
  say($("#sources > .note"), shown.length ? "" : none);
}

function fillTile(tile, { name, tone, words, channels, chosen, named }) {
  Object.assign(tile, { href: link(name), title: printable(`${name}: ${words}`), ariaCurrent: chosen });
  tile.dataset.tone = tone;
  say($("b", tile), name);
  say($(".words", tile), words);
  const lamps = channels.map((channel) => [...channel, named]);
  list($(".lamps", tile), "lamp", lamps, ([channel]) => channel, (lamp, [channel, tone, words]) => {
    say(lamp, named ? channel : "", tone);
    lamp.title = printable(`${channel}: ${words}`);
    lamp.onclick = (click) => {
      click.preventDefault();
      location.hash = link(name, channel);
    };
  });
}
