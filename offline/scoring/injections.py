"""Real flights with a known fault put in."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ...stream import injection
from ...stream.block import Block
from ...stream.simulators.scenario import Fault
from ..healthy import HealthyFlight
from .trials import Trial

AFTER_ONSET_S = 600.0
_SLOW_DRIFT_S = 3600.0


def _long_blocks(
    flights: Sequence[HealthyFlight], seconds: float = 2 * AFTER_ONSET_S
) -> list[tuple[HealthyFlight, Block]]:
    """Each rate group's longest stretch, if it lasts that long; the longest of all if none does."""
    longest = [
        (f, max(blocks, key=lambda block: block.rows)) for f in flights for blocks in f.groups.values()
    ]
    longest = [(flight, block) for flight, block in longest if _lively(block)]
    least = min(seconds, max((block.rows * block.dt for _, block in longest), default=0))
    return [(flight, block) for flight, block in longest if block.rows * block.dt >= least]


def _lively(block: Block) -> list[int]:
    """The sensors that a fault sized by their range would change."""
    columns = np.flatnonzero(np.isfinite(block.data).mean(axis=0) > 0.9).tolist()
    sensors = (c for c in columns if block.channels[c] not in (block.context or ()))
    return [c for c in sensors if injection.flight_range(block.data[:, c]) > 0]


def _trial(
    flight: HealthyFlight, block: Block, data: NDArray, faults: Sequence[Fault], seconds: float
) -> Trial:
    end_s = faults[0].onset_s + seconds

    def until(whole: Block) -> Block:
        return replace(whole, data=whole.data[: round(np.clip((end_s - whole.t0) / whole.dt, 0, whole.rows))])

    beside = (until(other) for other in flight.blocks if other is not block and other.t0 < end_s)
    return Trial(until(replace(block, data=data)), tuple(faults), beside=tuple(beside))


def _sensor_faults(
    blocks: Sequence[tuple[HealthyFlight, Block]],
    names: Sequence[str],
    rng: np.random.Generator,
    onset_of: Callable[[int], int],
    seconds: float,
    pace: float = 1.0,
) -> Iterator[Trial]:
    choices = [(flight, block, c) for flight, block in blocks for c in _lively(block)]
    for name in names if choices else ():
        flight, block, c = choices[rng.integers(len(choices))]
        onset, severity, data = onset_of(block.rows), rng.random(), block.data.copy()
        data[:, c] = injection.inject(data[:, c], pace * block.dt, name, onset, severity, rng)
        fault = Fault(name, block.t0 + onset * block.dt, severity, block.channels[c])
        yield _trial(flight, block, data, [fault], seconds)


def in_flight(
    flights: Sequence[HealthyFlight], runs_each: int, seed: int, seconds: float = AFTER_ONSET_S
) -> Iterator[Trial]:
    """Each sensor fault, on any channel of any flight, from somewhere in the middle half of it."""
    rng = np.random.default_rng((seed, 3))

    def onset_of(rows: int) -> int:
        return rows // 4 + int(rng.integers(rows // 2 + 1))

    return _sensor_faults(_long_blocks(flights), injection.FAULTS * runs_each, rng, onset_of, seconds)


def from_the_start(flights: Sequence[HealthyFlight], runs_each: int, seed: int) -> Iterator[Trial]:
    """There from the first sample. They have half an hour to be found, since engines stand idle at first."""
    names = [name for name in injection.FAULTS if name != "drift"] * runs_each
    rng = np.random.default_rng((seed, 4))
    return _sensor_faults(_long_blocks(flights), names, rng, lambda _: 0, 3 * AFTER_ONSET_S)


def slow_drifts(flights: Sequence[HealthyFlight], runs: int, seed: int) -> Iterator[Trial]:
    """They take an hour, or the rest of the flight, over what others do in five minutes."""
    rng, blocks = np.random.default_rng((seed, 5)), _long_blocks(flights, 0.75 * _SLOW_DRIFT_S)
    return _sensor_faults(
        blocks, ["drift"] * runs, rng, lambda rows: rows // 10, _SLOW_DRIFT_S, 300 / _SLOW_DRIFT_S
    )
