"""What every conditioner is."""

from collections.abc import Callable, Iterable
from enum import IntEnum
from itertools import pairwise
from typing import Any, ClassVar, Self

import numba
import numpy as np
from numpy.typing import NDArray

from ...kernels.jit import compile_aside, kernel, part
from ...kernels.structs import Bools1, Bytes2, Floats2, Ints1, Struct, struct_at
from ...stream.channels.layout import Layout
from ...stream.channels.naming import families
from ...stream.channels.quantities import Quantity
from ..bundle.manifest import Manifest
from ..events import Size
from .memory import capture, restore

BRIDGED_ROWS = 4  # this many missing samples in a row are held over without a doubt
MOST_HOPS = 16  # of a live track, conditioned and classified at a time
NO_FINDING = -1
AIRSPEED = -2  # among witnesses, in place of an engine's number
FINEST_STEP = 1e-4  # of a reading, for one that has noise
_COMPILING: dict[type, Callable[[], None]] = {}


class Doubt(IntEnum):
    """Why a window cannot be judged."""

    NONE = 0
    TOO_SHORT = 1
    MISSING = 2
    AT_REST = 3
    FOREIGN = 4
    CONSTANT = 5
    UNSURE = 6
    FROZEN = 7


class Standing(IntEnum):
    """How a channel stands to what is expected of it, as bits.

    A stopped engine's gauges each settle as they like, a lever that is left alone never stirs, and a lone
    reading within its range is not off the scale. Nor is a servo oscillating if it rings no more than it
    always has.
    """

    USUAL = 0
    APART = 1
    STOPPED = 2
    LEFT_ALONE = 4
    IN_RANGE = 8
    SHUT_DOWN = 16  # it is unlike the training data because it has been turned off
    UNCONFIRMED = 32  # it may yet prove to be another machine than the model's
    UNFAMILIAR = 64  # it is too unlike the fitted running to show health, but can still show a fault
    DRIVEN = 128  # a servo's effort, which leaps and shifts with its commands; no conditioner sets it


class Finding(IntEnum):
    """A verdict that needs no network, named as its class."""

    SPIKE = 0
    SHORT = 1
    OPEN = 2
    STUCK = 3
    NORMAL = 4
    JAM = 5
    RUNAWAY = 6


REASONS = {
    Doubt.TOO_SHORT: "too few samples in a row to judge",
    Doubt.MISSING: "samples are missing",
    Doubt.AT_REST: "the actuator is at rest",
    Doubt.FOREIGN: "unlike the model's training data; check units and signs",
    Doubt.CONSTANT: "the reading has never changed",
    Doubt.UNSURE: "the signals cannot tell",
    Doubt.FROZEN: "a reading has frozen",
}


class Hops(Struct):
    """`count` whole hops for a conditioner, and room for what it makes of them.

    They are `fresh` if they do not follow the hops before, and `opening` if they begin a round.
    """

    count: int
    fresh: bool
    opening: bool
    samples: Floats2  # rows × channels; a sample that is not finite is missing
    speeds: Floats2  # rows × the conditioner's witnesses, NaN where not known
    alarmed: Bools1  # for each verdict row, whether it had a lasting fault as the round opened
    lanes: Floats2  # the conditioner writes ring rows here, all finite, from `first_row` on
    first_row: int
    expected: Floats2  # each sample as the other channels would have it, if the conditioner `predicts`
    doubts: Bytes2  # this and the next two are hops × verdict rows
    standings: Bytes2
    findings: Bytes2

    def __init__(self, conditioner: "Conditioner", most_hops: int, lanes: NDArray[np.float32]) -> None:
        rows, shape = most_hops * conditioner.hop, (most_hops, len(conditioner.subjects))
        self.samples = np.zeros((rows, len(conditioner.channels)), np.float32)
        self.speeds = np.full((rows, len(conditioner.witnesses)), np.nan, np.float32)
        self.expected = np.zeros((rows * conditioner.predicts, len(conditioner.channels)), np.float32)
        self.doubts, self.standings = np.zeros((2, *shape), np.int8)
        self.findings, self.alarmed = np.full(shape, NO_FINDING, np.int8), np.zeros(shape[1], bool)
        self.lanes, self.fresh = lanes, True


@part
def write_lanes(hops: Hops, t: int, c: int, values: NDArray[np.float32], lanes: int) -> None:
    """One channel's share of the ring row of sample `t`. Its lane l is column l · channels + c."""
    row, channels = hops.lanes[hops.first_row + t], hops.samples.shape[1]
    for lane in range(lanes):
        row[lane * channels + c] = values[lane]


class Conditioner(Struct):
    """The long memory of one track, which turns its samples into lanes.

    It uses only the past, and its result does not depend on how many hops come at once. After a break it
    keeps what it has learned of the machine. `REMEMBERED` gives the attribute for each key of stored memory.
    """

    REMEMBERED: ClassVar[dict[str, str]]
    PLANES: ClassVar[tuple[str, ...]] = ()  # what its GADF images show, unless that is its channels
    predicts: ClassVar[bool] = False  # whether it fills `hops.expected`
    knows_engines: ClassVar[bool] = False  # whether its layout says what each channel measures
    names_causes = True  # otherwise, whatever its network finds in a part is only `abnormal`
    learns_health = False  # whether it takes its first readings for healthy, and so sees no older offset
    _condition_each: ClassVar[Any]
    hop: int
    window: int
    hops: Hops

    def __init__(self, manifest: Manifest, channels: tuple[str, ...], width: int) -> None:
        self.manifest, self.channels, self.subjects = manifest, channels, manifest.subjects(channels)
        self.stands_for = channels  # the names that its layout is of
        self.hop, self.window, self.width = manifest.hop, manifest.encoder.window, width
        self.judged: tuple[int, ...] = ()  # a part's channels, whose state it gives if no other model does
        self.round_hops: int | None = None  # it is told of alarms every so many hops, if it heeds them
        self.witnesses: tuple[int, ...] = ()  # the engines whose speed it wants from other rate groups
        # A healthy reading never steps by this share of itself and then stands dead still.
        self.abrupt_shares = np.full(len(channels), np.inf)
        self.patience = np.ones(len(self.subjects))  # an alarm takes this many times the usual evidence
        self.unseen: dict[str, str] = {}  # the faults that it cannot see here, and why
        self.when_foreign = ""  # what to do if units and signs are not the reason
        self.suspicion: NDArray[np.float64] | float = 0.0  # nats that each verdict's odds of a fault gain

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls._condition_each = staticmethod(kernel(_condition_each, cls))

    @classmethod
    def compile(cls) -> None:
        cls._condition_each.compile((cls.TYPE, numba.int64[::1], numba.int64))

    @classmethod
    def begin_compiling(cls) -> None:
        """After an install it takes as long as all the rest of a step, and another core can do it."""
        if cls not in _COMPILING:
            _COMPILING[cls] = compile_aside(cls, "_condition_each")

    @staticmethod
    def condition(conditioner: Any) -> bool:
        """Compiled: take its `hops`. False if it must `rebuild` first, which compiled code cannot do."""
        raise NotImplementedError

    def rebuild(self) -> None:
        raise NotImplementedError

    def condition_each(
        self, conditioner_at: Callable[[int], "Conditioner"], addresses: NDArray[np.int64]
    ) -> None:
        """For the conditioners of its class at these addresses. `conditioner_at` gives each by its place."""
        if not self._condition_each.overloads and (wait := _COMPILING.get(type(self))):
            wait()
        done = 0
        while (done := self._condition_each(self, addresses, done)) < len(addresses):
            conditioner_at(done).rebuild()

    @classmethod
    def start(
        cls: Callable[..., "Conditioner"],
        manifest: Manifest,
        constants: dict[str, NDArray],
        channels: tuple[str, ...],
        known_as: tuple[str, ...],
    ) -> "Conditioner":
        """Only a conditioner that reads what its channels measure from their names has use for `known_as`."""
        return cls(manifest, constants, channels)

    @property
    def layout(self) -> Layout:
        """A user's classes mean what the user meant, so no channel of a model of fixed ones has siblings."""
        none = (-1,) * len(self.channels)
        family, place = (none, none) if self.manifest.channels else map(tuple, families(self.channels))
        return Layout((Quantity.UNKNOWN,) * len(none), none, family, place)

    def inherit(self, earlier: Self) -> set[str]:
        """Take over what another of the same model has learned. Gives the channels that it now knows."""
        restore(self, capture(earlier))
        return set(self.channels)

    def expect_filtered(self, ratio: float) -> None:
        """Its samples are filtered down from a rate this many times as high."""

    def expect_repeated(self, ratio: float) -> None:
        """Its samples are repeated, from a rate that is this share of its own."""

    def size(self, fault: str, lanes: NDArray[np.float32]) -> Size | None:
        """A fault of the whole machine, from the ring rows since its onset, if the lanes measure it."""
        return None

    def process(
        self, samples: NDArray, speeds: NDArray | None = None, alarmed: NDArray[np.bool_] | None = None
    ) -> Hops:
        """The whole hops of a run, as a monitor would take them. `alarmed` has a row for each sample."""
        count = len(samples) // self.hop
        whole = Hops(self, count, np.zeros((count * self.hop, self.width), np.float32))
        whole.samples[:] = samples[: len(whole.samples)]
        if speeds is not None:
            whole.speeds[:] = speeds[: len(whole.samples)]
        part = self.hops = Hops(self, 0, whole.lanes)
        for first, last in pairwise((*self._openings(count, alarmed), count)):
            row, part.count = first * self.hop, last - first
            part.fresh, part.opening, part.first_row = first == 0, True, row
            part.samples, part.speeds = whole.samples[row:], whole.speeds[row:]
            part.expected = whole.expected[row:]
            part.doubts, part.standings = whole.doubts[first:], whole.standings[first:]
            part.findings = whole.findings[first:]
            if alarmed is not None:
                part.alarmed[:] = alarmed[row]
            self.condition_each(lambda _: self, np.array([self.address]))
        return whole

    def _openings(self, count: int, alarmed: NDArray[np.bool_] | None) -> Iterable[int]:
        """Of so many hops, those at which a round must open."""
        return range(0, count, self.round_hops or max(count, 1))


def _condition_each(like: Conditioner, addresses: Ints1, first: int) -> int:
    for i in range(first, len(addresses)):
        conditioner = struct_at(like, addresses[i])
        if not conditioner.condition(conditioner):
            return i
    return len(addresses)
