"""The `cpu` backend: Numba encoders and layers."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from ...kernels.network import Network
from ...kernels.packing import Kept, PackedNetwork
from ...stream.ring import Ring
from ..bundle.encoders import Encoder
from .encode import cpu_encoder
from .protocol import Window


class CpuBackend:
    """A window's result is the same, bit for bit, whatever is classified with it or before it."""

    name = "cpu"

    def __init__(self, encoder: Encoder, network: Network) -> None:
        self._span, self._kernel = encoder.span, cpu_encoder(encoder)
        self._network = PackedNetwork(network, self._kernel)
        self._memories: WeakKeyDictionary[Ring, list[Kept]] = WeakKeyDictionary()

    def classify(self, windows: Sequence[Window]) -> NDArray[np.float32]:
        network, encode, jobs, rows = self._network, self._kernel.encode, [], 0
        for ring, end in windows:
            window = ring.window(end, self._span)
            for kept in self._memories.get(ring) or self._remember(ring):
                jobs.append((window, end, kept, rows))
                rows += kept.group.rows
        out, waiting = np.empty((rows, network.classes), np.float32), 0
        for window, end, kept, done in jobs:
            encode(window, end, kept.group, network.inputs)
            waiting = network.run(kept, end, done, waiting, out)
        return out

    def _remember(self, ring: Ring) -> list[Kept]:
        self._memories[ring] = [self._network.memory(group) for group in self._kernel.groups(ring.width)]
        return self._memories[ring]


def start(encoder: Encoder, network: Network) -> CpuBackend:
    return CpuBackend(encoder, network)
