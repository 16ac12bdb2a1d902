"""What the `cuda` and `tensorrt` backends share: copy in, encode, classify and copy out as one graph."""

import functools
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from ...kernels.cuda_encoders import CudaGadf, CudaPgseMap
from ...kernels.launch import Memory
from ...kernels.network import Network
from ...kernels.shapes import classes
from ..encoders import Encoder, Gadf
from .device import Device
from .protocol import BackendError, Window, describe

# A graph's shapes are frozen, so there is one for each of these numbers of network rows. A batch takes the
# smallest that holds it, or several of the largest.
BATCHES = (1, 4, 16, 64)
CAPACITY = BATCHES[-1]

Enqueue = Callable[[int], None]  # puts the network, for so many rows, on the device's stream


def cuda_encoder(memory: Memory, capacity: int, encoder: Encoder) -> CudaGadf | CudaPgseMap:
    if isinstance(encoder, Gadf):
        sizes = encoder.window, encoder.lanes, encoder.size
        return CudaGadf(memory, capacity, *sizes, encoder.low, encoder.high, encoder.scaling == "window")
    return CudaPgseMap(memory, capacity, encoder.segment, encoder.segments, encoder.scales, encoder.lanes)


class GpuBackend:
    """Keeps nothing between calls. All memory is taken, and every graph captured, at the start.

    `bind(inputs, output)` is given the device addresses of the network's inputs and of its probabilities.
    """

    def __init__(
        self,
        name: str,
        device: Device,
        encoder: Encoder,
        network: Network,
        bind: Callable[[Mapping[str, int], int], Enqueue],
    ) -> None:
        self.name = name
        self._device, self._encoder = device, encoder
        self._samples = device.pinned(CAPACITY, encoder.lanes, encoder.span)
        self._results = device.pinned(CAPACITY, classes(network))
        self._input, self._output = device.allocate(self._samples.size), device.allocate(self._results.size)
        self._kernel = cuda_encoder(device, CAPACITY, encoder)
        self._network = bind(self._kernel.outputs, self._output)
        self._graphs = {rows: device.capture(functools.partial(self._enqueue, rows)) for rows in BATCHES}

    def classify(self, windows: Sequence[Window]) -> NDArray[np.float32]:
        encoder = self._encoder
        counts = [encoder.rows(ring.width) for ring, _ in windows]
        out = np.empty((sum(counts), self._results.shape[1]), np.float32)
        done = waiting = 0
        for (ring, end), count in zip(windows, counts, strict=True):
            rows = ring.window(end, encoder.span).reshape(encoder.span, encoder.lanes, count).T
            while len(rows):
                taken = min(len(rows), CAPACITY - waiting)
                self._samples[waiting : waiting + taken] = rows[:taken]
                rows, waiting = rows[taken:], waiting + taken
                if waiting == CAPACITY or done + waiting == len(out):
                    out[done : done + waiting] = self._run(waiting)
                    done, waiting = done + waiting, 0
        return out

    def _enqueue(self, rows: int) -> None:
        self._device.copy_in(self._input, self._samples[:rows])
        self._device.launch(self._kernel.launches(self._input, rows))
        self._network(rows)
        self._device.copy_out(self._results[:rows], self._output)

    def _run(self, rows: int) -> NDArray[np.float32]:
        replay = self._graphs[next(batch for batch in BATCHES if batch >= rows)]
        try:
            replay()
        except RuntimeError as error:  # the base of CuPy's runtime and driver errors
            raise BackendError(describe(error)) from error
        return self._results[:rows]
