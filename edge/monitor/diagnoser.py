"""Turns a change in a track's evidence into alarms: what the fault is called, its size, and who shares it."""

import numpy as np
from numpy.typing import NDArray

from ...stream.channels.layout import Layout
from ...stream.channels.naming import families
from ...stream.channels.quantities import Quantity
from ...stream.ring import Ring
from ..bundle.manifest import Manifest
from ..conditioners.aircraft.conditioner import AircraftConditioner
from ..conditioners.protocol import Conditioned, Conditioner, Gauge
from ..events import PLANT, Alarm, Size
from .blame import fairly_named
from .episodes import Diagnosis, Episodes
from .evidence import Change
from .sizing import sensor_fault_size


class Diagnoser:
    """`ring` is the track's lanes. `readings` keeps pace with it: samples as read, then as expected."""

    def __init__(
        self,
        manifest: Manifest,
        channels: tuple[str, ...],
        dt: float,
        conditioner: Conditioner,
        ring: Ring,
        episodes: Episodes,
    ) -> None:
        self._manifest, self._channels, self._dt = manifest, channels, dt
        self._conditioner, self._ring, self._episodes = conditioner, ring, episodes
        self._subjects = manifest.subjects(channels)
        self.readings = Ring(ring.capacity, 2 * len(channels))

    @property
    def layout(self) -> Layout:
        if isinstance(self._conditioner, AircraftConditioner):
            return self._conditioner.layout
        count, none = len(self._channels), (-1,) * len(self._channels)
        # A user's classes mean what the user meant, so none is taken for the machine's doing.
        family, place = (none, none) if self._manifest.channels else map(tuple, families(self._channels))
        return Layout((Quantity.UNKNOWN,) * count, none, family, place)

    def note(self, samples: NDArray[np.float32], expected: NDArray[np.float32] | None) -> None:
        if expected is not None:
            self.readings.write(np.concatenate((samples, expected), axis=1))

    def diagnose(
        self, change: Change, t: float, conditioned: Conditioned, began_s: float, unbroken_rows: int
    ) -> list[Alarm]:
        """The change came at `t`, in the hops last `conditioned`, which end a run of `unbroken_rows`."""
        subject = self._subjects[change.row]
        if change.fault is None:
            return self._episodes.diagnose(subject, None, t)
        onset_s = float(max(change.onset_s, began_s))
        later_rows = (len(conditioned.doubts) - 1 - change.hop) * self._manifest.hop
        rows = min(self._manifest.encoder.window, unbroken_rows - later_rows)
        age = min(max(round((t - onset_s) / self._dt), 1), rows)

        def traces(row: int) -> tuple[NDArray, NDArray]:
            window = self.readings.window(self.readings.count - later_rows, rows)
            return window[:, row], window[:, len(self._channels) + row]

        def size(row: int, fault: str) -> Size | None:
            if isinstance(self._conditioner, Gauge):
                return self._conditioner.size(fault, self._ring.window(self._ring.count - later_rows, age))
            if conditioned.expected is None:
                return None
            unit = self._manifest.units[row] if self._manifest.units else ""
            # The pulses that need no network are those of slow gauges, which smear them.
            certain = conditioned.findings is not None and conditioned.findings[change.hop, row] >= 0
            return sensor_fault_size(fault, *traces(row), age, self._dt, unit, 20 if certain else 3)

        layout, c, fault = self.layout, change.row, change.fault
        if isinstance(self._conditioner, AircraftConditioner):
            kin = (row for row, family in enumerate(layout.family) if family == layout.family[c] >= 0)
            siblings = [traces(row)[0] for row in kin if row != c]
            partners = [row for row in layout.tied_to(c)[0] if row != c]
            partner = traces(partners[0]) if len(partners) == 1 else None
            fault = fairly_named(fault, layout.quantities[c], siblings, traces(c), self._dt, partner)
        findings = conditioned.findings  # no machine makes an impossible reading
        possible = np.ones(len(self._channels), bool) if findings is None else findings[change.hop] < 0
        close, loose = layout.tied_to(c) if subject is not None and possible[c] else ([], [])
        alarmed = (
            row for row in (*close, *loose) if row == c or self._subjects[row] in self._episodes.faults
        )
        place = {self._subjects[row]: size(row, PLANT) for row in alarmed if possible[row]}
        diagnosis = Diagnosis(fault, onset_s, change.confidence, size(c, fault))
        return self._episodes.diagnose(subject, diagnosis, t, place, [self._subjects[row] for row in loose])
