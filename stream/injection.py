"""Faults for a recorded channel, which has no stated noise or range: sized by its own range."""

import numpy as np
from numpy.typing import NDArray

from .simulators import sensor_faults

FAULTS = (*sensor_faults.FAULTS, "stuck")

# Shares of the range at severities 0 and 1. A drift reaches its size in five minutes, and goes on.
_SIZES = {"bias": (0.1, 0.3), "drift": (0.2, 0.5), "spike": (0.15, 0.5), "periodic": (0.03, 0.15)}


def flight_range(values: NDArray) -> float:
    """The span of a channel, without its wildest samples."""
    low, high = np.nanpercentile(values, (1, 99))
    return float(high - low)


def inject(
    values: NDArray[np.float32],
    dt: float,
    fault: str,
    onset: int,
    severity: float,
    rng: np.random.Generator,
    span: float | None = None,
) -> NDArray[np.float32]:
    """A copy of one channel with `fault` from row `onset` on. `span` replaces the channel's own range."""
    span = flight_range(values) if span is None else span
    out = values.copy()
    tail = out[onset:]
    if fault == "open":
        tail[:] = np.nanmax(values) + span * 0.2 * 20**severity
    elif fault == "short":
        low = float(np.nanmin(values))
        tail[:] = 0 if low >= 0 and severity <= 0.7 else min(low, 0) - span * (0.2 + 2 * severity)
    elif fault == "stuck":
        tail[:] = tail[0]
    else:
        mildest, worst = _SIZES[fault]
        size = rng.choice((-1, 1)) * span * (mildest + severity * (worst - mildest))
        rows = np.arange(len(tail))
        if fault == "bias":
            tail += size
        elif fault == "drift":
            tail += size * rows * dt / 300
        elif fault == "spike":
            tail += size * sensor_faults.pulses(rng, len(tail), 10 * 20 ** rng.random())  # 10 to 200 apart
        else:
            tail += size * np.sin(2 * np.pi * rows / (2.5 * 24 ** rng.random()))  # 2.5 to 60 samples a cycle
    return out


def fail(
    values: NDArray[np.float32], dt: float, failure: str, onset: int, severity: float
) -> NDArray[np.float32]:
    """A copy of an engine's oil pressure, of all its head temperatures, or of one cylinder's gas and then
    head temperature, with the `failure` that moves them: `oil_loss`, `overheating` or `dead_cylinder`.

    From severity 0 to 1, half to all of the pressure is lost in 5 minutes to 5 seconds, and the cylinders
    gain 20 to 40% of their readings in 5 minutes to 1. A dead cylinder's gas cools by 85% with a lag of
    60 to 6 s, and its head by 65% with one of 200 to 100 s.
    """
    seconds = np.maximum(np.arange(len(values)) - onset + 1, 0)[:, None] * dt
    if failure == "oil_loss":
        change = -(0.5 + 0.5 * severity) * np.minimum(seconds / (300 / 60**severity), 1)
    elif failure == "dead_cylinder":
        change = np.expm1(-seconds / (60 / 10**severity, 200 / 2**severity)) * (0.85, 0.65)
    else:
        change = (0.2 + 0.2 * severity) * np.minimum(seconds / (300 / 5**severity), 1)
    return (values * (1 + change)).astype(np.float32)
