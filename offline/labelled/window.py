"""How many samples one verdict of a user's model sees."""

from collections.abc import Sequence

import numpy as np

from ...stream.errors import InputError
from .run import Run

SHORTEST, LONGEST = 32, 8192
_USUAL = 256
_LONGEST_CYCLE = 2048
_REPEATS = 0.7  # the autocorrelation at which a signal counts as a cycle
_RUNS_HEARD = 30


def choose_window(training: Sequence[Run], every: Sequence[Run], seconds: float | None) -> int:
    """By default whole cycles of the machine, so that each window shows the same motions, within half a run.

    Raises an InputError for a run that could not fill it.
    """
    dt = training[0].block.dt
    if seconds is None:
        most = int(np.median([run.unbroken_rows for run in training])) // 2
        cycle = _cycle(training, min(most, _LONGEST_CYCLE))
        window = cycle * min(-(-_USUAL // cycle), most // cycle) if cycle else min(_USUAL, most)
        window = max(window, SHORTEST)
    elif not SHORTEST <= (window := round(seconds / dt)) <= LONGEST:
        raise InputError(
            f"--window {seconds:g}: at this rate it must be {SHORTEST * dt:.4g} to {LONGEST * dt:.4g} s"
        )
    needed = window + window // 4  # a window ends only at a hop, and an alarm takes a few
    if short := [run for run in every if run.unbroken_rows < needed]:
        run = min(short, key=lambda run: run.unbroken_rows)
        fits = run.unbroken_rows * 4 // 5 - 1
        advice = f", or give --window {fits * dt:.4g}" if fits >= SHORTEST else ""
        others = f" (so are {len(short) - 1} more)" if short[1:] else ""
        raise InputError(
            f"{run.name}: too short{others}: it has {run.unbroken_rows} unbroken samples"
            f"{' after its onset' if run.onset else ''}, and a window of {window * dt:.4g} s needs {needed}; "
            f"leave it out{advice}"
        )
    return window


def _cycle(runs: Sequence[Run], longest: int) -> int | None:
    """The period in samples of the channel that repeats best, if any does."""
    heard = [run.block.data for run in runs if run.block.rows >= 2 * longest > SHORTEST]
    curves = []
    for data in heard[:: len(heard) // _RUNS_HEARD + 1]:
        x = data[: 8 * longest].astype(float)
        x = np.nan_to_num(x - np.nansum(x, axis=0) / np.maximum(np.isfinite(x).sum(axis=0), 1))
        sums = np.fft.irfft(np.abs(np.fft.rfft(x, 2 * len(x), axis=0)) ** 2, axis=0)[: longest + 1]
        energy = np.cumsum(x**2, axis=0)
        head, tail = energy[::-1], energy[-1] - energy + x**2
        curves.append(sums / (np.sqrt(head * tail)[: longest + 1] + 1e-30))
    if not curves:
        return None
    curve = np.mean(curves, axis=0)
    curve[np.minimum.accumulate(curve, axis=0) > 0] = 0  # until a signal has turned, it is only slow
    best = curve[:, curve.max(axis=0).argmax()]
    peaks = (best[1:-1] >= np.maximum(best[:-2], best[2:])) & (best[1:-1] > max(_REPEATS, 0.98 * best.max()))
    return int(peaks.argmax()) + 1 if peaks.any() else None
