"""TensorRT's runtime for machines with no GPU. Parsing and building stay real; ONNX Runtime plays the engine.

Each call is first looked up on the real class, so that a misspelt one fails here too.
"""

import functools
import math
from types import SimpleNamespace

import pytest

from aeromon.edge.backends import tensorrt as backend
from aeromon.edge.backends.protocol import BackendError
from aeromon.edge.backends.tensorrt_library import TensorRt, load_tensorrt
from aeromon.edge.bundle.onnx_graph import from_onnx
from tests.kernels.host_cupy import floats_at
from tests.kernels.tools import missing, need

_SEPARATOR = b"<the real engine follows>"


def need_tensorrt(skip=missing):
    try:
        return load_tensorrt()
    except BackendError as error:
        skip(str(error))


@functools.lru_cache(maxsize=1)
def _session(onnx):
    return need("onnxruntime").InferenceSession(onnx)


def _like(real, **members):
    for name in members:
        assert hasattr(real, name), f"{real.__name__} has no {name}"
    return SimpleNamespace(**members)


class HostTensorRt(TensorRt):
    """Counts its `builds`. The next `rejected` engines do not load."""

    def __init__(self, cupy):
        real = need_tensorrt()
        if "rtx" not in real.identity:
            pytest.skip("only the RTX edition of TensorRT builds without a GPU")
        vars(self).update(vars(real))
        self.cupy, self.real, self.builds, self.rejected = cupy, real.module, 0, 0
        runtime = _like(self.real.Runtime, deserialize_cuda_engine=self._engine)
        self.module = SimpleNamespace(**vars(self.real) | {"Runtime": lambda logger: runtime})

    def build(self, onnx, rows):
        self.builds += 1
        return onnx + _SEPARATOR + super().build(onnx, rows)

    def _engine(self, plan):
        if self.rejected:
            self.rejected -= 1
            return None
        onnx = plan.partition(_SEPARATOR)[0]
        strategies = []
        return _like(
            self.real.ICudaEngine,
            device_memory_size_v2=4000,
            create_runtime_config=lambda: SimpleNamespace(
                set_execution_context_allocation_strategy=strategies.append
            ),
            create_execution_context=lambda config: self._context(onnx, config, strategies.pop()),
        )

    def _context(self, onnx, config, strategy):
        _like(self.real.IRuntimeConfig, **vars(config))
        session, (least, _, most) = _session(onnx), backend.profile(from_onnx(onnx))
        shapes, addresses, warm = {}, {}, []
        has_memory = [strategy == self.real.ExecutionContextAllocationStrategy.STATIC]
        names = {x.name for x in session.get_inputs()}

        def set_shape(name, shape):
            shapes[name] = shape
            return name in names and least <= shape[0] <= most

        def set_address(name, address):
            addresses[name] = address
            return address % 256 == 0 and self.cupy.on_device(address)

        def run():
            inputs = {name: floats_at(addresses[name], math.prod(s)).reshape(s) for name, s in shapes.items()}
            out = session.run(None, inputs)[0]
            floats_at(addresses["probabilities"], out.size)[:] = out.ravel()

        def execute(stream):
            if not warm:
                self.cupy.outside_capture("a context's first run")
                warm.append(True)
            self.cupy.streams[stream].put(run)
            return any(has_memory)

        return _like(
            self.real.IExecutionContext,
            set_device_memory=lambda address, size: has_memory.append(self.cupy.on_device(address, size)),
            set_input_shape=set_shape,
            set_tensor_address=set_address,
            execute_async_v3=execute,
        )


def use_host_tensorrt(monkeypatch, cupy):
    library = HostTensorRt(cupy)
    monkeypatch.setattr(backend, "load_tensorrt", lambda: library)
    return library
