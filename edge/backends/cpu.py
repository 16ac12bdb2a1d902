"""The `cpu` backend: Numba encoders and layers."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from ...kernels.layers import BLOCK
from ...kernels.network import Network
from ...kernels.packing import PackedNetwork
from ...kernels.pgse_map import Columns
from ...stream.ring import Ring
from ..encoders import Encoder
from .encode import RowEncoder
from .protocol import Window


class CpuBackend:
    """A window's result is the same, bit for bit, whatever is classified with it or before it."""

    name = "cpu"

    def __init__(self, encoder: Encoder, network: Network) -> None:
        self._encoder, self._span = encoder, encoder.span
        self._kernel = RowEncoder(encoder)
        self._network = PackedNetwork(network, self._kernel.places)
        self._inputs = np.zeros((2 * BLOCK, self._kernel.row_size), np.float32)
        self._memories: WeakKeyDictionary[Ring, Columns | None] = WeakKeyDictionary()

    def classify(self, windows: Sequence[Window]) -> NDArray[np.float32]:
        counts = [self._encoder.rows(ring.width) for ring, _ in windows]
        out = np.empty((sum(counts), self._network.classes), np.float32)
        if counts and max(counts) > len(self._inputs):  # only when a wider ring than any before appears
            self._inputs = np.zeros((max(counts), self._kernel.row_size), np.float32)

        inputs, done, waiting = self._inputs, 0, 0
        for (ring, end), count in zip(windows, counts, strict=True):
            if waiting + count > len(inputs):
                self._network.run(inputs, out[done : done + waiting])
                done, waiting = done + waiting, 0
            try:
                memory = self._memories[ring]
            except KeyError:
                memory = self._memories[ring] = self._kernel.memory(ring.width)
            self._kernel.encode(ring.window(end, self._span), end, memory, inputs[waiting : waiting + count])
            waiting += count
        self._network.run(inputs, out[done:])
        return out


def start(encoder: Encoder, network: Network) -> CpuBackend:
    return CpuBackend(encoder, network)
