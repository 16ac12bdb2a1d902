"""The shapes that flow through a network, and the check that they fit together."""

import math
from typing import get_args

import numpy as np

from .network import Activation, Branch, Conv, Dense, Network

MAX_ACTIVATIONS = 1 << 24  # of one layer for one row; the actuator paper's largest has 85,000


def convolved(shape: tuple[int, ...], conv: Conv) -> tuple[int, ...]:
    """The shape after the convolution and before its pool, channels first."""
    sizes = zip(shape[1:], conv.weight.shape[2:], strict=True)
    return (len(conv.weight), *((size + 2 * conv.padding - k) // conv.stride + 1 for size, k in sizes))


def pooled(shape: tuple[int, ...], conv: Conv) -> tuple[int, ...]:
    """The shape after the convolution and its pool."""
    channels, *sizes = convolved(shape, conv)
    return (channels, *(-(-size // conv.pool) for size in sizes))


def features(branch: Branch) -> int:
    """How many numbers the branch hands to the dense layers."""
    shape = branch.shape
    for conv in branch.convs:
        shape = pooled(shape, conv)
    return shape[0] if branch.average else math.prod(shape)


def classes(network: Network) -> int:
    return len(network.head[-1].weight) if network.head else sum(map(features, network.branches))


def check_network(network: Network) -> None:
    """Raise ValueError unless every layer fits the one before. The kernels check nothing themselves."""
    if not network.branches:
        raise ValueError("the network has no input")
    for branch in network.branches:
        _check_branch(branch)
    width = sum(map(features, network.branches))
    for number, dense in enumerate(network.head, 1):
        _check_weights(dense, 2, width, f"dense layer {number}")
        width = len(dense.weight)


def _check_branch(branch: Branch) -> None:
    shape = branch.shape
    if len(shape) not in (2, 3) or min(shape) < 1 or math.prod(shape) > MAX_ACTIVATIONS:
        raise ValueError(f"input {branch.name!r} has shape {shape}, not channels and one or two axes")
    for number, conv in enumerate(branch.convs, 1):
        name = f"convolution {number} of {branch.name!r}"
        _check_weights(conv, len(shape) + 1, shape[0], name)
        if not all(0 < n <= MAX_ACTIVATIONS for n in (conv.stride, conv.pool, conv.padding + 1)):
            raise ValueError(f"{name} has a stride, pool or padding out of range")
        if min(convolved(shape, conv)) < 1:
            raise ValueError(f"{name} is larger than its input {shape}")
        padded = math.prod(size + 2 * conv.padding for size in shape[1:])
        if padded * max(conv.weight.shape[:2]) > MAX_ACTIVATIONS:
            raise ValueError(f"{name} has more than {MAX_ACTIVATIONS} activations")
        shape = pooled(shape, conv)


def _check_weights(layer: Conv | Dense, axes: int, inputs: int, name: str) -> None:
    weight, bias = layer.weight, layer.bias
    if weight.ndim != axes or not weight.size or weight.shape[1] != inputs or bias.shape != weight.shape[:1]:
        raise ValueError(f"{name} has weights {weight.shape} and bias {bias.shape} for {inputs} inputs")
    if not (np.isfinite(weight).all() and np.isfinite(bias).all()):
        raise ValueError(f"{name} has weights that are not finite")
    if layer.activation not in get_args(Activation):
        raise ValueError(f"{name} has the unknown activation {layer.activation!r}")
