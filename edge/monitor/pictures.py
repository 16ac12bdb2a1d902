"""The images that a network saw, for people to look at."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..backends.encode import encode
from ..bundle.encoders import Gadf
from ..bundle.manifest import Manifest

_MAP_PLANES = ("pattern spectrum", "entropy", "residual's spectrum")


@dataclass(frozen=True, eq=False)
class Picture:
    """`planes` are images, planes × height × width, with one of `labels` each.

    A `gadf` plane is time by time, from −1 to 1. A `pgse_map` plane is scales (finest first) by
    segments (oldest first), from 0 up.
    """

    kind: str
    planes: NDArray[np.float32]
    labels: tuple[str, ...]


def picture_of(manifest: Manifest, window: NDArray[np.float32], row: int) -> Picture:
    """From one window of ring rows; `row` is the channel, where the network takes one at a time."""
    inputs = encode(manifest.encoder, window, np.array([len(window)]))
    if not isinstance(manifest.encoder, Gadf):
        return Picture(manifest.encoder.kind, inputs["map"][row], _MAP_PLANES)
    planes, channels = inputs["image"][0], manifest.channels
    return Picture(Gadf.kind, planes, tuple(channels[i % len(channels)] for i in range(len(planes))))
