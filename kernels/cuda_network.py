"""Weights, buffers and launches for layers.cu."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import get_args

import numpy as np

from .launch import THREADS, Launch, Memory, blocks_for
from .network import Activation, Branch, Conv, Network
from .shapes import check_network, convolved, features, pooled

_WARP = 32
_FLOAT_BYTES = 4
# In multiply-adds. Both come from the latencies of launches and loads, and are not tuned on a GPU.
_THREAD_WORK = 128  # a longer sum is split among threads
_BLOCK_WORK = 24_000  # of the last layers, which one block runs in less time than their launches would take

_ADDRESSES = "in weight bias out"
_INTEGERS = """in_row in_channel in_pixel out_row out_channel out_pixel channels height width filters
    kernel_height kernel_width pad_y pad_x stride pool activation split outputs chunks"""
_LAYER = np.dtype([(n, np.uint64) for n in _ADDRESSES.split()] + [(n, np.int32) for n in _INTEGERS.split()])


@dataclass(frozen=True)
class _Array:
    """Rows of `shape`, channels first, on the device. The rest are strides, in floats."""

    address: int
    shape: tuple[int, ...]
    row: int
    channel: int
    pixel: int

    def fields(self, name: str) -> dict[str, int]:
        strides = {"row": self.row, "channel": self.channel, "pixel": self.pixel}
        return {name: self.address} | {f"{name}_{axis}": stride for axis, stride in strides.items()}


@dataclass(frozen=True)
class _Layer:
    """A convolution, or without one each channel's mean."""

    source: _Array
    conv: Conv | None
    target: _Array

    @property
    def work(self) -> int:
        if self.conv is None:
            return math.prod(self.source.shape)
        return math.prod(convolved(self.source.shape, self.conv)) * self.conv.weight[0].size


class CudaNetwork:
    """Takes at most `capacity` rows from the device arrays `inputs` to probabilities at `output`."""

    def __init__(
        self, memory: Memory, capacity: int, network: Network, inputs: Mapping[str, int], output: int
    ) -> None:
        check_network(network)
        self._memory, self._capacity = memory, capacity
        x = self._allocate((sum(map(features, network.branches)), 1))
        branches, target = [], x.address
        for branch in network.branches:
            branches.append(self._branch(branch, inputs[branch.name], target, x.row))
            target += features(branch) * _FLOAT_BYTES
        levels = [[layer for layer in level if layer] for level in itertools.zip_longest(*branches)]
        for dense in network.head:
            y = self._allocate((len(dense.weight), 1))
            levels.append(
                [_Layer(x, Conv(dense.weight[:, :, None], dense.bias, dense.activation, pool=1), y)]
            )
            x = y

        last: list[_Layer] = []
        while levels and sum(layer.work for layer in levels[-1] + last) <= _BLOCK_WORK:
            last = levels.pop() + last
        self._levels = [self._upload(level, alone=False) for level in levels]
        addresses = self._upload(last, alone=True)[0] if last else 0, x.address, output
        self._finish = addresses, (len(last), x.row)

    def launches(self, rows: int) -> list[Launch]:
        levels = [Launch("layers.cu", "side_by_side", rows * n, (at,), (rows,)) for at, n in self._levels]
        return [*levels, Launch("layers.cu", "finish", rows, *self._finish)]

    def _allocate(self, shape: tuple[int, ...]) -> _Array:
        """Channels last, as the threads that share a sum read them."""
        size = math.prod(shape)
        return _Array(self._memory.allocate(self._capacity * size), shape, size, 1, shape[0])

    def _branch(self, branch: Branch, address: int, target: int, target_row: int) -> list[_Layer]:
        size = math.prod(branch.shape)
        layers: list[_Layer] = []
        x = _Array(address, branch.shape, size, size // branch.shape[0], 1)
        for number, conv in enumerate(branch.convs, 1):
            shape = pooled(x.shape, conv)
            if number == len(branch.convs) and not branch.average:
                return [*layers, _Layer(x, conv, _Array(target, shape, target_row, math.prod(shape[1:]), 1))]
            layers.append(_Layer(x, conv, self._allocate(shape)))
            x = layers[-1].target
        if not branch.average:  # the mean of one pixel is a copy
            x = _Array(address, (size, 1), size, 1, 1)
        return [*layers, _Layer(x, None, _Array(target, (x.shape[0], 1), target_row, 1, 1))]

    def _upload(self, layers: list[_Layer], alone: bool) -> tuple[int, int]:
        """The address of the layers' records, and their chunks for one row."""
        records = np.zeros(len(layers), _LAYER)
        for record, layer in zip(records, layers, strict=True):
            for name, value in self._fields(layer, alone).items():
                record[name] = value
        return self._memory.upload(records), int(records["chunks"].sum())

    def _fields(self, layer: _Layer, alone: bool) -> dict[str, int]:
        """A layer that has one block `alone` splits its sums only among threads that would be idle."""
        channels, *sizes = layer.source.shape
        outputs, conv, split = math.prod(layer.target.shape), layer.conv, 1
        fields = layer.source.fields("in") | layer.target.fields("out")
        fields |= {"channels": channels, "height": math.prod(sizes[:-1]), "width": sizes[-1]}
        if conv is not None:
            while 2 * split <= min(channels, _WARP) and (
                2 * split * outputs <= THREADS if alone else layer.work > _THREAD_WORK * split * outputs
            ):
                split *= 2
            fields |= self._conv_fields(conv, split)
        sizes_out = {"filters": layer.target.shape[0], "outputs": outputs}
        return fields | sizes_out | {"split": split, "chunks": blocks_for(outputs * split)}

    def _conv_fields(self, conv: Conv, split: int) -> dict[str, int]:
        filters, channels, *kernel = conv.weight.shape
        weight = np.zeros((filters, channels + -channels % split, math.prod(kernel)), np.float32)
        weight[:, :channels] = conv.weight.reshape(filters, channels, -1)
        return {
            "weight": self._memory.upload(
                weight.reshape(filters, -1, split, weight.shape[2]).transpose(3, 1, 0, 2)
            ),
            "bias": self._memory.upload(conv.bias.astype(np.float32)),
            "kernel_height": math.prod(kernel[:-1]),
            "kernel_width": kernel[-1],
            "pad_y": conv.padding * (len(kernel) - 1),
            "pad_x": conv.padding,
            "stride": conv.stride,
            "pool": conv.pool,
            "activation": get_args(Activation).index(conv.activation),
        }
