"""Lays a network out as the program that layers.py runs."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from . import layers
from .convolutions import add_conv, add_rank_two
from .inputs import Group, Input, RankTwo
from .network import Branch, Conv, Dense, Network
from .program import Line, Program
from .shapes import check_network, classes
from .target import aligned_zeros

_DENSE_DEPTH = 1024  # inputs at a time: a block of them and a panel of weights then share the second cache

Floats = NDArray[np.float32]


class Layout(Protocol):
    """What an encoder makes: `size` floats for a group of at most `rows` rows, holding its `inputs`.

    A column of an input that slides is `stride` rows of the stream from the next.
    """

    size: int
    rows: int
    stride: int

    def inputs(self) -> Mapping[str, Input]: ...


@dataclass(frozen=True, eq=False)
class Kept:
    """The columns that a group's windows have left for later ones, and where in the stream each lies."""

    group: Group
    tags: NDArray[np.int64]
    columns: Floats


class PackedNetwork:
    """A network ready to run on this processor. One thread may use it at a time."""

    def __init__(self, network: Network, layout: Layout) -> None:
        check_network(network)
        self.classes = classes(network)
        program, inputs = Program(layout.size, layout.rows), layout.inputs()
        lines = [_add_branch(program, branch, inputs[branch.name]) for branch in network.branches]
        program.rows += layers.BLOCK - 1
        line = _add_features(program, network.branches, lines)
        head = len(program.steps)
        for dense in network.head or (Dense(*_identity(self.classes), "none"),):
            line = _add_dense(program, dense, line)

        arrays = program.arrays()
        self.inputs = arrays[0][: layout.size]  # for the encoder to fill
        self._run = functools.partial(layers.run_program, *arrays, head, program.entries, layout.stride)
        self._tags, self._kept = program.tags, program.kept

    def memory(self, group: Group) -> Kept:
        return Kept(group, np.full(self._tags, -1, np.int64), aligned_zeros(self._kept * group.rows))

    def run(self, kept: Kept, end: int, done: int, waiting: int, out: Floats) -> int:
        """Take the group's rows from `inputs` towards the rows of `out` that follow the first `done`.

        Returns how many rows wait for later ones, to be passed to the next call. The call that reaches
        the end of `out`, rows × classes, leaves none. Rows do not affect each other.
        """
        group = kept.group
        return self._run(group.columns, kept.tags, kept.columns, end, group.rows, done, waiting, out)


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
