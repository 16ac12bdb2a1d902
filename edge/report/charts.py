"""Where a chart's lines and labels go. The page stretches them to any width, and its text stays one size."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, count

import numpy as np
from numpy.typing import NDArray

from ..flights.illustrations import Plot
from ..flights.traces import Curve
from ..words import elapsed

_WIDTH, _HEIGHT = 2000, 500  # the grid that points are rounded to, as in the template's viewBox
_CLOCK_STEPS_S = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200)


@dataclass(frozen=True)
class Axis:
    low: float
    high: float

    def percent(self, value: float) -> float:
        return round(100 * min(max((value - self.low) / (self.high - self.low), 0), 1), 2)

    def ticks(self, steps: Iterable[float], most: int) -> list[float]:
        """The multiples of the first of the rising `steps` that has no more than `most` on the axis."""
        spans = ((step, math.ceil(self.low / step), math.floor(self.high / step)) for step in steps)
        step, first, last = next((step, first, last) for step, first, last in spans if last - first < most)
        return [n * step for n in range(first, last + 1)]


@dataclass(frozen=True)
class Chart:
    """`lines` are SVG paths, each with its role. `y` runs from the bottom, and ticks are in percent."""

    x: Axis
    y: Axis
    lines: tuple[tuple[str, str], ...]

    def time_ticks(self) -> list[tuple[float, str]]:
        """Few enough for a phone."""
        steps = chain(_CLOCK_STEPS_S, (86_400 * 2**n for n in count()))
        return [(self.x.percent(t), elapsed(t)) for t in self.x.ticks(steps, 6)]

    def value_ticks(self, most: int) -> list[tuple[float, str]]:
        decades = count(math.floor(math.log10(self.y.high - self.y.low)) - 1)
        steps = (factor * 10.0**decade for decade in decades for factor in (1, 2, 2.5, 5))
        return [
            (round(100 - self.y.percent(value), 2), _figure(value)) for value in self.y.ticks(steps, most)
        ]


def chart_of(plot: Plot) -> Chart:
    traces = [("sibling", trace) for trace in plot.siblings]
    traces += [("expected", plot.expected)] if plot.expected else []
    return _chart(Axis(plot.start_s, plot.end_s), [*traces, ("reading", plot.reading)])


def _chart(x: Axis, traces: Sequence[tuple[str, Curve]]) -> Chart:
    values = np.concatenate([trace.values for _, trace in traces])
    low, high = (float(np.nanmin(values)), float(np.nanmax(values))) if len(values) else (0, 0)
    margin = max(0.08 * (high - low), 1e-4 * abs(high)) or 1
    y = Axis(low - margin, high + margin)
    return Chart(x, y, tuple((role, _path(trace, x, y)) for role, trace in traces if len(trace.values)))


def _path(trace: Curve, x: Axis, y: Axis) -> str:
    across = (trace.times - x.low) / (x.high - x.low) * _WIDTH
    down = (y.high - trace.values.astype(float)) / (y.high - y.low) * _HEIGHT
    strokes = np.split(np.column_stack((across, down)).round(), np.flatnonzero(np.isnan(down)))
    return "".join(_stroke(points[np.isfinite(points[:, 1])].astype(int)) for points in strokes)


def _stroke(points: NDArray[np.int_]) -> str:
    """In steps, which are shorter to write than places. A lone point is a step of nothing: a dot."""
    steps = np.diff(points, axis=0)
    moves = " ".join(map(str, steps[steps.any(axis=1)].ravel().tolist())) or "0 0"
    return f"M{points[0, 0]} {points[0, 1]}l{moves}".replace(" -", "-")


def _figure(value: float) -> str:
    """Short enough for the margin."""
    if not 1e5 <= abs(value) < 1e12:
        return f"{value:g}"
    thousands = int(math.log10(abs(value)) // 3)
    return f"{value / 1000**thousands:g}{'kMG'[thousands - 1]}"
