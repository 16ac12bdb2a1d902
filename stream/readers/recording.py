"""What a format's reader hands back."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


class Unreadable(Exception):
    """Why a file cannot be read. `read_log` adds the file's name."""


@dataclass(frozen=True)
class Channel:
    name: str
    unit: str
    monitored: bool


@dataclass(frozen=True, eq=False)
class Group:
    """Channels that share a rate. `times` rise by `dt`, or by more where rows are missing."""

    dt: float
    times: NDArray[np.float64]
    channels: tuple[Channel, ...]
    data: NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Recording:
    """Every channel of a file that has a sample."""

    groups: tuple[Group, ...]
    notes: tuple[str, ...] = ()
