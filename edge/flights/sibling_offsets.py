"""How far each channel stands from its siblings over one flight, while the engine is at power."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...stream.channels.layout import layout_of
from ...stream.channels.quantities import Quantity
from ...stream.log import Log

AT_POWER = 0.8  # of the flight's high power; a piston engine's run-up, 1,800 of 2,500 rpm, falls short
_DRIVES = (Quantity.SPEED, Quantity.FUEL_FLOW, Quantity.POWER)
_INSTANTS = 600  # plenty for a median, and the cost is the same for any length of log
_LEAST_INSTANTS = 20


@dataclass(frozen=True)
class Gap:
    """The median of the reading less its `siblings`' median. `level` is what they typically read."""

    channel: str
    siblings: tuple[str, ...]
    gap: float
    level: float


@dataclass(frozen=True)
class StandingGaps:
    """`power` is the flight's high speed, fuel flow or power; None if no channel shows it."""

    channels: tuple[Gap, ...] = ()
    power: float | None = None


def drive_channels(channels: Sequence[str]) -> list[str]:
    """Those that best show how hard the engine is working."""
    named = list(zip(channels, layout_of(channels).quantities, strict=True))
    return next((found for kind in _DRIVES if (found := [c for c, own in named if own == kind])), [])


def standing_gaps(log: Log, siblings: Mapping[str, Sequence[str]]) -> StandingGaps:
    if not any(siblings.values()):
        return StandingGaps()
    readings = _readings(log)
    drive = _median([readings[name] for name in drive_channels(log.channels)])
    power = float(np.nanpercentile(drive, 95)) if np.isfinite(drive).any() else None
    at_power = np.ones(_INSTANTS, bool) if power is None else drive >= AT_POWER * power
    gaps = []
    for channel in (name for name in log.channels if siblings.get(name)):
        others = _median([readings[name] for name in siblings[channel]])
        known = at_power & np.isfinite(readings[channel] - others)
        if known.sum() >= _LEAST_INSTANTS:
            gap, level = np.median((readings[channel] - others)[known]), np.median(np.abs(others[known]))
            gaps.append(Gap(channel, tuple(siblings[channel]), float(f"{gap:.4g}"), float(level)))
    return StandingGaps(tuple(gaps), power)


def _readings(log: Log) -> dict[str, NDArray[np.float64]]:
    """Every channel at the same instants, which are spread over the time that has samples."""
    blocks = [block for block in log.blocks if block.channels == log.blocks[0].channels]
    edges = np.cumsum([0, *(block.rows for block in blocks)])
    rows = np.linspace(0, edges[-1] - 1, _INSTANTS).astype(np.intp)
    within = np.searchsorted(edges, rows, "right") - 1
    times = np.array([block.t0 for block in blocks])[within] + (rows - edges[within]) * blocks[0].dt
    readings = {name: np.full(_INSTANTS, np.nan) for name in log.channels}
    for block in log.blocks:
        nearest = np.round((times - block.t0) / block.dt).astype(np.intp)
        inside = (nearest >= 0) & (nearest < block.rows)
        for name, values in zip(block.channels, block.data[nearest[inside]].T, strict=True):
            readings[name][inside] = np.where(np.isfinite(values), values, np.nan)
    return readings


def _median(series: Sequence[NDArray[np.float64]]) -> NDArray[np.float64]:
    return median_of_present(np.array([*series, np.full(_INSTANTS, np.nan)]))  # there may be no series


def median_of_present(readings: NDArray) -> NDArray:
    """Of channels × instants, at each instant. `nanmedian` is slower, and warns where none has a reading."""
    ranked = np.sort(readings, axis=0)
    count, instants = np.isfinite(ranked).sum(axis=0), np.arange(ranked.shape[1])
    return (ranked[(count - 1) // 2, instants] + ranked[count // 2, instants]) / 2
