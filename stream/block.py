"""The unit in which samples move."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

# Within these, a block continues the one before.
CLOCK_TOLERANCE_S = 0.1  # or half a sample, if that is more
RATE_TOLERANCE = 0.02  # clocks drift, and rounded timestamps blur a rate

AlarmLevel = tuple[str, float | None, float | None]  # a channel, and its low and high level in its own unit


@dataclass(eq=False, slots=True)  # not frozen, which would cost a microsecond for each message
class Block:
    """Consecutive samples of one rate group: the channels of a source that share a `dt`.

    Row i of `data` (float32, rows × channels, NaN for missing) was taken at `t0 + i * dt` seconds.
    `units` has one entry a channel, "" where unknown. `seq` is the number of the message that
    carried the block, or None when it did not travel. A block `after_gap` follows rows that were never
    taken, or begins another run. One that `is_last` says that its source has finished, and may have no rows
    or channels.

    `context` names those of `channels`, such as airspeed, that help to judge an engine and are not judged
    as sensors. None leaves it to the monitor to tell them by their names. `limits` are the levels at which
    the recorder was set to alarm.
    """

    source: str
    t0: float
    dt: float
    channels: tuple[str, ...]
    data: NDArray[np.float32]
    units: tuple[str, ...] | None = None
    seq: int | None = None
    after_gap: bool = False
    is_last: bool = False
    context: tuple[str, ...] | None = None
    limits: tuple[AlarmLevel, ...] | None = None

    @property
    def rows(self) -> int:
        return len(self.data)

    @property
    def end_s(self) -> float:
        """When the row after the last one is due."""
        return self.t0 + self.rows * self.dt

    def only(self, channels: Collection[str]) -> "Block":
        """With those of its channels that are among these, which may be none."""
        kept = [c for c, name in enumerate(self.channels) if name in channels]
        return replace(
            self,
            channels=tuple(self.channels[c] for c in kept),
            data=self.data.take(kept, axis=1),
            units=self.units and tuple(self.units[c] for c in kept),
            context=self.context and tuple(name for name in self.context if name in channels),
            limits=tuple(level for level in self.limits or () if level[0] in channels) or None,
        )

    def split(self, rows: int) -> Iterator["Block"]:
        """The same samples in blocks of at most `rows` rows, without a copy."""
        for start in range(0, self.rows, rows):
            yield replace(
                self,
                t0=self.t0 + start * self.dt,
                data=self.data[start : start + rows],
                after_gap=self.after_gap and not start,
                is_last=self.is_last and start + rows >= self.rows,
            )
