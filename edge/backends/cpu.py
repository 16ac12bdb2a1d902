"""The `cpu` backend: Numba encoders and layers."""

from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from ...kernels.network import Network
from ...kernels.packing import PackedNetwork, Stream
from ...stream.ring import Ring
from ..bundle.encoders import Encoder
from .encode import cpu_encoder
from .protocol import Backend


class CpuBackend(Backend):
    """A window's result is the same, bit for bit, whatever is classified with it or before it."""

    name, is_parallel = "cpu", True

    def __init__(self, encoder: Encoder, network: Network) -> None:
        self._network = PackedNetwork(network, cpu_encoder(encoder))
        self._streams: WeakKeyDictionary[Ring, Stream] = WeakKeyDictionary()
        super().__init__(encoder, self._network.classes)

    def attach(self, ring: Ring) -> int:
        if (stream := self._streams.get(ring)) is None:
            stream = self._streams[ring] = self._network.stream(ring.storage, ring.capacity)
        return stream.address

    def run(self, handles: NDArray[np.int64], ends: NDArray[np.int64], out: NDArray[np.float32]) -> None:
        self._network.run(handles, ends, out)


def start(encoder: Encoder, network: Network) -> CpuBackend:
    return CpuBackend(encoder, network)
