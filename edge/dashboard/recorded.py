"""The recorded samples around an alarm's onset."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np

from ...stream.block import CLOCK_TOLERANCE_S, Block
from ...stream.errors import trying
from ...stream.recorder.excerpt import TimedBlock, excerpt_around
from ...stream.recorder.tape import Mark
from ...stream.thinning import Envelope
from ..events import Alarm
from ..faults import NO_DATA
from ..store.database import Record
from .plots import onset_time

_MARGIN_ROWS, _LEAST_MARGIN_S = 180, 30.0  # before the onset, and after the alarm was raised
_MOST_MARGINS = 10  # after the onset, for an alarm that was slow to come
_COLUMNS = 2000


@dataclass(frozen=True)
class Recorded:
    """`blocks` has those of each channel's rate group. Times are the source's; add `shift_s` for Unix times.

    What was wanted runs from `start_s` to `end_s`, and the recordings may hold less.
    """

    blocks: dict[str, list[Block]]
    start_s: float
    end_s: float
    shift_s: float

    @property
    def extent(self) -> tuple[float, float]:
        first_s = min(blocks[0].t0 for blocks in self.blocks.values())
        last_s = max(blocks[-1].end_s for blocks in self.blocks.values())
        return max(first_s, self.start_s), min(last_s, self.end_s)

    def envelope(self, channel: str, columns: Sequence[int]) -> Envelope:
        """Of those columns of the channel's group."""
        blocks = self.blocks[channel]
        t = np.maximum.accumulate(np.concatenate([b.t0 + b.dt * np.arange(b.rows) for b in blocks]))
        values = np.concatenate([block.data[:, columns] for block in blocks])
        rows = slice(np.searchsorted(t, self.start_s), np.searchsorted(t, self.end_s, "right"))
        width_s, pause_s = (self.end_s - self.start_s) / _COLUMNS, 2 * max(blocks[0].dt, CLOCK_TOLERANCE_S)
        return Envelope.of_samples(t[rows], values[rows]).in_columns(width_s, pause_s)


def recorded_around(folder: Path, record: Record) -> Recorded | None:
    """Only from the run of the source in which the alarm was raised. None if the folder has none of it."""
    alarm, raised_s = record.alarm, unix_time(record.raised_utc)
    with trying(folder, "read the recordings"):
        excerpt = excerpt_around(folder, alarm.source, raised_s, lambda mark: _raises(mark, alarm))
    earlier = list(_within(excerpt.earlier, alarm, -1)) if excerpt else []
    if not (excerpt and earlier):
        return None
    judged_s, last = next((timed for timed in earlier if _shows(timed[1], alarm)), earlier[0])
    groups = defaultdict[tuple[str, ...], list[Block]](list)
    for _, block in (*reversed(earlier), *_within(excerpt.later, alarm, 1, last.t0)):
        groups[block.channels].append(block)
    # Of the groups that have had a channel, the one in which the alarm was raised is drawn.
    blocks = {name: groups[channels] for channels in (*groups, last.channels) for name in channels}
    # A silence is raised some seconds after its last sample came.
    shift_s = judged_s - last.end_s if alarm.fault == NO_DATA else raised_s - alarm.raised_s
    return Recorded(blocks, *_span(alarm, last.dt), shift_s)


def unix_time(utc: str) -> float:
    return datetime.fromisoformat(utc).timestamp()


def _raises(mark: Mark, alarm: Alarm) -> bool:
    fields = mark.value if mark.kind == "alarm" else {}
    return (fields.get("id"), fields.get("raised_s"), fields.get("open")) == (alarm.id, alarm.raised_s, 1)


def _shows(block: Block, alarm: Alarm) -> bool:
    return alarm.channel is None or alarm.channel in block.channels


def _span(alarm: Alarm, dt: float) -> tuple[float, float]:
    onset_s, margin_s = onset_time(alarm), max(_MARGIN_ROWS * dt, _LEAST_MARGIN_S)
    return onset_s - margin_s, min(alarm.raised_s + margin_s, onset_s + _MOST_MARGINS * margin_s)


def _within(
    blocks: Iterable[TimedBlock], alarm: Alarm, way: int, t0: float = math.nan
) -> Iterator[TimedBlock]:
    """Those in the alarm's span, up to a restart of the clock. With a `way` of -1 they run backwards."""
    dt = 0.0
    for judged_s, block in blocks:
        if shows := _shows(block, alarm):
            if way * (block.t0 - t0) < -max(CLOCK_TOLERANCE_S, block.dt):
                return
            t0, dt = block.t0, block.dt
        start_s, end_s = _span(alarm, dt or block.dt)
        if block.t0 <= end_s and block.end_s >= start_s:
            yield judged_s, block
        elif shows and (block.t0 > end_s) == (way > 0):
            return
