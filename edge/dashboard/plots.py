"""A channel and its companions as the page's charts take them. Times are Unix times."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...stream.channels.naming import unit_of
from ...stream.thinning import Envelope
from ..events import Alarm
from ..words import label_of, unit_name
from .companions import GroupHeading

Json = dict[str, Any]


def label_and_unit(channel: str, unit: str) -> tuple[str, str]:
    """The name without its unit, and the unit as people write it."""
    if unit and unit_of(channel) == unit:
        channel = channel[: channel.rfind(unit)].rstrip(" ([") or channel
    return label_of(channel), unit_name(unit)


def charts_of(
    heading: GroupHeading,
    columns: Sequence[int],
    drawn: Envelope,
    expected: NDArray[np.float64],
    shift_s: float,
) -> list[Json]:
    """One chart of the first column, with all that share its unit; and one for each other unit.

    `drawn` has those columns, and `expected` rows of a time and a value. `shift_s` makes their times Unix.
    """
    with np.errstate(all="ignore"):  # a reading may be infinite
        t, values = drawn.as_line()
    charts, times = dict[str, Json](), numbers(t + shift_s)
    siblings = set(heading.siblings(columns[0])).intersection(columns)
    for c, line in zip(columns, values.T, strict=True):
        label, unit = label_and_unit(heading.channels[c], heading.units[c])
        axis = next((other for other in charts if other == unit or not (other and unit)), unit)
        chart = charts.setdefault(axis, {"title": label, "unit": unit, "t": times, "series": []})
        series = {"name": label, "y": numbers(line), "cylinder": heading.cylinder(c)}
        if c == columns[0]:
            series |= {"role": "reading", "name": label if siblings else "reading"}
        chart["series"].append(series | ({"role": "sibling"} if c in siblings else {}))
    first, *others = charts.values()
    if np.isfinite(expected[:, 1]).any():
        points = {"t": numbers(expected[:, 0] + shift_s), "y": numbers(expected[:, 1])}
        first["series"].append({"name": "expected", "role": "expected"} | points)
    return [first, *others]


def onset_time(alarm: Alarm) -> float:
    """A diagnosis that replaces another keeps its onset, which may be of a clock that has since restarted."""
    return min(alarm.onset_s, alarm.raised_s)


def band_of(alarm: Alarm, shift_s: float) -> Json:
    """It has no end while the alarm is open, or if that cleared only after the clock had restarted."""
    end_s = None if alarm.cleared_s is None or alarm.cleared_s < alarm.raised_s else alarm.cleared_s + shift_s
    return {"from": onset_time(alarm) + shift_s, "to": end_s, "level": alarm.level}


def numbers(values: NDArray[Any]) -> list[float | None]:
    """JSON has no NaN or infinity."""
    return [value if math.isfinite(value) else None for value in values.tolist()]
