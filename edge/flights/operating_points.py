"""The little that is kept of a flight's samples, so that it can be compared with the aircraft's others."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ...stream.channels.corrections import Role
from ...stream.channels.engines import airspeed_in
from ...stream.channels.layout import layout_of
from ...stream.channels.quantities import Quantity
from ...stream.log import Log
from ...stream.readers.columns import ColumnMeaning, context_used
from .sibling_offsets import Gap, median_of_present, standing_gaps

AT_POWER = 0.8  # of the flight's high power; a piston engine's run-up, 1,800 of 2,500 rpm, falls short
POINTS = 40
_DRIVES = (Quantity.SPEED, Quantity.FUEL_FLOW, Quantity.POWER, Quantity.GAS_TEMPERATURE)
RIG_SETTINGS = ("servo command", "load")
_CIRCUMSTANCES = ("outside temperature", "altitude", *RIG_SETTINGS)
_INSTANTS = 600  # plenty for a median, and the cost is the same for any length of log
WARM_S = 600  # at power, after which heads and oil have settled


@dataclass(frozen=True, eq=False)
class OperatingPoints:
    """The flight's time at power, cut into equal stretches, with each column's median in each.

    `values` is columns × points, and the engine is warm from the point `warm`. `swings` has each column's
    range at power, less the highest and lowest twentieth. `power` is the flight's high speed, or else fuel
    flow, power or exhaust temperature. It and the high `airspeed` are None if no channel shows them.
    """

    columns: tuple[ColumnMeaning, ...] = ()
    values: NDArray[np.float32] = field(default_factory=lambda: np.empty((0, POINTS), np.float32))
    swings: NDArray[np.float32] = field(default_factory=lambda: np.empty(0, np.float32))
    warm: int = 0
    gaps: tuple[Gap, ...] = ()
    power: float | None = None
    airspeed: float | None = None
    at_power_s: float = 0.0


def drive_channels(channels: Sequence[str]) -> list[str]:
    """Those that best show how hard the engine is working."""
    named = list(zip(channels, layout_of(channels).quantities, strict=True))
    return next((found for kind in _DRIVES if (found := [c for c, own in named if own == kind])), [])


def operating_points(log: Log, siblings: Mapping[str, Sequence[str]]) -> OperatingPoints:
    if not log.blocks:
        return OperatingPoints()
    columns = _columns(log)
    names = [column.stands_for for column in columns]
    readings = _readings(log, [column.name for column in columns])
    drive = median_of_present(readings[[names.index(name) for name in drive_channels(names)]])
    power, airspeed = _high(drive), airspeed_in(names, [column.unit for column in columns])
    at_power = readings if power is None or power <= 0 else readings[:, drive >= AT_POWER * power]
    at_power_s = log.duration_s * at_power.shape[1] / _INSTANTS
    stretches = np.array_split(at_power, POINTS, axis=1)
    ranked, last = np.sort(at_power), np.isfinite(at_power).sum(axis=1, keepdims=True) - 1
    low, high = np.take_along_axis(ranked, np.round(last * [0.05, 0.95]).astype(np.intp), axis=1).T
    return OperatingPoints(
        columns,
        np.array([median_of_present(stretch.T) for stretch in stretches], np.float32).T,
        (high - low).astype(np.float32),
        round(POINTS * WARM_S / max(at_power_s, 2 * WARM_S)),
        standing_gaps({c.name: own for c, own in zip(columns, at_power, strict=True)}, siblings),
        power,
        None if airspeed is None else _high(readings[airspeed]),
        at_power_s,
    )


def _high(readings: NDArray[np.float64]) -> float | None:
    return float(np.nanpercentile(readings, 95)) if np.isfinite(readings).any() else None


def _columns(log: Log) -> tuple[ColumnMeaning, ...]:
    """The monitored ones, and then the context that says what the conditions were."""
    monitored = set(log.channels)
    every = {}
    for block in {block.channels: block for block in (*log.blocks, *log.context)}.values():
        for name, unit in zip(block.channels, block.units or [""] * len(block.channels), strict=True):
            known = log.columns.get(name) or ColumnMeaning(name, unit, Role.CONTEXT, name)
            role = Role.MONITORED if name in monitored else Role.CONTEXT
            every[name] = ColumnMeaning(name, known.unit, role, known.stands_for, known.quantity)
    kept = monitored | context_used(list(every.values()), monitored)
    return tuple(c for c in every.values() if c.name in kept or c.quantity in _CIRCUMSTANCES)


def _readings(log: Log, channels: Sequence[str]) -> NDArray[np.float64]:
    """Channels × instants, which are spread over the time that has samples."""
    blocks = [block for block in log.blocks if block.channels == log.blocks[0].channels]
    edges = np.cumsum([0, *(block.rows for block in blocks)])
    rows = np.linspace(0, edges[-1] - 1, _INSTANTS).astype(np.intp)
    within = np.searchsorted(edges, rows, "right") - 1
    times = np.array([block.t0 for block in blocks])[within] + (rows - edges[within]) * blocks[0].dt
    places = {name: place for place, name in enumerate(channels)}
    readings = np.full((len(channels), _INSTANTS), np.nan)
    for block in (*log.blocks, *log.context):
        nearest = np.round((times - block.t0) / block.dt).astype(np.intp)
        inside = (nearest >= 0) & (nearest < block.rows)
        for name, values in zip(block.channels, block.data[nearest[inside]].T, strict=True):
            if name in places:
                readings[places[name], inside] = np.where(np.isfinite(values), values, np.nan)
    return readings
