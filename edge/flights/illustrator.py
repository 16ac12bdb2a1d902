"""Chooses and draws the illustrations of a flight, from its log and its events."""

from array import array
from collections.abc import Mapping, Sequence
from itertools import zip_longest

import numpy as np

from ...stream.log import Log
from ..events import Event, Exhibit, Verdict
from .flight import Flight, LoggedAlarm
from .illustrations import Closeup, Illustrations, Plot
from .images import images_of
from .operating_points import drive_channels
from .series import drawn_of, series_of
from .traces import Curve, thinned, trace_of

_MOST_ALARMS = 60  # drawn for one flight; each takes some 15 kB of the page
_MOST_LANES = 12
_MOST_TRACES = 8  # siblings in one plot, or plots of one machine
_MARGIN_ROWS, _MARGIN_S = 130, 5.0  # before and after an alarm: a window of `generic`, and a stroke


class Illustrator:
    """Takes one source's events as they come, and keeps 4 bytes of each expected value."""

    def __init__(self) -> None:
        self._expected: dict[tuple[str | None, ...], tuple[array, array]] = {}
        self._machine_models: set[str] = set()
        self._exhibits: dict[int, Exhibit] = {}

    def take(self, event: Event) -> None:
        if isinstance(event, Exhibit):
            self._exhibits[event.alarm_id] = event
        elif isinstance(event, Verdict) and None in event.channels:
            self._machine_models.add(event.model)
        elif isinstance(event, Verdict) and len(event.reconstructed) == len(event.channels):
            times, values = self._expected.setdefault(event.channels, (array("d"), array("f")))
            times.append(event.t)
            values.extend([np.nan if value is None else value for value in event.reconstructed])

    def illustrate(self, log: Log, flight: Flight, siblings: Mapping[str, Sequence[str]]) -> Illustrations:
        """Every series has its worst episode drawn before any has another."""
        turns = zip_longest(*((series.worst, *series.others) for series in series_of(flight.alarms)))
        in_turn = [alarm for turn in turns for episode in turn if episode for alarm in drawn_of(episode)]
        closeups = {a.id: self._closeup(log, flight, a, siblings) for a in in_turn[:_MOST_ALARMS]}
        context = (drive_channels(log.channels) or log.channels)[0]
        lanes = list(dict.fromkeys([context, *(a.channel for a in in_turn if a.channel is not None)]))
        end_s = max(log.duration_s, log.blocks[0].dt)
        timeline = (Plot(0, end_s, trace_of(log, name, 0, end_s)) for name in lanes[:_MOST_LANES])
        return Illustrations(tuple(timeline), closeups)

    def _closeup(
        self, log: Log, flight: Flight, alarm: LoggedAlarm, siblings: Mapping[str, Sequence[str]]
    ) -> Closeup:
        exhibit = self._exhibits.get(alarm.id)
        channels = self._machine_channels(flight) if alarm.channel is None else [alarm.channel]
        dt = next(block.dt for block in log.blocks if channels[0] in block.channels)
        # Those of an episode that were raised together share their time axis.
        together = (a for a in flight.alarms if (a.episode, a.raised_s) == (alarm.episode, alarm.raised_s))
        onset_s = min(a.onset_s for a in together)
        margin_s = max(_MARGIN_ROWS * dt, _MARGIN_S, 2 * (alarm.raised_s - onset_s))
        span = max(0, onset_s - margin_s), min(alarm.raised_s + margin_s, log.duration_s + dt)
        plots = tuple(
            Plot(
                *span,
                trace_of(log, name, *span),
                tuple(trace_of(log, other, *span) for other in siblings.get(name, ())[:_MOST_TRACES]),
                self._expected_trace(name, *span),
            )
            for name in channels[:_MOST_TRACES]
        )
        if exhibit is None:
            return Closeup(plots, None, ())
        return Closeup(plots, exhibit.picture.kind, images_of(exhibit.picture)[:_MOST_TRACES])

    def _expected_trace(self, channel: str, start_s: float, end_s: float) -> Curve | None:
        for channels, (times, values) in self._expected.items():
            if channel in channels:
                column = np.asarray(values)[channels.index(channel) :: len(channels)]
                trace = thinned("expected", np.asarray(times), column, start_s, end_s)
                return trace if len(trace.times) else None
        return None

    def _machine_channels(self, flight: Flight) -> list[str]:
        """Those of the first model that gave verdicts on a whole machine."""
        model = min(flight.sampled, key=lambda status: status.model not in self._machine_models).model
        return [status.channel for status in flight.channels if status.model == model]
