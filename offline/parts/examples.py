"""Runs for the models of parts to learn from: healthy flights with troubles and sensor faults put in."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ...edge.bundle.manifest import Manifest
from ...edge.conditioners.choose import make_conditioner
from ...edge.conditioners.protocol import AIRSPEED
from ...stream.channels.engines import part_columns
from ..aircraft.machine import Machine, Run
from ..aircraft.made_up import made_up
from ..aircraft.variations import varied
from ..design import Example
from ..healthy import HealthyFlight
from .spoiling import Spoiler

_REAL_SHARE = 0.33
_LONGEST_S = 6000


class PartExamples:
    def __init__(self, manifest: Manifest, flights: Sequence[HealthyFlight]) -> None:
        self._manifest, self._of_cylinders = manifest, manifest.conditioner == "cylinder"
        self._flights = [f for f in flights if any(self._has_parts(block.channels) for block in f.joined)]

    def _has_parts(self, channels: tuple[str, ...]) -> bool:
        return bool(part_columns(self._manifest.conditioner, channels))

    def __call__(self, rng: np.random.Generator) -> Example:
        machine = self._machine(rng)
        run, dt = machine.runs[-1], machine.dt
        if dt < 1:  # the monitor picks a row a second
            run, dt = run[:: round(1 / dt)], 1.0
        elif dt < 1.1 and rng.random() < 0.12:
            every = int(rng.choice((2, 3, 5, 6, 6, 10)))
            run, dt = run[::every], dt * every
        rows = len(run.samples)
        first = int(rng.integers(rows * 2 // 3 + 1)) if rng.random() < 0.25 else 0
        most = round(_LONGEST_S / dt)
        run = run[max(first, int(rng.integers(max(rows - most, 0) + 1))) :][:most]
        conditioner = make_conditioner(self._manifest, {}, machine.channels, 1 / dt)
        spoiler = Spoiler(self._manifest, conditioner.subjects, machine.channels, run, dt, rng)
        spoiler.spoil()
        # Each row is repeated to make one a second.
        paced = (np.arange(int(len(run.samples) * dt)) / dt).astype(int)[round(spoiler.begins_s / 6) * 6 :]
        speeds = _witnessed(conditioner.witnesses, run)
        return Example(
            machine.channels, spoiler.samples[paced], spoiler.labels[paced], 1.0, speeds[paced],
            spoiler.alarmed[paced], ratio=1 / dt,
        )  # fmt: skip

    def _machine(self, rng: np.random.Generator) -> Machine:
        while True:
            is_real, turbine = rng.random() < _REAL_SHARE, False if self._of_cylinders else rng.random() < 0.3
            machine = varied(self._flights, rng, 1) if is_real else made_up(rng, turbine=turbine)
            if self._has_parts(machine.channels) and len(machine.runs[-1].samples) * machine.dt > 300:
                return replace(machine, runs=machine.runs[-1:])


def _witnessed(witnesses: Sequence[int], run: Run) -> NDArray[np.float32]:
    """What other rate groups would tell."""
    told = np.full((len(run.samples), len(witnesses)), np.nan, np.float32)
    if run.speeds is not None:
        engines = [k for k, witness in enumerate(witnesses) if witness != AIRSPEED][: run.speeds.shape[1]]
        told[:, engines] = run.speeds[:, : len(engines)]
    return told
