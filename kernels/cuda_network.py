"""Weights, buffers and launches for layers.cu."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import get_args

from .launch import Launch, Memory, blocks_for
from .network import Activation, Branch, Conv, Dense, Network
from .shapes import check_network, features, pooled

_WARP = 32
_FLOAT_BYTES = 4


@dataclass(frozen=True)
class _Step:
    """A launch for any number of rows, which is every kernel's first integer."""

    function: str
    threads_per_row: int
    addresses: tuple[int, ...]
    integers: tuple[int, ...]


class CudaNetwork:
    """Takes at most `capacity` rows from the device arrays `inputs` to probabilities at `output`."""

    def __init__(
        self, memory: Memory, capacity: int, network: Network, inputs: Mapping[str, int], output: int
    ) -> None:
        check_network(network)
        self._memory, self._capacity = memory, capacity
        self._steps: list[_Step] = []
        width = sum(map(features, network.branches))
        x = target = memory.allocate(capacity * width)
        for branch in network.branches:
            self._add_branch(branch, inputs[branch.name], target, width)
            target += features(branch) * _FLOAT_BYTES
        for dense in network.head:
            outputs = len(dense.weight)
            y = memory.allocate(capacity * outputs)
            integers = (width, outputs, _activation(dense))
            self._steps.append(_Step("dense", outputs * _WARP, (x, *self._weights(dense), y), integers))
            x, width = y, outputs
        self._steps.append(_Step("softmax", 1, (x, output), (width,)))

    def launches(self, rows: int) -> list[Launch]:
        return [
            Launch(
                "layers.cu",
                s.function,
                blocks_for(rows * s.threads_per_row),
                s.addresses,
                (rows, *s.integers),
            )
            for s in self._steps
        ]

    def _weights(self, layer: Conv | Dense) -> tuple[int, int]:
        return self._memory.upload(layer.weight), self._memory.upload(layer.bias)

    def _add_branch(self, branch: Branch, x: int, target: int, target_stride: int) -> None:
        shape = branch.shape
        for number, conv in enumerate(branch.convs, 1):
            size = math.prod(pooled(shape, conv))
            if number == len(branch.convs) and not branch.average:
                y, stride = target, target_stride
            else:
                y, stride = self._memory.allocate(self._capacity * size), size
            integers = (stride, *_geometry(shape, conv), conv.stride, conv.pool, _activation(conv))
            self._steps.append(_Step("convolve", size, (x, *self._weights(conv), y), integers))
            x, shape = y, pooled(shape, conv)
        if x != target:
            count = features(branch)
            integers = (target_stride, count, math.prod(shape) // count)
            self._steps.append(_Step("average", count, (x, target), integers))


def _activation(layer: Conv | Dense) -> int:
    return get_args(Activation).index(layer.activation)


def _geometry(shape: tuple[int, ...], conv: Conv) -> tuple[int, ...]:
    """Channels, height, width, filters, the kernel's height and width, and the padding of each axis."""
    filters, _, *kernel = conv.weight.shape
    if len(kernel) == 1:
        return (shape[0], 1, shape[1], filters, 1, kernel[0], 0, conv.padding)
    return (*shape, filters, *kernel, conv.padding, conv.padding)
