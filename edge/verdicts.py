"""Words a track's classified hops as verdicts."""

import math

import numpy as np
from numpy.typing import NDArray

from .adapter import Adapter
from .catalog import Model
from .conditioners.protocol import Conditioned, Doubt
from .events import UNKNOWN, Verdict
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
        hop, expected = self._hop, conditioned.expected
        confidences = np.where(
            classes < 0, 0, np.take_along_axis(probabilities, classes[..., None], 2)[..., 0]
        )
        values = (
            np.full(classes.shape, np.nan)
            if expected is None
            else self._adapter.as_read(expected[hop - 1 :: hop])
        )
        values = np.where(conditioned.doubts == Doubt.FOREIGN, np.nan, values)
        return [
            Verdict(
                self._source, round(t, 6), seq, self._model.name, self._model.backend.name, self._subjects,
                tuple(self.names[index] for index in indices), tuple(sure),
                tuple(value if math.isfinite(value) else None for value in row),
            )
            for t, seq, indices, sure, row in zip(
                hops.times.tolist(), hops.seqs, classes.tolist(), confidences.tolist(), values.tolist(),
                strict=True,
            )
        ]  # fmt: skip
