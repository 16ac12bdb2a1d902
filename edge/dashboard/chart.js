// A channel's trace. Plotly reads some strings as markup, so it is given only numbers, never a name.

const EPOCH_S = 1e9; // a clock that reads more than this is taken to be Unix time

export function drawChart(element, { t, low, high, expected_t, expected }, spans) {
  if (!window.Plotly) return; // still loading
  const style = getComputedStyle(element);
  const colour = (name) => style.getPropertyValue(`--${name}`).trim();
  const [start, end] = [t[0], t.at(-1)];
  const dated = start > EPOCH_S && end < 100 * EPOCH_S;
  const at = (seconds) => (dated ? new Date(1000 * seconds).toISOString().slice(0, -1) : seconds);
  const band = (from, to, wash) => ({
    type: "rect", x0: at(Math.max(from, start)), x1: at(Math.min(to, end)), yref: "paper", y0: 0, y1: 1,
    fillcolor: colour(wash), line: { width: 0 }, layer: "below", visible: from < end && to > start,
  });
  const axis = { gridcolor: colour("rule"), zeroline: false, ticks: "outside", ticklen: 4, tickcolor: "transparent", automargin: true };
  // Each column's nearer extreme comes first, so that a slope is not drawn as a saw.
  const y = t.flatMap((_, i) => (low[i] < low[i - 1] ? [high[i], low[i]] : [low[i], high[i]]));
  const x = t.flatMap((time, i) => [at(time), at(time + (Math.min(t[i + 1] - time, time - t[i - 1]) / 2 || 0))]);
  const lines = [
    { name: "reading", x, y, line: { color: colour("reading"), width: 1.5 } },
    { name: "expected", x: expected_t.map(at), y: expected, line: { color: colour("ink"), width: 1.3, dash: "dot" } },
  ];
  const layout = {
    margin: { l: 48, r: 8, t: 6, b: 38 },
    paper_bgcolor: "transparent", plot_bgcolor: "transparent",
    font: { family: style.fontFamily, size: 11, color: colour("quiet") },
    showlegend: false, hovermode: "x",
    xaxis: {
      ...axis, type: dated ? "date" : "linear", range: [at(start), at(end > start ? end : start + 1)], exponentformat: "none",
      title: { text: dated ? "the source's clock, UTC" : "the source's clock, s", font: { size: 11 }, standoff: 6 },
    },
    yaxis: { ...axis, exponentformat: "e", hoverformat: ".5~g" },
    shapes: spans
      .filter(([onset, , cleared]) => onset < end && (cleared ?? end) > start)
      .flatMap(([onset, raised, cleared]) => [band(onset, raised, "amber-wash"), band(raised, cleared ?? end, "red-wash")]),
  };
  const config = { displayModeBar: false, responsive: true, showTips: false };
  Plotly.react(element, lines.map((line) => ({ ...line, mode: "lines" })), layout, config);
}
