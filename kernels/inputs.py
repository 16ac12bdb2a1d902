"""What an encoder hands to the layers on a CPU.

An input is a line of columns along its last axis, which is time. The layers read each column where the
encoder left it, so an input is never assembled.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Places = NDArray[np.int64]
# For an encoder that is not to write its inputs out: no rows of lines, and none of planes.
NO_LINES, NO_PLANES = np.empty((0, 0, 0), np.float32), np.empty((0, 0, 0, 0), np.float32)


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


@dataclass(frozen=True, eq=False)
class Group:
    """Network rows `first` to `first + rows − 1` of one stream, which are encoded and convolved together.

    `columns` are those of the last window, and `ends` says where in the stream each of them lies.
    """

    first: int
    rows: int
    ends: NDArray[np.int64]
    columns: NDArray[np.float32]
