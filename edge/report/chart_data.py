"""A flight's charts, as the JSON that `flight.js` draws."""

import base64
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from ..flights.flight import Flight
from ..flights.illustrations import EXPECTED, Illustrations
from ..flights.panels import KINDS, SENSORS, Panel
from ..flights.series import episodes_of
from ..words import printable

_MOST_BANDS = 500  # in one chart


def chart_data(flight: Flight, drawn: Illustrations) -> dict[str, Any]:
    """A line's `trace` is the place of its group in `traces`, and that of its column there."""
    places = {name: (g, c) for g, own in enumerate(drawn.traces) for c, name in enumerate(own.names)}
    bands, limits = defaultdict[str | None, list[tuple]](list), defaultdict[str, list[tuple]](list)
    for episode in episodes_of(flight.alarms):
        for channel in dict.fromkeys(alarm.channel for alarm in episode.standing):
            bands[channel].append((episode.first.onset_s, episode.cleared_s, episode.level))
    for limit in flight.peaks.lines:
        limits[limit.channel].append((limit.value, limit.words, limit.level))

    def chart(panel: Panel) -> dict[str, Any]:
        channels = [line.channel for line in panel.lines]
        whole_machine = [None] if panel.kind == SENSORS else []
        own_bands = dict.fromkeys(
            band for name in (*channels, *whole_machine) for band in bands.get(name, ())
        )
        own_limits = dict.fromkeys(limit for name in channels for limit in limits.get(name, ()))
        lines: list[dict[str, Any]] = [
            {"name": printable(line.label), "trace": places[line.channel], "cylinder": line.cylinder}
            | ({"role": "reading"} if line.channel in bands else {})
            for line in panel.lines
        ]
        lines += [
            {"name": printable(f"{line.label} expected"), "trace": places[key], "role": "expected"}
            for line in panel.lines
            if (key := f"{EXPECTED}{line.channel}") in places
        ][:2]
        return {
            "title": printable(panel.title),
            "unit": printable(panel.unit),
            "kind": panel.kind,
            "isOpen": panel.is_open,
            "lines": lines,
            "bands": [dict(zip(("from", "to", "level"), band, strict=True)) for band in own_bands][
                :_MOST_BANDS
            ],
            "limits": [dict(zip(("value", "label", "level"), limit, strict=True)) for limit in own_limits],
        }

    return {
        "clock": {
            "label": flight.clock.label,
            "steps": flight.clock.steps,
            "countsDays": flight.clock.counts_days,
        },
        "duration": flight.duration_s,
        "kinds": KINDS,
        "panels": list(map(chart, drawn.panels)),
        "traces": [
            {"times": _text(own.times), "columns": list(map(_text, own.columns))} for own in drawn.traces
        ],
    }


def panels_showing(channels: Collection[str], panels: Sequence[Panel]) -> list[int]:
    """The places of a few of them."""
    return [n for n, panel in enumerate(panels) if any(line.channel in channels for line in panel.lines)][:4]


def _text(packed: bytes) -> str:
    return base64.b64encode(packed).decode()
