"""Runs for `generic` to learn from: some as a first flight, some after a fit on other flights."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from ...edge.bundle.airframe import Airframe, FittedGroup
from ...edge.bundle.manifest import Manifest
from ...stream.block import Block
from ...stream.channels.layout import layout_of
from ...stream.simulators.scenario import simulate
from ..design import Example, Fit
from ..fitting.learning import learn
from ..seeds import training_seed
from . import rigs
from .aircraft import aircraft
from .machine import Machine, Run
from .spoiling import spoil
from .variations import varied

_FITTED_SHARE = 0.35
_FITTED_MACHINES = 500  # a fit costs more than an example, so each machine is drawn many times


class Examples:
    def __init__(self, manifest: Manifest, flights: Sequence[Block]) -> None:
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
        if rng.random() < 0.3 and len(run.samples) > 600:  # the log begins in the air
            run = run[rng.integers(len(run.samples) * 2 // 3) :]
        samples = run.samples.copy()
        if rng.random() < 0.08:
            samples[rng.random(samples.shape) < 0.02] = np.nan
        layout = fit.layout if fit else layout_of(machine.channels)
        spoiled = spoil(layout, samples, machine.dt, fit is not None, self._manifest.encoder.window, rng)
        return Example(
            machine.channels, spoiled.samples, spoiled.labels, machine.dt, run.speeds, spoiled.alarmed, fit
        )

    def _machine(self, rng: np.random.Generator, runs: int) -> Machine:
        kind = rng.random()
        if kind < (0.42 if runs == 1 else 0.55):
            return varied(self._flights, rng, runs)
        if kind < (0.78 if runs == 1 else 0.92):
            return aircraft(rng, runs)
        if kind < 0.9 or runs > 1:
            return rigs.rig(rng, runs)
        if kind < 0.95:
            return rigs.engines(rng)
        plant, every = [("eha", 2), ("eha", 1), ("engine", 1), ("engine", 4), ("engine", 10)][rng.integers(5)]
        block = simulate(plant, 20 * every, training_seed(rng)).block
        kept = np.sort(rng.choice(len(block.channels), rng.integers(2, 9), replace=False))
        return Machine(
            tuple(block.channels[c] for c in kept), every * block.dt, (Run(block.data[::every, kept]),)
        )

    def _fit(self, number: int) -> tuple[Machine, Fit | None]:
        rng = np.random.default_rng((self._manifest.seed, number, _FITTED_MACHINES))
        machine = self._machine(rng, int(rng.integers(2, 6)))
        if len(machine.runs) < 2:
            return machine, None
        group = FittedGroup(machine.channels, ("",) * len(machine.channels), machine.dt)
        lessons = learn(self._manifest, group, [(run.samples, run.speeds) for run in machine.runs[:-1]])
        fit = Fit(Airframe((group,)), lessons.pooled().to_constants(0), lessons.layout)
        return replace(machine, runs=machine.runs[-1:]), fit
