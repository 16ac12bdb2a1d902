"""A healthy flight through a model, to see what it would have said."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...edge.bundle import Bundle
from ...edge.catalog import Catalog, Model
from ...edge.events import Alarm, Verdict
from ...edge.faults import LIMIT, OUTAGES, kind_of
from ...edge.monitor import Monitor
from ..healthy import HealthyFlight


@dataclass(frozen=True, eq=False)
class Rehearsal:
    """`errors` are each channel's readings less their expected values, one for each verdict."""

    bundle: Bundle
    flight: HealthyFlight
    alarms: tuple[Alarm, ...]
    checked: dict[str, float]
    errors: dict[str, NDArray[np.float64]]

    @property
    def end_s(self) -> float:
        return max(block.end_s for block in self.flight.blocks)

    def alarmed_share(self, channel: str | None) -> float:
        """Of the flight's time, under alarms that are more than pulses."""
        lasting = (a for a in self.alarms if a.channel == channel and not kind_of(a.fault).brief)
        seconds = sum((self.end_s if a.cleared_s is None else a.cleared_s) - a.onset_s for a in lasting)
        return seconds / self.end_s


def rehearse(catalog: Catalog, bundle: Bundle, flight: HealthyFlight, with_parts: bool = False) -> Rehearsal:
    """With `bundle`, on the backend of the catalog's first model, whose network it shares.

    A limit says nothing of the model, and a reading beyond one is still what the other channels imply.
    """
    model = Model(bundle, "cpu")
    model.backend = catalog.models[0].backend
    parts = [other for other in catalog.models if other.of_parts and with_parts]
    monitor = Monitor(catalog.offering([model, catalog.models[0], *parts]))
    events = monitor.feed(*(flight.joined if with_parts else flight.blocks))
    found = (event for event in events if isinstance(event, Alarm) and event.fault not in (*OUTAGES, LIMIT))
    alarms, of_parts = (
        {a.id: a for a in found if a.channel in flight.channels},
        {other.name for other in parts},
    )
    verdicts: dict[tuple[str | None, ...], list[Verdict]] = {}
    for verdict in (event for event in events if isinstance(event, Verdict) and event.model not in of_parts):
        verdicts.setdefault(verdict.channels, []).append(verdict)
    errors = {}
    for channels, said in verdicts.items():
        blocks = [block for block in flight.blocks if channels[0] in block.channels]
        times = np.concatenate([block.t0 + block.dt * np.arange(block.rows) for block in blocks])
        rows = times.searchsorted(np.array([verdict.t for verdict in said]) - blocks[0].dt / 2)
        read = np.concatenate([block.data for block in blocks])[rows.clip(max=len(times) - 1)]
        expected = np.array([verdict.reconstructed for verdict in said], float)
        for c, channel in enumerate(map(str, channels)):
            errors[channel] = read[:, blocks[0].channels.index(channel)] - expected[:, c]
    statuses = monitor.status(flight.blocks[0].source)
    checked = {status.channel: status.checked for status in statuses if status.model not in of_parts}
    return Rehearsal(bundle, flight, tuple(alarms.values()), checked, errors)
