"""How well each channel of a fitted aircraft can be checked."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...edge.bundle.airframe import Airframe
from ...stream.injection import flight_range
from .learning import Lessons
from .rehearsal import Rehearsal

# The error that is rarely passed, as a share of range: the mildest bias, and five minutes of drift.
_WELL, _FAIRLY = 0.1, 0.25


@dataclass(frozen=True)
class ChannelGrade:
    """`typical` and `rare` are the median and 99th percentile of the expected value's error, in `unit`."""

    channel: str
    unit: str
    siblings: int
    checked: float
    typical: float | None
    rare: float | None
    range: float
    grade: str


def grades(
    aircraft: Airframe, lessons: Sequence[Lessons], rehearsals: Sequence[Rehearsal]
) -> tuple[ChannelGrade, ...]:
    found = []
    for group, taught in zip(aircraft.groups, lessons, strict=True):
        blocks = [block for r in rehearsals for block in r.flight.groups.get(group.channels, ())]
        readings, family = np.concatenate([block.data for block in blocks]), taught.layout.family
        for c, (channel, unit) in enumerate(zip(group.channels, group.units, strict=True)):
            errors = np.abs(np.concatenate([r.errors.get(channel, np.empty(0)) for r in rehearsals]))
            errors = errors[np.isfinite(errors)]
            siblings = family.count(family[c]) - 1 if family[c] >= 0 else 0
            checked = np.average(
                [r.checked.get(channel, 0) for r in rehearsals], weights=[r.flight.hours for r in rehearsals]
            )
            span = flight_range(readings[:, c]) if len(errors) else 0.0
            typical, rare = np.percentile(errors, (50, 99)).tolist() if span else (None, None)
            if rare is None:
                grade = "not at all"
            elif len(group.channels) == 1 or rare > _FAIRLY * span:
                grade = "sudden or large faults only"
            else:
                grade = "well" if rare < _WELL * span else "fairly"
            found.append(ChannelGrade(channel, unit, siblings, float(checked), typical, rare, span, grade))
    return tuple(found)
