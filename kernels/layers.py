"""Runs a network that packing.py has laid out; layers.cu is the twin.

A program is one float array (weights and activations), one integer array (offset tables) and a list
of steps. Convolutions run one row at a time, so that their activations stay in the first-level cache;
dense layers run across a block of rows, so that each weight is fetched once for all of them.
"""

import math

import numpy as np
from numpy.typing import NDArray

from .jit import kernel, part
from .simd import copy, exp, load, store
from .target import LANES, TARGET
from .tile import make_tile

BLOCK = 24  # rows that share a pass over the dense weights; a multiple of every tile's height

# A step is a kind and five numbers. `table` is where its entries start, and there are `count` of them.
LOAD = 0  # table, count: runs (source, target, length) from the input row
KEEP = 1  # table, count, stride: runs into this row's features, which are `stride` apart
MEAN = 2  # table, count, stride, pixels, step: for each (source, target), a mean into this row's features
LAYER = 3  # table, count, vectors, taps, depth, weights: see tile.py
SQUASH = 4  # table, count, vectors, gain: g σ(g x) − (g − 1) at each pixel; sigmoid for g 1, tanh for 2
STEP_SIZE = 7

# A tile's totals, one tap's weights and one sample must fit the registers together.
_TALL3, _TALL2, _TALL1 = (8, 8, 8) if TARGET.registers == 32 else (4, 6, 8)
_WIDE = 8  # a lone pixel needs this many independent sums to hide the latency of a multiply-add
_tall3, _short3 = make_tile(_TALL3, 3), make_tile(_TALL3 // 2, 3)
_tall2, _short2 = make_tile(_TALL2, 2), make_tile(_TALL2 // 2, 2)
_tall1, _wide = make_tile(_TALL1, 1), make_tile(1, _WIDE)
SPARE_PIXELS = 7  # a layer's last tile may run this far past its last pixel

Floats = NDArray[np.float32]
Integers = NDArray[np.int32]


@part
def _layer(floats: Floats, tables: Integers, step: Integers, pixels: int) -> None:
    table, vectors, taps, depth = step[1], step[3], step[4], step[5]
    end = table + 3 * pixels
    done = 0
    while done < vectors:
        left = vectors - done
        weights = step[6] + done * (depth + 1) * LANES
        channel = done * LANES
        if pixels == 1 and left >= _WIDE:
            _wide(floats, tables, table, taps, depth, weights, channel)
            done += _WIDE
        elif left == 1:
            for pixel in range(table, end, 3 * _TALL1):
                _tall1(floats, tables, pixel, taps, depth, weights, channel)
            done += 1
        elif left % 2 == 0 and left % 3 != 0:
            for pixel in range(table, end, 3 * _TALL2):
                if end - pixel > 3 * (_TALL2 // 2):
                    _tall2(floats, tables, pixel, taps, depth, weights, channel)
                else:
                    _short2(floats, tables, pixel, taps, depth, weights, channel)
            done += 2
        else:
            for pixel in range(table, end, 3 * _TALL3):
                if end - pixel > 3 * (_TALL3 // 2):
                    _tall3(floats, tables, pixel, taps, depth, weights, channel)
                else:
                    _short3(floats, tables, pixel, taps, depth, weights, channel)
            done += 3


@part
def _run_step(
    floats: Floats, tables: Integers, step: Integers, count: int, inputs: Floats, slot: int
) -> None:
    kind, table = step[0], step[1]
    if kind == LAYER:
        _layer(floats, tables, step, count)
    elif kind == SQUASH:
        gain = step[4]
        for i in range(table, table + count):
            for at in range(tables[i], tables[i] + step[3] * LANES, LANES):
                store(floats, at, gain / (1.0 + exp(load(floats, at) * -gain)) - (gain - 1))
    elif kind == MEAN:
        for i in range(table, table + 2 * count, 2):
            total = 0.0
            for pixel in range(step[4]):
                total += floats[tables[i] + pixel * step[5]]
            floats[tables[i + 1] + slot * step[3]] = total / step[4]
    else:
        source = inputs if kind == LOAD else floats
        for i in range(table, table + 3 * count, 3):
            copy(source, tables[i], floats, tables[i + 1] + slot * step[3], tables[i + 2])


@part
def _softmax(logits: Floats, out: Floats) -> None:
    top, total = logits[0], 0.0
    for i in range(len(out)):
        top = max(top, logits[i])
    for i in range(len(out)):
        out[i] = math.exp(logits[i] - top)
        total += out[i]
    for i in range(len(out)):
        out[i] /= total


@kernel
def run_program(
    floats: Floats, tables: Integers, steps: Integers, head: int, logits: int, inputs: Floats, out: Floats
) -> None:
    """Fill `out`, rows × classes, from the first rows of `inputs`.

    Steps from `head` on are the dense layers. They leave a block's logits at the pixels `tables[logits]`.
    """
    for first in range(0, len(out), BLOCK):
        rows = min(BLOCK, len(out) - first)
        for slot in range(rows):
            for i in range(len(steps) if slot == rows - 1 else head):
                count = steps[i, 2] if i < head else rows
                _run_step(floats, tables, steps[i], count, inputs[first + slot], slot)
        for slot in range(rows):
            _softmax(floats[tables[logits + slot] :], out[first + slot])
