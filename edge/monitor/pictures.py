"""The images that a network saw, for people to look at."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..backends.encode import encode
from ..bundle.encoders import Gadf
from ..bundle.manifest import Manifest
from ..events import Picture

_MAP_PLANES = ("pattern spectrum", "entropy", "residual's spectrum")


def picture_of(manifest: Manifest, window: NDArray[np.float32], row: int, labels: Sequence[str]) -> Picture:
    """From one window of ring rows; `row` is the channel, where the network takes one at a time.

    `labels` name the planes of a GADF, in turn.
    """
    inputs = encode(manifest.encoder, window, np.array([len(window)]))
    if not isinstance(manifest.encoder, Gadf):
        return Picture(manifest.encoder.kind, inputs["map"][row], _MAP_PLANES)
    planes = inputs["image"][0]
    return Picture(Gadf.kind, planes, tuple(labels[i % len(labels)] for i in range(len(planes))))
