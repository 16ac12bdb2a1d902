"""Makes the illustrations of a flight, from its log and its events."""

from array import array
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import zip_longest

import numpy as np

from ...stream.block import Block
from ...stream.log import Log
from ..events import Event, Exhibit, Verdict
from ..faults import LIMIT
from ..store.episode import Episode
from .flight import Flight, LoggedAlarm
from .illustrations import EXPECTED, Illustrations, NetworkView
from .images import images_of
from .panels import SENSORS, Panel, panels_of
from .series import series_of
from .traces import Samples, packed, samples_of

_MOST_FINDINGS, _MOST_IMAGES = 12, 8  # with images, expected values and every sample; the images of each
# The traces of two hours take 1.6 MB as text, which leaves room for the rest in a page of 2 MB.
_BYTES_AN_HOUR, _FEWEST_HOURS, _MOST_HOURS = 560_000, 2, 12


class Illustrator:
    """Takes one source's events as they come, and keeps 4 bytes of each expected value.

    `every` has the blocks of all of a file's channels, if the log that is replayed has only some.
    """

    def __init__(self, every: Sequence[Block] = ()) -> None:
        self._every = every
        self._expected: dict[tuple[str | None, ...], tuple[array, array]] = {}
        self._exhibits: dict[int, Exhibit] = {}

    def take(self, event: Event) -> None:
        if isinstance(event, Exhibit):
            self._exhibits[event.alarm_id] = event
        elif isinstance(event, Verdict) and len(event.reconstructed) == len(event.channels):
            times, values = self._expected.setdefault(event.channels, (array("d"), array("f")))
            times.append(event.t)
            values.extend([np.nan if value is None else value for value in event.reconstructed])

    def illustrate(self, log: Log, flight: Flight, siblings: Mapping[str, Sequence[str]]) -> Illustrations:
        blocks = self._every or (*log.blocks, *log.context)
        units = {
            name: unit for b in blocks for name, unit in zip_longest(b.channels, b.units or (), fillvalue="")
        }
        worst = [series.worst for series in series_of(flight.alarms)[:_MOST_FINDINGS]]
        alarmed = [alarm.channel for episode in worst for alarm in episode.standing if alarm.channel]
        moments_s = (*(episode.first.onset_s for episode in worst), *(t.start_s for t in flight.engine_tests))
        hours = min(max(log.duration_s / 3600, _FEWEST_HOURS), _MOST_HOURS)
        panels = panels_of(log, units, siblings, alarmed)
        major = {line.channel for p in panels if p.is_open or p.kind == SENSORS for line in p.lines}
        groups = [*samples_of(blocks, major), *self._expected_of(_departures(worst, panels))]
        views = {}
        for episode in worst:
            for alarm in [a for a in (*episode.standing, *episode.alarms) if a.id in self._exhibits][:1]:
                picture = self._exhibits[alarm.id].picture
                views[alarm.id] = NetworkView(picture.kind, images_of(picture)[:_MOST_IMAGES])
        traces = packed(groups, _BYTES_AN_HOUR * hours, moments_s)
        return Illustrations(panels, traces, moments_s, views)

    def _expected_of(self, wanted: Collection[str]) -> Iterator[Samples]:
        for channels, (times, values) in self._expected.items():
            rows = np.asarray(values).reshape(len(times), -1)
            if known := [
                c for c, name in enumerate(channels) if name in wanted and np.isfinite(rows[:, c]).any()
            ]:
                names = tuple(f"{EXPECTED}{channels[c]}" for c in known)
                yield Samples(names, np.maximum.accumulate(times), rows[:, known])


def _departures(episodes: Sequence[Episode[LoggedAlarm]], panels: Sequence[Panel]) -> set[str]:
    """Each episode's worst channel in each chart. One that only passed a limit may be just as expected."""
    charts = {line.channel: place for place, panel in enumerate(panels) for line in panel.lines}
    worst: dict[tuple[int, int], str] = {}
    for place, episode in enumerate(episodes):
        for alarm in episode.standing:
            if alarm.channel in charts and alarm.fault != LIMIT:
                worst.setdefault((place, charts[alarm.channel]), alarm.channel)
    return set(worst.values())
