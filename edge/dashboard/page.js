// Asks for one view after another, and says so unmistakably when there is none to be had.

import { showAlarms } from "./alarms.js";
import { showDetail } from "./detail.js";
import { $, chosen, counted, list, printable, say } from "./dom.js";
import { showOnset } from "./onset.js";
import { showHistory } from "./past_alarms.js";
import { census, showSources } from "./sources.js";
import { withToken } from "./token.js";

const PATIENCE_MS = 4000;
const ADVICE = "Nothing is known to be healthy.";

let last = { daemon: null, quiet_s: null, warnings: [], sources: [], alarms: [], listed: 0, unseen: 0 };
let lastSources = [];
let answeredAt = Date.now();
let asking = new AbortController();

function show(view, lost = false) {
  if (view.daemon) lastSources = view.sources;
  const outage = lost ? dashboardOutage() : view.daemon ? null : daemonOutage(view);
  document.body.classList.toggle("outage", Boolean(outage));
  $("#outage").hidden = !outage;
  say($("#outage h2"), outage?.[0]);
  say($("#outage p"), outage?.[1]);
  const [words, tone] = outage ? ["Not watching", "warning"] : headline(view);
  say($("#headline"), words, tone);
  document.title = `${outage ? "NOT WATCHING" : words} · aeromon`;
  say($("#now"), lost ? "–" : view.now);
  say($("#where"), view.where && `Daemon: ${view.where}${view.has_key ? ", encrypted with CURVE keys" : ""}`);
  list($("#warnings"), "line", view.warnings, (_, place) => place, say);
  showFigures(view.daemon);
  showAlarms(view, lost);
  const detail = chosen().alarm ? null : view.detail;
  showSources(outage ? lastSources.map(unwatched) : view.sources, detail?.source, Boolean(outage));
  showDetail(detail, view.sources.find((source) => source.name === detail?.source));
}

const unwatched = ({ name, channels }) => ({
  name, tone: "unwatched", words: "not watched", channels: channels.map(([name]) => [name, "unwatched", "not watched"]),
});

const since = (time) => `${new Date(time).toISOString().slice(11, 19)} UTC`;

const dashboardOutage = () => [
  "The dashboard is not answering",
  `${ADVICE} This page has heard nothing since ${since(answeredAt)}, and its alarms are as they were then. ` +
    "Start `aeromon dashboard` again, or mend the tunnel; the page keeps trying.",
];

function daemonOutage({ quiet_s, where, has_key }) {
  const doubt = has_key ? " If it is running, it may not allow this dashboard's key." : "";
  if (quiet_s === null) return ["No daemon has answered", `${ADVICE} Waiting for \`aeromon run\` at ${where}.${doubt}`];
  return ["The daemon is not answering", `${ADVICE} It was last heard ${Math.round(quiet_s)} s ago.`];
}

// Green only when every channel of every source is being checked, and found normal.
function headline({ unseen, unseen_tone, sources, warnings }) {
  if (unseen) return [`${counted(unseen, "alarm")} to acknowledge`, unseen_tone];
  if (!sources.length) return ["No sources yet", "unchecked"];
  const [{ tone, count, words }] = census(sources);
  if (tone !== "normal") return [`${counted(count, "source")} ${words}`, tone];
  return warnings.length ? ["See the warning", "partly"] : ["All normal", "normal"];
}

function showFigures(daemon) {
  const ms = (us) => (us / 1000).toFixed(us < 1e4 ? 1 : 0);
  const latency = daemon?.latency_us;
  say($("#backend"), daemon?.backend ?? "–");
  say($("#latency"), latency ? `${ms(latency.p50)} / ${ms(latency.p99)} ms` : "–");
  for (const name of ["received", "lost", "rejected", "dropped"]) {
    const count = daemon?.[name];
    say($(`#${name}`), count?.toLocaleString("en") ?? "–", count && name !== "received" ? "partly" : "");
  }
  $("#rejected").title = printable(daemon?.last_rejection && `The last: ${daemon.last_rejection}`);
}

const showLost = () => show({ ...last, daemon: null, warnings: [], detail: null }, true);

async function keepAsking() {
  for (let paced = false; ; ) {
    asking = new AbortController();
    const { signal } = asking;
    const headers = withToken(); // first, since it takes the token out of the address
    const query = new URLSearchParams(chosen());
    if (paced) query.set("paced", "");
    try {
      const answer = await fetch(`view?${query}`, { headers, signal: AbortSignal.any([signal, AbortSignal.timeout(PATIENCE_MS)]) });
      last = await answer.json();
      answeredAt = Date.now();
      if (!signal.aborted) show(last);
    } catch (error) {
      if (!signal.aborted) {
        console.warn(error);
        showLost();
        await new Promise((resume) => setTimeout(resume, 1000));
      }
    }
    paced = !signal.aborted;
  }
}

const askNow = () => asking.abort();
for (const event of ["hashchange", "handled", "paused"]) addEventListener(event, askNow);
for (const event of ["hashchange", "handled", "listed"]) addEventListener(event, showOnset);
for (const event of ["handled", "listed"]) addEventListener(event, showHistory);
addEventListener("hashchange", () => {
  $("#detail").hidden = chosen().alarm || !last.detail;
  $("#plot").scrollIntoView({ block: "nearest" });
  if (!document.activeElement.checkVisibility() || document.activeElement === document.body) $("#detail h2").focus();
});
$("#skip").onclick = () => $(chosen().alarm ? "#onset h2" : "#detail h2").focus();
// A computer that wakes from sleep must not show what was true when it dozed off.
setInterval(() => Date.now() - answeredAt > 2 * PATIENCE_MS && showLost(), 500);
keepAsking();
