"""Runs a network that packing.py has laid out; layers.cu is the twin.

A program is one float array (weights and activations), one integer array (tables of offsets into it) and
a list of steps. Each step makes a line of columns along time, and finds the columns of earlier lines
through their tables. So a column can lie anywhere, and one that an earlier window made is not made again:

A column that reads no padding, and nothing that depends on the window as a whole, is a function of its
place in the stream. Column j of a line whose columns are `spacing` strides apart lies at
end + j · spacing · stride, and is kept in a slot of the group's memory under that number. Windows of any
pooling phase then find it or miss it, and a kept column has the very bits that computing it would give.

The branches run for one group of rows at a time; the dense layers wait for a block of rows, so that each
weight is fetched once for all of them.
"""

import math
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from .inputs import Group
from .jit import part
from .simd import exp, load, maximum, prefetch, ramp, splat, store
from .structs import Floats1, Ints1, Record, Struct
from .target import LANES
from .tile import PRIOR, SOURCES, START, TALLEST, TARGET_AT, Strip, tile

BLOCK = 32  # the dense layers run once this many rows wait

GIVEN = 0  # an input or a constant
CONVOLVE = 1  # also a dense layer, whose line has one column
POOL = 2  # the maximum of `pool` columns
JOIN = 3  # a copy, into the features of the waiting rows
MEAN = 4  # each channel's mean, likewise


class Layer(Record):
    """One step of a program. Its `source`, and the `start` of its sums, are the steps whose lines it
    reads."""

    kind: int
    source: int
    start: int
    columns: int
    table: int
    size: int  # floats in each row of a column
    row_stride: int
    first: int  # columns `first` to `last − 1` are kept
    last: int
    spacing: int
    slots: int
    kept: int
    tags: int
    is_all_read: int  # in every window, by a step that keeps nothing
    kernel: int  # this and the next four are along time
    stride: int
    padding: int
    pool: int
    unpooled: int
    floor: int
    blank: int
    listed: int  # where its pixels are, after the runner's `listed`
    pitch: int  # between their fields
    listed_rows: int  # those for which its lists were last made, if no window can change them
    first_strip: int
    last_strip: int
    gain: int  # if not 0, g σ(g x) − (g − 1) follows: a sigmoid for g 1, tanh for 2


class Runner(Struct):
    """A program, and the room in which one thread runs it."""

    floats: Floats1
    tables: Ints1
    steps: Annotated[NDArray, Layer, 1]
    strips: Annotated[NDArray, Strip, 1]
    head: int  # the first step of the dense layers
    listed: int  # where in `tables` the pixels of a convolution are listed
    stride: int
    done: int  # rows of the batch
    waiting: int  # the last of those, which have yet to pass the dense layers


Floats = NDArray[np.float32]
Integers = NDArray[np.int64]


@part
def _locate(runner: Runner, step: Layer, tags: Integers, origin: int, rows: int, end: int) -> int:
    """Point the step's table at its kept columns. Lists the columns to be made after it, and counts them.

    A window's columns lie together, and are asked for now: among many sources they are seldom in a cache.
    """
    tables, stride = runner.tables, runner.stride
    missing, turns = step.table + step.columns, max(step.last - step.first, 1)
    turn, phase = divmod(end // stride, max(step.spacing, 1))
    turn %= turns
    for column in range(step.columns):
        known = False
        if step.first <= column < step.last:
            slot, turn = phase * turns + turn, turn + 1 if turn + 1 < turns else 0
            tables[step.table + column] = origin + (step.kept + slot * step.size) * rows
            place = end + column * step.spacing * stride
            known, tags[step.tags + slot] = tags[step.tags + slot] == place, place
            if step.is_all_read or not known:
                prefetch(runner.floats, tables[step.table + column], step.size * rows)
        if not known:
            tables[missing] = column
            missing += 1
    return missing - step.table - step.columns


@part
def _list_pixels(tables: Integers, steps: NDArray, step: Layer, missing: int, rows: int, at: int) -> int:
    """The fields that tile.py reads, for each row of each missing column before its pool. Counts them."""
    source, start, pitch, pixel = steps[step.source], steps[step.start], step.pitch, at
    for i in range(missing):
        column = tables[step.table + step.columns + i]
        target, prior, prior_stride = tables[step.table + column], step.floor, 0
        for x in range(column * step.pool, min((column + 1) * step.pool, step.unpooled)):
            ramp(tables, pixel + START * pitch, tables[start.table + x], start.row_stride, rows)
            ramp(tables, pixel + PRIOR * pitch, prior, prior_stride, rows)
            ramp(tables, pixel + TARGET_AT * pitch, target, step.row_stride, rows)
            for k in range(step.kernel):
                read, offset, row_stride = x * step.stride - step.padding + k, step.blank, 0
                if 0 <= read < source.columns:
                    offset, row_stride = tables[source.table + read], source.row_stride
                ramp(tables, pixel + (SOURCES + k) * pitch, offset, row_stride, rows)
            pixel, prior, prior_stride = pixel + rows, target, step.row_stride
    return pixel - at


@part
def _pool(
    floats: Floats, tables: Integers, source: Layer, step: Layer, column: int, rows: int, skip: int
) -> None:
    first, last = column * step.pool, min((column + 1) * step.pool, source.columns)
    for row in range(rows):
        read, write = row * source.row_stride, tables[step.table + column] + (skip + row) * step.row_stride
        for at in range(0, step.size, LANES):
            best = load(floats, tables[source.table + first] + read + at)
            for x in range(first + 1, last):
                best = maximum(best, load(floats, tables[source.table + x] + read + at))
            store(floats, write + at, best)


@part
def _mean(floats: Floats, tables: Integers, source: Layer, step: Layer, rows: int, skip: int) -> None:
    count = source.columns * source.size // step.size
    for row in range(rows):
        for at in range(0, step.size, LANES):
            total = splat(0.0)
            for x in range(source.columns):
                read, column_total = tables[source.table + x] + row * source.row_stride, splat(0.0)
                for y in range(at, source.size, step.size):
                    column_total = column_total + load(floats, read + y)
                total = total + column_total
            store(floats, tables[step.table] + (skip + row) * step.row_stride + at, total / count)


@part
def softmax(logits: Floats, out: Floats) -> None:
    top, total = logits[0], 0.0
    for i in range(len(out)):
        top = max(top, logits[i])
    for i in range(len(out)):
        out[i] = math.exp(logits[i] - top)
        total += out[i]
    for i in range(len(out)):
        out[i] /= total


@part
def run_program(runner: Runner, group: Group, end: int, out: Floats) -> None:
    """Take the group's inputs, of the window ending at `end`, towards the next rows of `out`.

    The dense layers run once a block of rows waits, or `out` is full. Rows do not affect each other.
    """
    floats, tables, steps = runner.floats, runner.tables, runner.steps
    strips, head, rows = runner.strips, runner.head, group.rows
    skip, waiting, done = runner.waiting, runner.waiting + rows, runner.done + rows
    finish = waiting >= BLOCK or done == len(out)
    for number in range(len(steps) if finish else head):
        step, count = steps[number], rows if number < head else waiting
        if step.kind == GIVEN and not step.slots:
            continue
        # The encoder's columns have room for a full group, and ours for this one. Both are reached by
        # their distance from `floats`, so that one kind of table serves for all.
        memory, scale = (group.columns, 1) if step.kind == GIVEN else (group.kept, rows)
        origin = (np.int64(memory.ctypes.data) - np.int64(floats.ctypes.data)) // 4
        missing, listed, pixels = step.columns, runner.listed + step.listed, step.unpooled * count
        if step.listed_rows != count:
            missing = _locate(runner, step, group.tags, origin, scale, end)
            pixels = _list_pixels(tables, steps, step, missing, count, listed) if pixels else 0
            step.listed_rows = (
                0 if step.slots or steps[step.source].slots or steps[step.start].slots else count
            )

        if step.kind == CONVOLVE:
            for s in range(step.first_strip, step.last_strip if pixels else 0):
                strip = strips[s]
                tiles = (pixels - 1) // TALLEST[strip.vectors] + 1
                height = (pixels - 1) // tiles + 1  # even tiles, since a short one is bound by latency
                for pixel in range(0, pixels, height):
                    some = min(height, pixels - pixel)
                    tile(floats, tables, listed + pixel, step.pitch, step.kernel, strip, some, strip.vectors)
        elif step.kind == MEAN:
            _mean(floats, tables, steps[step.source], step, rows, skip)
        for i in range(missing):
            column = tables[step.table + step.columns + i]
            if step.kind in (POOL, JOIN):
                _pool(floats, tables, steps[step.source], step, column, rows, skip * (step.kind == JOIN))
            if step.gain:
                first, gain = tables[step.table + column], step.gain
                for at in range(first, first + count * step.size, LANES):
                    store(floats, at, gain / (1.0 + exp(load(floats, at) * -gain)) - (gain - 1))
    runner.done, runner.waiting = done, 0 if finish else waiting
    logits = steps[len(steps) - 1]
    for row in range(waiting if finish else 0):
        softmax(floats[tables[logits.table] + row * logits.row_stride :], out[done - waiting + row])
