// A channel's last minute, as a line with no axes.

const plots = new WeakMap();
const HIDDEN = { show: false };

export function drawSpark(element, values) {
  const data = [[...values.keys()], values];
  if (plots.has(element)) return plots.get(element).setData(data);
  const stroke = () => getComputedStyle(document.body).getPropertyValue("--reading");
  const options = {
    width: 72, height: 22, padding: [1, 0, 1, 0], cursor: HIDDEN, select: HIDDEN, legend: HIDDEN, axes: [HIDDEN, HIDDEN],
    scales: { x: { time: false } }, series: [{}, { stroke, points: HIDDEN }],
  };
  plots.set(element, new uPlot(options, data, element));
}

export const dropSpark = (element) => plots.get(element)?.destroy();
