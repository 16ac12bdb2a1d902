"""Lays a network out as the program that layers.py runs, and runs it behind an encoder on a batch."""

import functools
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from . import layers
from .convolutions import add_conv, add_rank_two
from .inputs import CpuEncoder, Group, Input, RankTwo
from .jit import kernel
from .network import Branch, Conv, Dense, Network
from .program import Line, Program
from .shapes import check_network, classes
from .structs import Floats2, Ints1, Struct, struct_at
from .target import aligned_zeros

_DENSE_DEPTH = 1024  # inputs at a time: a block of them and a panel of weights then share the second cache

Floats = NDArray[np.float32]


class Stream(Struct):
    """A ring's rows, each stored twice so that any window is contiguous, and what is kept of its windows."""

    rows: Floats2
    capacity: int
    groups: Annotated[NDArray, Group, 1]

    def __init__(self, rows: Floats2, capacity: int, groups: list[Group]) -> None:
        self.rows, self.capacity, self._groups = rows, capacity, groups
        self.groups = np.array([group.address for group in groups])


class PackedNetwork:
    """An encoder and a network, ready to run on this processor. Threads may run it on different streams."""

    def __init__(self, network: Network, encoder: CpuEncoder) -> None:
        check_network(network)
        self.classes, self._encoder = classes(network), encoder
        program, inputs = Program(encoder.size, encoder.rows), encoder.inputs()
        lines = [_add_branch(program, branch, inputs[branch.name]) for branch in network.branches]
        program.rows += layers.BLOCK - 1
        line = _add_features(program, network.branches, lines)
        self._program, self._head = program, len(program.steps)
        for dense in network.head or (Dense(*_identity(self.classes), "none"),):
            line = _add_dense(program, dense, line)
        self._idle = [program.runner(self._head, encoder.stride)]
        self._classify = _classifier(type(encoder))

    def stream(self, rows: Floats2, capacity: int) -> Stream:
        groups = self._encoder.groups(rows.shape[1])
        for group in groups:
            group.kept = aligned_zeros(self._program.kept * group.rows)
            group.tags = np.full(self._program.tags, -1, np.int64)
        return Stream(rows, capacity, groups)

    def run(self, streams: Ints1, ends: Ints1, out: Floats2) -> None:
        """Fill `out` from the windows that end at `ends` in the streams at these addresses."""
        try:
            runner = self._idle.pop()
        except IndexError:  # other threads have them all
            runner = self._program.runner(self._head, self._encoder.stride)
        self._classify(self._encoder, runner, _ANY_STREAM, streams, ends, out)
        self._idle.append(runner)


_ANY_STREAM = Stream(np.empty((0, 0), np.float32), 0, [Group(0, 0)])


def _classify(
    encoder: CpuEncoder, runner: layers.Runner, like: Stream, streams: Ints1, ends: Ints1, out: Floats2
) -> None:
    runner.done = runner.waiting = 0
    for i in range(len(streams)):
        stream = struct_at(like, streams[i])
        start = (ends[i] - encoder.span) % stream.capacity
        for g in range(len(stream.groups)):
            encoder.encode(
                encoder, stream.rows[start : start + encoder.span], ends[i], stream.groups[g], runner.floats
            )
            layers.run_program(runner, stream.groups[g], ends[i], out)


_classifier: Any = functools.cache(functools.partial(kernel, _classify))


def _identity(width: int, *kernel: int) -> tuple[Floats, Floats]:
    return np.eye(width, dtype=np.float32).reshape(width, width, *kernel), np.zeros(width, np.float32)


def _add_branch(program: Program, branch: Branch, source: Input) -> Line:
    axes = len(branch.shape) - 1
    first, *others = branch.convs or (Conv(*_identity(branch.shape[0], *[1] * axes), "none", pool=1),)
    if isinstance(source, RankTwo):
        line = add_rank_two(program, first, program.given(source.points))
    else:
        line = add_conv(program, first, *map(program.given, source))
    for conv in others:
        line = add_conv(program, conv, line)
    return line


def _add_features(program: Program, branches: tuple[Branch, ...], lines: list[Line]) -> Line:
    """One column that holds all the branches' results, with its places in the order of a flatten."""
    ends = [
        Line(line.places[:1], 1) if branch.average else Line(line.places, line.columns)
        for branch, line in zip(branches, lines, strict=True)
    ]
    width = sum(end.columns * end.size for end in ends)
    block, used, places = program.reserve(program.rows * width), 0, []
    for branch, line, end in zip(branches, lines, ends, strict=True):
        offsets = used + end.size * np.arange(end.columns)
        kind = layers.MEAN if branch.average else layers.JOIN
        program.add(kind, end, block + offsets, source=line.step, pool=1, row_stride=width)
        places.append((end.places.T[:, :, None] + offsets).ravel())
        used += end.columns * end.size
    features = Line(np.concatenate(places)[None], 1)
    return program.add(layers.GIVEN, features, np.array([block]), row_stride=width)


def _add_dense(program: Program, dense: Dense, source: Line) -> Line:
    order = np.argsort(source.places[0])  # read memory forwards
    conv = Conv(dense.weight[:, order, None], dense.bias, dense.activation, pool=1)
    shares = np.array_split(source.places[:, order], -(-len(order) // _DENSE_DEPTH), axis=1)
    return add_conv(program, conv, *(replace(source, places=places) for places in shares))
