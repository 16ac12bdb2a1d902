"""The `cuda` backend: our own layers, for any GPU that CuPy drives."""

from ...kernels.cuda_network import CudaNetwork
from ...kernels.network import Network
from ..bundle.encoders import Encoder
from .gpu import GpuBackend

# Each is at most a quarter more than the last, or one more, so that any batch is one graph.
BATCHES = (1, 2, 3, *(quarters << doublings for doublings in range(9) for quarters in (4, 5, 6, 7)))


class CudaBackend(GpuBackend):
    """A window's result is the same, bit for bit, whatever is classified with it or before it."""

    name = "cuda"

    def __init__(self, encoder: Encoder, network: Network) -> None:
        super().__init__(encoder, network)
        layers = CudaNetwork(self._device, self._mirrors.inputs, network)
        self._capture(layers, [rows for rows in BATCHES if rows <= layers.capacity])


start = CudaBackend
