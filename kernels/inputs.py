"""What an encoder hands to the layers on a CPU.

An input is a line of columns along its last axis, which is time. The layers read each column where the
encoder left it, so an input is never assembled.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from .jit import kernel
from .structs import Floats1, Floats2, Ints1, Struct
from .target import aligned_zeros

Places = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Part:
    """Some channels of an input. `places`, height × channels, are the offsets within a column.

    Column j of network row r starts at `j · column_stride + r · row_stride` of the encoder's output. A
    part that `wraps` lies in its group's `columns` instead, with (end // stride + j) % columns for j.
    It `slides` if a column depends only on where in the stream it lies, whichever window it is seen in.
    """

    places: Places
    columns: int
    column_stride: int
    row_stride: int = 0
    slides: bool = False
    wraps: bool = False


@dataclass(frozen=True, eq=False)
class RankTwo:
    """The images s[i] c[j] − c[i] s[j]. Column i of `points` holds every image's c[i], then every s[i]."""

    points: Part


Input = tuple[Part, ...] | RankTwo  # the parts' channels follow each other


class Group(Struct):
    """Network rows `first` to `first + rows − 1` of one stream, which are encoded and convolved together."""

    first: int
    rows: int
    columns: Floats1  # that the encoder made for the last window
    ends: Ints1  # where in the stream each of those lies
    kept: Floats1  # this and the next are the same for the layers' columns
    tags: Ints1

    def __init__(self, first: int, rows: int, slots: int = 0, column: int = 0) -> None:
        self.first, self.rows = first, rows
        self.columns, self.ends = aligned_zeros(slots * column), np.full(slots, -1, np.int64)


class CpuEncoder(Struct):
    """It makes `inputs` of `size` floats in all, for a group of at most `rows` rows.

    A column of an input that slides is `stride` rows of the stream from the next.
    """

    _write_out: ClassVar[Any]
    span: int  # the rows of a window
    stride: int
    lanes: int

    def __init__(self, span: int, stride: int, lanes: int, rows: int, size: int) -> None:
        self.span, self.stride, self.lanes, self.rows, self.size = span, stride, lanes, rows, size

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls._write_out = staticmethod(kernel(_write_out, cls))

    def inputs(self) -> Mapping[str, Input]:
        raise NotImplementedError

    def groups(self, width: int) -> list[Group]:
        """For a stream of this many ring columns. Raises a ValueError if they do not fit."""
        raise NotImplementedError

    @staticmethod
    def encode(encoder: Any, window: Floats2, end: int, group: Group, work: Floats1) -> None:
        """Compiled: make the group's inputs in `work`. `end` numbers the row after the window's last."""
        raise NotImplementedError

    @staticmethod
    def assemble(
        encoder: Any, end: int, group: Group, work: Floats1, row: int, lines: NDArray, planes: NDArray
    ) -> None:
        """Compiled: write those inputs out whole, the group's first at `row`. Each encoder has one input of
        lines and one of planes."""
        raise NotImplementedError

    def write_out(
        self, window: Floats2, end: int, group: Group, work: Floats1, row: int, inputs: Mapping[str, NDArray]
    ) -> None:
        """Both of those. `row` is that of the window's first network row."""
        if (
            len(window) != self.span
            or end < self.span
            or window.shape[1] < (group.first + group.rows) * self.lanes
        ):
            raise ValueError(f"a window of {window.shape} ending at {end} does not fit the encoder")
        self._write_out(
            self, window, end, group, work, row + group.first, *sorted(inputs.values(), key=np.ndim)
        )


def _write_out(
    encoder: CpuEncoder,
    window: Floats2,
    end: int,
    group: Group,
    work: Floats1,
    row: int,
    lines: NDArray,
    planes: NDArray,
) -> None:
    encoder.encode(encoder, window, end, group, work)
    encoder.assemble(encoder, end, group, work, row, lines, planes)
