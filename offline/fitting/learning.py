"""What each flight of one rate group teaches the conditioner."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ...edge.bundle.airframe import FittedGroup
from ...edge.bundle.manifest import Manifest
from ...edge.conditioners.aircraft.conditioner import AircraftConditioner
from ...edge.conditioners.aircraft.experience import Experience, pooled
from ...stream.channels.layout import Layout

Flown = tuple[NDArray[np.float32], NDArray[np.float32] | None]  # samples, and speeds from other groups


@dataclass(frozen=True, eq=False)
class Lessons:
    layout: Layout
    flights: tuple[Experience, ...]
    regression_of: NDArray[np.int64]

    def pooled(self, flights: Iterable[int] | None = None) -> Experience:
        return pooled(
            self.flights if flights is None else [self.flights[i] for i in flights], self.regression_of
        )


def learn(manifest: Manifest, group: FittedGroup, flights: Sequence[Flown]) -> Lessons:
    """All flights are learned with the same siblings: those that most of their samples showed."""

    def fly(flight: Flown, family: tuple[int, ...] | None) -> AircraftConditioner:
        conditioner = AircraftConditioner(
            replace(manifest, rate_hz=1 / group.dt, aircraft=None), {}, group.channels, group.known_as
        )
        if family:
            conditioner.keep_families(family)
        conditioner.process(*flight)
        return conditioner

    flown = [fly(flight, None) for flight in flights]
    votes = Counter[tuple[int, ...]]()
    for conditioner, (samples, _) in zip(flown, flights, strict=True):
        votes[conditioner.family] += len(samples)
    family = votes.most_common(1)[0][0]
    # A flight that found its siblings on the way began to learn only then.
    flown = [
        c if c.family == family and not c.regrouped else fly(f, family)
        for c, f in zip(flown, flights, strict=True)
    ]
    return Lessons(flown[0].layout, tuple(c.experience() for c in flown), flown[0].regression_of)
