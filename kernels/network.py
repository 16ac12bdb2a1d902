"""A classifier as plain arrays: convolutional branches, joined, then dense layers and a softmax.

Weights are float32, laid out as PyTorch and ONNX lay them out.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Activation = Literal["none", "relu", "sigmoid", "tanh"]


@dataclass(frozen=True, eq=False)
class Conv:
    """A convolution, its activation, then a ceil-mode max pool whose stride is its size.

    `weight` is out × in × k in one dimension and out × in × kh × kw in two. `stride`, `padding`
    (zeros, on both sides) and `pool` hold for every spatial axis; a `pool` of 1 is no pool.
    """

    weight: NDArray[np.float32]
    bias: NDArray[np.float32]
    activation: Activation
    stride: int = 1
    padding: int = 0
    pool: int = 2


@dataclass(frozen=True, eq=False)
class Dense:
    """y = activation(weight · x + bias), with `weight` out × in."""

    weight: NDArray[np.float32]
    bias: NDArray[np.float32]
    activation: Activation


@dataclass(frozen=True, eq=False)
class Branch:
    """The convolutions over one named input, whose `shape` is channels first, without the batch.

    The result is flattened channels first or, with `average`, reduced to each channel's mean.
    """

    name: str
    shape: tuple[int, ...]
    convs: tuple[Conv, ...]
    average: bool = False


@dataclass(frozen=True, eq=False)
class Network:
    """The branches' features are joined in order and pass through `head`, then a softmax."""

    branches: tuple[Branch, ...]
    head: tuple[Dense, ...]
