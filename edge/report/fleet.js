// Draws each aircraft's trends as they come near the screen, and all of them before printing.

(() => {
  "use strict";

  const waiting = new Map();
  const draw = (element) => {
    waiting.get(element)?.();
    waiting.delete(element);
  };
  const near = new IntersectionObserver(
    (entries) => entries.filter((entry) => entry.isIntersecting).forEach((entry) => draw(entry.target)),
    { rootMargin: "400px" },
  );

  for (const data of document.querySelectorAll("script.trend-data")) {
    const { ticks, names, marks, charts } = JSON.parse(data.textContent);
    const group = new Charts.Group({ ...Charts.counts("Flights, in order", (n) => ticks[n] ?? ""), cursor: (n) => names[n] ?? "" });
    const margin = 0.5 + 0.04 * names.length; // room for a date under the first and last flights
    const span = [-margin, names.length - 1 + margin];
    const aircraft = data.closest(".aircraft");
    aircraft.querySelector(".trend-controls").append(group.controls);
    for (const element of aircraft.querySelectorAll(".trend")) {
      element.hidden = false;
      waiting.set(element, () => group.add(element, { ...charts[element.dataset.chart], marks, span }));
      near.observe(element);
    }
  }
  // The keyboard can reach only a chart that has been drawn.
  const drawAll = () => [...waiting.keys()].forEach(draw);
  addEventListener("beforeprint", drawAll);
  addEventListener("keydown", ({ key }) => key === "Tab" && drawAll());
})();
