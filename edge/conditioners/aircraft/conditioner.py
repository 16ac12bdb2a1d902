"""The conditioner of `generic`, and of the models that `fit` makes from it.

It joins each channel's habits, its relations to the others and what its name says. A fitted model begins with
the experience of other flights; any other begins with nothing.
"""

import math

import numpy as np
from numpy.typing import NDArray

from ....stream.channels.layout import Layout, layout_of
from ....stream.channels.quantities import Quantity
from ...bundle.manifest import Manifest
from ..protocol import MOST_HOPS, Conditioned
from . import channel_statistics, marks, relations
from .experience import Experience
from .impossible import Impossible
from .siblings import Kinship, regrouped
from .standings import standings
from .stillness import Stillness

_SPEED, _SPEED_TREND, _RATE, _FITTED, _KIND = range(marks.LANES, marks.LANES + 5)
LANES = _KIND + 5
# Two quantities share a lane, as +1 and −1.
_KINDS = (
    Quantity.SPEED, Quantity.LEVER, Quantity.GAS_TEMPERATURE, Quantity.FUEL_PRESSURE,
    Quantity.HEAD_TEMPERATURE, Quantity.OIL_PRESSURE, Quantity.OIL_TEMPERATURE, Quantity.FUEL_FLOW,
    Quantity.POWER,
)  # fmt: skip
_REVIEW_S = 64.0


def _with_witnesses(layout: Layout, engines: tuple[int, ...]) -> Layout:
    """A speed for each of these engines, after the channels."""
    families = list(zip(layout.family, layout.engines, strict=True))
    shared = {
        f for f, engine in families if f >= 0 and any(f == g and engine != other for g, other in families)
    }
    places = {engine: place for (f, engine), place in zip(families, layout.place, strict=True) if f in shared}
    return Layout(
        layout.quantities + (Quantity.SPEED,) * len(engines),
        layout.engines + engines,
        layout.family + (max(layout.family) + 1 if len(engines) > 1 else -1,) * len(engines),
        layout.place + tuple(places.get(engine, -1) for engine in engines),
    )


class AircraftConditioner:
    """Its own columns are the channels (a fitted model's are all that it was fitted on), and then the speed
    of each of `witnesses`, the engines whose speed another rate group may have."""

    REMEMBERED = (
        "family", "_habits", "_relations", "_marks", "_kinship", "_impossible", "_stillness", "_faulty",
        "_facts",
    )  # fmt: skip

    def __init__(self, manifest: Manifest, constants: dict[str, NDArray], channels: tuple[str, ...]) -> None:
        self.width, self._manifest = LANES * len(channels), manifest
        self._dt = min(max(1 / manifest.fixed_rate_hz, 1e-3), 30.0)
        self.review_hops = min(max(round(_REVIEW_S / (manifest.hop * self._dt)), 2), MOST_HOPS)
        experience, self._columns = None, np.arange(len(channels))
        if manifest.aircraft:
            group, columns = manifest.aircraft.group_of(channels, 1 / manifest.fixed_rate_hz)
            experience, self._columns = Experience.from_constants(constants, group), np.array(columns)
            channels = manifest.aircraft.groups[group].channels
        self.witnesses = layout_of(channels).engines_without_speed
        self._named = _with_witnesses(layout_of(channels), self.witnesses)
        count, self._fitted = len(self._named.family), experience is not None
        self._layout = regrouped(self._named, experience.family) if experience else self._named
        self._habits = channel_statistics.Habits(manifest, self._layout.family, self._layout.place, self._dt)
        self._relations = relations.Relations(self._layout, manifest.hop, self._dt)
        self._marks = marks.Marks(self._layout)
        self._kinship = None if experience else Kinship(self._named, self.review_hops)
        self._impossible = Impossible(self._named.quantities, manifest.hop, self._dt)
        self._faulty, self._facts = np.zeros(count, bool), np.zeros((4, count))
        self.patience = np.ones(len(self._columns))
        if experience:
            self._habits.assume(experience.habits)
            self._relations.assume(experience.moments)
            self.patience = experience.patience[self._columns]
        self._stillness = Stillness(self._columns, self.patience, manifest.hop) if experience else None
        self._speeds, self._constant = self._engine_speeds(), self._constant_lanes()
        self._quantities = np.array(self._named.quantities)

    def _engine_speeds(self) -> NDArray[np.int64]:
        """For each channel, another column with its engine's speed, or −1."""
        engines, quantities = self._named.engines, self._named.quantities
        speeds = [c for c, quantity in enumerate(quantities) if quantity == Quantity.SPEED]
        own = ([s for s in speeds if engines[s] == engines[c] and s != c] for c in self._columns)
        return np.array([found[-1] if found else -1 for found in own])

    def _constant_lanes(self) -> NDArray[np.float32]:
        lanes = np.zeros((LANES - _RATE, len(self._columns)), np.float32)
        lanes[0], lanes[_FITTED - _RATE] = 0.5 * math.log(max(self._dt, 0.01)), self._fitted
        for c, quantity in enumerate(self._named.quantities[column] for column in self._columns):
            if quantity in _KINDS:
                lane, second = divmod(_KINDS.index(quantity), 2)
                lanes[_KIND - _RATE + lane, c] = -1 if second else 1
        return lanes

    @property
    def family(self) -> tuple[int, ...]:
        return self._layout.family

    @family.setter
    def family(self, family: tuple[int, ...]) -> None:
        """Other siblings make other quantities, so their relations are learned afresh."""
        if not all(-1 <= number < 2 * len(family) for number in family):
            raise ValueError("a family's number is out of range")
        if family != self._layout.family:
            self._layout = regrouped(self._named, family)
            self._habits.regroup(self._layout.family, self._layout.place)
            self._relations = relations.Relations(self._layout, self._manifest.hop, self._dt)
            self._marks = marks.Marks(self._layout)

    @property
    def regrouped(self) -> bool:
        return self._layout is not self._named

    @property
    def layout(self) -> Layout:
        """Of the channels, with the siblings found so far."""
        return Layout(*(tuple(part[c] for c in self._columns) for part in vars(self._layout).values()))

    @property
    def regression_of(self) -> NDArray[np.int64]:
        return self._relations.regression_of

    def experience(self) -> Experience:
        """What this flight has taught, which ends it."""
        return Experience(
            self.family, self._habits.lasting, self._relations.finish(), np.ones(len(self.family))
        )

    def keep_families(self, family: tuple[int, ...]) -> None:
        self.family, self._kinship = family, None

    def review(self, faulty: NDArray[np.bool_]) -> None:
        self._faulty[self._columns] = faulty
        if self._kinship:
            scale = self._facts[channel_statistics.SCALE]
            family = self._kinship.review(self.family, scale, scale * self._facts[channel_statistics.GRAIN])
            self.family = self.family if faulty.any() else family
        self._habits.distrust(self._faulty)
        self._relations.distrust(self._faulty)

    def resume(self) -> None:
        self._habits.resume()
        self._marks.resume()
        self._impossible.resume()

    def process(self, samples: NDArray[np.float32], speeds: NDArray[np.float32] | None = None) -> Conditioned:
        rows, count, hop = len(samples), len(self._faulty), self._manifest.hop
        readings = np.full((rows, count), np.nan, np.float32)
        readings[:, self._columns] = samples
        if speeds is not None:
            readings[:, count - len(self.witnesses) :] = speeds
        findings = self._impossible.sift(readings)
        lanes = np.zeros((rows, LANES, count), np.float32)
        observed = self._habits.process(readings, lanes)
        departed = self._relations.process(observed, self._fitted, lanes)
        self._marks.process(readings, observed, lanes)
        steady, own = observed.facts[:, channel_statistics.STEADY], self._columns
        self._facts[:] = observed.facts[-1]
        if self._kinship:
            self._kinship.note(steady[hop - 1 :: hop])
        running = np.isfinite(steady[:, self._speeds]) & (self._speeds >= 0) & ~self._faulty[self._speeds]
        speed = np.where(running, lanes[:, channel_statistics.SHARE_OF_PEAK, self._speeds], -1)
        trend = running * lanes[:, relations.TREND, self._speeds]
        stand = standings(
            lanes, speed, departed, own, self._speeds, self._quantities, self._relations.family, hop
        )
        findings = findings.take(own, 1)
        if self._stillness:
            self._stillness.add_findings(lanes, observed.facts, speed, stand, self._faulty, findings)
        if len(own) < count or self._fitted:
            lanes = lanes.take(own, axis=2)
        lanes[:, _SPEED], lanes[:, _SPEED_TREND], lanes[:, _RATE:] = speed, trend, self._constant
        return Conditioned(
            lanes.reshape(rows, self.width), observed.doubts.take(own, 1), observed.expected.take(own, 1),
            stand, findings,
        )  # fmt: skip
