"""From the stamps that a real clock gave to evenly spaced times.

Rows come at a steady rate and stamps are noisy: rounded, jittered, repeated, stepped. So time counts
rows, and a stamp matters only where the clock moves away from the count and stays away.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import limits
from ..recording import Unreadable

Times = NDArray[np.float64]

_DRIFT = 2e-4  # twice what a cheap crystal gains or loses
_UNSEEN_LOSS = 2e-3  # the share of rows that may go missing unnoticed among jittered stamps
_CLOCK_WAS_SET_S = 365 * 86400  # no log pauses for a year, but a clock may start in 1970
_RECORDER_REACH = 64  # rows; a G3X's clock is back in step within 15, and a spreadsheet drops seconds
_LAGGING_S = 1.15  # a recorder that takes less for a row is aiming at one a second
_LEAST_RUN_ROWS = 8  # a clock that goes back by fewer has only jittered
_SAMPLE_ROWS = 1 << 16  # show a clock's pace and noise as well as millions do
_PIECE_ROWS = 1 << 16  # half a megabyte of stamps, which stays in the processor's cache


class UnevenRows(Unreadable):
    """The stamps fit no one rate."""


def pieces(rows: int, overlap: int = 0) -> Iterator[slice]:
    """The rows a piece at a time, so that what is worked out on the way takes little memory."""
    return (slice(start, start + _PIECE_ROWS + overlap) for start in range(0, rows, _PIECE_ROWS))


def sampled_steps(stamps: Times) -> Times:
    """Every step of a short log, and runs of them from all over a long one."""
    if len(stamps) <= _SAMPLE_ROWS:
        return np.diff(stamps)
    run = _SAMPLE_ROWS // 8
    starts = np.linspace(0, len(stamps) - run, 8).astype(np.intp)
    return np.concatenate([np.diff(stamps[start : start + run]) for start in starts])


class ClockFit(NamedTuple):
    """A shift of the clock counts if it is over `least_s` and lasts for `reach` rows."""

    dt: float
    reach: int
    least_s: float
    in_whole_seconds: bool = False

    def missing_rows(self, stamps: Times) -> Times:
        """For each row, how many are missing just before it."""
        missing, offsets = np.zeros(len(stamps)), stamps - np.arange(len(stamps)) * self.dt
        if np.ptp(offsets) <= self.least_s:
            return missing
        # A slow G1000 keeps up for minutes at a time, and what it gains on its mean pace would hide a gap.
        pace = 1.0 if self.in_whole_seconds and 1 < self.dt < _LAGGING_S else self.dt
        starts, ahead = _breaks(stamps, pace, self.reach, self.least_s)
        if self.in_whole_seconds:
            gaps = starts[ahead]
            missing[gaps] = np.round((stamps[gaps] - stamps[gaps - 1]) / self.dt) - 1
        else:
            missing[starts] = _missing_rows(stamps, self.dt, starts, ahead, self.reach)
        return missing


def fit_clock(stamps: Times) -> tuple[float, Times]:
    """`dt`, and for each row its time since the first. Stamps are seconds, in the file's order."""
    fit, missing = fit_of(stamps)
    return fit.dt, _times(missing, fit.dt)


def _times(missing: Times, dt: float) -> Times:
    """Takes the place of `missing` in memory."""
    before = 0.0
    for piece in pieces(len(missing)):
        own = missing[piece]
        lost, before = before + (own.cumsum() if own.any() else 0), before + own.sum()
        np.multiply(np.arange(piece.start, piece.start + len(own)) + lost, dt, out=own)
    return missing


def fit_of(stamps: Times) -> tuple[ClockFit, Times]:
    """The fit, and for each row how many are missing just before it."""
    steps = sampled_steps(stamps)
    if not (steps > 0).any():
        raise Unreadable("the time never advances, so the rate is unknown")
    dt, reach, noise = _first_guess(steps)
    starts, ahead = _breaks(stamps, dt, reach, max(dt / 2, noise))
    rows = np.arange(0, len(stamps), len(stamps) // _SAMPLE_ROWS | 1)
    stretch, sample = np.searchsorted(starts, rows, "right"), stamps[rows] - stamps[0]
    longest = int(np.diff(starts, prepend=0, append=len(stamps)).max())
    dt, tolerance = _refined(rows, sample, stretch, dt, longest, noisy=noise > dt / 4)
    lost = _missing_rows(stamps, dt, starts, ahead, reach)

    offsets = sample - rows * dt
    error = np.quantile(np.abs(offsets - _medians(offsets, stretch)[stretch]), 0.98)
    allowed = max(5 * dt, 4 * noise, reach * dt / 4) + tolerance * longest * dt
    many_gaps = np.count_nonzero(lost > limits.MAX_MISSING_ROWS) > 10 + len(stamps) / 20
    back = starts[~ahead]
    speeds_up = np.count_nonzero(stamps[back] > stamps[back - 1]) > 10 + len(stamps) / 200
    if error > allowed or noise > 100 * dt or many_gaps or speeds_up:
        low, high = np.quantile(steps, [0.02, 0.98])
        raise UnevenRows(
            f"the rows are not evenly spaced in time (steps from {low:.4g} s to {high:.4g} s); "
            "sort them, and resample to one rate"
        )
    missing = np.zeros(len(stamps))
    missing[starts] = lost
    return ClockFit(dt, reach, max(dt / 2, noise)), missing


def fit_recorder_clock(stamps: Times, after_damage: NDArray[np.bool_] | None = None) -> tuple[float, Times]:
    """As `fit_clock`, for a recorder that stamps whole seconds and writes about a row a second.

    Before a row `after_damage`, even a skip within the clock's jitter is of rows that are missing.
    """
    fit = recorder_fit_of(stamps)
    missing = fit.missing_rows(stamps - stamps[0])
    if after_damage is not None:
        rows = np.flatnonzero(after_damage[1:]) + 1
        missing[rows] = np.maximum(np.round((stamps[rows] - stamps[rows - 1]) / fit.dt) - 1, 0)
    return fit.dt, _times(missing, fit.dt)


def recorder_fit_of(stamps: Times) -> ClockFit:
    stamps, dt = stamps - stamps[0], 1.0
    lag = 2 * _RECORDER_REACH
    if len(stamps) > 2 * lag:
        pace = float(np.median(stamps[lag:] - stamps[:-lag])) / lag
        if pace > 0 and abs(pace - 1) > 0.02:  # an older G1000 takes 1.09 s a row
            steps = np.diff(stamps)
            ordinary = steps[np.abs(steps - pace) < 2 * max(pace, 1)]
            mean = float(ordinary.mean()) if len(ordinary) else 0.0
            dt = simplest(mean if abs(mean - pace) < 0.1 * pace else pace, 1 / (len(stamps) * pace))
    return ClockFit(dt, _RECORDER_REACH, 2 * max(dt, 1), in_whole_seconds=True)


def run_on(stamps: Times) -> Times:
    """The stamps, still noisy, but going on where the clock starts again."""
    steps = np.diff(stamps)
    if not (steps < 0).any() or not (steps > 0).any():
        return stamps
    dt, reach, noise = _first_guess(steps)
    starts, ahead = _breaks(stamps, dt, reach, max(dt / 2, noise))
    lost = np.zeros(len(stamps))
    lost[starts[~ahead]] = dt - steps[starts[~ahead] - 1]
    return stamps + lost.cumsum()


def restarts(stamps: Times, first_s: float, dt: float) -> NDArray[np.intp]:
    """The rows that begin a run: the clock goes back to zero or to `first_s`, and stays back."""
    rows = np.flatnonzero(stamps[1:] < stamps[:-1]) + 1
    before, after = stamps[np.maximum(rows - 2, 0)], stamps[np.minimum(rows + 1, len(stamps) - 1)]
    back_s = np.minimum(before, stamps[rows - 1]) - np.maximum(after, stamps[rows])
    off_s = np.minimum(np.abs(stamps[rows]), np.abs(stamps[rows] - first_s))
    return rows[(back_s > _LEAST_RUN_ROWS * dt) & (off_s < 0.1 * back_s)]


def _first_guess(steps: Times) -> tuple[float, int, float]:
    """A rough `dt`, how many rows it takes to see through the noise, and that noise in seconds."""
    stamps = np.r_[0, steps.cumsum()]
    step = float(np.quantile(steps[steps > 0], 0.5, method="lower"))
    multiples = steps / step
    on_grid = (np.abs(multiples - np.round(multiples)) < 0.35) & (np.round(multiples) != 0)
    if len(steps) < 8 or (on_grid.mean() > 0.93 and not _beats(np.round(multiples))):
        return float(steps[np.abs(multiples - 1) < 0.35].mean()), 4, 0.0
    repeats = math.ceil(len(steps) / np.count_nonzero(steps))
    lag = max(1, min(max(64, 4 * repeats), len(steps) // 3))
    spans = (stamps[lag:] - stamps[:-lag]) / lag
    dt = float(np.median(spans))
    if dt <= 0:
        dt = step
    return dt, max(32, 2 * repeats), float(np.quantile(np.abs(steps - dt), 0.6))


def _beats(multiples: Times) -> bool:
    """Whether double steps come like clockwork, as rounding makes them: 80 Hz stamped to 0.01 s."""
    between = np.diff(np.flatnonzero(multiples == 2))
    if len(between) < 8 or len(between) < len(multiples) / 50:
        return False
    return bool((np.abs(between - np.median(between)) <= 1).mean() > 0.95)


def _breaks(stamps: Times, dt: float, reach: int, least: float) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """The rows at which the clock shifts by more than `least` for good, and whether it shifts ahead."""
    import pandas as pd

    starts, aheads = [np.empty(0, np.intp)], [np.empty(0, bool)]
    for piece in pieces(len(stamps), overlap=1):
        rows = np.flatnonzero(np.abs(np.diff(stamps[piece]) - dt) > least) + piece.start + 1
        if len(rows):
            first = max(0, rows[0] - reach)
            near = stamps[first : rows[-1] + reach]
            offset = np.pad(near - near[0] - np.arange(len(near)) * dt, reach, "edge")
            window = pd.Series(offset).rolling(reach)
            low, high, before = window.min().to_numpy(), window.max().to_numpy(), rows - first + reach - 1
            ahead = low[before + reach] - high[before] > least
            shifts = ahead | (low[before] - high[before + reach] > least)
            starts.append(rows[shifts])
            aheads.append(ahead[shifts])
    return np.concatenate(starts), np.concatenate(aheads)


def _refined(
    rows: NDArray[np.intp], stamps: Times, stretch: NDArray[np.intp], dt: float, longest: int, noisy: bool
) -> tuple[float, float]:
    """The least-squares `dt` of all unbroken stretches, rounded within its relative tolerance; and that."""
    y = stamps - rows * dt
    x = rows - np.bincount(stretch, rows)[stretch] / np.bincount(stretch)[stretch]
    y -= _medians(y, stretch)[stretch]
    if not x.any():
        return simplest(dt, _DRIFT), _DRIFT
    wild = 5 * max(dt, float(np.quantile(np.abs(y), 0.9)))
    y[np.abs(y) > wild] = 0  # a stray stamp must not tilt the line
    tilt = float(x @ y / (x @ x))
    tolerance = max(_DRIFT, 4 * float(np.std(y - tilt * x)) / math.sqrt(x @ x) / dt)
    if noisy:
        tolerance = max(tolerance, min(_UNSEEN_LOSS, 1 / (longest * dt)))
    tolerance = min(tolerance, 0.1)
    return simplest(dt + tilt if dt + tilt > 0 else dt, tolerance), tolerance


def _medians(values: Times, stretch: NDArray[np.intp]) -> Times:
    """For each stretch, whose numbers rise."""
    if stretch[0] == stretch[-1]:
        return np.full(stretch[0] + 1, np.median(values))
    ranked, sizes = values[np.lexsort((values, stretch))], np.bincount(stretch)
    starts = sizes.cumsum() - sizes
    return (ranked[starts + (sizes - 1) // 2] + ranked[starts + sizes // 2]) / 2


def simplest(dt: float, tolerance: float) -> float:
    """The step or rate with the fewest digits that lies within `tolerance` of `dt`."""
    for digits in range(1, 10):
        rounded = [float(f"{dt:.{digits}g}")]
        if dt < 1:
            rounded.append(1 / float(f"{1 / dt:.{digits}g}"))
        if digits > 1:
            rounded.append(2.0 ** round(math.log2(dt)))  # 128 Hz is as round as 130 Hz
        for candidate in sorted(rounded, key=lambda candidate: abs(candidate - dt)):
            if abs(candidate - dt) <= tolerance * dt:
                return candidate
    return dt


def _missing_rows(
    stamps: Times, dt: float, starts: NDArray[np.intp], ahead: NDArray[np.bool_], reach: int
) -> Times:
    """How many rows are missing at each break, from the clock's offset just before it and just after."""
    if not len(starts):
        return np.empty(0)

    def offsets(firsts: NDArray[np.intp], sizes: NDArray[np.intp]) -> Times:
        which = np.repeat(np.arange(len(sizes)), sizes)
        rows = np.arange(len(which)) + (firsts - sizes.cumsum() + sizes)[which]
        return _medians(stamps[rows] - stamps[0] - rows * dt, which)

    sizes = np.minimum(np.diff(starts, prepend=0, append=len(stamps)), reach)
    shift_s = offsets(starts, sizes[1:]) - offsets(starts - sizes[:-1], sizes[:-1])
    return np.where(ahead & (shift_s < _CLOCK_WAS_SET_S), np.maximum(np.round(shift_s / dt), 0), 0)
