"""The `tensorrt` backend: our CUDA encoders, then an engine built from the ONNX on first use."""

import hashlib
import itertools
import logging
import math
from typing import Any

from ...kernels.cuda_network import MOST_ROWS, whole_inputs
from ...kernels.network import Network
from ...kernels.shapes import convolved, pooled
from ..bundle.encoders import Encoder
from ..bundle.onnx_graph import OUTPUT, from_onnx, to_onnx
from . import engine_cache
from .device import Device
from .gpu import GpuBackend
from .tensorrt_library import TensorRt, load_tensorrt

# Fewer than `cuda` has, since each needs a context. An engine has nine sensors.
BATCHES = (1, 2, 4, 9, 16, 32, 64, 128, 256, 512, MOST_ROWS)
_MOST_FLOATS = 1 << 24  # in one activation of a batch: a quarter of the builder's workspace


class TensorRtBackend(GpuBackend):
    """A captured graph depends on its context's state, so each batch size has a context of its own.

    They run one at a time, so they share their working memory and their optimisation profile.
    """

    name = "tensorrt"

    def __init__(self, encoder: Encoder, network: Network) -> None:
        super().__init__(encoder, network)
        device, library = self._device, load_tensorrt()
        check = self._check = library.check
        self._runtime = check(library.module.Runtime(library.logger), "start its runtime")
        self._engine = self._load(library, to_onnx(network))
        shapes = {branch.name: branch.shape for branch in network.branches}
        inputs = whole_inputs(device, self._mirrors.inputs, shapes)
        self._output = device.allocate(inputs.capacity * self.classes)
        size = self._engine.device_memory_size_v2
        memory = device.allocate(size // 4 + 1)
        sizes = [rows for rows in BATCHES if rows <= min(inputs.capacity, profile(network)[2])]
        self._contexts = {rows: library.context(self._engine, shared=True) for rows in sizes}
        for rows, context in self._contexts.items():
            context.set_device_memory(memory, size)
            for (name, shape), address in zip(shapes.items(), inputs.outputs, strict=True):
                check(context.set_input_shape(name, (rows, *shape)), f"set the shape of {name}")
                check(context.set_tensor_address(name, address), f"bind {name}")
            check(context.set_tensor_address(OUTPUT, self._output), f"bind {OUTPUT}")
            # A first run sets things up, which is not allowed inside a capture.
            check(context.execute_async_v3(device.stream), "run the network")
        self._capture(inputs, sizes)

    def _load(self, library: TensorRt, onnx: bytes) -> Any:
        cached = engine_cache.load(_key(library, self._device, onnx))
        engine = self._runtime.deserialize_cuda_engine(cached) if cached else None
        if engine is None:
            engine = self._runtime.deserialize_cuda_engine(build_engine(library, self._device, onnx))
        return self._check(engine, "load its engine")

    def _enqueue(self, rows: int) -> None:
        super()._enqueue(rows)
        self._check(self._contexts[rows].execute_async_v3(self._device.stream), "run the network")
        self._device.copy_out(self._results[:rows], self._output)


start = TensorRtBackend


def profile(network: Network) -> tuple[int, int, int]:
    """The least rows, those that the engine is tuned for, and the most."""
    largest = 1
    for branch in network.branches:
        inputs = itertools.accumulate(branch.convs, pooled, initial=branch.shape)
        largest = max(largest, *map(math.prod, [branch.shape, *map(convolved, inputs, branch.convs)]))
    most = max(rows for rows in BATCHES if rows * largest <= _MOST_FLOATS)
    return 1, min(16, most), most


def build_engine(library: TensorRt, device: Device, onnx: bytes) -> bytes:
    """Build it whatever the cache holds, and keep it there."""
    logging.getLogger("aeromon").info("building a TensorRT engine for this GPU")
    plan = library.build(onnx, profile(from_onnx(onnx)))
    engine_cache.save(_key(library, device, onnx), plan)
    return plan


def _key(library: TensorRt, device: Device, onnx: bytes) -> str:
    rows = profile(from_onnx(onnx))
    return f"{hashlib.sha256(onnx).hexdigest()}; {library.identity}; {device.identity()}; {rows}"
