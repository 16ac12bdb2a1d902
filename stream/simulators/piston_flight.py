"""A made-up flight of a healthy four-cylinder engine, for the demo. No model has learned from it."""

import numpy as np
from numpy.typing import NDArray

from ..block import Block

MAGNETO_CHECK_S, LEAN_SWEEP_S, CRUISE_S = 200, 900, 1300
PEAK_FLOWS = (9.4, 9.1, 9.7, 9.25)  # gal/h in the cruise, by cylinder

# At each time: speed (rpm), manifold pressure (inHg), fuel flow (gal/h), airspeed (kt), altitude (ft).
_PLAN = np.array([
    (0, 1000, 12, 2.2, 0, 400), (170, 1000, 12, 2.2, 0, 400), (175, 1800, 15, 5.2, 0, 400),
    (235, 1800, 15, 5.2, 0, 400), (240, 1000, 12, 2.2, 0, 400), (300, 1000, 12, 2.2, 0, 400),
    (305, 2700, 29, 18, 10, 400), (330, 2700, 29, 18, 80, 400), (400, 2700, 28, 17.5, 90, 1500),
    (410, 2500, 25, 15, 100, 1600), (780, 2500, 25, 15, 105, 5500), (800, 2400, 23, 12.5, 125, 5500),
    (LEAN_SWEEP_S, 2400, 23, 12.5, 138, 5500), (1100, 2400, 23, 8.3, 134, 5500),
    (1120, 2400, 23, 10.8, 137, 5500), (2000, 2400, 23, 10.8, 138, 5500), (2020, 2300, 18, 8.6, 135, 5400),
    (2400, 2300, 17, 8.4, 100, 900), (2450, 1500, 12, 3.6, 65, 400), (2470, 1000, 12, 2.2, 0, 400),
    (2600, 1000, 12, 2.2, 0, 400),
])  # fmt: skip


def piston_flight(seed: int = 1) -> Block:
    """A row a second: taxi, a magneto check, a climb, a lean sweep, the cruise and a landing."""
    rng, t = np.random.default_rng(seed), np.arange(_PLAN[-1, 0])
    rpm, pressure, flow, airspeed, altitude = (np.interp(t, _PLAN[:, 0], plan) for plan in _PLAN.T[1:])
    air = rpm * pressure / (2400 * 23)  # 1 in the cruise
    on_one = np.isin(t - MAGNETO_CHECK_S, (*range(5), *range(12, 17))).astype(float)
    # By name and unit: the true value, its noise, and the decimals that are logged.
    gauges: dict[tuple[str, str], tuple[NDArray, NDArray | float, int]] = {
        ("RPM", "rpm"): (_lagged(rpm - 90 * on_one, 0.7), 2.5, 0),
        ("MAP", "inHg"): (pressure, 0.04, 1),
        ("Fuel Flow", "gal/h"): (_lagged(flow, 1), 0.03, 1),
        ("Oil Press", "psi"): (_lagged(48 + rpm / 90, 2), 0.3, 0),
        ("Oil Temp", "°F"): (_lagged(150 + 40 * air, 250), 0.2, 0),
        ("Volts", "V"): (np.full(len(t), 14.1), 0.04, 1),
        ("IAS", "kt"): (_lagged(airspeed, 3), 0.4 * (airspeed > 0), 0),
        ("Altitude", "ft"): (_lagged(altitude, 5), 3, 0),
    }
    for n, peak_flow in enumerate(PEAK_FLOWS, 1):
        off_peak = np.hypot(flow / air / peak_flow - 1, 0.015)
        exhaust = 1130 + rng.normal(0, 12) + 340 * air**0.7 - 650 * off_peak + 90 * on_one
        head = 225 + rng.normal(0, 6) + 150 * air - 70 * off_peak
        gauges[f"EGT{n}", "°F"] = (_lagged(exhaust, 4), 0.8, 0)
        gauges[f"CHT{n}", "°F"] = (_lagged(head, 70), 0.25, 0)
    columns = [np.round(rng.normal(true, noise), places) for true, noise, places in gauges.values()]
    names, units = zip(*gauges, strict=True)
    return Block("flight", 0.0, 1.0, names, np.column_stack(columns).astype(np.float32), units=units)


def _lagged(signal: NDArray, lag_s: float) -> NDArray:
    """As a probe with this time constant follows it."""
    weights = np.exp(-np.arange(10 * lag_s) / lag_s)
    return signal[0] + np.convolve(signal - signal[0], weights / weights.sum())[: len(signal)]
