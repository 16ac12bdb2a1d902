"""An aircraft's trends, sorted into the charts that fleet.js draws."""

from collections import defaultdict
from dataclasses import dataclass
from textwrap import shorten
from typing import Any

from ...stream.channels.layout import cylinder_of
from ..fleet import Aircraft
from ..flights import findings
from ..flights.trend_history import conditions_of, level_of, title_of
from ..flights.trends import Trend
from ..words import label_of, listed, printable, unit_name

MOST_CHARTS = 60  # of one aircraft, those that moved first
_MOST_LINES = 12  # of one chart
_NOTE_LETTERS = 20  # of a note of work, on a chart


@dataclass(frozen=True)
class TrendChart:
    """One quantity at each of its sets of conditions, or the gaps of one family of siblings."""

    trends: tuple[Trend, ...]

    @property
    def title(self) -> str:
        first = self.trends[0]
        if first.siblings[1:]:
            return f"{listed([label_of(t.followed.subject) for t in self.trends], 2)}, less their siblings"
        return (
            " less ".join(map(label_of, (first.followed.subject, *first.siblings)))
            if first.siblings
            else title_of(first)
        )

    @property
    def names(self) -> list[str]:
        if self.trends[0].siblings or len(self.trends) == 1:
            return [label_of(trend.followed.subject) for trend in self.trends]
        return list("ABC"[: len(self.trends)])

    @property
    def conditions(self) -> list[str]:
        leads = [f"{name} is at" for name in self.names] if self.trends[1:] else ["At"]
        told = zip(leads, map(conditions_of, self.trends), strict=True)
        return [f"{lead} {conditions}." for lead, conditions in told if conditions]


def trend_charts(aircraft: Aircraft) -> list[TrendChart]:
    together: dict[object, list[Trend]] = defaultdict(list)
    for trend in aircraft.trends:
        followed = trend.followed
        together[frozenset((followed.subject, *trend.siblings)), followed.is_swing].append(trend)
    charts = [
        TrendChart(tuple(own[start : start + _MOST_LINES]))
        for own in together.values()
        for start in range(0, len(own), _MOST_LINES)
    ]
    return sorted(charts, key=lambda chart: not any(trend.moves for trend in chart.trends))


def trend_data(aircraft: Aircraft, charts: list[TrendChart]) -> dict[str, Any]:
    """What the charts of one aircraft need. Along their x axis the flights are evenly spaced."""
    marks = [
        {"at": effect.at, "label": shorten(printable(effect.work.note), _NOTE_LETTERS, placeholder="…")}
        for effect in aircraft.work_effects
        if effect.at is not None
    ]
    return {
        "ticks": [str(day) for day in aircraft.days] or list(range(1, len(aircraft.flights) + 1)),
        "names": [
            printable(findings.date(flight) or aircraft.name_of(flight)) for flight in aircraft.flights
        ],
        "marks": marks,
        "charts": [_spec(chart) for chart in charts],
    }


def _spec(chart: TrendChart) -> dict[str, Any]:
    series = []
    for name, trend in zip(chart.names, chart.trends, strict=True):
        places = [place for place, value in enumerate(trend.values) if value is not None]
        subject = trend.followed.subject
        cylinder = cylinder_of(subject, (subject, *trend.siblings, "RPM")) if trend.siblings else None
        values = [trend.values[place] for place in places]
        series.append(
            {"name": printable(name), "t": places, "y": values, "cylinder": cylinder, "points": True}
        )
    return {
        "title": printable(chart.title),
        "unit": printable(unit_name(chart.trends[0].followed.unit)),
        "series": series,
        # So that ordinary scatter does not fill the chart and look like a trend.
        "leastRange": 4 * max(trend.limit for trend in chart.trends),
        "bands": [
            {"from": move.places[0] - 0.5, "to": move.places[-1] + 0.5, "level": level_of(trend, move)}
            for trend in chart.trends
            for move in trend.moves
        ],
    }
