"""Runs whose faults are known, none of which a shipped model has been trained on."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...edge.faults import kind_of
from ...stream.block import Block
from ...stream.simulators.actuator import USUAL_BENCH, Bench
from ...stream.simulators.scenario import CHANNELS, FAULTS, Fault, simulate
from ..seeds import scoring_seed

MIN_SEVERITY = 0.3  # of the faults that an alarm must name
_ONSET_S = (20, 40)
_SECONDS_AFTER_ONSET = {"eha": 90, "engine": 30}
_HEALTHY_RUN_S = 300  # a new unit, day and flight condition this often


@dataclass(frozen=True, eq=False)
class Trial:
    """A healthy run has no faults; a severity that nobody knows is NaN.

    Where they are known, `truth` is what healthy sensors would have read and `ranges` their spans.
    `beside` is the rest of a flight: its other rate groups and stretches.
    """

    block: Block
    faults: tuple[Fault, ...] = ()
    truth: NDArray[np.float32] | None = None
    ranges: tuple[float, ...] = ()
    beside: tuple[Block, ...] = ()

    @property
    def blocks(self) -> list[Block]:
        return sorted((self.block, *self.beside), key=lambda block: (block.t0, block.dt))


def simulated_faults(plant: str, runs_each: int, seed: int, bench: Bench = USUAL_BENCH) -> Iterator[Trial]:
    """Runs of each fault, at any severity."""
    rng = np.random.default_rng((seed, 0))
    for name in FAULTS[plant] * runs_each:
        yield _simulated(plant, [Fault(name, round(rng.uniform(*_ONSET_S), 2), rng.random())], rng, bench)


def simulated_pairs(plant: str, runs: int, seed: int) -> Iterator[Trial]:
    """Two sensors failing at the same moment, each in any way. None where the faults are the machine's."""
    rng = np.random.default_rng((seed, 1))
    for _ in range(runs if _has_sensor_faults(plant) else 0):
        onset_s, names = round(rng.uniform(*_ONSET_S), 2), rng.choice(FAULTS[plant], 2).tolist()
        yield _simulated(plant, [Fault(name, onset_s, rng.uniform(MIN_SEVERITY, 1)) for name in names], rng)


def _has_sensor_faults(plant: str) -> bool:
    return not any(kind_of(name).of_machine for name in FAULTS[plant])


def _simulated(
    plant: str, faults: list[Fault], rng: np.random.Generator, bench: Bench = USUAL_BENCH
) -> Trial:
    seconds, seed = faults[0].onset_s + _SECONDS_AFTER_ONSET[plant], scoring_seed(rng)
    run = simulate(plant, seconds, seed, faults, bench=bench)
    if not _has_sensor_faults(plant):
        return Trial(run.block, run.faults)
    ranges = tuple(channel.range for channel in CHANNELS[plant])
    return Trial(run.block, run.faults, simulate(plant, seconds, seed).block.data, ranges)


def simulated_health(plant: str, hours: float, seed: int, bench: Bench = USUAL_BENCH) -> Iterator[Trial]:
    rng = np.random.default_rng((seed, 2))
    for _ in range(round(hours * 3600 / _HEALTHY_RUN_S)):
        yield Trial(simulate(plant, _HEALTHY_RUN_S, scoring_seed(rng), bench=bench).block)
