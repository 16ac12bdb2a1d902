"""What the `cuda` and `tensorrt` backends share: everything from new samples to results is one graph."""

import bisect
import functools
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ...kernels.cuda_network import CudaNetwork
from ...kernels.network import Network
from ...kernels.shapes import classes
from ...stream.ring import Ring
from ..bundle.encoders import Encoder
from .device import Device
from .mirrors import Mirrors
from .protocol import Backend, BackendError, describe

MOST_PADDING = 1.3  # a graph's rows for each row of its batch


class GpuBackend(Backend):
    """Every graph is captured at the start. Later it allocates only a mirror for each new ring."""

    def __init__(self, encoder: Encoder, network: Network) -> None:
        super().__init__(encoder, classes(network))
        self._device = Device()
        self._mirrors = Mirrors(self._device, encoder)

    def _capture(self, layers: CudaNetwork, sizes: Sequence[int]) -> None:
        """A graph's shapes are frozen, so there is one for each of these numbers of network rows."""
        self._layers, self._sizes, self.batch_rows = layers, sizes, sizes[-1]
        self._results = self._device.pinned(layers.capacity, self.classes)
        self._enqueue(1)  # compiles the kernels, which is not allowed inside a capture
        self._device.wait()
        self._graphs = [self._device.capture(functools.partial(self._enqueue, rows)) for rows in self._sizes]

    def _enqueue(self, rows: int) -> None:
        """Put the work for a batch of at most so many rows on the device's stream."""
        mirrors = self._mirrors
        layers = self._layers.launches(mirrors.counts, mirrors.windows, self._results.ctypes.data, rows)
        self._device.launch(mirrors.launches(rows) + layers)

    def attach(self, ring: Ring) -> int:
        return self._mirrors.attach(ring)

    def run(self, handles: NDArray[np.int64], ends: NDArray[np.int64], out: NDArray[np.float32]) -> None:
        first = 0
        try:
            while len(handles):
                # The largest graph that the rows left would nearly fill.
                most = self._sizes[bisect.bisect_left(self._sizes, MOST_PADDING * len(out)) - 1]
                rows, finished, first = self._mirrors.fill(handles, ends, first, most)
                self._graphs[bisect.bisect_left(self._sizes, rows)]()
                out[:rows] = self._results[:rows]
                handles, ends, out = handles[finished:], ends[finished:], out[rows:]
        except BaseException as error:
            self._mirrors.forget()
            if isinstance(error, RuntimeError | MemoryError):  # the bases of CuPy's errors
                raise BackendError(describe(error)) from error
            raise
