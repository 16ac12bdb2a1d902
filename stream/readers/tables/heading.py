"""What the first lines of a text log say of the rows below, so that those can be read as they come."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..recording import Channel
from .clock import Times
from .sheet import Row
from .stamps import TimeColumn
from .table import Table

# From a table, its stamps and which of its samples are present: the rows that count, and a stamp for each.
RowChoice = Callable[[Table, Times, NDArray[np.bool_], tuple[Channel, ...]], tuple[NDArray[np.intp], Times]]


def stamped_rows(
    table: Table, stamps: Times, present: NDArray[np.bool_], channels: tuple[Channel, ...]
) -> tuple[NDArray[np.intp], Times]:
    rows = np.flatnonzero(~np.isnan(stamps))
    return rows, stamps[rows]


@dataclass(frozen=True)
class Heading:
    """`channels` go by column. A recorder stamps whole seconds, and some rows not at all.

    With `has_placeholders`, the first row under the names is no sample. `integers` are as for
    `Sheet.table`.
    """

    names: Row
    time: TimeColumn
    channels: dict[int, Channel]
    choose_rows: RowChoice = stamped_rows
    is_recorder: bool = False
    has_placeholders: bool = False
    integers: tuple[int, ...] = ()
