"""Words a track's classified hops as verdicts."""

import math

import numpy as np
from numpy.typing import NDArray

from ..catalog import Model
from ..conditioners.protocol import Conditioned, Doubt
from ..events import UNKNOWN, Verdict
from .adapter import Adapter
from .intake import Hops


class Verdicts:
    """`names` are the model's classes, and last, so that −1 finds it, `unknown`."""

    def __init__(self, source: str, model: Model, subjects: tuple[str | None, ...], adapter: Adapter) -> None:
        self._source, self._model, self._subjects, self._adapter = source, model, subjects, adapter
        self._hop, self.names = model.bundle.manifest.hop, (*model.bundle.manifest.classes, UNKNOWN)

    def of(
        self,
        hops: Hops,
        conditioned: Conditioned,
        classes: NDArray[np.int64],
        probabilities: NDArray[np.float32],
    ) -> list[Verdict]:
        verdicts, names, backend = [], self.names, self._model.backend.name
        for t, seq, indices, rows, values in zip(
            hops.times.tolist(), hops.seqs, classes.tolist(), probabilities.tolist(),
            self._reconstructed(conditioned), strict=True,
        ):  # fmt: skip
            verdicts.append(
                Verdict(
                    self._source, round(t, 6), seq, self._model.name, backend, self._subjects,
                    tuple([names[k] for k in indices]),
                    tuple([0.0 if k < 0 else row[k] for k, row in zip(indices, rows, strict=True)]),
                    tuple([value if math.isfinite(value) else None for value in values]),
                )
            )  # fmt: skip
        return verdicts

    def _reconstructed(self, conditioned: Conditioned) -> list[list[float]]:
        """Each hop's last expected sample, and NaN where there is none to be trusted."""
        if conditioned.expected is None:
            return [[math.nan] * len(self._subjects)] * len(conditioned.doubts)
        values = self._adapter.as_read(conditioned.expected[self._hop - 1 :: self._hop])
        if Doubt.FOREIGN in conditioned.doubts.tobytes():
            values = np.where(conditioned.doubts == Doubt.FOREIGN, np.nan, values)
        return values.tolist()
