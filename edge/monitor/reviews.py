"""When a standing diagnosis is measured again. It counts hops, so how the samples were cut cannot matter."""

import math
from typing import ClassVar

import numpy as np

from ...kernels.jit import part
from ...kernels.structs import Doubles1, Struct
from ..bundle.manifest import Manifest

_PART_S = 1.0
_CALM_S = 3600.0  # a regional jet's recorder drops samples every 1,090 s, and may spare a channel twice


class Reviews(Struct):
    """A faulty row is reviewed every `period` hops, and a healthy one once, `calm` hops after its fault."""

    REMEMBERED: ClassVar = {"due": "due"}
    period: float
    calm: float
    due: Doubles1  # hops until each row's next review

    def __init__(self, manifest: Manifest, rows: int, dt: float) -> None:
        self.period = max(manifest.encoder.window // manifest.hop, 1)
        if manifest.of_parts:  # a part is measured again about once a second, or at every hop
            self.period = max(round(_PART_S / (manifest.hop * dt)), 1)
        self.calm, self.due = _CALM_S / (manifest.hop * dt), np.full(rows, math.inf)


@part
def is_review_due(reviews: Reviews, row: int, before: int, after: int, is_measurable: bool) -> bool:
    """For every hop. `before` and `after` are the row's diagnoses on either side of it."""
    if after != before:
        reviews.due[row] = reviews.period if after else reviews.calm
        return False
    reviews.due[row] -= 1
    if reviews.due[row] > 0 or (after > 0 and not is_measurable):
        return False
    reviews.due[row] = reviews.period if after else math.inf
    return True
