// Charts one above another, on one clock and with one zoom.

import { printable } from "./dom.js";

export class ChartStack {
  #charts = [];

  constructor(element, toolbar, onZoom) {
    this.element = element;
    this.group = new Charts.Group(Charts.clock("Time, UTC"), onZoom);
    toolbar.prepend(this.group.controls);
  }

  show(specs) {
    for (const chart of this.#charts.splice(specs.length)) {
      chart.remove();
      chart.element.remove();
    }
    for (const [place, spec] of specs.map(worded).entries()) {
      if (this.#charts[place]) this.#charts[place].update(spec);
      else this.#charts.push(this.group.add(this.element.appendChild(document.createElement("div")), spec));
    }
  }
}

const worded = ({ title, unit, t, series, ...rest }) => ({
  ...rest,
  title: printable(title),
  unit: printable(unit) || "no unit given",
  series: series.map((one) => ({ t, ...one, name: printable(one.name) })),
});
