"""Harmless ways of gauges and recorders that look like faults, put into a run that stays healthy."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ...edge.conditioners.protocol import BRIDGED_ROWS
from ...stream.channels.layout import Layout
from ...stream.channels.quantities import TEMPERATURES, Quantity
from ...stream.injection import flight_range
from ...stream.simulators.signals import lag, log_uniform, turbulence
from ..aircraft.machine import Run
from .labels import HARMLESS
from .machine import held

_STANDING_GAPS = {Quantity.HEAD_TEMPERATURE: 0.22, Quantity.GAS_TEMPERATURE: 0.1}  # of the peak, at most
_HELD = {Quantity.FUEL_PRESSURE: 0.2, Quantity.GAS_TEMPERATURE: 0.15, Quantity.OIL_PRESSURE: 0.03}  # chances


def with_quirks(run: Run, layout: Layout, dt: float, fitted: bool, rng: np.random.Generator) -> Run:
    samples = run.samples.copy()
    is_piston = Quantity.HEAD_TEMPERATURE in layout.quantities
    for values, quantity, family in zip(samples.T, layout.quantities, layout.family, strict=True):
        if not np.fmax.reduce(values) > 0:
            continue
        # These are the aircraft's ways in every flight, so a fit would have met them.
        if not fitted and layout.family.count(family) > 2 and family >= 0:
            values += (
                _standing_gap(values, _STANDING_GAPS.get(quantity, 0), rng) if rng.random() < 0.05 else 0
            )
        elif not fitted and rng.random() < _HELD.get(quantity, 0):
            values[:] = _held(values, quantity, rng)
            continue
        if rng.random() > 0.12:
            continue
        if quantity == Quantity.FUEL_PRESSURE:
            values += _pulsation(values, rng)
        elif quantity == Quantity.SPEED and is_piston:  # a propeller of fixed pitch follows the airspeed
            values += _swing(values, rng.uniform(0.01, 0.07), log_uniform(rng, 18, 120) / dt, rng)
        elif quantity in (Quantity.POWER, Quantity.OIL_PRESSURE, Quantity.FUEL_FLOW):
            values += _swing(values, rng.uniform(0.005, 0.021), log_uniform(rng, 2.2, 40), rng)
    heads = np.equal(layout.quantities, Quantity.HEAD_TEMPERATURE)
    if run.airborne is not None and heads.sum() > 1 and rng.random() < 0.45:
        samples[:, heads] *= 1 + _draughts(~run.airborne, int(heads.sum()), dt, rng)
    if fitted and rng.random() < 0.6:
        tolerance = HARMLESS * rng.random() * np.where(np.isin(layout.quantities, TEMPERATURES), 1, 1.5)
        samples *= 1 + tolerance * rng.uniform(-1, 1, len(tolerance)) ** rng.choice((1, 5))
    if rng.random() < 0.08:
        samples[rng.random(samples.shape) < 0.02] = np.nan
    run = replace(run, samples=samples)
    return _with_gaps(run, rng) if rng.random() < 0.15 else run


def _standing_gap(values: NDArray, most: float, rng: np.random.Generator) -> NDArray:
    """It opens as the engine first warms, and may narrow again at power."""
    peak = np.nanmax(values)
    shape = np.interp(values / peak, (0.13, rng.uniform(0.5, 0.75), 1), (0, 1, rng.uniform(0.5, 1.2)))
    return most * rng.uniform(-1, 1) * peak * shape


def _held(values: NDArray, quantity: Quantity, rng: np.random.Generator) -> NDArray:
    """As a display logs it that changes only for a wide move. A fuel pressure may be regulated too."""
    peak = np.nanmax(np.abs(values))
    if quantity == Quantity.FUEL_PRESSURE:
        rows = np.arange(len(values))
        values = peak * (1 - rng.uniform(0, 0.4) * np.exp(-rows / log_uniform(rng, 0.3, 3))) + 0 * values
        values *= 1 + log_uniform(rng, 0.001, 0.02) * lag(turbulence(rng, len(rows), 500), 0.05)
    return held(values.astype(float), peak * log_uniform(rng, 0.004, 0.025))


def _spell(values: NDArray, rng: np.random.Generator) -> NDArray:
    """1 for a stretch in which the reading is well up, and otherwise 0."""
    rows, begin = np.arange(len(values)), rng.integers(len(values))
    during = (rows >= begin) & (rows < begin + log_uniform(rng, 100, 2000))
    return lag(1.0 * (during & (values > 0.5 * np.nanmax(values))), log_uniform(rng, 0.1, 1))


def _swing(values: NDArray, share: float, period: float, rng: np.random.Generator) -> NDArray:
    """With an amplitude of this share of the range."""
    unsteady = rng.choice((0, 1.5)) * lag(turbulence(rng, len(values), 6 * period), 0.2)
    wave = np.sin(2 * np.pi * np.arange(len(values)) / max(period, 2.2) + unsteady)
    return share * flight_range(values) * wave * _spell(values, rng)


def _pulsation(values: NDArray, rng: np.random.Generator) -> NDArray:
    """A pump's strokes, far quicker than the rows. What the log shows of them wanders with its speed."""
    rows = len(values)
    turns = rng.random() + log_uniform(rng, 0.03, 0.4) * lag(
        turbulence(rng, rows, log_uniform(rng, 10, 200)), 0.3
    )
    size = log_uniform(rng, 0.02, 0.12) * values * np.exp(0.25 * turbulence(rng, rows, 20))
    return size * (np.sin(2 * np.pi * turns.cumsum()) + 0.3 * rng.standard_normal(rows)) * _spell(values, rng)


def _draughts(grounded: NDArray[np.bool_], heads: int, dt: float, rng: np.random.Generator) -> NDArray:
    """On the ground, each turn into or out of the wind cools other heads. Rows × heads, as shares."""
    turns = (rng.random(len(grounded)) < dt / log_uniform(rng, 150, 600)).cumsum()
    winds = log_uniform(rng, 0.02, 0.09) * rng.standard_t(5, (heads, turns[-1] + 1)).clip(-2.5, 2.5)
    rate = dt / log_uniform(rng, 80, 300)
    return np.column_stack([lag(wind[turns] * grounded * (turns > 0), rate) for wind in winds])


def _with_gaps(run: Run, rng: np.random.Generator) -> Run:
    """Rows are lost. A few missing ones stand for a long gap, since a monitor sees none of its rows."""
    kept = np.ones(len(run.samples), bool)
    for begin in rng.integers(len(kept), size=rng.integers(1, 6)):
        end = begin + round(log_uniform(rng, 2, max(len(kept) / 15, 3)))
        run.samples[begin:end], kept[begin + BRIDGED_ROWS + 2 : end] = np.nan, False
    speeds = None if run.speeds is None else run.speeds[kept]
    return Run(run.samples[kept], speeds, None if run.airborne is None else run.airborne[kept])
