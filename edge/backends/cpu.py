"""The `cpu` backend: Numba encoders and layers."""

from weakref import WeakKeyDictionary, WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from ...kernels.network import Network
from ...kernels.packing import Kept, PackedNetwork
from ...stream.ring import Ring
from ..bundle.encoders import Encoder
from .encode import cpu_encoder
from .protocol import Backend


class CpuBackend(Backend):
    """A window's result is the same, bit for bit, whatever is classified with it or before it."""

    name = "cpu"

    def __init__(self, encoder: Encoder, network: Network) -> None:
        self._span, self._kernel = encoder.span, cpu_encoder(encoder)
        self._network = PackedNetwork(network, self._kernel)
        super().__init__(encoder, self._network.classes)
        self._rings: WeakValueDictionary[int, Ring] = WeakValueDictionary()
        self._memories: WeakKeyDictionary[Ring, list[Kept]] = WeakKeyDictionary()

    def attach(self, ring: Ring) -> int:
        if ring.width != self.encoder.rows(ring.width) * self.encoder.lanes:
            raise ValueError(f"{ring.width} columns do not fit {self.encoder.lanes} lanes")
        self._rings[id(ring)] = ring
        return id(ring)

    def run(self, handles: NDArray[np.int64], ends: NDArray[np.int64], out: NDArray[np.float32]) -> None:
        windows = [
            (self._rings[handle], end) for handle, end in zip(handles.tolist(), ends.tolist(), strict=True)
        ]
        network, encode, jobs, rows = self._network, self._kernel.encode, [], 0
        for ring, end in windows:
            window = ring.window(end, self._span)
            for kept in self._memories.get(ring) or self._remember(ring):
                jobs.append((window, end, kept, rows))
                rows += kept.group.rows
        waiting = 0
        for window, end, kept, done in jobs:
            encode(window, end, kept.group, network.inputs)
            waiting = network.run(kept, end, done, waiting, out)

    def _remember(self, ring: Ring) -> list[Kept]:
        self._memories[ring] = [self._network.memory(group) for group in self._kernel.groups(ring.width)]
        return self._memories[ring]


def start(encoder: Encoder, network: Network) -> CpuBackend:
    return CpuBackend(encoder, network)
