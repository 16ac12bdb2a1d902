"""A model for one aircraft: `generic`'s network, with what the aircraft's healthy flights teach."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...edge.bundle import SHIPPED, Bundle
from ...edge.bundle.airframe import Airframe
from ...edge.catalog import Catalog
from ...edge.events import Alarm
from ...edge.faults import kind_of
from ..healthy import HealthyFlight
from .gathering import flown, gather
from .grades import ChannelGrade, grades
from .learning import Lessons, learn
from .rehearsal import Rehearsal, rehearse
from .sensitivity import sensitised

log = logging.getLogger("aeromon")

_ODD_SHARE = 0.2  # of a flight under an alarm, beyond which the fault is no short one
_BEFORE_ONSET_ROWS, _BEFORE_DRIFT_S = 32, 180.0  # onsets are dated late by up to this
_PATIENCE = (1.1, 1.75, 2.5)  # beyond the last, a sudden fault leaves the window before it is believed
_MOST_REFITS = 3
_LEARNED = "too few flights agree to say which is right, so it was learned"


@dataclass(frozen=True, eq=False)
class Fitted:
    """`unlike` says how each odd flight differs. `faults` are the alarms whose samples were not learned.

    `alarms` are those left when each flight is replayed by a model of the others (of itself, if it is alone).
    """

    bundle: Bundle
    flights: int
    hours: float
    channels: tuple[ChannelGrade, ...]
    unlike: dict[str, str]
    faults: tuple[tuple[str, Alarm], ...]
    alarms: tuple[tuple[str, Alarm], ...]


def name_for(path: Path) -> str:
    """The file's name, unless a shipped model has it."""
    return f"{path.stem} (fitted)" if path.stem in SHIPPED else path.stem


def fit(flights: Iterable[HealthyFlight], name: str = "fitted", base: Bundle | str = "generic") -> Fitted:
    aircraft, kept, unlike = gather(flights)
    marks = tuple(mark for flight in kept for mark in sorted(flight.marks)[:4])
    aircraft = replace(aircraft, flights=tuple(Path(flight.name).name for flight in kept), fingerprints=marks)
    fitter = _Fitter(Catalog([base], "cpu"), aircraft, name)
    log.info("looking for faults in %.1f hours", sum(flight.hours for flight in kept))
    screened = [rehearse(fitter.catalog, fitter.base, flight, with_parts=True) for flight in kept]
    faults = _passing_faults(screened)
    for rehearsal in screened:
        faulty = {alarm.channel for file, alarm in faults if file == rehearsal.flight.name}
        if odd := [channel for channel in _lasting(rehearsal) if channel in faulty]:
            unlike[rehearsal.flight.name] = _oddness(rehearsal, odd)
    kept = [_without(flight, [alarm for name, alarm in faults if name == flight.name]) for flight in kept]

    log.info("learning, and trying each flight on a model of the others")
    rehearsals = fitter.relearn(kept)
    for _ in range(min(_MOST_REFITS, (len(kept) - 1) // 2)):
        worst = max(rehearsals, key=lambda r: sum(map(r.alarmed_share, _lasting(r))))
        if not (odd := _lasting(worst)):
            break
        unlike[worst.flight.name] = _oddness(worst, odd)
        # Where much of it is strange, the rest is not to be trusted either.
        cleaned = worst.flight
        for channel in worst.flight.channels if 3 * len(odd) > len(worst.flight.channels) else odd:
            cleaned = cleaned.blanked(channel)
        kept = [cleaned if flight is worst.flight else flight for flight in kept]
        rehearsals = fitter.relearn(kept)
    learned = {r.flight.name: _oddness(r, _lasting(r), _LEARNED) for r in rehearsals if _lasting(r)}
    unlike = learned | unlike
    rehearsals = fitter.quieten(rehearsals)

    bundle = sensitised(fitter.catalog, fitter.bundle(range(len(kept))), rehearsals)
    return Fitted(
        bundle, len(kept), sum(flight.hours for flight in kept), grades(aircraft, fitter.lessons, rehearsals),
        unlike, tuple(faults), tuple((r.flight.name, alarm) for r in rehearsals for alarm in r.alarms),
    )  # fmt: skip


def _passing_faults(screened: Sequence[Rehearsal]) -> list[tuple[str, Alarm]]:
    """What was found, but for departures that come in most flights: those are this aircraft's ways."""
    flights = Counter(
        c for r in screened for c in {a.channel for a in r.alarms if not kind_of(a.fault).brief}
    )
    return [
        (rehearsal.flight.name, alarm)
        for rehearsal in screened
        for alarm in rehearsal.alarms
        if kind_of(alarm.fault).unmistakable or flights[alarm.channel] <= max(1, len(screened) / 2)
    ]


def _without(flight: HealthyFlight, alarms: Sequence[Alarm]) -> HealthyFlight:
    for alarm in alarms:
        dt = next(block.dt for block in flight.blocks if alarm.channel in block.channels)
        late_s = max(_BEFORE_ONSET_ROWS * dt, 0 if kind_of(alarm.fault).sudden else _BEFORE_DRIFT_S)
        end_s = np.inf if alarm.cleared_s is None else alarm.cleared_s
        # An engine's trouble moves more gauges than the one that its alarm names.
        for channel in flight.channels if alarm.cause else [str(alarm.channel)]:
            flight = flight.blanked(channel, alarm.onset_s - late_s, end_s)
    return flight


def _lasting(rehearsal: Rehearsal) -> list[str]:
    return [channel for channel in rehearsal.checked if rehearsal.alarmed_share(channel) > _ODD_SHARE]


def _oddness(rehearsal: Rehearsal, channels: Sequence[str], outcome: str = "that was not learned") -> str:
    share = max(map(rehearsal.alarmed_share, channels))
    return f"{', '.join(channels)} would be in alarm for {min(share, 1):.0%} of it; {outcome}"


class _Fitter:
    def __init__(self, catalog: Catalog, aircraft: Airframe, name: str) -> None:
        self.catalog, self.base = catalog, catalog.models[0].bundle
        self._manifest = replace(
            self.base.manifest, name=name, aircraft=aircraft, command="aeromon fit", scores={}
        )
        self._groups, self._count = aircraft.groups, 0
        self._patience = {channel: _PATIENCE[0] for group in aircraft.groups for channel in group.channels}
        self.lessons: list[Lessons] = []

    def bundle(self, flights: Iterable[int]) -> Bundle:
        constants, chosen = dict[str, NDArray](), list(flights)
        for number, (group, lessons) in enumerate(zip(self._groups, self.lessons, strict=True)):
            experience = lessons.pooled(chosen)
            patience = np.ones(len(experience.family))
            patience[: len(group.channels)] = [self._patience[channel] for channel in group.channels]
            constants |= replace(experience, patience=patience).to_constants(number)
        return replace(self.base, manifest=self._manifest, constants=constants)

    def relearn(self, flights: Sequence[HealthyFlight]) -> list[Rehearsal]:
        self._count = len(flights)
        self.lessons = [
            learn(self.base.manifest, g, [flown(flight, g) for flight in flights]) for g in self._groups
        ]
        return [self._held_out(i, flight) for i, flight in enumerate(flights)]

    def _held_out(self, number: int, flight: HealthyFlight) -> Rehearsal:
        others = [i for i in range(self._count) if i != number]
        return rehearse(self.catalog, self.bundle(others or [number]), flight)

    def quieten(self, rehearsals: list[Rehearsal]) -> list[Rehearsal]:
        """Ask more evidence of a channel where that ends some of its alarms. The rest were faults."""

        def counts(tried: Sequence[Rehearsal]) -> Counter[str]:
            return Counter(str(alarm.channel) for rehearsal in tried for alarm in rehearsal.alarms)

        def again(tried: Sequence[Rehearsal]) -> list[Rehearsal]:
            return [self._held_out(i, r.flight) if rehearsals[i].alarms else r for i, r in enumerate(tried)]

        fewest, best = counts(rehearsals), dict(self._patience)
        for patience in _PATIENCE[1:]:
            self._patience = best | dict.fromkeys(+fewest, patience)
            found = counts(again(rehearsals)) if +fewest else fewest
            for channel in [channel for channel in fewest if found[channel] < fewest[channel]]:
                fewest[channel], best[channel] = found[channel], patience
        self._patience = best
        return again(rehearsals)
