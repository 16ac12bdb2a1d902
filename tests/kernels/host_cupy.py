"""The part of CuPy that aeromon uses, over the real .cu text built as C++, for machines with no GPU.

It keeps the rules that TensorRT's stand-in needs, which the emulator cannot run: work happens only when its
stream is waited for, and a capture takes only pinned copies and compiled kernels. Fresh memory is NaN.
"""

import ctypes
import functools
import shutil
import subprocess
import tempfile
import weakref
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from tests.kernels.tools import missing

_SCHEDULER = Path(__file__).with_name("host_cuda.cpp").read_text()


class CUDARuntimeError(RuntimeError):
    pass


@functools.cache
def build(source, options, mode=ctypes.RTLD_LOCAL):
    compiler = shutil.which("g++") or shutil.which("clang++") or missing("no C++ compiler (g++ or clang++)")
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder) / "kernels.so"
        flags = [*options, "-pipe", "-nostdlib", "-U_FORTIFY_SOURCE", "-shared", "-fPIC", "-x", "c++"]
        header = Path(__file__).with_name("host_cuda.h")
        command = [compiler, *flags, "-include", header, "-o", library, "-"]
        subprocess.run(command, input=source, text=True, check=True)
        return ctypes.CDLL(str(library), mode)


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

    def begin_capture(self):
        self.captured = []

    def end_capture(self):
        work, self.captured = self.captured, None

        def launch(stream):
            self.gpu.graph_launches += 1
            stream.queue.extend(work)

        return SimpleNamespace(launch=launch)


class HostCupy:
    """Stands in `sys.modules` for `cupy`. Set `lost` to make the GPU fail, or `full` to use up its memory."""

    __version__ = "host"

    def __init__(self):
        self.streams, self.allocations, self.pinned = {}, [], []
        self.current, self.lost, self.graph_launches, self.driver = None, False, 0, 13000
        self.full = False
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
        return any(_holds(memory(), address, size) for memory in self.allocations if memory() is not None)

    def RawKernel(self, code, name, options):
        self.outside_capture("compiling")
        scheduler = build(_SCHEDULER, options, ctypes.RTLD_GLOBAL)  # first, since the kernels call it
        kernel = build(code, options)[name]

        def run(grid, block, arguments):
            scheduler.launch_on_host(kernel, *grid, *block, (ctypes.c_long * 6)(*map(int, arguments)))

        return lambda *launch: self.current.put(functools.partial(run, *launch))

    def _allocate(self, size):
        self.outside_capture("an allocation")
        if self.full:
            raise MemoryError(f"Out of memory allocating {size} bytes")
        memory = np.full(size // 4 + 64, np.nan, np.float32)
        self.allocations.append(weakref.ref(memory))
        return SimpleNamespace(ptr=memory.ctypes.data + -memory.ctypes.data % 256, memory=memory)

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
