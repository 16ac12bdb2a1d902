"""Where in its file each sample of a log lies."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

_ROWS_AT_ONCE = 1 << 16  # so that a long log needs little room to work in


@dataclass(frozen=True)
class Origin:
    """Where a person finds a sample.

    `row` counts from 1: the line or spreadsheet row, titles and empty rows included, or the sample's
    number in a file without lines. `timestamp` is the date and time, or the time cell, as written there.
    """

    row: int | None = None
    timestamp: str | None = None


@dataclass(frozen=True, eq=False)
class Trail:
    """The times and file rows of some channels' samples, kept only where either changes its pace."""

    channels: tuple[str, ...]
    samples: NDArray[np.intp]
    times: NDArray[np.float64]
    rows: NDArray[np.intp]

    @classmethod
    def of(
        cls, channels: tuple[str, ...], dt: float, times: NDArray[np.float64], rows: NDArray[np.intp]
    ) -> "Trail":
        bends = np.ones(len(times), bool)
        for start in range(0, len(times) - 2, _ROWS_AT_ONCE):
            piece = slice(start, start + _ROWS_AT_ONCE + 2)
            bends[piece][1:-1] = (np.abs(np.diff(times[piece], 2)) > dt / 2) | (np.diff(rows[piece], 2) != 0)
        return cls(channels, np.flatnonzero(bends), times[bends], rows[bends])

    def nearest(self, t_s: float) -> tuple[float, int]:
        """The time and row of the sample nearest to `t_s`."""
        sample = round(np.interp(t_s, self.times, self.samples))
        time, row = (float(np.interp(sample, self.samples, along)) for along in (self.times, self.rows))
        return time, round(row)


@dataclass(frozen=True, eq=False)
class Origins:
    """`time_cells[row - 1]` is a row's time: UTF-8 text, or in a typed table the value itself.

    In a log of several flights, `later` has the start and the origins of each after the first.
    """

    trails: tuple[Trail, ...] = ()
    time_cells: NDArray | None = None
    later: tuple[tuple[float, "Origins"], ...] = ()

    def locate(self, channel: str | None, t_s: float) -> Origin:
        for start_s, origins in reversed(self.later):
            if t_s >= start_s:
                return origins.locate(channel, t_s - start_s)
        trails = [trail for trail in self.trails if channel in trail.channels] or self.trails
        if not trails:
            return Origin()
        _, row = min((trail.nearest(t_s) for trail in trails), key=lambda found: abs(found[0] - t_s))
        return Origin(row, None if self.time_cells is None else _text(self.time_cells[row - 1]))


def _text(cell: np.generic) -> str | None:
    if isinstance(cell, bytes):
        return cell.decode(errors="replace").strip() or None
    if isinstance(cell, np.datetime64 | np.timedelta64):
        return str(cell.astype(f"{cell.dtype.kind}8[us]").item())
    return str(cell)
