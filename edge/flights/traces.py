"""A stretch of one signal, thinned for drawing."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...stream.log import Log
from ...stream.thinning import Envelope

_COLUMNS = 400  # about two pixels each on a page


@dataclass(frozen=True, eq=False)
class Curve:
    """A NaN among `values` lifts the pen."""

    name: str
    times: NDArray[np.float64]
    values: NDArray[np.float32]


def trace_of(log: Log, channel: str, start_s: float, end_s: float) -> Curve:
    times, values = [np.empty(0)], [np.empty(0, np.float32)]
    for block in log.blocks:
        if channel in block.channels and block.t0 <= end_s and block.end_s >= start_s:
            first = max(0, int((start_s - block.t0) / block.dt))
            stop = int((end_s - block.t0) / block.dt) + 2
            values.append(block.data[first:stop, block.channels.index(channel)])
            times.append(block.t0 + np.arange(first, first + len(values[-1])) * block.dt)
    return thinned(channel, np.concatenate(times), np.concatenate(values), start_s, end_s)


def thinned(name: str, times: NDArray[np.float64], values: NDArray, start_s: float, end_s: float) -> Curve:
    """The finite values between the two times, as a line."""
    within = slice(np.searchsorted(times, start_s), np.searchsorted(times, end_s, "right"))
    times, values = times[within], values[within]
    step = float(np.median(np.diff(times[:100]))) if len(times) > 1 else 0.0
    times, values = times[np.isfinite(values)], values[np.isfinite(values)]
    if not len(times):
        return Curve(name, times, values)
    width_s = max(end_s - start_s, 1e-9) / _COLUMNS
    return Curve(name, *Envelope.of_samples(times, values).in_columns(width_s, 1.5 * step).as_line())
