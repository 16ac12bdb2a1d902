"""The `tensorrt` backend: our CUDA encoders, then an engine built from the ONNX on first use."""

import hashlib
import logging
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from ...kernels.network import Network
from ..bundle.encoders import Encoder
from ..bundle.onnx_graph import OUTPUT, to_onnx
from . import engine_cache
from .device import Device
from .gpu import BATCHES, Enqueue, GpuBackend
from .tensorrt_library import TensorRt, load_tensorrt

PROFILE = (BATCHES[0], 16, BATCHES[-1])  # least, tuned-for and most rows


def start(encoder: Encoder, network: Network) -> GpuBackend:
    device = Device()
    engine = _Engine(load_tensorrt(), device, network)
    return GpuBackend("tensorrt", device, encoder, network, engine.bind)


def build_engine(library: TensorRt, device: Device, onnx: bytes) -> bytes:
    """Build it whatever the cache holds, and keep it there."""
    logging.getLogger("aeromon").info("building a TensorRT engine for this GPU")
    plan = library.build(onnx, PROFILE)
    engine_cache.save(_key(library, device, onnx), plan)
    return plan


def _key(library: TensorRt, device: Device, onnx: bytes) -> str:
    return f"{hashlib.sha256(onnx).hexdigest()}; {library.identity}; {device.identity()}; {PROFILE}"


class _Engine:
    def __init__(self, library: TensorRt, device: Device, network: Network) -> None:
        self._library, self._device = library, device
        self._shapes = {branch.name: branch.shape for branch in network.branches}
        self._runtime = library.check(library.module.Runtime(library.logger), "start its runtime")

        onnx = to_onnx(network)
        cached = engine_cache.load(_key(library, device, onnx))
        self._engine = self._runtime.deserialize_cuda_engine(cached) if cached else None
        if self._engine is None:
            plan = build_engine(library, device, onnx)
            self._engine = library.check(self._runtime.deserialize_cuda_engine(plan), "load its engine")

    def bind(self, inputs: Mapping[str, int], results: NDArray[np.float32]) -> Enqueue:
        """A captured graph depends on its context's state, so each batch size has a context of its own.

        From TensorRT 10 on, contexts may share an optimisation profile.
        """
        check, device, output = self._library.check, self._device, self._device.allocate(results.size)
        contexts = {rows: self._library.context(self._engine) for rows in BATCHES}
        for rows, context in contexts.items():
            for name, shape in self._shapes.items():
                check(context.set_input_shape(name, (rows, *shape)), f"set the shape of {name}")
                check(context.set_tensor_address(name, inputs[name]), f"bind {name}")
            check(context.set_tensor_address(OUTPUT, output), f"bind {OUTPUT}")

        def enqueue(rows: int) -> None:
            self._library.check(contexts[rows].execute_async_v3(device.stream), "run the network")
            device.copy_out(results[:rows], output)

        return enqueue
