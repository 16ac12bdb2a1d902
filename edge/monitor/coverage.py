"""How much of a track was checked."""

import numpy as np

from ...kernels.jit import part
from ...kernels.structs import Doubles2, Struct
from ..conditioners.protocol import REASONS, Doubt

_REASONS = [REASONS[doubt] for doubt in Doubt if doubt]
_TOO_SHORT = Doubt.TOO_SHORT - 1  # among those


class Coverage(Struct):
    total: float  # the samples that came, or should have
    samples: Doubles2  # for each verdict row, by the doubt that kept them from being judged

    def __init__(self, rows: int) -> None:
        self.samples = np.zeros((rows, len(Doubt)))

    def shares(self) -> list[tuple[float, str | None]]:
        """Each row's share checked, and the commonest reason for the rest."""
        shares, total = [], max(self.total, 1)
        for checked, *causes in self.samples.tolist():
            # Every run begins too short to judge; another cause, if there is one, says more.
            causes[_TOO_SHORT] = 0.5 * (checked < total)
            most = max(causes)
            shares.append((checked / total, _REASONS[causes.index(most)] if most else None))
        return shares


@part
def skip(coverage: Coverage, samples: int) -> None:
    coverage.total += samples
    for row in range(len(coverage.samples)):
        coverage.samples[row, Doubt.MISSING.value] += samples
