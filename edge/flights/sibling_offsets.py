"""How far each channel stands from its siblings over one flight."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

_LEAST_INSTANTS = 20


@dataclass(frozen=True)
class Gap:
    """The median of the reading less its `siblings`' median. `level` is what they typically read."""

    channel: str
    siblings: tuple[str, ...]
    gap: float
    level: float


def standing_gaps(
    readings: Mapping[str, NDArray[np.float64]], siblings: Mapping[str, Sequence[str]]
) -> tuple[Gap, ...]:
    """`readings` has every channel at the same instants."""
    gaps = []
    for channel in (name for name in readings if siblings.get(name)):
        others = median_of_present(np.array([readings[name] for name in siblings[channel]]))
        known = np.isfinite(readings[channel] - others)
        if known.sum() >= _LEAST_INSTANTS:
            gap, level = np.median((readings[channel] - others)[known]), np.median(np.abs(others[known]))
            gaps.append(Gap(channel, tuple(siblings[channel]), float(f"{gap:.4g}"), float(level)))
    return tuple(gaps)


def median_of_present(readings: NDArray) -> NDArray:
    """Of channels × instants, at each instant. `nanmedian` is slower, and warns where none has a reading."""
    if not len(readings):
        return np.full(readings.shape[1], np.nan)
    ranked = np.sort(readings, axis=0)
    count, instants = np.isfinite(ranked).sum(axis=0), np.arange(ranked.shape[1])
    return (ranked[(count - 1) // 2, instants] + ranked[count // 2, instants]) / 2
