"""What the conditioners of parts share. Their verdict rows are parts, and they take a sample a second."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from ....kernels.jit import part
from ....kernels.structs import Doubles3, Floats2
from ....stream.channels.engines import Engine, engines_of
from ....stream.channels.naming import unit_of
from ...bundle.manifest import Manifest
from ...faults import cause_of
from ..protocol import Conditioner
from .gauges import HOP_S, EngineLanes, Gauges

ROUND_HOPS = 4
ENGINE_LANES = len(EngineLanes.FIELDS)
STOPPED_HOPS = 15  # after which an engine's stop is no longer news


@dataclass(frozen=True)
class PartRow:
    """`key` is its subject, and `part` its name for people."""

    key: str
    part: str
    engine: int


@dataclass(frozen=True)
class Symptom:
    """How a cause shows on the `channel` that `measures` it, and the channels whose departure it `explains`.

    It `is_certain` if no one sensor could account for it. A `summary` replaces its cause's wording.
    """

    channel: str
    explains: frozenset[str]
    is_certain: bool
    reading: float
    usual: float
    size: float
    unit: str
    measures: str
    summary: str = ""


class PartConditioner(Conditioner):
    """A row's lanes are its own, and then its engine's."""

    LANES: ClassVar[int]
    gauges: Gauges
    lane_values: Floats2  # each row's own
    # For each hop of a round and each channel: its reading, what would be usual, what it read before it
    # departed, and its swing.
    shown: Doubles3

    def __init__(
        self,
        manifest: Manifest,
        channels: tuple[str, ...],
        names: Sequence[str],
        units: Sequence[str],
        ratio: float,
    ) -> None:
        """`names` are those that the channels stand for, and `ratio` is the source's rows in a second."""
        self.units = tuple(unit or unit_of(name) for name, unit in zip(names, units, strict=True))
        self.engines = engines_of(names, self.units)
        if not self.engines or manifest.hop != HOP_S:
            raise ValueError("it needs an engine's gauges, in hops of six seconds")
        self.gauges = Gauges(self.engines, self.units, 1 / ratio)
        self.rows = self._lay_out(self.engines)
        super().__init__(manifest, channels, len(self.rows) * self.LANES)
        self.subjects, self.patience = tuple(row.key for row in self.rows), np.ones(len(self.rows))
        self.round_hops, self.witnesses = ROUND_HOPS, self.gauges.witnesses
        self.shown = np.zeros((ROUND_HOPS, len(channels), 4))

    def _lay_out(self, engines: Sequence[Engine]) -> tuple[PartRow, ...]:
        """Make its own state, and give its rows."""
        raise NotImplementedError

    def trouble(self, row: int, hop: int, cause: str) -> Symptom:
        """As of a hop of the last step."""
        raise NotImplementedError

    def _trouble(
        self, hop: int, c: int, cause: str, explained: Sequence[int], is_certain: bool, measures: str
    ) -> Symptom:
        (reading, usual, before, swing), kind = self.shown[hop, c].tolist(), cause_of(cause)
        size = swing if kind.swings else reading - usual
        usual = usual if kind.by_setting or kind.swings or math.isnan(before) else before
        explains = frozenset(self.channels[k] for k in explained)
        return Symptom(self.channels[c], explains, is_certain, reading, usual, size, self.units[c], measures)

    def _heard(self, hop: int, columns: Sequence[int | None]) -> list[int]:
        return [c for c in columns if c is not None and np.isfinite(self.shown[hop, c, 0])]

    def _openings(self, count: int, alarmed: NDArray[np.bool_] | None) -> Iterable[int]:
        """A round changes nothing unless an alarm has come or gone, and each costs a call."""
        every = super()._openings(count, alarmed)
        told = [b"" if alarmed is None else alarmed[h * self.hop].tobytes() for h in every]
        return [h for k, h in enumerate(every) if not k or told[k] != told[k - 1]]

    def inherit(self, earlier: Self) -> set[str]:
        return super().inherit(earlier) if earlier.channels == self.channels else set()


@part
def write_row(parts: PartConditioner, h: int, row: int, e: int, signal: NDArray[np.float64]) -> None:
    """Write a row's lanes for each sample of a hop. Its first two move with the `signal`, and no others."""
    hops, own, engine = parts.hops, parts.lane_values[row], parts.gauges.lane_values[e]
    rows, mean = len(parts.lane_values), 0.0
    for t in range(parts.hop):
        mean += signal[t] / parts.hop
    for t in range(parts.hop):
        ring = hops.lanes[hops.first_row + h * parts.hop + t]
        ring[row], ring[rows + row] = signal[t], own[1] + signal[t] - mean
        for lane in range(2, len(own)):
            ring[lane * rows + row] = own[lane]
        for lane in range(len(engine)):
            ring[(len(own) + lane) * rows + row] = engine[lane]


@part
def bounded(value: float) -> float:
    """For the first two lanes, which the encoder squashes itself. NaN is 0."""
    return min(max(value, -1000.0), 1000.0) if value == value else 0.0
