"""A sensor track's window as it was at one hop: what a fault in it is called, and how large it is."""

import math

from ...stream.channels.quantities import Quantity
from ..events import Size
from ..faults import CAUTION, PLANT, kind_of
from .diagnosis import Diagnosis
from .rules import Traces, fairly_named, is_dropout
from .sizing import measure
from .summaries import summary_of_own_class
from .track import Track


def rounded(value: float, unit: str) -> Size | None:
    return Size(float(f"{value:.3g}"), unit) if math.isfinite(value) else None


class SensorWindow:
    """It is valid until the track's next step. A fault began at `onset_s`, or with None before the window."""

    def __init__(self, track: Track, hop: int, t: float, onset_s: float | None) -> None:
        self._track, self._later_rows = track, track.rows_since(hop)
        self._rows = min(track.manifest.encoder.window, track.unbroken_rows - self._later_rows)
        self._onset_s, self._age = t - (self._rows - 1) * track.dt, None
        if onset_s is not None:  # half a row rounds down, whatever the last bits of the times are
            age = math.ceil((t - onset_s) / track.dt - 0.500001)
            self._onset_s, self._age = onset_s, min(max(age, 1), self._rows)
        self._readings = track.recent_readings(self._rows, self._later_rows)
        self.is_possible = track.hops.findings[hop] < 0  # no machine makes an impossible reading

    def diagnosis(self, row: int, fault: str, confidence: float) -> Diagnosis:
        track = self._track
        if track.manifest.own_runs:  # a user's class means what the user meant, whatever its name
            summary = summary_of_own_class(track.subjects[row], fault)
            return Diagnosis(fault, self._onset_s, confidence, level=CAUTION, summary=summary)
        if not track.conditioner.predicts:
            lanes = track.ring.window(track.ring.count - self._later_rows, self._age or self._rows)
            size = track.conditioner.size(fault, lanes)
            return Diagnosis(fault, self._onset_s, confidence, size and rounded(size.value, size.unit))
        # A model of fixed channels has its own units, and any other gives the source's.
        units, (readings, expected) = track.manifest.units, self._traces(row)
        if not units:
            readings, expected = (track.adapter.as_sent(row, trace) for trace in (readings, expected))
        unit, shown = (units[row], units[row]) if units else ("", track.adapter.stated[row])
        # The pulses that need no network are those of slow gauges, which smear them.
        pulse_rows = 3 if self.is_possible[row] else 32
        own, error = (measure(f, readings, expected, self._age, track.dt, pulse_rows) for f in (fault, PLANT))
        return Diagnosis(
            fault,
            self._onset_s,
            confidence,
            own and rounded(own.size, f"{unit}/s" if fault == "drift" else unit),
            error=error and rounded(error.size, unit),
            reading=own.reading if own else math.nan,
            unit=shown,
        )

    def fair_name(self, row: int, fault: str) -> str:
        """Rule 11."""
        if not self._track.conditioner.knows_engines:
            return fault
        layout = self._track.conditioner.layout
        if self._age is None and layout.quantities[row] != Quantity.OIL_PRESSURE:
            return fault  # its onset, which the rule reads, has left the window
        return fairly_named(
            fault, layout.quantities[row], layout.family[row] >= 0, self._traces(row), self._track.dt
        )

    def shows_dropouts(self, row: int, found: Diagnosis) -> bool:
        if not (kind_of(found.fault).dropout and found.size and self._track.conditioner.predicts):
            return False
        readings = self._traces(row)[0]
        sent = self._track.adapter.as_sent(row, readings)
        tallest = abs((readings if self._track.manifest.units else sent) - found.reading) < 1e-6
        return is_dropout(sent[tallest], found.size.value, bool(self.is_possible[row]))

    def _traces(self, row: int) -> Traces:
        return self._readings[:, row], self._readings[:, len(self._track.channels) + row]
