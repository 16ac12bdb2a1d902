"""What a format's reader hands back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..block import AlarmLevel
from ..origins import Trail

# Why a channel that the file names has no samples.
BLANK = "no reading in the whole log; not fitted, or not working"
UNSTEADY = "its readings come at no steady rate"


class Unreadable(Exception):
    """Why a file cannot be read. `read_log` adds the file's name."""


@dataclass(frozen=True)
class Channel:
    name: str
    unit: str
    monitored: bool


@dataclass(frozen=True, eq=False)
class Group:
    """Channels that share a rate. `times` rise by `dt`, or by more where rows are missing.

    `left_out` are rows that came faster than `dt`, and count only for extremes.
    """

    dt: float
    times: NDArray[np.float64]
    channels: tuple[Channel, ...]
    data: NDArray[np.float32]
    trails: tuple[Trail, ...] = ()
    left_out: NDArray[np.float32] | None = None

    @classmethod
    def on_rows(
        cls,
        dt: float,
        times: NDArray[np.float64],
        channels: tuple[Channel, ...],
        data: NDArray[np.float32],
        rows: NDArray[np.intp],
    ) -> "Group":
        """A group whose samples lie on these rows of the file, counted from 1."""
        return cls(dt, times, channels, data, (Trail.of(tuple(c.name for c in channels), dt, times, rows),))


@dataclass(frozen=True, eq=False)
class Recording:
    """Every channel of a file that has a sample.

    `time_cells` are those of `Origins`. `started` is for a format that gives its date elsewhere.
    `unread` are the channels that the file names and no group has, each with the reason.
    `flight` is the recorder's own number for it, where it has one. `limits` are the levels at which it was
    set to alarm. `restarts` are the times at which a clock that started again began another run.
    """

    groups: tuple[Group, ...]
    notes: tuple[str, ...] = ()
    time_cells: NDArray | None = None
    started: datetime | None = None
    unread: Mapping[Channel, str] = field(default_factory=dict)
    flight: int | None = None
    limits: tuple[AlarmLevel, ...] = ()
    restarts: tuple[float, ...] = ()


@dataclass(frozen=True, eq=False)
class Recordings(Sequence[Recording]):
    """The flights of one file, each decoded when it is asked for.

    `numbers` are the recorder's own, or None. `decode` takes a place among them, from 0, and may raise
    Unreadable for that flight alone.
    """

    numbers: Sequence[int | None]
    decode: Callable[[int], Recording]

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, place: Any) -> Any:
        places = range(len(self))[place]
        return list(map(self.decode, places)) if isinstance(places, range) else self.decode(places)
