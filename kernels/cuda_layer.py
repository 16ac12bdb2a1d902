"""How the threads of a block share one layer, and its weights in the order in which they read them."""

import itertools
import math
from typing import NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from .launch import THREADS
from .network import Activation, Conv
from .shapes import convolved, pooled

MOST_SPLIT = 8  # threads for one sum: four channels for each of them are one cache line
_MOST_SUMS = 48  # of one thread; with more, two blocks no longer fit a multiprocessor's registers
_MOST_TAKEN = 16  # pixels of a pool that a thread takes at once; it takes a larger pool one by one
_LOAD_COST = 4  # in multiply-adds: a GTX 1650's multiprocessor has 64 units for those, and 16 for loads


class Box(NamedTuple):
    channels: int
    height: int
    width: int


def box(shape: tuple[int, ...]) -> Box:
    return Box(shape[0], math.prod(shape[1:-1]), shape[-1])


def shares(count: int, unit: int) -> int:
    """How many of `unit` it takes to hold `count`."""
    return -(-count // unit)


def whole(count: int, unit: int) -> int:
    return shares(count, unit) * unit


class Tiling(NamedTuple):
    """The fields of convolution.cuh's Layer that say what one thread does."""

    filters: int
    columns: int
    taken: int
    split: int
    rounds: int
    vector: int


class TiledLayer:
    """A convolution over `shape`, of whose pooled output a block makes a `share` of the columns or filters.

    It `reads` a box of its input, padding included, and `writes` a box of which `out` is wanted.
    """

    def __init__(self, shape: tuple[int, ...], conv: Conv, share: Box | None = None) -> None:
        self.conv, self.out = conv, share or box(pooled(shape, conv))
        self._kernel, self._unpooled = box(conv.weight.shape[1:]), box(convolved(shape, conv))
        self._pool = min(conv.pool, self._unpooled.height), min(conv.pool, self._unpooled.width)
        self.pad_y, self.step = conv.padding * (len(shape) - 2), self._pool[1] * conv.stride
        self.work = math.prod((*self.out, *self._pool, *self._kernel))  # multiply-adds
        choices = itertools.product((1, 2, 4, 8), (1, 2, 4, 8), (1, 2, 4, MOST_SPLIT))
        t = self._tiling = min(itertools.starmap(self._tile, choices), key=self._cost)
        self.writes = self.out._replace(channels=whole(self.out.channels, t.filters))
        self.reads = Box(
            4 * t.split * t.rounds,
            (self.out.height * self._pool[0] - 1) * conv.stride + self._kernel.height,
            whole(self.out.width, t.columns) * self.step - conv.stride + self._kernel.width,
        )

    def _tile(self, filters: int, columns: int, split: int) -> Tiling:
        """A load is as wide as still keeps a warp's request within one cache line, 32 floats."""
        area, sharers = math.prod(self._pool), shares(self.out.channels, filters) * split
        taken, rounds = area if area <= _MOST_TAKEN else 1, shares(self._kernel.channels, 4 * split)
        return Tiling(
            filters, columns, taken, split, rounds, 4 if sharers <= 8 else 2 if sharers <= 16 else 1
        )

    def _cost(self, t: Tiling) -> float:
        """The instructions of all the busy warps, plus those for which the block's warps all wait."""
        pixels, out, kernel = t.taken * t.columns, self.out, self._kernel
        if pixels * t.filters > _MOST_SUMS or t.columns > out.width:
            return math.inf
        loads = pixels + 4 * t.filters / t.vector
        tap = min(kernel.channels, 4) * t.filters * pixels + _LOAD_COST * loads
        shuffles = _LOAD_COST * t.filters * pixels * math.log2(t.split)
        length = (kernel.height * kernel.width * t.rounds * tap + shuffles) * math.prod(self._pool) / t.taken
        threads = shares(out.channels, t.filters) * t.split * out.height * shares(out.width, t.columns)
        return length * (whole(threads, 32) + whole(threads, THREADS))

    def packed(self, panel: int) -> NDArray[np.float32]:
        """One share of the filters: their weights, then their biases, in whole cache lines."""
        t, (channels, height, width), count = self._tiling, self._kernel, self.out.channels
        some = slice(panel * count, (panel + 1) * count)
        bias = self.conv.bias[some]
        weight = np.zeros((self.writes.channels, self.reads.channels, height, width), np.float32)
        weight[: len(bias), :channels] = self.conv.weight[some].reshape(-1, channels, height, width)
        # To width x height x rounds x 4 channels x a thread's filters x the threads, and then into vectors.
        axes = weight.reshape(t.filters, -1, t.rounds, t.split, 4, height, width)
        loads = axes.transpose(6, 5, 2, 4, 0, 1, 3).reshape(-1, t.vector, axes.shape[1] * t.split)
        spare = whole(weight.size + self.writes.channels, 32) - weight.size - len(bias)
        return np.concatenate([loads.swapaxes(1, 2).ravel(), bias, np.zeros(spare)], dtype=np.float32)

    def record(self, weights: int) -> dict[str, int]:
        """Its fields after the tiles, given where its packed weights start."""
        size = self.writes.channels * self.reads.channels * self._kernel.height * self._kernel.width
        return {
            "weights": weights,
            "biases": weights + size,
            "kernel_height": self._kernel.height,
            "kernel_width": self._kernel.width,
            "pad_y": self.pad_y,
            "pad_x": self.conv.padding,
            "stride": self.conv.stride,
            "pool_height": self._pool[0],
            "pool_width": self._pool[1],
            "height": self._unpooled.height,
            "width": self._unpooled.width,
            "activation": get_args(Activation).index(self.conv.activation),
        } | self._tiling._asdict()
