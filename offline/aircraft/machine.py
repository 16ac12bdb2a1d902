"""Healthy runs of one machine."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Run:
    """`speeds` are those of the engines whose speed is in another rate group. `airborne` is by row."""

    samples: NDArray[np.float32]
    speeds: NDArray[np.float32] | None = None
    airborne: NDArray[np.bool_] | None = None

    def __getitem__(self, rows: slice) -> "Run":
        speeds = None if self.speeds is None else self.speeds[rows]
        return Run(self.samples[rows], speeds, None if self.airborne is None else self.airborne[rows])


@dataclass(frozen=True, eq=False)
class Machine:
    """`context` names the last of its `channels`, those that no sensor model is given."""

    channels: tuple[str, ...]
    dt: float
    runs: tuple[Run, ...]
    context: tuple[str, ...] = ()
    kind: str = ""

    def without_context(self) -> "Machine":
        count = len(self.channels) - len(self.context)
        runs = (Run(run.samples[:, :count].copy(), run.speeds, run.airborne) for run in self.runs)
        return Machine(self.channels[:count], self.dt, tuple(runs), (), self.kind)
