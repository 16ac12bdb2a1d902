"""The `cuda` backend: our own layers, for any GPU that CuPy drives."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from ...kernels.cuda_network import CudaNetwork
from ...kernels.network import Network
from ..bundle.encoders import Encoder
from .device import Device
from .gpu import CAPACITY, Enqueue, GpuBackend


def start(encoder: Encoder, network: Network) -> GpuBackend:
    device = Device()

    def bind(inputs: Mapping[str, int], results: NDArray[np.float32]) -> Enqueue:
        layers = CudaNetwork(device, CAPACITY, network, inputs, results.ctypes.data)
        return lambda rows: device.launch(layers.launches(rows))

    return GpuBackend("cuda", device, encoder, network, bind)
