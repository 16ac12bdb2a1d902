"""Where a recorder that does not say so was switched off and on again within one file.

A jump of the clock is not enough, since a clock is also set in flight, and rows are lost to damage. The
readings must begin anew too.
"""

import warnings

import numpy as np
from numpy.typing import NDArray

from .clock import Times

_LEAST_JUMP_S = 30.0  # a display takes longer than this to shut down and start
_PARKED_S = 1200.0  # in a shorter loss of rows, an engine in flight may change as much as one that is parked
_CHANGED = 0.05  # of a channel's range in the file
_LASTING_ROWS = 9  # on each side of a jump; a stray stamp does not move their median
_BOOTING_ROWS = 3  # a G3X has no engine readings for its first twelve


def power_ups(stamps: Times, readings: NDArray[np.float32], after_header: NDArray[np.bool_]) -> list[int]:
    """The first row of each power-up, beginning with 0.

    `stamps` are seconds, NaN where a row has none. `readings` are the engine's, rows × channels.
    `after_header` marks the rows above which the file's header is written again.
    """
    known = np.flatnonzero(~np.isnan(stamps))
    offsets, starts = stamps[known] - known, [0]
    is_read = np.count_nonzero(~np.isnan(readings), axis=1) > 0
    for step in np.flatnonzero(np.abs(np.diff(offsets)) > _LEAST_JUMP_S) + 1:
        before, after = offsets[max(0, step - _LASTING_ROWS) : step], offsets[step : step + _LASTING_ROWS]
        jump_s, row = abs(np.median(after) - np.median(before)), int(known[step - 1]) + 1
        # A clock that is set while the unit starts has had no flight before it.
        if jump_s <= _LEAST_JUMP_S or row - starts[-1] < _LASTING_ROWS or not is_read[starts[-1] : row].any():
            continue
        if len(headers := np.flatnonzero(after_header[row : known[step] + 1])):
            starts.append(row + int(headers[0]))
        elif not is_read[row : row + _BOOTING_ROWS].any() or (
            jump_s > _PARKED_S and _most_changed(readings, starts[-1], row)
        ):
            starts.append(row)
    return starts


def _most_changed(readings: NDArray[np.float32], first: int, row: int) -> bool:
    """Whether most channels step at `row`, by a share of their range and more than they were moving."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # a channel may have no reading here
        spread = np.nanmax(readings[first : row + 1], axis=0) - np.nanmin(readings[first : row + 1], axis=0)
        steps = np.abs(np.diff(readings[row - _LASTING_ROWS : row + 1], axis=0))
        changed = steps[-1] > np.fmax(_CHANGED * spread, 3 * np.nanmax(steps[:-1], axis=0))
    return bool(2 * changed.sum() > np.isfinite(steps[-1]).sum())
