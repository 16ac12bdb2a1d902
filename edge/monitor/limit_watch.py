"""Runs the rules for limits over a monitor's blocks, and puts what they find into words."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from ...stream.block import Block
from ..conditioners.memory import capture, restore
from ..events import Event, Size
from ..faults import ADVISORY, LIMIT, WARNING
from ..words import duration, figure, label_of
from .diagnosis import Diagnosis
from .episodes import Episodes
from .intake import Piece, Pieces
from .limit_plan import Limited, LimitPlan
from .limits import BEHAVIOURS, CELSIUS, DEGREES, ENDED, HIGH, IN_BAND, LOW, PAST_LIMIT, Watched, watch_pieces
from .ordering import TimedFinding
from .speeds import Speeds


class LimitWatch:
    """One rate group's, which begins with the block `first`. It carries on the alarms that are open."""

    def __init__(self, first: Block, plan: LimitPlan, speeds: Speeds, episodes: Episodes) -> None:
        self.source, self.plan, self._episodes, self._rank = (
            first.source,
            plan,
            episodes,
            (2, first.channels[0]),
        )
        self._histories = [speeds.histories[engine.number] for engine in plan.engines]
        self.gauges = gauges = Watched()
        gauges.probes, gauges.bounds, gauges.shafts = plan.probes, plan.bounds, plan.shafts
        gauges.speeds = np.array([history.address for history in self._histories], np.int64)
        gauges.begin()
        self._take_up_alarms()

    def remember(self) -> dict[str, Any]:
        return {"layout": self._layout, "gauges": capture(self.gauges)}

    def recall(self, saved: dict[str, Any]) -> None:
        """If other channels have limits by now, it begins afresh. Raises as `restore` does."""
        if saved["layout"] == self._layout:
            restore(self.gauges, saved["gauges"])
            self._take_up_alarms()

    @property
    def _layout(self) -> str:
        return repr([(each.channel, each.gauge, each.units) for each in self.plan.channels])

    def _take_up_alarms(self) -> None:
        """An alarm may have come, gone or grown since the gauges were remembered."""
        gauges = self.gauges
        for k, limited in enumerate(self.plan.channels):
            alarm, is_open = self._episodes.limits.get(limited.channel), gauges.passages[k]["grade"] > 0
            if alarm is None or alarm.size is None:
                gauges.passages[k][is_open], gauges.timers[k][is_open] = 0, 0
                continue
            if not is_open.any() and alarm.size_unit in limited.units:
                gauges.readings[k]["unit"] = limited.units.index(alarm.size_unit)
                if self.is_unit_presumed(k) and alarm.size_unit == "°C":
                    gauges.engines[gauges.probes[k]["engine"]]["degrees"] = CELSIUS
            high, low = gauges.bounds[k, gauges.readings[k]["unit"]]["caution"] * (1, -1)
            side = (
                is_open.argmax() if is_open.any() else HIGH if high - alarm.size <= alarm.size - low else LOW
            )
            passage, grade = gauges.passages[k, side], PAST_LIMIT if alarm.level == WARNING else IN_BAND
            peak, timers = -alarm.size if side == LOW else alarm.size, gauges.timers[k, side]
            if passage["grade"] < grade or _rounded(passage["peak"]) < peak:
                passage["grade"], passage["peak"], passage["told_peak"] = grade, peak, peak
            if round(timers[grade - 1]["past_s"], 3) < (alarm.beyond_s or 0.0):
                timers[grade - 1]["past_s"] = alarm.beyond_s

    def news(self, epoch: int) -> Iterator[TimedFinding]:
        """Of the row that was read last. An alarm ends before its channel's next one begins."""
        passages, t = self.gauges.passages, self.gauges.t
        for k, side in sorted(np.argwhere(passages["news"]).tolist(), key=lambda at: -passages[*at]["news"]):
            if passages[k, side]["news"] == ENDED:
                final = self._told(k, side) if passages[k, side]["is_untold"] else None
                passages[k, side], self.gauges.timers[k, side] = 0, 0
                yield self._timed(
                    epoch, partial(self._episodes.relent, self.plan.channels[k].channel, t, final)
                )
            else:
                yield self._exceeded(k, side, epoch)

    def flush(self, epoch: int) -> list[TimedFinding]:
        """The last peak and time of the alarms that are still open."""
        untold = np.argwhere(self.gauges.passages["is_untold"]).tolist()
        return [self._exceeded(k, side, epoch) for k, side in untold]

    def _exceeded(self, k: int, side: int, epoch: int) -> TimedFinding:
        limited, excess = self.plan.channels[k], self._told(k, side)
        kin = f"{limited.engine.number}/{limited.gauge}/{side}" if limited.engine else ""
        return self._timed(epoch, partial(self._episodes.exceed, limited.channel, excess, self.gauges.t, kin))

    def _timed(self, epoch: int, apply: Callable[[], list[Event]]) -> TimedFinding:
        return TimedFinding(self.source, epoch, self.gauges.t, apply, self._rank)

    def unit_of(self, k: int) -> int:
        """The place, among those that the channel may be in, of the one that it is taken to be in."""
        return min(int(self.gauges.readings[k]["unit"]), len(self.plan.channels[k].units) - 1)

    def is_unit_presumed(self, k: int) -> bool:
        """Whether nothing has shown if the channel is in °F or in °C."""
        probe = self.plan.probes[k]
        return bool(probe["guess"] == DEGREES and not self.gauges.engines[probe["engine"]]["degrees"])

    def _told(self, k: int, side: int) -> Diagnosis:
        """The time is that past the limit for a warning, and that past the caution level for an advisory."""
        gauges, limited, place = self.gauges, self.plan.channels[k], self.unit_of(k)
        passage, sign, unit = gauges.passages[k, side], -1 if side == LOW else 1, limited.units[place]
        passage["news"] = passage["told_s"] = passage["is_untold"] = 0
        passage["told_peak"], is_past_limit = passage["peak"], passage["grade"] == PAST_LIMIT
        peak = _rounded(sign * passage["peak"])
        beyond_s = round(float(gauges.timers[k, side, passage["grade"] - 1]["past_s"]), 3)
        level = sign * float(gauges.bounds[k, place, side]["limit" if is_past_limit else "caution"])
        summary = (
            f"{_subject(limited)} {'fell to' if side == LOW else 'reached'} {figure(peak, unit)}, and was "
            f"{'below' if side == LOW else 'above'} its {'limit' if is_past_limit else 'caution level'} of "
            f"{figure(level, unit)} for {duration(round(beyond_s))}."
        )
        return Diagnosis(
            LIMIT, gauges.t - float(passage["since_s"]), 1.0, Size(peak, unit), part=limited.part,
            level=WARNING if is_past_limit else ADVISORY, summary=summary, beyond_s=beyond_s,
        )  # fmt: skip


class LimitQueue:
    """The pieces that wait to be watched. Those of all sources take one compiled call."""

    def __init__(self) -> None:
        self._watches, self._pairs = list[LimitWatch](), list[int]()
        self._ending: list[tuple[LimitWatch, int]] = []

    @staticmethod
    def compile() -> None:
        watch_pieces(Watched(), np.zeros(0, np.int64), 0, Piece.zeros(0))

    def add(self, watch: LimitWatch, piece: int) -> None:
        self._watches.append(watch)
        self._pairs += watch.gauges.address, piece

    def end(self, watch: LimitWatch, epoch: int) -> None:
        """No more rows are expected, so once its pieces have been read its alarms are brought up to date."""
        self._ending.append((watch, epoch))

    def run(self, pieces: Pieces, findings: list[TimedFinding]) -> None:
        if watches := self._watches:
            pairs, place = np.array(self._pairs, np.int64), 0
            while (place := watch_pieces(watches[0].gauges, pairs, place, pieces)) < len(watches):
                findings += watches[place].news(int(pieces[pairs[2 * place + 1]]["epoch"]))
            self._watches, self._pairs = [], []
        if self._ending:
            findings += itertools.chain(*(watch.flush(epoch) for watch, epoch in self._ending))
            self._ending = []

    def abandon(self) -> None:
        for watch in self._watches:
            watch.gauges.row = 0
        self._watches, self._pairs = [], []


def _rounded(reading: float) -> float:
    """To the figures that a float32 holds."""
    return float(f"{reading:.6g}") + 0.0


def _subject(limited: Limited) -> str:
    name, words = label_of(limited.channel), BEHAVIOURS[limited.gauge].words
    if not limited.part or limited.part == "engine":
        return f"The {words} ({name})" if words else name
    return f"The {words} of {'the ' * limited.part.startswith(('left', 'right'))}{limited.part} ({name})"
