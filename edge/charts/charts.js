// Charts that share a time axis, a cursor and a zoom. uPlot draws them. Every name is written as text.
//
//   const group = new Charts.Group(Charts.clock("Time of day, UTC"), onZoom);
//   toolbar.append(group.controls);
//   const chart = group.add(element, {
//     title: "Exhaust gas", unit: "°F",
//     series: [{ name: "EGT6", t: [0, 1, 2], y: [1310, null, 180], cylinder: 6 }],
//     limits: [{ value: 1650, label: "limit", level: "warning" }],
//     bands: [{ from: 1, to: null, level: "warning" }],
//     marks: [{ at: 2, label: "new plugs" }],
//   });
//   chart.update(spec); chart.remove(); group.zoom(from, to); group.reset();
//
// A series' times never fall, and a null among its values is a gap. It may also have a `role` (reading, sibling
// or expected), a `colour` named in palette.css, `points` to draw each sample as a dot, and `line: false`.
// A band with no end runs to the edge. A chart may have a `span`, [from, to], to show when it is not zoomed,
// instead of all its samples, and a `leastRange` for its values.

globalThis.Charts = (() => {
  "use strict";

  const LINE_COLOURS = 9;
  const ROLE_COLOURS = { reading: "reading", sibling: "sibling", expected: "ink" };
  const LEVEL_COLOURS = { warning: "red", caution: "amber", advisory: "blue" };
  const DAY_S = 86400;
  const STEPS_S = [
    ...[1e-6, 1e-5, 1e-4, 1e-3, 0.01, 0.1].flatMap((decade) => [decade, 2 * decade, 5 * decade]),
    ...[1, 60].flatMap((unit) => [1, 2, 5, 10, 15, 30].map((n) => n * unit)),
    ...[1, 2, 3, 6, 12].map((hours) => 3600 * hours),
    ...[1, 2, 7, 14, 30, 61, 91, 183, 365, 730, 1826, 3652, 36525].map((days) => DAY_S * days),
  ];

  const decimals = (step) => Math.min(6, Math.max(0, -Math.floor(Math.log10(step) + 1e-6)));
  const iso = (seconds) => new Date(Math.round(1000 * seconds)).toJSON() ?? "";

  // An axis has a label, and writes a time for a tick or for the cursor, given the step to the next one.
  const clock = (label) => ({
    label,
    tick: (t, step) => (step >= DAY_S ? iso(t).slice(0, 10) : iso(t).slice(11, step >= 60 ? 16 : step >= 1 ? 19 : 20 + Math.min(3, decimals(step)))),
    cursor: (t, step) => iso(t).slice(11, step >= 1 ? 19 : 23),
  });
  const dates = (label) => ({ ...clock(label), cursor: (t) => iso(t).slice(0, 16).replace("T", " ") });
  const elapsed = (label) => ({ label, space: 105, tick: duration, cursor: duration });
  const counts = (label, name = String) => ({ label, steps: [1, 2, 5, 10, 20, 50, 100, 200, 500, 1e3, 1e4, 1e5], tick: name, cursor: name });

  function duration(t, step) {
    const places = decimals(step);
    const whole = +Math.abs(t).toFixed(places);
    const parts = [[Math.floor(whole / 3600), "h"], [Math.floor(whole / 60) % 60, "min"], [+(whole % 60).toFixed(places), "s"]];
    return (t < 0 ? "−" : "") + (parts.filter(([n]) => n).flat().join(" ") || "0 s");
  }

  function figure(value, digits = 6) {
    const size = Math.abs(value);
    if (size >= 1e9 || (size && size < 1e-4)) return value.toExponential(2);
    return value.toLocaleString("en", { maximumSignificantDigits: digits });
  }

  function make(tag, properties, ...children) {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children);
    return element;
  }

  function nearest(times, t) {
    let [low, high] = [0, times.length - 1];
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if (times[middle] < t) low = middle;
      else high = middle;
    }
    return t - times[low] <= times[high] - t ? low : high;
  }

  const finestStep = (times) => +times.reduce((least, t, n) => (t > times[n - 1] ? Math.min(least, t - times[n - 1]) : least), Infinity).toPrecision(3);

  // Joining series on their times would keep only one of two points that share a time.
  const distinct = (times, last = -Infinity) => Array.from(times, (t) => (last = Math.max(t, last + 1e-6)));

  const colourName = ({ colour, cylinder, role }, place) =>
    colour ?? (cylinder || !role ? `line-${((cylinder ? cylinder - 1 : place) % LINE_COLOURS) + 1}` : ROLE_COLOURS[role]);

  class Group {
    charts = new Set();
    zoomed = null; // [from, to], or null while everything is shown
    cursor = null;

    constructor(axis, onZoom = () => {}) {
      Object.assign(this, { axis, onZoom });
      const button = (textContent, name, onclick) => make("button", { type: "button", textContent, title: name, ariaLabel: name, onclick });
      this.controls = make(
        "div", { className: "chart-controls" },
        button("+", "Zoom in", () => this.scale(0.5)),
        button("−", "Zoom out", () => this.scale(2)),
        button("←", "Earlier", () => this.pan(-0.5)),
        button("→", "Later", () => this.pan(0.5)),
        button("Show all", "Show all", () => this.reset()),
        make("span", {}),
      );
      this.refresh();
    }

    add(element, spec) {
      return new Chart(this, element, spec);
    }

    get whole() {
      const ends = [...this.charts].flatMap(({ spec }) => spec.span ?? spec.series.flatMap(({ t }) => (t.length ? [t[0], t.at(-1)] : [])));
      const [from, to] = ends.length ? [Math.min(...ends), Math.max(...ends)] : [0, 1];
      return from < to ? [from, to] : [from - 1, to + 1];
    }

    get shown() {
      return this.zoomed ?? this.whole;
    }

    // The finest step between samples, at which a zoom stops.
    get step() {
      return Math.min(...[...this.charts].map(({ step }) => step), this.whole[1] - this.whole[0]);
    }

    zoom(from, to) {
      const [first, last] = this.whole;
      const width = Math.max(to - from, this.step);
      const start = Math.max(first, Math.min((from + to - width) / 2, last - width));
      this.zoomed = width < last - first ? [start, start + width] : null;
      this.refresh();
      this.onZoom(this.zoomed);
    }

    reset() {
      this.zoom(-Infinity, Infinity);
    }

    scale(factor) {
      const [from, to] = this.shown;
      const about = this.cursor !== null && from <= this.cursor && this.cursor <= to ? this.cursor : (from + to) / 2;
      this.zoom(about - (about - from) * factor, about + (to - about) * factor);
    }

    pan(share) {
      const [from, to] = this.shown;
      this.zoom(from + share * (to - from), to + share * (to - from));
    }

    // Put every chart's cursor at a time, or take it away with null.
    point(t) {
      this.cursor = t;
      for (const chart of this.charts) chart.showCursor();
    }

    refresh() {
      const [min, max] = this.shown;
      for (const { plot } of this.charts) plot.batch(() => plot.setScale("x", { min, max }));
      for (const button of this.controls.querySelectorAll("button + button")) button.ariaDisabled = !this.zoomed;
      this.controls.lastChild.textContent = this.axis.label;
      this.point(this.cursor);
    }
  }

  class Chart {
    hidden = new Set();

    constructor(group, element, spec) {
      Object.assign(this, { group, element });
      this.key = make("div", { className: "chart-key" });
      this.frame = make("div", { className: "chart-plot", tabIndex: 0, role: "application", onkeydown: (event) => this.press(event) });
      element.classList.add("chart");
      element.replaceChildren(this.key, this.frame);
      group.charts.add(this);
      this.update(spec);
      this.resizes = new ResizeObserver(() => this.plot.setSize(this.size));
      this.resizes.observe(this.frame);
      this.scheme = matchMedia("screen and (prefers-color-scheme: dark)");
      this.scheme.onchange = () => this.plot.redraw(false, true);
    }

    get size() {
      return { width: Math.max(100, this.frame.clientWidth), height: Math.max(60, this.frame.clientHeight) };
    }

    colour(name) {
      return getComputedStyle(this.element).getPropertyValue(`--${name}`);
    }

    // The zoom, the cursor and the hidden series stay as they are.
    update(spec) {
      this.spec = { limits: [], bands: [], marks: [], ...spec };
      const { series, title, unit } = spec;
      this.step = Math.min(...[...new Set(series.map(({ t }) => t))].map(finestStep));
      const aligned = series.every(({ t }) => t === series[0].t);
      const data = aligned ? [series[0]?.t ?? [], ...series.map(({ y }) => y)] : uPlot.join(series.map(({ t, y }) => [distinct(t), y]));
      const shape = JSON.stringify([title, unit, series.map(({ t, y, ...looks }) => looks)]);
      if (shape === this.shape) this.plot.setData(data, false);
      else this.build(data);
      this.shape = shape;
      this.group.refresh();
    }

    remove() {
      this.resizes.disconnect();
      this.scheme.onchange = null;
      this.plot.destroy();
      this.element.replaceChildren();
      this.group.charts.delete(this);
      this.group.refresh();
    }

    build(data) {
      const { group, spec: { series, title, unit } } = this;
      const heading = [title, unit?.toLowerCase() !== title?.toLowerCase() && unit].filter(Boolean).join(", ");
      this.frame.ariaLabel = `Chart: ${heading}. The arrow keys move the cursor, plus and minus zoom, and Escape shows all.`;
      this.key.replaceChildren(make("b", {}, heading), ...series.map((one, place) => this.keyButton(one, place)), make("time", {}));
      const axis = { stroke: () => this.colour("quiet"), font: "11px system-ui, sans-serif", ticks: { show: false }, grid: { stroke: () => this.colour("rule"), width: 1 } };
      this.plot?.destroy();
      this.plot = new uPlot({
        ...this.size,
        padding: [8, 14, 0, 0],
        legend: { show: false },
        cursor: { y: false, drag: { setScale: false, dist: 4 }, bind: { dblclick: () => () => group.reset() } },
        scales: { x: { time: false, range: () => group.shown }, y: { range: (_, low, high) => this.valueRange(low, high) } },
        axes: [
          { ...axis, size: 22, space: group.axis.space ?? 84, incrs: group.axis.steps ?? STEPS_S, values: (_, ticks, _axis, _space, step) => ticks.map((t) => group.axis.tick(t, step)) },
          { ...axis, size: 52, space: 22, values: (_, ticks) => ticks.map((value) => figure(value, 8)) },
        ],
        series: [{}, ...series.map((one, place) => this.looks(one, place))],
        hooks: {
          drawClear: [() => this.drawBands()],
          draw: [() => this.drawLines()],
          setSelect: [(plot) => this.zoomToSelection(plot)],
        },
      }, data, this.frame);
      this.followPointers(this.plot.over);
    }

    looks(one, place) {
      const stroke = () => this.colour(colourName(one, place));
      // A reading between two gaps has no line, so it is drawn as a dot.
      const lone = (plot, index, show, gaps) => (show || !gaps?.length ? null : plot.data[index].flatMap((y, i, all) => (y != null && all[i - 1] === null && all[i + 1] === null ? [i] : [])));
      return {
        stroke,
        show: !this.hidden.has(one.name),
        width: { reading: 2.25, sibling: 1 }[one.role] ?? 1.4,
        dash: one.role === "expected" ? [3 * devicePixelRatio, 3 * devicePixelRatio] : [],
        points: { fill: stroke, size: one.points ? 6 : 4, filter: lone, ...(one.points && { show: true }) },
        ...(one.line === false && { paths: () => null }),
      };
    }

    keyButton(one, place) {
      const button = make("button", { type: "button", className: one.role ?? "", ariaLabel: one.name ? null : this.spec.title, ariaPressed: !this.hidden.has(one.name) }, one.name, make("data", {}));
      button.style.setProperty("--line", `var(--${colourName(one, place)})`);
      button.onclick = () => {
        const show = this.hidden.delete(one.name);
        if (!show) this.hidden.add(one.name);
        button.ariaPressed = show;
        this.plot.setSeries(place + 1, { show });
      };
      return button;
    }

    // A limit that is far from the readings is left out, so that it does not flatten them.
    valueRange(low, high) {
      if (low == null) return [0, 1];
      const reach = Math.max(0.5 * (high - low), 0.05 * Math.abs(high));
      const values = [low, high, ...this.spec.limits.map(({ value }) => value).filter((value) => low - reach <= value && value <= high + reach)];
      const [min, max] = [Math.min(...values), Math.max(...values)];
      const margin = Math.max(0.07 * (max - min), ((this.spec.leastRange ?? 0) - (max - min)) / 2, 1e-4 * Math.abs(max)) || 1;
      return [min - margin, max + margin];
    }

    drawBands() {
      const { ctx, bbox } = this.plot;
      const [first, last] = this.group.shown;
      const across = (t) => bbox.left + (bbox.width * (Math.min(Math.max(t, first), last) - first)) / (last - first);
      ctx.save();
      for (const { from, to, level } of this.spec.bands.filter(({ from, to }) => from <= last && (to ?? last) >= first)) {
        ctx.fillStyle = this.colour(`${LEVEL_COLOURS[level] ?? "blue"}-wash`);
        ctx.fillRect(across(from), bbox.top, Math.max(2, across(to ?? last) - across(from)), bbox.height);
      }
      ctx.restore();
    }

    drawLines() {
      const { ctx, bbox: { left, top, width, height } } = this.plot;
      const pixel = devicePixelRatio;
      const rules = [];
      ctx.save();
      Object.assign(ctx, { lineWidth: pixel, font: `${11 * pixel}px system-ui, sans-serif`, textAlign: "left", textBaseline: "bottom" });
      ctx.setLineDash([6 * pixel, 4 * pixel]);
      for (const { value, label = "", level } of this.spec.limits) {
        const y = this.plot.valToPos(value, "y", true);
        const colour = level === "warning" ? "red" : "amber";
        if (top <= y && y <= top + height) rules.push({ colour, path: `M${left} ${y}h${width}`, label, x: left + 4 * pixel, y: Math.max(y, 12 * pixel), isLevel: true });
      }
      for (const { at, label = "" } of this.spec.marks) {
        const x = this.plot.valToPos(at, "x", true);
        if (left <= x && x <= left + width) rules.push({ colour: "quiet", path: `M${x} ${top}v${height}`, label, x: x + 4 * pixel, y: top + 12 * pixel });
      }
      for (const { colour, path } of rules) {
        ctx.strokeStyle = this.colour(colour);
        ctx.stroke(new Path2D(path));
      }
      // A label that would cover another moves along its own line.
      const written = [];
      for (let { colour, label, x, y, isLevel } of rules) {
        const size = ctx.measureText(label).width;
        x = Math.max(left, Math.min(x, left + width - size));
        while (written.some(([from, to, at]) => from < x + size && x < to && Math.abs(at - y) < 12 * pixel)) {
          if (isLevel) x += 8 * pixel;
          else y += 12 * pixel;
        }
        written.push([x, x + size + 8 * pixel, y]);
        Object.assign(ctx, { fillStyle: this.colour("paper"), globalAlpha: 0.8 }).fillRect(x, y - 12 * pixel, size, 11 * pixel);
        Object.assign(ctx, { fillStyle: this.colour(colour), globalAlpha: 1 }).fillText(label, x, y);
      }
      ctx.restore();
    }

    showCursor() {
      const { plot, group: { cursor, axis, shown: [from, to] } } = this;
      const seen = cursor !== null && from <= cursor && cursor <= to;
      if (!this.hovered) plot.setCursor({ left: seen ? plot.valToPos(cursor, "x") : -10, top: seen ? 0 : -10 });
      const cells = this.key.querySelectorAll("data");
      this.spec.series.forEach(({ t, y, role }, place) => {
        const near = 0.01 * (to - from);
        const value = seen && t[0] - near <= cursor && cursor <= t.at(-1) + near ? y[nearest(t, cursor)] : null;
        cells[place].textContent = !seen ? "" : value == null ? "–" : figure(value, role === "expected" ? 4 : 6);
      });
      this.key.lastChild.textContent = seen ? axis.cursor(cursor, this.group.step) : "";
    }

    pointAt(t) {
      const [times] = this.plot.data;
      if (times.length) this.group.point(times[nearest(times, t)]);
    }

    zoomToSelection(plot) {
      const { left, width } = plot.select;
      plot.setSelect({ width: 0, height: 0 }, false);
      if (width) this.group.zoom(plot.posToVal(left, "x"), plot.posToVal(left + width, "x"));
    }

    // A mouse or one finger moves the cursor. Two fingers keep the times that they touched under them.
    followPointers(area) {
      const fingers = new Map();
      const share = ({ clientX }) => (clientX - area.getBoundingClientRect().left) / area.clientWidth;
      const timeAt = (event) => this.plot.posToVal(share(event) * area.clientWidth, "x");
      area.onpointerdown = (event) => {
        if (event.pointerType === "touch") fingers.set(event.pointerId, { t: timeAt(event), at: share(event) });
        area.onpointermove(event);
      };
      area.onpointermove = (event) => {
        this.hovered = event.pointerType === "mouse";
        const finger = fingers.get(event.pointerId) ?? {};
        finger.at = share(event);
        if (fingers.size < 2) return this.pointAt((finger.t = timeAt(event)));
        const [a, b] = fingers.values();
        const width = (b.t - a.t) / (b.at - a.at);
        if (width > 0 && width < Infinity) this.group.zoom(a.t - a.at * width, a.t + (1 - a.at) * width);
      };
      area.onpointerleave = ({ pointerId, pointerType }) => {
        fingers.delete(pointerId);
        this.hovered = false;
        if (pointerType === "mouse") this.group.point(null);
      };
    }

    press(event) {
      const { group } = this;
      const move = (direction) => {
        const [[from, to], [times]] = [group.shown, this.plot.data];
        if (event.shiftKey) return group.pan(0.25 * direction);
        if (group.cursor === null || group.cursor < from || group.cursor > to) return this.pointAt((from + to) / 2);
        // A hundredth of the width, and at least one sample.
        const next = times[nearest(times, group.cursor) + direction] ?? group.cursor;
        this.pointAt(group.cursor + direction * Math.max(0.01 * (to - from), Math.abs(next - group.cursor)));
        if (group.cursor < from || group.cursor > to) group.pan((group.cursor - (from + to) / 2) / (to - from));
      };
      const action = {
        ArrowLeft: () => move(-1), ArrowRight: () => move(1),
        "+": () => group.scale(0.5), "=": () => group.scale(0.5), "-": () => group.scale(2), Escape: () => group.reset(),
      }[event.key];
      if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      this.hovered = false;
      action();
    }
  }

  return { Group, clock, dates, elapsed, counts, figure };
})();
