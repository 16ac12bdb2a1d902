"""A bundle's network in PyTorch."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from ..edge.backends.protocol import Window
from ..kernels.network import Conv, Dense, Network
from .library_encoders import Encode

_ACTIVATIONS = {"none": lambda x: x, "relu": torch.relu_, "sigmoid": torch.sigmoid_, "tanh": torch.tanh_}


class TorchNetwork:
    """Plain function calls, which cost less than modules; and each pool before its activation, like ours."""

    def __init__(self, network: Network, device: str) -> None:
        torch.set_num_threads(1)
        self._network = network
        layers: list[Conv | Dense] = [conv for branch in network.branches for conv in branch.convs]
        self._tensors = {
            layer: (torch.tensor(layer.weight, device=device), torch.tensor(layer.bias, device=device))
            for layer in (*layers, *network.head)
        }

    def __call__(self, inputs: Mapping[str, torch.Tensor]) -> torch.Tensor:
        features = []
        for branch in self._network.branches:
            x, flat = inputs[branch.name], len(branch.shape) == 2
            for conv in branch.convs:
                convolve = functional.conv1d if flat else functional.conv2d
                x = convolve(x, *self._tensors[conv], conv.stride, conv.padding)
                if conv.pool > 1:
                    x = (functional.max_pool1d if flat else functional.max_pool2d)(
                        x, conv.pool, ceil_mode=True
                    )
                x = _ACTIVATIONS[conv.activation](x)
            features.append(x.flatten(2).mean(2) if branch.average else x.flatten(1))
        x = torch.cat(features, 1)
        for dense in self._network.head:
            x = _ACTIVATIONS[dense.activation](functional.linear(x, *self._tensors[dense]))
        return x.softmax(1)


def after_host_encoder(encode: Encode, network: Network) -> Callable[[Sequence[Window]], NDArray[np.float32]]:
    forward = TorchNetwork(network, "cpu")

    @torch.inference_mode()
    def classify(windows: Sequence[Window]) -> NDArray[np.float32]:
        return forward({name: torch.from_numpy(x).float() for name, x in encode(windows).items()}).numpy()

    return classify
