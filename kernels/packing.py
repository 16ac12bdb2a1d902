"""Lays a network out as the program that layers.py runs.

An activation is described by its `places`: an integer array of its own shape, channels first, that
holds each value's offset in the float array. Every table is a slice or a difference of such arrays,
which is how one kernel serves 1-D, 2-D and dense layers in any memory order.
"""

import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from . import layers
from .network import Branch, Conv, Dense, Network
from .shapes import check_network, classes, convolved, features, pooled
from .target import LANES, whole_vectors

Places = NDArray[np.int64]
_ALIGNMENT = 16  # floats in a cache line
_GAINS = {"sigmoid": 1, "tanh": 2}


class PackedNetwork:
    """A network ready to run on this processor. One thread may use it at a time.

    `inputs` gives, for each branch's name, the places of its values within one input row.
    """

    def __init__(self, network: Network, inputs: Mapping[str, Places]) -> None:
        check_network(network)
        program = _Program()
        width = sum(map(features, network.branches))
        block = program.dense_buffer(width)
        joined, used = [], 0
        for branch in network.branches:
            if inputs[branch.name].shape != branch.shape:
                raise ValueError(f"input {branch.name!r} is not of shape {branch.shape}")
            joined.append(_add_branch(program, branch, inputs[branch.name], block[used:]))
            used += features(branch)
        self._head = len(program.steps)
        # Features lie in their branch's memory order; the softmax needs them in channel order.
        block = np.concatenate(joined)[:, None] + (block[0] - block[0, 0])
        for dense in network.head or (_identity(width),):
            block = _add_dense(program, dense, block)

        self.classes = classes(network)
        self._row_size = 1 + max(int(inputs[branch.name].max()) for branch in network.branches)
        self._logits = program.table(block[0])
        self._floats, self._tables, self._steps = program.arrays()

    def run(self, inputs: NDArray[np.float32], out: NDArray[np.float32]) -> None:
        """Fill `out`, rows × classes, from the first rows of `inputs`. Rows do not affect each other."""
        if len(inputs) < len(out) or inputs.shape[1] < self._row_size or out.shape[1] != self.classes:
            raise ValueError(f"inputs {inputs.shape} and outputs {out.shape} do not fit the network")
        layers.run_program(self._floats, self._tables, self._steps, self._head, self._logits, inputs, out)


class _Program:
    """The three arrays, as they grow."""

    def __init__(self) -> None:
        self.steps: list[tuple[int, ...]] = []
        self._constants: list[tuple[int, NDArray]] = []
        self._tables: list[Places] = []
        self._size = 0

    def reserve(self, floats: int) -> int:
        start = self._size
        self._size += -(-floats // _ALIGNMENT) * _ALIGNMENT
        return start

    def constant(self, values: NDArray) -> int:
        start = self.reserve(values.size)
        self._constants.append((start, values.ravel()))
        return start

    def table(self, entries: Places) -> int:
        start = sum(map(len, self._tables))
        self._tables.append(entries.ravel())
        return start

    def step(self, kind: int, entries: Places, *numbers: int, spare: int = 0) -> None:
        step = (kind, self.table(entries), len(entries) - spare, *numbers)
        self.steps.append(step + (0,) * (layers.STEP_SIZE - len(step)))

    def buffer(self, shape: tuple[int, ...], halo: int) -> Places:
        """Room for a layer's output: channels last, in whole vectors, with `halo` zeros all round."""
        padded = (*(size + 2 * halo for size in shape[1:]), whole_vectors(shape[0]))
        places = self.reserve(math.prod(padded)) + np.arange(math.prod(padded)).reshape(padded)
        return np.moveaxis(places, -1, 0)[: shape[0]]

    def dense_buffer(self, width: int) -> Places:
        """Room for width × rows of a block."""
        return self.buffer((width, layers.BLOCK), 0)

    def arrays(self) -> tuple[NDArray[np.float32], NDArray[np.int32], NDArray[np.int32]]:
        if max(self._size, sum(map(len, self._tables))) >= 2**31:
            raise ValueError("the network is too large")
        memory = np.zeros(self._size + _ALIGNMENT, np.float32)
        floats = memory[-(memory.ctypes.data // 4) % _ALIGNMENT :][: self._size]
        for start, values in self._constants:
            floats[start : start + len(values)] = values
        return floats, np.concatenate(self._tables).astype(np.int32), np.array(self.steps, np.int32)


def _identity(width: int) -> Dense:
    return Dense(np.eye(width, dtype=np.float32), np.zeros(width, np.float32), "none")


def _interior(places: Places, halo: int) -> Places:
    return places[(slice(None), *(slice(halo, size - halo) for size in places.shape[1:]))]


def _in_order_of(places: Places, halo: int) -> Places:
    """Places from 0, with `halo` more all round, whose axes lie in memory as those of `places` do."""
    gaps = [np.diff(places, axis=axis).max(initial=0) for axis in range(places.ndim)]
    order = np.argsort(gaps, kind="stable")[::-1]
    shape = np.array([len(places), *(size + 2 * halo for size in places.shape[1:])])
    return np.arange(shape.prod()).reshape(shape[order]).transpose(np.argsort(order))


def _runs(source: Places, target: Places) -> Places:
    """A copy as (source, target, length) triples, each as long as it can be."""
    order = np.argsort(source, axis=None)
    source, target = source.ravel()[order], target.ravel()[order]
    starts = np.flatnonzero(np.r_[True, (np.diff(source) != 1) | (np.diff(target) != 1)])
    return np.stack([source[starts], target[starts], np.diff(starts, append=len(source))], axis=1)


def _add_branch(program: _Program, branch: Branch, source: Places, block: Places) -> Places:
    """Steps from the input row to the start of `block`. Returns the first row's features' places."""
    halos = [conv.padding for conv in branch.convs] + [0]
    places = _in_order_of(source, halos[0])
    places = places + program.reserve(places.size)
    program.step(layers.LOAD, _runs(source, _interior(places, halos[0])))

    shape = branch.shape
    for conv, halo in zip(branch.convs, halos[1:], strict=True):
        output = program.buffer(pooled(shape, conv), halo)
        _add_conv(program, conv, convolved(shape, conv)[1:], places, _interior(output, halo))
        shape, places = pooled(shape, conv), output

    start, stride = int(block[0, 0]), int(block[0, 1] - block[0, 0])
    if branch.average:
        pixels = places.reshape(len(places), -1)
        kept = start + np.arange(len(pixels))
        step = int(np.diff(pixels[0]).max(initial=0))
        program.step(layers.MEAN, np.stack([pixels[:, 0], kept], axis=1), stride, pixels.shape[1], step)
    else:
        kept = start + _in_order_of(places, 0)
        program.step(layers.KEEP, _runs(places, kept), stride)
    return kept.ravel()


def _add_conv(program: _Program, conv: Conv, sizes: tuple[int, ...], source: Places, target: Places) -> None:
    pixels = np.indices(sizes).reshape(len(sizes), -1)
    patch = source[(slice(None), *map(slice, conv.weight.shape[2:]))]
    sources, targets = source[0][tuple(pixels * conv.stride)], target[0][tuple(pixels // conv.pool)]
    _add_layer(program, conv, patch.ravel() - source.flat[0], sources, targets)


def _add_dense(program: _Program, dense: Dense, source: Places) -> Places:
    target = program.dense_buffer(len(dense.weight))
    _add_layer(program, dense, source[:, 0] - source[0, 0], source[0], target[0])
    return target


def _add_layer(
    program: _Program, layer: Conv | Dense, taps: Places, sources: Places, targets: Places
) -> None:
    """One pixel for each of `sources`; pixels that share a target are pooled."""
    channels = len(layer.weight)
    padded = whole_vectors(channels)
    order = np.argsort(taps)  # read memory forwards
    weights = np.zeros((padded, 1 + len(taps)), np.float32)
    weights[:channels, 0] = layer.bias
    weights[:channels, 1:] = layer.weight.reshape(channels, -1)[:, order]
    panels = program.constant(weights.reshape(-1, LANES, 1 + len(taps)).transpose(0, 2, 1))

    outputs, first = np.unique(targets, return_index=True)
    priors = targets.copy()
    priors[first] = program.constant(np.full(padded, 0.0 if layer.activation == "relu" else -np.inf))
    # Computing the last pixel again changes nothing, so its copies fill the last tile.
    spare = layers.SPARE_PIXELS
    pixels = np.pad(np.stack([sources, priors, targets], axis=1), ((0, spare), (0, 0)), mode="edge")
    vectors = padded // LANES
    program.step(layers.LAYER, pixels, vectors, program.table(taps[order]), len(taps), panels, spare=spare)
    if layer.activation in _GAINS:  # these rise monotonically, so they may follow the pool
        program.step(layers.SQUASH, outputs, vectors, _GAINS[layer.activation])
