"""A second opinion on the GPU that owes nothing to CuPy: PyCUDA and nvcc run our GADF kernel."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...kernels.cuda_batch import COUNTS, WINDOW
from ...kernels.cuda_network import whole_inputs
from ...kernels.launch import OPTIONS, THREADS
from ..bundle.encoders import Gadf
from .encode import encode
from .mirrors import cuda_inputs
from .protocol import BackendError


class _Memory:
    def __init__(self, driver: Any) -> None:
        self._driver = driver
        self._allocations: list[Any] = []

    def allocate(self, floats: int) -> int:
        self._allocations.append(self._driver.mem_alloc(4 * floats))
        return int(self._allocations[-1])

    def upload(self, values: NDArray) -> int:
        address = self.allocate(values.nbytes // 4)
        self._driver.memcpy_htod(address, np.ascontiguousarray(values))
        return address


def probe() -> str:
    """What PyCUDA sees. Raises BackendError if the kernel is wrong, and PyCUDA's own errors as they come."""
    # The primary context is the one that CuPy and TensorRT use; `autoinit` would make another.
    from pycuda import autoprimaryctx, compiler, driver

    encoder = Gadf(window=576, lanes=2, size=24, low=(-3.0, -1.0), high=(3.0, 1.0))
    rows = np.random.default_rng(0).normal(size=(encoder.window, encoder.lanes)).astype(np.float32)
    expected = encode(encoder, rows, np.array([len(rows)]))["image"]

    memory = _Memory(driver)
    kernel = whole_inputs(memory, cuda_inputs(encoder), {"image": encoder.shapes["image"]})
    counts = memory.upload(np.array([(1, 0)], COUNTS))
    windows = memory.upload(np.array([(memory.upload(rows), 0, len(rows))], WINDOW))
    for launch in kernel.launches(counts, windows, 0, 1):
        module = compiler.SourceModule(launch.source, options=list(OPTIONS), no_extern_c=True)
        module.get_function(launch.function)(
            *launch.arguments, grid=(launch.blocks, 1), block=(THREADS, 1, 1)
        )
    image = np.empty_like(expected)
    driver.memcpy_dtoh(image, kernel.outputs[0])
    if not (error := np.abs(image - expected).max()) < 1e-5:
        raise BackendError(f"the GADF kernel is off by {error:.2g}")

    card = autoprimaryctx.device
    major, minor = card.compute_capability()
    mebibytes = card.total_memory() >> 20
    return f"{card.name()}, sm_{major}{minor}, {mebibytes} MiB; the GADF kernel agrees with Numba"
