"""The conditioner that knows channels by their habits alone, with siblings from their names."""

import numpy as np
from numpy.typing import NDArray

from ...stream.channels.naming import families
from ..bundle.manifest import Manifest
from .aircraft.channel_statistics import LANES, Habits
from .protocol import Conditioned


class GenericConditioner:
    REMEMBERED = ("_habits",)

    def __init__(self, manifest: Manifest, constants: dict[str, NDArray], channels: tuple[str, ...]) -> None:
        self.width = LANES * len(channels)
        self._habits = Habits(manifest, *families(channels))

    def resume(self) -> None:
        self._habits.resume()

    def process(self, samples: NDArray[np.float32]) -> Conditioned:
        lanes = np.zeros((len(samples), LANES, samples.shape[1]), np.float32)
        observed = self._habits.process(samples, lanes)
        return Conditioned(lanes.reshape(len(samples), self.width), observed.doubts, observed.expected)
