"""The part of CuPy that aeromon uses, over the real .cu text built as C++, for machines with no GPU.

It keeps the rules that a GPU would: work happens only when its stream is waited for; a capture takes only
pinned copies and compiled kernels, and no allocation or wait; fresh memory is NaN; and a kernel that
writes beside its buffers or into freed ones, or is given the wrong arguments, is an error.
"""

import ctypes
import functools
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from tests.kernels.tools import missing

_GUARD = 256  # floats of NaN on each side of an allocation
_ERRORS = {1: "only some threads reached a barrier", 2: "wrong kernel arguments", 3: "too many threads"}


class CUDARuntimeError(RuntimeError):
    pass


@functools.cache
def build(source):
    compiler = shutil.which("g++") or shutil.which("clang++") or missing("no C++ compiler (g++ or clang++)")
    exports = "".join(f"\nEXPORT({name})" for name in re.findall(r"__global__ void (\w+)", source))
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder) / "kernels.so"
        flags = ["-std=c++17", "-O1", "-U_FORTIFY_SOURCE", "-shared", "-fPIC", "-x", "c++"]
        header = Path(__file__).with_name("host_cuda.h")
        command = [compiler, *flags, "-include", header, "-o", library, "-"]
        subprocess.run(command, input=source + exports, text=True, check=True)
        return ctypes.CDLL(str(library))


def floats_at(address, count):
    return np.ctypeslib.as_array((ctypes.c_float * count).from_address(address))


class Stream:
    def __init__(self, gpu, non_blocking=False):
        self.gpu, self.ptr = gpu, len(gpu.streams) + 1
        self.queue, self.captured = [], None
        gpu.streams[self.ptr] = self

    def __enter__(self):
        self.gpu.current = self

    def __exit__(self, *_):
        self.gpu.current = None

    def put(self, work):
        (self.queue if self.captured is None else self.captured).append(work)

    def synchronize(self):
        self.gpu.outside_capture("a wait")
        if self.gpu.lost:
            raise CUDARuntimeError("cudaErrorIllegalAddress: an illegal memory access was encountered")
        while self.queue:
            self.queue.pop(0)()
        for memory, inside in self.gpu.allocations:
            assert np.isnan(memory[: inside.start]).all() and np.isnan(memory[inside.stop :]).all(), "overrun"

    def begin_capture(self):
        self.captured = []

    def end_capture(self):
        work, self.captured = self.captured, None

        def launch(stream):
            self.gpu.graph_launches += 1
            stream.queue.extend(work)

        return SimpleNamespace(launch=launch)


class _Allocation:
    """Once it is dropped, on a GPU that `frees`, its memory is NaN and must stay so."""

    def __init__(self, gpu, floats):
        self.ptr, self._floats = floats.ctypes.data, floats
        self._gpu, self._index = gpu, len(gpu.allocations) - 1

    def __del__(self):
        if not self._gpu.frees:
            return
        self._floats[:] = np.nan
        self._gpu.allocations[self._index] = self._gpu.allocations[self._index][0], slice(0, 0)


class HostCupy:
    """Stands in `sys.modules` for `cupy`. Set `lost` to make the GPU fail, or `full` to use up its memory."""

    __version__ = "host"

    def __init__(self):
        self.streams, self.allocations, self.pinned = {}, [], []
        self.current, self.lost, self.graph_launches, self.driver = None, False, 0, 13000
        self.full = self.frees = False
        runtime = SimpleNamespace(
            CUDARuntimeError=CUDARuntimeError,
            memcpyHostToDevice=1,
            memcpyDeviceToHost=2,
            memcpyAsync=self._copy,
            getDeviceCount=lambda: 1,
            getDevice=lambda: 0,
            getDeviceProperties=lambda _: {"name": b"Host", "major": 8, "minor": 6},
            driverGetVersion=lambda: self.driver,
        )
        self.cuda = SimpleNamespace(
            runtime=runtime,
            Stream=functools.partial(Stream, self),
            alloc=self._allocate,
            alloc_pinned_memory=self._pin,
        )

    def outside_capture(self, what):
        assert all(stream.captured is None for stream in self.streams.values()), f"{what} inside a capture"

    def on_device(self, address, size=1):
        return any(_holds(memory[inside], address, size) for memory, inside in self.allocations)

    def RawKernel(self, code, name):
        self.outside_capture("compiling")
        function = getattr(build(code), f"launch_{name}")

        def run(grid, block, arguments):
            values = [np.array(argument) for argument in arguments]
            pointers = (ctypes.c_void_p * len(values))(*(value.ctypes.data for value in values))
            sizes = (ctypes.c_int * len(values))(*(value.nbytes for value in values))
            if error := function(*grid, *block, len(values), pointers, sizes):
                raise CUDARuntimeError(f"{name}: {_ERRORS[error]}")

        return lambda *launch: self.current.put(functools.partial(run, *launch))

    def _allocate(self, size):
        self.outside_capture("an allocation")
        if self.full:
            raise MemoryError(f"Out of memory allocating {size} bytes")
        memory = np.full(size // 4 + 3 * _GUARD, np.nan, np.float32)
        start = _GUARD + -memory.ctypes.data % 256 // 4
        self.allocations.append((memory, slice(start, start + size // 4)))
        return _Allocation(self, memory[start : start + size // 4])

    def _pin(self, size):
        self.outside_capture("an allocation")
        self.pinned.append(np.full(size + 64, 0xFF, np.uint8))  # CuPy's pool rounds sizes up too
        return self.pinned[-1].data

    def _copy(self, target, source, size, kind, stream):
        device, host = (target, source) if kind == 1 else (source, target)
        assert self.on_device(device, size), "a copy outside device memory"
        if not any(_holds(memory, host, size) for memory in self.pinned):
            self.outside_capture("a copy of pageable memory")
        self.streams[stream].put(lambda: ctypes.memmove(target, source, size))


def _holds(array, address, size):
    return array.ctypes.data <= address <= array.ctypes.data + array.nbytes - size
