"""What each engine was doing in a healthy run, which says where a trouble can begin and where it can show."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...stream.channels.engines import Engine, Gauge
from ..aircraft.machine import Run

# The first of these that an engine has, and the share of its highest reading from which it is at power.
_AT_POWER = (
    (Gauge.FUEL_FLOW, 0.33),
    (Gauge.POWER, 0.6),
    (Gauge.FAN, 0.6),
    (Gauge.SPEED, 0.75),
    (Gauge.GAS, 0.85),
)
_RUNNING = ((Gauge.SPEED, 0.15), (Gauge.GAS, 0.4), (Gauge.FUEL_FLOW, 0.03), (Gauge.OIL_PRESSURE, 0.25))


@dataclass(frozen=True, eq=False)
class Phases:
    """By row."""

    running: NDArray[np.bool_]
    airborne: NDArray[np.bool_]
    at_power: NDArray[np.bool_]


def highest(readings: NDArray) -> float:
    known = np.sort(readings[np.isfinite(readings)])
    return max(float(known[len(known) * 97 // 100]), 1e-9) if len(known) else 1.0


def phases_of(run: Run, engine: Engine, place: int) -> Phases:
    """`place` is the engine's among the run's `speeds`."""
    readings = {gauge: np.fmax.reduce(run.samples[:, own], axis=1) for gauge, own in engine.gauges.items()}
    if run.speeds is not None and Gauge.SPEED not in readings:
        readings[Gauge.SPEED] = run.speeds[:, place]

    def above(choices: tuple[tuple[Gauge, float], ...]) -> NDArray[np.bool_]:
        found = (
            readings[gauge] > share * highest(readings[gauge])
            for gauge, share in choices
            if gauge in readings
        )
        return next(found, np.ones(len(run.samples), bool))

    running, at_power, airborne = above(_RUNNING), above(_AT_POWER), run.airborne
    if airborne is None and Gauge.AIRSPEED in readings:
        airborne = readings[Gauge.AIRSPEED] > max(0.4 * highest(readings[Gauge.AIRSPEED]), 45)
    airborne = running & (at_power if airborne is None else airborne)
    return Phases(running, airborne, at_power & airborne)
