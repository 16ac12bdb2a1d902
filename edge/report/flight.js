// The charts of each flight on the page, from the JSON of chart_data.py. They are drawn when first opened.

(() => {
  "use strict";

  const ROWS_AROUND = 90; // shown on each side of a finding, at least

  async function inflated(text) {
    const packed = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
    return new Response(new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"))).arrayBuffer();
  }

  // The inverses of PackedSamples.of in traces.py.
  async function timesOf(text, shift) {
    let microseconds = 0;
    return Array.from(new Float64Array(await inflated(text)), (step) => (microseconds += step) / 1e6 + shift);
  }

  async function valuesOf(text) {
    const bits = new Int32Array(await inflated(text));
    for (let row = 1; row < bits.length; row++) bits[row] += bits[row - 1];
    return Array.from(new Float32Array(bits.buffer), (value) => (Number.isNaN(value) ? null : value));
  }

  // The axis runs evenly, `shift` ahead of the log's times, so that its ticks fall on round times of day.
  // Its labels follow the recorder's clock through any jump.
  function axisOf({ label, steps, countsDays }, duration) {
    if (!steps.length) return { axis: Charts.elapsed(label), shift: 0 };
    const offset = (t) => (steps.findLast(([from]) => from <= t + 1e-6) ?? steps[0])[1];
    const [clock, shift] = [Charts.clock(label), offset(duration / 2)];
    const read = (x) => x - shift + offset(x - shift);
    const day = (t) => (countsDays ? `day ${Math.floor(t / 86400) + 1}, ` : "");
    const tick = (x, step) => {
      const t = Math.abs(read(x) - x) < step / 4 ? x : read(x);
      return day(t) + clock.tick(t, Math.min(step, 3600));
    };
    return { axis: { label, tick, cursor: (x, step) => day(read(x)) + clock.cursor(read(x), step) }, shift };
  }

  class FlightCharts {
    open = new Map(); // by a panel's place: its element, and a promise of its chart
    times = new Map();
    marks = [];

    constructor(section) {
      this.data = JSON.parse(section.querySelector("script").textContent);
      const { axis, shift } = axisOf(this.data.clock, this.data.duration);
      Object.assign(this, { shift, group: new Charts.Group(axis), list: section.querySelector(".panels"), menu: section.querySelector("select") });
      this.menu.form.prepend(this.group.controls);
      for (const label of this.data.kinds) {
        const options = this.data.panels.flatMap(({ title, kind }, place) => (kind === label ? [new Option(title, place)] : []));
        if (options.length) this.menu.appendChild(Object.assign(document.createElement("optgroup"), { label })).append(...options);
      }
      section.querySelector("form").onsubmit = (event) => {
        event.preventDefault();
        this.bringUp([+this.menu.value]);
      };
      this.data.panels.forEach(({ isOpen }, place) => isOpen && this.add(place));
    }

    add(place) {
      if (this.open.has(place)) return this.open.get(place);
      const element = this.list.appendChild(document.getElementById("panel").content.firstElementChild.cloneNode(true));
      element.classList.toggle("tall", this.data.panels[place].lines.length > 1);
      const chart = this.spec(place).then((spec) => this.group.add(element.firstElementChild, spec));
      element.lastElementChild.ariaLabel = `Close the chart of ${this.data.panels[place].title}`;
      element.lastElementChild.onclick = async () => {
        this.open.delete(place);
        element.remove();
        this.menu.focus({ preventScroll: true });
        (await chart).remove();
      };
      return this.open.set(place, { element, chart }).get(place);
    }

    async spec(place) {
      const { data, shift, times } = this;
      const { title, unit, lines, limits, bands } = data.panels[place];
      const series = lines.map(async ({ trace: [group, column], ...line }, n) => {
        if (!times.has(group)) times.set(group, timesOf(data.traces[group].times, shift));
        const colour = line.cylinder || line.role === "expected" ? undefined : lines[1] ? `line-${n + 1}` : "line-9";
        return { ...line, colour, name: line.name === title ? "" : line.name, t: await times.get(group), y: await valuesOf(data.traces[group].columns[column]) };
      });
      return {
        title, unit, limits, series: await Promise.all(series), marks: this.marks,
        bands: bands.map(({ from, to, level }) => ({ from: from + shift, to: to === null ? null : to + shift, level })),
      };
    }

    async bringUp(places) {
      this.list.prepend(...places.map((place) => this.add(place).element));
      const charts = await Promise.all([...this.open.values()].map(({ chart }) => chart));
      this.list.closest(".charts").scrollIntoView();
      return charts;
    }

    async show({ span: [from, to], panels, label }) {
      const charts = await this.bringUp(panels);
      this.marks = [{ at: from + this.shift, label }];
      for (const chart of charts) chart.update({ ...chart.spec, marks: this.marks });
      const margin = label ? Math.max(ROWS_AROUND * this.group.step, 0.5 * (to - from), Math.min(5, this.data.duration / 10)) : 0.5 * (to - from);
      this.group.zoom(from - margin + this.shift, to + margin + this.shift);
      this.group.point(from + this.shift);
      this.list.querySelector(".chart-plot")?.focus({ preventScroll: true });
    }
  }

  for (const section of document.querySelectorAll(".charts")) {
    const flight = section.closest(".flight");
    let charts;
    const opened = () => {
      section.open = true;
      return (charts ??= new FlightCharts(section));
    };
    const follow = () => location.hash === `#${flight.id}` && opened();
    section.hidden = false;
    section.ontoggle = () => section.open && opened();
    addEventListener("hashchange", follow);
    if (section.open) opened();
    follow();
    for (const button of flight.querySelectorAll("[data-show]")) {
      button.hidden = false;
      button.onclick = () => opened().show(JSON.parse(button.dataset.show));
    }
  }
})();
