"""The GPU, through CuPy: memory, one stream, kernel launches and CUDA graphs."""

import contextlib
import ctypes
import importlib.metadata
import importlib.util
import sys
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...kernels.launch import OPTIONS, THREADS, Launch
from .driver import first_card
from .protocol import BackendError


def import_cupy() -> Any:
    """CuPy, with a GPU behind it. Raises BackendError otherwise."""
    if "cupy" not in sys.modules and importlib.util.find_spec("cupy"):
        first_card()  # the driver says at once that there is no GPU; CuPy is slow to import
        _load_nvrtc_12()
    try:
        import cupy
    except ImportError as error:
        missing = isinstance(error, ModuleNotFoundError) and error.name == "cupy"
        raise BackendError("CuPy is not installed" if missing else "CuPy does not load") from error
    try:
        count = cupy.cuda.runtime.getDeviceCount()
    except cupy.cuda.runtime.CUDARuntimeError as error:
        raise BackendError(f"CuPy finds no GPU ({str(error).partition(':')[0]})") from error
    if not count:
        raise BackendError("CuPy finds no GPU")
    return cupy


def _load_nvrtc_12() -> None:
    """CuPy takes the compiler that is loaded, or else the newest, even if it is itself built for CUDA 12.

    On Linux PyTorch installs version 13, which cannot compile for a GTX 10-series card or an older driver.
    """
    with contextlib.suppress(importlib.metadata.PackageNotFoundError, OSError):
        site = importlib.metadata.distribution("cupy-cuda12x")
        ctypes.CDLL(str(site.locate_file("nvidia/cuda_nvrtc/lib/libnvrtc.so.12")))


class Device:
    """The current GPU. Whatever is allocated here lives as long as this object does."""

    def __init__(self) -> None:
        self._cupy = import_cupy()
        self._runtime = self._cupy.cuda.runtime
        self._stream = self._cupy.cuda.Stream(non_blocking=True)
        self._allocations: list[Any] = []
        self._kernels: dict[tuple[str, str], Any] = {}
        self.stream: int = self._stream.ptr

    def identity(self) -> str:
        """The card and its driver, to which anything compiled for them is tied."""
        card = self._runtime.getDeviceProperties(self._runtime.getDevice())
        driver = self._runtime.driverGetVersion()
        return f"{card['name'].decode()}, sm_{card['major']}{card['minor']}, driver {driver}"

    def allocate(self, floats: int) -> int:
        self._allocations.append(self.lend(floats))
        return self._allocations[-1].ptr

    def lend(self, floats: int) -> Any:
        """Memory, at its `ptr`, that lives only as long as the caller holds it."""
        return self._cupy.cuda.alloc(4 * floats)

    def upload(self, values: NDArray) -> int:
        address, contiguous = self.allocate(values.nbytes // 4), np.ascontiguousarray(values)
        self.copy_in(address, contiguous)
        self.wait()
        return address

    def pinned(self, *shape: int) -> NDArray[np.float32]:
        """Zeroed host memory that a graph can copy to and from, and a kernel can use at its own address."""
        size = int(np.prod(shape))
        array = np.frombuffer(self._cupy.cuda.alloc_pinned_memory(4 * size), np.float32, size)
        array[:] = 0
        return array.reshape(shape)

    # CuPy's own array copies refuse to run while a graph is being captured.
    def copy_in(self, address: int, values: NDArray) -> None:
        kind = self._runtime.memcpyHostToDevice
        self._runtime.memcpyAsync(address, values.ctypes.data, values.nbytes, kind, self.stream)

    def copy_out(self, values: NDArray[np.float32], address: int) -> None:
        kind = self._runtime.memcpyDeviceToHost
        self._runtime.memcpyAsync(values.ctypes.data, address, values.nbytes, kind, self.stream)

    def launch(self, launches: Iterable[Launch]) -> None:
        with self._stream:
            for launch in launches:
                if (key := (launch.source, launch.function)) not in self._kernels:
                    self._kernels[key] = self._cupy.RawKernel(*key, OPTIONS)
                self._kernels[key]((launch.blocks,), (THREADS,), launch.arguments)

    def wait(self) -> None:
        self._stream.synchronize()

    def capture(self, enqueue: Callable[[], None]) -> Callable[[], None]:
        """A function that replays, as one graph, what `enqueue` puts on the stream, and waits for it.

        Every kernel must have been launched before, since nothing can be compiled inside a capture.
        """
        stream = self._stream
        stream.begin_capture()
        try:
            enqueue()
        finally:
            graph = stream.end_capture()

        def replay() -> None:
            graph.launch(stream)
            stream.synchronize()

        return replay
