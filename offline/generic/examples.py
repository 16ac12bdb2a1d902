"""Runs for `generic` to learn from: some as a first flight, some after a fit on other flights."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from ...edge.bundle.airframe import Airframe, FittedGroup
from ...edge.bundle.manifest import Manifest
from ...stream.channels.layout import layout_of
from ...stream.simulators.scenario import simulate
from ..aircraft.machine import Machine, Run
from ..aircraft.made_up import made_up
from ..aircraft.variations import varied
from ..design import Example, Fit
from ..fitting.learning import learn
from ..healthy import HealthyFlight
from ..seeds import training_seed
from . import rigs
from .machine import nameless
from .quirks import with_quirks
from .spoiling import spoil

_FITTED_SHARE = 0.35
_REAL_SHARE = 0.55  # of the aircraft
# How often each real type is drawn. The G3X's gauges are coarse and held, which makes its faults the hardest.
_WEIGHTS = {"g3x": 5, "g1000": 2, "edm830": 1.5, "cgr30p": 0.05}
_MOST_READINGS = 60_000  # of most runs, since many short ones teach more than a few long ones
_FITTED_MACHINES = 1500  # a fit costs more than an example, so each machine is drawn many times


class Examples:
    def __init__(self, manifest: Manifest, flights: Sequence[HealthyFlight]) -> None:
        self._manifest, self._flights = manifest, flights
        self._fitted = lru_cache(maxsize=None)(self._fit)

    def __reduce__(self) -> tuple[type, tuple]:
        return Examples, (self._manifest, self._flights)

    def __call__(self, rng: np.random.Generator) -> Example:
        fitted = rng.random() < _FITTED_SHARE
        machine, fit = (
            self._fitted(int(rng.integers(_FITTED_MACHINES))) if fitted else (self._machine(rng, 1), None)
        )
        run = machine.runs[-1]
        rows, most_rows = len(run.samples), _MOST_READINGS // len(machine.channels)
        if rows > 600 and rng.random() < (
            0.5 if rows > 1.5 * most_rows else 0.2
        ):  # the log begins in the air
            run = run[rng.integers(rows * 2 // 3) :]
        run = run[: most_rows if rng.random() < 0.9 else rows]
        layout = fit.layout if fit else layout_of(machine.channels)
        run, window = (
            with_quirks(run, layout, machine.dt, fit is not None, rng),
            self._manifest.encoder.window,
        )
        spoiled = spoil(machine.channels, layout, run, machine.dt, fit is not None, window, rng)
        return Example(
            machine.channels, spoiled.samples, spoiled.labels, machine.dt, run.speeds, spoiled.alarmed, fit
        )

    def _machine(self, rng: np.random.Generator, runs: int) -> Machine:
        kind = rng.random()
        if kind < (0.84 if runs == 1 else 0.94):
            flown = self._real(rng, runs) if rng.random() < _REAL_SHARE else made_up(rng, runs)
            flown = flown.without_context()
            is_unnamed = flown.runs[0].speeds is None and rng.random() < 0.06
            return replace(flown, channels=nameless(len(flown.channels))) if is_unnamed else flown
        if kind < 0.92 or runs > 1:
            return rigs.rig(rng, runs)
        if kind < 0.96:
            return rigs.engines(rng)
        plant, every = [("eha", 2), ("eha", 1), ("engine", 1), ("engine", 4), ("engine", 10)][rng.integers(5)]
        block = simulate(plant, 20 * every, training_seed(rng)).block
        kept = np.sort(rng.choice(len(block.channels), rng.integers(2, 9), replace=False))
        return Machine(
            tuple(block.channels[c] for c in kept), every * block.dt, (Run(block.data[::every, kept]),)
        )

    def _real(self, rng: np.random.Generator, runs: int) -> Machine:
        kinds = sorted({flight.kind for flight in self._flights})
        weights = np.array([_WEIGHTS.get(kind, 1) for kind in kinds])
        kind = rng.choice(kinds, p=weights / weights.sum())
        return varied([flight for flight in self._flights if flight.kind == kind], rng, runs)

    def _fit(self, number: int) -> tuple[Machine, Fit | None]:
        rng = np.random.default_rng((self._manifest.seed, number, _FITTED_MACHINES))
        machine = self._machine(rng, int(rng.integers(2, 6)))
        if len(machine.runs) < 2:
            return machine, None
        group = FittedGroup(machine.channels, ("",) * len(machine.channels), machine.dt)
        lessons = learn(self._manifest, group, [(run.samples, run.speeds) for run in machine.runs[:-1]])
        fit = Fit(Airframe((group,)), lessons.pooled().to_constants(0), lessons.layout)
        return replace(machine, runs=machine.runs[-1:]), fit
