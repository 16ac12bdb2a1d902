"""What a model says of a channel or of a part, before it is decided which alarm says it."""

import math
from dataclasses import dataclass, replace

from ..events import Alarm, Size
from ..faults import kind_of

_CLEARLY = 1.25  # times the size so far; one window's measurement of a steady fault varies by less


@dataclass(frozen=True)
class Diagnosis:
    """Its fields are a stored format.

    `error` is the reading less its expected value, whatever `size` measures. `reading` is in `unit`, and is
    the one that the size was measured at. A `level` or `summary` that is left out follows from the rest.
    """

    fault: str
    onset_s: float
    confidence: float
    size: Size | None = None
    reason: str | None = None
    cause: str | None = None
    part: str | None = None
    level: str = ""
    summary: str = ""
    error: Size | None = None
    reading: float = math.nan
    unit: str = ""
    beyond_s: float | None = None

    @classmethod
    def of(cls, alarm: Alarm, known: "Diagnosis | None" = None) -> "Diagnosis":
        """What the alarm says, with what else is `known` of its measurement."""
        size = None if alarm.size is None else Size(alarm.size, alarm.size_unit or "")
        told = cls(alarm.fault, alarm.onset_s, alarm.confidence, size, alarm.reason, alarm.cause, alarm.part)
        if known:
            return replace(
                told, summary=alarm.summary, error=known.error, reading=known.reading, unit=known.unit
            )
        return replace(
            told, summary=alarm.summary, error=size if kind_of(alarm.fault).sized_by_error else None
        )

    def named(self, fault: str) -> "Diagnosis":
        """The same measurement of a sensor, under another name."""
        if fault == self.fault:
            return self
        size = self.error if kind_of(fault).sized_by_error else None
        return replace(self, fault=fault, size=size, cause=None, part=None, summary="")

    def worsened_by(self, later: "Diagnosis") -> "Diagnosis":
        """With the later measurement of the same fault, if that is worse."""
        new, old, kind = later.size, self.size, kind_of(self.fault)
        if self.cause:  # a part's readings are smoothed already
            is_so = is_worse(new, old, 1.0)
        else:  # a drift or an actuator that comes back to health is measured with the other sign
            has_turned = bool(new and old and new.value * old.value < 0)
            is_so = is_worse(new, old) and (kind.sized_by_error or kind.brief or not has_turned)
        return replace(later, onset_s=self.onset_s, confidence=self.confidence) if is_so else self


def is_worse(size: Size | None, so_far: Size | None, times: float = _CLEARLY) -> bool:
    return size is not None and (so_far is None or abs(size.value) > times * abs(so_far.value))
