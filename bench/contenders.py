"""Who is timed. Each contender is a backend: windows in host memory in, probabilities in host memory out."""

import functools
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from ..edge.backends.choose import BACKENDS, start_backend
from ..edge.backends.protocol import Backend, BackendError, Window
from ..edge.encoders import Encoder, Gadf
from ..edge.onnx_graph import OUTPUT, to_onnx
from ..kernels.network import Network
from .numpy_encoders import NumpyGadf, NumpyPgseMap


class NumpyOnnxRuntime:
    """The strongest pipeline of plain libraries on a CPU, on one thread."""

    name = "numpy-onnxruntime"

    def __init__(self, encoder: Encoder, network: Network) -> None:
        try:
            import onnxruntime
            import threadpoolctl  # noqa: F401  (without it NumPy's matrix products take every core)
        except ImportError as error:
            raise BackendError(f'{error.name} is not installed; pip install ".[bench]"') from error
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(to_onnx(network), options, ["CPUExecutionProvider"])
        self._encode = NumpyGadf(encoder) if isinstance(encoder, Gadf) else NumpyPgseMap(encoder)
        self._inputs = {branch.name for branch in network.branches}

    def classify(self, windows: Sequence[Window]) -> NDArray[np.float32]:
        inputs = self._encode(windows)
        return self._session.run([OUTPUT], {name: inputs[name] for name in self._inputs})[0]


# Each raises BackendError, with the reason, where it cannot run.
CONTENDERS: dict[str, Callable[[Encoder, Network], Backend]] = {
    **{f"aeromon-{name}": functools.partial(start_backend, name) for name in reversed(BACKENDS)},
    NumpyOnnxRuntime.name: NumpyOnnxRuntime,
}
