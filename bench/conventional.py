"""The conventional pipeline: encode on the host, then TensorRT through PyCUDA, as NVIDIA's samples do."""

import importlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..edge.backends.protocol import Window
from ..edge.backends.tensorrt_library import load_tensorrt
from ..edge.bundle.encoders import Encoder
from ..edge.bundle.onnx_graph import OUTPUT, to_onnx
from ..kernels.network import Network
from ..kernels.shapes import classes
from .numpy_encoders import numpy_encoder


class Conventional:
    """Its engine is tuned for `rows` network rows, and takes up to `most_rows` in one run."""

    def __init__(self, encoder: Encoder, network: Network, rows: int, most_rows: int) -> None:
        importlib.import_module("pycuda.autoprimaryctx")  # the context that CuPy and PyTorch use too
        cuda = self._cuda = importlib.import_module("pycuda.driver")
        library = load_tensorrt()
        check = self._check = library.check
        self._runtime = check(library.module.Runtime(library.logger), "start its runtime")
        plan = library.build(to_onnx(network), (1, rows, most_rows))
        self._engine = check(self._runtime.deserialize_cuda_engine(plan), "load its engine")
        self._context, self._stream = library.context(self._engine), cuda.Stream()
        self._encode, self._rows = numpy_encoder(encoder), 0
        self._inputs = {branch.name: branch.shape for branch in network.branches}
        shapes = self._inputs | {OUTPUT: (classes(network),)}
        self._host = {name: cuda.pagelocked_empty((most_rows, *s), np.float32) for name, s in shapes.items()}
        self._device = {name: cuda.mem_alloc(array.nbytes) for name, array in self._host.items()}
        for name, allocation in self._device.items():
            check(self._context.set_tensor_address(name, int(allocation)), f"bind {name}")

    def __call__(self, windows: Sequence[Window]) -> NDArray[np.float32]:
        encoded = self._encode(windows)
        rows = len(encoded[next(iter(self._inputs))])
        for name, shape in self._inputs.items():
            if rows != self._rows:
                self._check(self._context.set_input_shape(name, (rows, *shape)), f"set the shape of {name}")
            self._host[name][:rows] = encoded[name]
            self._cuda.memcpy_htod_async(self._device[name], self._host[name][:rows], self._stream)
        self._rows, probabilities = rows, self._host[OUTPUT][:rows]
        self._check(self._context.execute_async_v3(self._stream.handle), "run the network")
        self._cuda.memcpy_dtoh_async(probabilities, self._device[OUTPUT], self._stream)
        self._stream.synchronize()
        return probabilities.copy()
