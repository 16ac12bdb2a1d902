"""The `tensorrt` backend: our CUDA encoders, then an engine built from the ONNX on first use."""

import hashlib
import logging
from collections.abc import Mapping
from typing import Any

from ...kernels.network import Network
from ..encoders import Encoder
from ..onnx_graph import OUTPUT, to_onnx
from . import engine_cache
from .device import Device
from .gpu import BATCHES, Enqueue, GpuBackend
from .tensorrt_library import TensorRt, load_tensorrt

PROFILE = (BATCHES[0], 16, BATCHES[-1])  # least, tuned-for and most rows; one engine's nine sensors take 16


def start(encoder: Encoder, network: Network) -> GpuBackend:
    device = Device()
    engine = _Engine(load_tensorrt(), device, network)
    return GpuBackend("tensorrt", device, encoder, network, engine.bind)


class _Engine:
    def __init__(self, library: TensorRt, device: Device, network: Network) -> None:
        self._library, self._stream = library, device.stream
        self._shapes = {branch.name: branch.shape for branch in network.branches}
        self._contexts: dict[int, Any] = {}
        self._runtime = library.check(library.module.Runtime(library.logger), "start its runtime")

        onnx = to_onnx(network)
        key = f"{hashlib.sha256(onnx).hexdigest()}; {library.identity}; {device.identity()}; {PROFILE}"
        cached = engine_cache.load(key)
        self._engine = self._runtime.deserialize_cuda_engine(cached) if cached else None
        if self._engine is None:
            logging.getLogger("aeromon").info("building a TensorRT engine for this GPU")
            plan = library.build(onnx, PROFILE)
            self._engine = library.check(self._runtime.deserialize_cuda_engine(plan), "load its engine")
            engine_cache.save(key, plan)

    def bind(self, inputs: Mapping[str, int], output: int) -> Enqueue:
        """A captured graph depends on its context's state, so each batch size has a context of its own."""
        check = self._library.check
        for rows in BATCHES:
            context = self._contexts[rows] = self._library.context(self._engine)
            for name, shape in self._shapes.items():
                check(context.set_input_shape(name, (rows, *shape)), f"set the shape of {name}")
                check(context.set_tensor_address(name, inputs[name]), f"bind {name}")
            check(context.set_tensor_address(OUTPUT, output), f"bind {OUTPUT}")
        return self._enqueue

    def _enqueue(self, rows: int) -> None:
        self._library.check(self._contexts[rows].execute_async_v3(self._stream), "run the network")
