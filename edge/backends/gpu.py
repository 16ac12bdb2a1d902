"""What the `cuda` and `tensorrt` backends share: everything from new samples to results is one graph."""

import functools
from collections.abc import Callable, Mapping, Sequence
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from ...kernels.cuda_encoders import CudaGadf, CudaPgseMap
from ...kernels.launch import Memory
from ...kernels.network import Network
from ...kernels.shapes import classes
from ...stream.ring import Ring
from ..bundle.encoders import Encoder, Gadf
from .device import Device
from .mirrors import Mirrors
from .protocol import Backend, BackendError, Window, describe

# A graph's shapes are frozen, so there is one for each of these numbers of network rows. A batch takes the
# smallest that holds it, or several of the largest. An engine has nine sensors.
BATCHES = (1, 4, 9, 16, 64)
CAPACITY = BATCHES[-1]

Enqueue = Callable[[int], None]  # puts the network, for so many rows, on the device's stream
Bind = Callable[[Mapping[str, int], NDArray[np.float32]], Enqueue]


def cuda_encoder(memory: Memory, capacity: int, encoder: Encoder) -> CudaGadf | CudaPgseMap:
    if isinstance(encoder, Gadf):
        sizes = encoder.window, encoder.lanes, encoder.size
        return CudaGadf(memory, capacity, *sizes, encoder.low, encoder.high, encoder.scaling == "window")
    return CudaPgseMap(memory, capacity, encoder.segment, encoder.segments, encoder.scales, encoder.lanes)


class GpuBackend(Backend):
    """Every graph is captured at the start. Later it allocates only a mirror for each new ring.

    `bind(inputs, results)` is given the device addresses of the network's inputs, and the pinned array
    that is to receive its probabilities.
    """

    def __init__(self, name: str, device: Device, encoder: Encoder, network: Network, bind: Bind) -> None:
        super().__init__(encoder, classes(network))
        self.name = name
        self._rings: WeakValueDictionary[int, Ring] = WeakValueDictionary()
        self._device, self._encoder, self._span = device, encoder, encoder.span
        self._mirrors = Mirrors(device, encoder, CAPACITY)
        self._results = device.pinned(CAPACITY, classes(network))
        self._kernel = cuda_encoder(device, CAPACITY, encoder)
        self._network = bind(self._kernel.outputs, self._results)
        graphs = {rows: device.capture(functools.partial(self._enqueue, rows)) for rows in BATCHES}
        self._graphs = [graphs[min(n for n in BATCHES if n >= rows)] for rows in range(CAPACITY + 1)]

    def attach(self, ring: Ring) -> int:
        if ring.width != self.encoder.rows(ring.width) * self.encoder.lanes:
            raise ValueError(f"{ring.width} columns do not fit {self.encoder.lanes} lanes")
        self._rings[id(ring)] = ring
        return id(ring)

    def run(self, handles: NDArray[np.int64], ends: NDArray[np.int64], out: NDArray[np.float32]) -> None:
        windows = [
            (self._rings[handle], end) for handle, end in zip(handles.tolist(), ends.tolist(), strict=True)
        ]
        try:
            out[:] = self._classify(windows)
        except BaseException as error:
            self._mirrors.forget()
            if isinstance(error, RuntimeError | MemoryError):  # the bases of CuPy's errors
                raise BackendError(describe(error)) from error
            raise

    def _classify(self, windows: Sequence[Window]) -> NDArray[np.float32]:
        counts = [self._encoder.rows(ring.width) for ring, _ in windows]
        out = np.empty((sum(counts), self._results.shape[1]), np.float32)
        done = waiting = 0
        for (ring, end), count in zip(windows, counts, strict=True):
            first = 0
            while first < count:
                taken = min(count - first, CAPACITY - waiting)
                self._mirrors.add(ring, end, first, taken, waiting)
                first, waiting = first + taken, waiting + taken
                if waiting == CAPACITY or done + waiting == len(out):
                    self._graphs[waiting]()
                    self._mirrors.clear()
                    out[done : done + waiting] = self._results[:waiting]
                    done, waiting = done + waiting, 0
        return out

    def _enqueue(self, rows: int) -> None:
        self._mirrors.enqueue(rows)
        self._device.launch(self._kernel.launches(self._mirrors.windows, rows))
        self._network(rows)
