"""What the monitor says. Times are seconds on the source's clock."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .faults import CAUSES, level_of, meaning_of

NORMAL = "normal"
UNKNOWN = "unknown"


@dataclass(unsafe_hash=True)  # not frozen, which would cost a microsecond for each message
class Verdict:
    """One window's class for each channel. A channel of None is the whole machine.

    `reconstructed` is each channel's value at `t` as the trusted others imply it, where they can.
    """

    source: str
    t: float
    seq: int | None
    model: str
    backend: str
    channels: tuple[str | None, ...]
    classes: tuple[str, ...]
    confidences: tuple[float, ...]
    reconstructed: tuple[float | None, ...] = ()


@dataclass(frozen=True)
class Size:
    value: float
    unit: str


@dataclass(frozen=True)
class Alarm:
    """One finding on one channel. It is emitted when raised and again, same `id`, when cleared.

    `size` is how large the fault has been at its worst, in `size_unit`; docs/alarms.md lists them.
    `reason` is a sentence that says why, where the fault's name does not. `cause` is a part's trouble, and
    `part` that part's name for people. `episode` is the id of the first alarm of the same event.
    `beyond_s` is how long the reading of a `limit` has been past the level that its summary names.
    An alarm that is made without `level`, `episode` or `summary`, as those of release 0.2.0 were, gets the
    level and the meaning of its fault, and is an episode of its own.
    """

    id: int
    source: str
    channel: str | None
    fault: str
    onset_s: float
    raised_s: float
    cleared_s: float | None
    confidence: float
    size: float | None = None
    size_unit: str | None = None
    reason: str | None = None
    cause: str | None = None
    part: str | None = None
    level: str = ""
    episode: int = 0
    summary: str = ""
    beyond_s: float | None = None

    def __post_init__(self) -> None:
        if not (self.level and self.episode and self.summary):
            told = f"{self.channel or 'The machine'}: {self.reason or meaning_of(self.fault, self.cause)}."
            object.__setattr__(self, "level", self.level or level_of(self.fault, self.cause))
            object.__setattr__(self, "episode", self.episode or self.id)
            object.__setattr__(self, "summary", self.summary or told)

    @property
    def state(self) -> str:
        return "raised" if self.cleared_s is None else "cleared"


@dataclass(frozen=True)
class Update:
    """An open alarm, same `id`, has a worse `size`, or a new `summary`, `level` or `episode`."""

    alarm: Alarm

    @property
    def source(self) -> str:
        return self.alarm.source


@dataclass(frozen=True)
class Notice:
    """Something for the log: which model a source got, or why it is not being checked."""

    source: str
    text: str


@dataclass(frozen=True)
class Refusal:
    """A block was not taken, because it would pass one of the monitor's limits."""

    source: str
    text: str


@dataclass(frozen=True, eq=False)
class Scores:
    """The network's own answers, windows × channels × classes, for whoever asks to score a model."""

    source: str
    model: str
    channels: tuple[str | None, ...]
    times: NDArray[np.float64]
    probabilities: NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Picture:
    """`planes` are images, planes × height × width, with one of `labels` each.

    A `gadf` plane is time by time, from −1 to 1. A `pgse_map` plane is scales (finest first) by
    segments (oldest first), from 0 up.
    """

    kind: str
    planes: NDArray[np.float32]
    labels: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Exhibit:
    """What the network saw of an alarm's channel as it was raised. `no_data` has none."""

    source: str
    alarm_id: int
    picture: Picture


Event = Verdict | Alarm | Update | Notice | Refusal | Scores | Exhibit


@dataclass(unsafe_hash=True)  # not frozen, since `health` makes one for every channel every second
class ChannelStatus:
    """Where one input channel stands.

    `state` is the fault of its open alarm, else its last verdict, else `unknown`. `checked` is the
    share of its samples that were covered by a verdict other than `unknown`, and `reason` is the
    commonest cause of the rest (None if there is no rest). Every channel of an actuator shares
    the actuator's status.
    """

    channel: str
    model: str
    state: str
    checked: float
    reason: str | None


@dataclass(frozen=True)
class PartStatus:
    """Where one part stands in the respect that one verdict row judges, such as an engine's oil.

    `aspect` is that respect: `cylinder`, `power`, `heat`, `oil` or `bus`. `state` is the cause of its open
    alarm, else its last verdict, else `unknown`. `checked` and `reason` are as a channel's.
    """

    part: str
    aspect: str
    model: str
    state: str
    checked: float
    reason: str | None

    @property
    def of_engine(self) -> bool:
        """Otherwise it is an actuator or a rig."""
        return any(cause.aspect == self.aspect for cause in CAUSES.values())
