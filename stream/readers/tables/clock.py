"""From the stamps that a real clock gave to evenly spaced times.

Rows come at a steady rate and stamps are noisy: rounded, jittered, repeated, stepped. So time counts
rows, and a stamp matters only where the clock moves away from the count and stays away.
"""

import math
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
        starts, ahead = _breaks(stamps, self.dt, self.reach, self.least_s)
        if self.in_whole_seconds:
            gaps = starts[ahead]
            missing[gaps] = np.round((stamps[gaps] - stamps[gaps - 1]) / self.dt) - 1
        else:
            missing[starts] = _missing_rows(offsets, self.dt, starts, ahead, self.reach)
        return missing


def fit_clock(stamps: Times) -> tuple[float, Times]:
    """`dt`, and for each row its time since the first. Stamps are seconds, in the file's order."""
    fit, missing = fit_of(stamps)
    return fit.dt, (np.arange(len(stamps)) + missing.cumsum()) * fit.dt


def fit_of(stamps: Times) -> tuple[ClockFit, Times]:
    """The fit, and for each row how many are missing just before it."""
    stamps = stamps - stamps[0]
    steps = np.diff(stamps)
    if not (steps > 0).any():
        raise Unreadable("the time never advances, so the rate is unknown")
    dt, reach, noise = _first_guess(stamps)
    starts, ahead = _breaks(stamps, dt, reach, max(dt / 2, noise))
    dt, tolerance = _refined(stamps, dt, starts, noisy=noise > dt / 4)
    offsets = stamps - np.arange(len(stamps)) * dt
    missing = np.zeros(len(stamps))
    missing[starts] = _missing_rows(offsets, dt, starts, ahead, reach)

    stretch = _stretches(len(stamps), starts)
    error = np.quantile(np.abs(offsets - _medians(offsets, stretch)[stretch]), 0.98)
    allowed = max(5 * dt, 4 * noise, reach * dt / 4) + tolerance * np.bincount(stretch).max() * dt
    many_gaps = np.count_nonzero(missing > limits.MAX_MISSING_ROWS) > 10 + len(stamps) / 20
    speeds_up = np.count_nonzero(steps[starts[~ahead] - 1] > 0) > 10 + len(stamps) / 200
    if error > allowed or noise > 100 * dt or many_gaps or speeds_up:
        low, high = np.quantile(steps, [0.02, 0.98])
        raise Unreadable(
            f"the rows are not evenly spaced in time (steps from {low:.4g} s to {high:.4g} s); "
            "sort them, and resample to one rate"
        )
    return ClockFit(dt, reach, max(dt / 2, noise)), missing


def fit_recorder_clock(stamps: Times) -> tuple[float, Times]:
    """As `fit_clock`, for a recorder that stamps whole seconds and writes about a row a second."""
    fit = recorder_fit_of(stamps)
    return fit.dt, (np.arange(len(stamps)) + fit.missing_rows(stamps - stamps[0]).cumsum()) * fit.dt


def recorder_fit_of(stamps: Times) -> ClockFit:
    stamps, dt = stamps - stamps[0], 1.0
    lag = 2 * _RECORDER_REACH
    if len(stamps) > 2 * lag:
        pace = float(np.median(stamps[lag:] - stamps[:-lag])) / lag
        if pace > 0 and abs(pace - 1) > 0.02:  # an older G1000 takes 1.09 s a row
            steps = np.diff(stamps)
            ordinary = steps[np.abs(steps - pace) < 2 * max(pace, 1)]
            mean = float(ordinary.mean()) if len(ordinary) else 0.0
            dt = _simplest(mean if abs(mean - pace) < 0.1 * pace else pace, 1 / (len(stamps) * pace))
    return ClockFit(dt, _RECORDER_REACH, 2 * max(dt, 1), in_whole_seconds=True)


def run_on(stamps: Times) -> Times:
    """The stamps, still noisy, but going on where the clock starts again."""
    steps = np.diff(stamps)
    if not (steps < 0).any() or not (steps > 0).any():
        return stamps
    dt, reach, noise = _first_guess(stamps)
    starts, ahead = _breaks(stamps, dt, reach, max(dt / 2, noise))
    lost = np.zeros(len(stamps))
    lost[starts[~ahead]] = dt - steps[starts[~ahead] - 1]
    return stamps + lost.cumsum()


def _first_guess(stamps: Times) -> tuple[float, int, float]:
    """A rough `dt`, how many rows it takes to see through the noise, and that noise in seconds."""
    steps = np.diff(stamps)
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

    offset = stamps - np.arange(len(stamps)) * dt
    before = pd.Series(offset[:-1]).rolling(reach, min_periods=1)
    after = pd.Series(offset[:0:-1]).rolling(reach, min_periods=1)
    ahead = after.min().to_numpy()[::-1] - before.max().to_numpy() > least
    back = before.min().to_numpy() - after.max().to_numpy()[::-1] > least
    rows = np.flatnonzero(ahead | back)
    return rows + 1, ahead[rows]


def _stretches(rows: int, starts: NDArray[np.intp]) -> NDArray[np.intp]:
    """For each row, the number of the unbroken stretch that it lies in."""
    return np.repeat(np.arange(len(starts) + 1), np.diff([0, *starts, rows]))


def _refined(stamps: Times, dt: float, starts: NDArray[np.intp], noisy: bool) -> tuple[float, float]:
    """The least-squares `dt` of all stretches, rounded within its relative tolerance; and that."""
    stretch = _stretches(len(stamps), starts)
    sizes = np.bincount(stretch)
    x = np.arange(len(stamps), dtype=np.float64)
    y = stamps - x * dt
    x -= (np.bincount(stretch, x) / sizes)[stretch]
    y -= _medians(y, stretch)[stretch]
    if not x.any():
        return _simplest(dt, _DRIFT), _DRIFT
    wild = 5 * max(dt, float(np.quantile(np.abs(y), 0.9)))
    y[np.abs(y) > wild] = 0  # a stray stamp must not tilt the line
    tilt = float(x @ y / (x @ x))
    tolerance = max(_DRIFT, 4 * float(np.std(y - tilt * x)) / math.sqrt(x @ x) / dt)
    if noisy:
        tolerance = max(tolerance, min(_UNSEEN_LOSS, 1 / (sizes.max() * dt)))
    tolerance = min(tolerance, 0.1)
    return _simplest(dt + tilt if dt + tilt > 0 else dt, tolerance), tolerance


def _medians(values: Times, stretch: NDArray[np.intp]) -> Times:
    import pandas as pd

    return pd.Series(values).groupby(stretch).median().to_numpy()


def _simplest(dt: float, tolerance: float) -> float:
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
    offsets: Times, dt: float, starts: NDArray[np.intp], ahead: NDArray[np.bool_], reach: int
) -> Times:
    """How many rows are missing at each break, from the clock's offset just before it and just after."""
    stretch = _stretches(len(offsets), starts)
    rows = np.arange(len(offsets))
    head = rows - np.r_[0, starts][stretch] < reach
    tail = np.r_[starts, len(offsets)][stretch] - rows <= reach
    shift_s = _medians(offsets[head], stretch[head])[1:] - _medians(offsets[tail], stretch[tail])[:-1]
    return np.where(ahead & (shift_s < _CLOCK_WAS_SET_S), np.maximum(np.round(shift_s / dt), 0), 0)
