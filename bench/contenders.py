"""Who is timed in each case. A library is imported only as its contender starts, so any may be missing."""

from collections.abc import Callable, Sequence
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from ..edge.backends.choose import BACKENDS, start_backend
from ..edge.backends.encode import cpu_encoder
from ..edge.backends.protocol import Window
from ..edge.bundle.encoders import Encoder, Gadf
from ..edge.bundle.onnx_graph import OUTPUT, to_onnx
from ..kernels.inputs import Group
from ..kernels.network import Network
from ..kernels.pgse_curve import pgse_curves
from ..kernels.target import aligned_zeros
from ..stream.ring import Ring
from .cases import Case, PgseCurve
from .conventional import Conventional
from .library_encoders import channels_first, library_encoder, scipy_curves
from .numpy_encoders import numpy_encoder
from .race import Contender

CPU, ONNX_RUNTIME = "aeromon-cpu", "numpy-onnxruntime"
EAGER, GRAPH, CONVENTIONAL = "pytorch-cuda", "pytorch-cuda-graph", "numpy-tensorrt-pycuda"


def contenders_of(case: Case) -> dict[str, Callable[[], Contender]]:
    """How to start each, ours on the CPU first."""
    encoder, network = case.encoder, case.network
    if isinstance(encoder, PgseCurve):
        return {
            CPU: lambda: lambda windows: pgse_curves(channels_first(windows, encoder.span), encoder.scales),
            "scipy": partial(scipy_curves, encoder),
        }
    library = "pyts" if isinstance(encoder, Gadf) else "scipy"
    if network is None:
        return {
            CPU: partial(_OurEncoder, encoder),
            "numpy": partial(numpy_encoder, encoder),
            library: partial(library_encoder, encoder),
        }
    rows = encoder.rows(case.samples.shape[1])
    return {
        **{f"aeromon-{name}": partial(_ours, name, encoder, network) for name in reversed(BACKENDS)},
        ONNX_RUNTIME: partial(_onnx_runtime, encoder, network),
        f"{library}-pytorch": partial(_pytorch, encoder, network),
        EAGER: partial(_pytorch_on_gpu, encoder, network, graphed=False),
        GRAPH: partial(_pytorch_on_gpu, encoder, network, graphed=True),
        CONVENTIONAL: partial(Conventional, encoder, network, rows, rows * max(case.batches)),
    }


def _ours(backend: str, encoder: Encoder, network: Network) -> Contender:
    return start_backend(backend, encoder, network).classify


def _onnx_runtime(encoder: Encoder, network: Network) -> Contender:
    """The strongest pipeline of plain libraries on a CPU."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(to_onnx(network), options, ["CPUExecutionProvider"])
    encode, names = numpy_encoder(encoder), {branch.name for branch in network.branches}

    def classify(windows: Sequence[Window]) -> NDArray[np.float32]:
        inputs = encode(windows)
        return session.run([OUTPUT], {name: inputs[name] for name in names})[0]

    return classify


def _pytorch(encoder: Encoder, network: Network) -> Contender:
    from .torch_network import after_host_encoder

    return after_host_encoder(library_encoder(encoder), network)


def _pytorch_on_gpu(encoder: Encoder, network: Network, graphed: bool) -> Contender:
    from .torch_gpu import TorchGpu

    return TorchGpu(encoder, network, graphed)


class _OurEncoder:
    """The `cpu` backend's kernel, made to write out whole images as its peers do. For one source."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder, self._kernel = encoder, cpu_encoder(encoder)
        self._span, self._shapes, self._work = encoder.span, encoder.shapes, aligned_zeros(self._kernel.size)
        self._groups: WeakKeyDictionary[Ring, list[Group]] = WeakKeyDictionary()

    def __call__(self, windows: Sequence[Window]) -> dict[str, NDArray[np.float32]]:
        ((ring, end),) = windows
        groups = self._groups.get(ring) or self._groups.setdefault(ring, self._kernel.groups(ring.width))
        rows = self._encoder.rows(ring.width)
        inputs = {name: np.empty((rows, *shape), np.float32) for name, shape in self._shapes.items()}
        for group in groups:
            self._kernel.write_out(ring.window(end, self._span), end, group, self._work, 0, inputs)
        return inputs
