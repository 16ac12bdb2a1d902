"""The conditioner of `generic`, and of the models that `fit` makes from it.

It joins each channel's statistics, its relations to the others and what its name says. A fitted model begins
with the experience of other flights; any other begins with nothing.
"""

import math
from operator import attrgetter
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from ....kernels.jit import part
from ....kernels.structs import by_field
from ....stream.channels.abbreviations import spelled_out
from ....stream.channels.layout import Layout, layout_as_written
from ....stream.channels.quantities import TEMPERATURES, Quantity
from ...bundle.manifest import Manifest
from ..protocol import MOST_HOPS, Conditioner
from . import (
    channel_statistics,
    circumstances,
    impossible,
    inheritance,
    marks,
    relations,
    siblings,
    standings,
)
from .channel_statistics import ChannelStatistics
from .circumstances import Circumstances
from .experience import Experience
from .impossible import Impossible
from .marks import Marks
from .relations import Relations
from .row import FIRST_LANES, CurrentRow, Lanes, begin_row, end_row
from .siblings import SiblingFinder
from .standings import Engines
from .stillness import Stillness, find_stuck

LANES = len(Lanes.FIELDS)
# The lane that says what a channel measures, and its value there.
_KINDS = {
    Quantity.SPEED: ("speed_or_lever", 1),
    Quantity.LEVER: ("speed_or_lever", -1),
    Quantity.GAS_TEMPERATURE: ("gas_or_fuel_pressure", 1),
    Quantity.FUEL_PRESSURE: ("gas_or_fuel_pressure", -1),
    Quantity.HEAD_TEMPERATURE: ("head_or_oil_pressure", 1),
    Quantity.OIL_PRESSURE: ("head_or_oil_pressure", -1),
    Quantity.OIL_TEMPERATURE: ("oil_temperature_or_flow", 1),
    Quantity.FUEL_FLOW: ("oil_temperature_or_flow", -1),
    Quantity.POWER: ("power", 1),
}
_REVIEW_S = 64.0
_ABRUPT_HEAT = 0.5  # of a temperature, in one sample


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


class AircraftConditioner(Conditioner):
    """Its row's columns are the channels (a fitted model's are all that it was fitted on), and then the speed
    of each of its `witnesses`."""

    REMEMBERED: ClassVar = {
        "family": "family", "_habits": "statistics", "_relations": "relations", "_marks": "marks",
        "_kinship": "finder", "_impossible": "impossible", "_stillness": "stillness",
        "_faulty": "stored_faulty", "_facts": "stored_facts", "_circumstances": "circumstances",
    }  # fmt: skip
    ADDED: ClassVar = ("_circumstances",)
    predicts = knows_engines = True
    lanes: int  # that its network reads
    row: CurrentRow
    impossible: Impossible
    statistics: ChannelStatistics
    relations: Relations
    marks: Marks
    circumstances: Circumstances
    engines: Engines
    finds_siblings: bool
    finder: SiblingFinder | None
    stillness: Stillness | None  # only a fitted model has it

    def __init__(
        self,
        manifest: Manifest,
        constants: dict[str, NDArray],
        channels: tuple[str, ...],
        known_as: tuple[str, ...] = (),
    ) -> None:
        """`known_as` are a fitted model's own names for the channels, and otherwise what they stand for."""
        self.lanes = LANES if manifest.encoder.lanes > FIRST_LANES else FIRST_LANES
        super().__init__(manifest, channels, self.lanes * len(channels))
        self._dt = min(max(1 / manifest.fixed_rate_hz, 1e-3), 30.0)
        self.round_hops = min(max(round(_REVIEW_S / (manifest.hop * self._dt)), 2), MOST_HOPS)
        experience, columns, names = None, np.arange(len(channels)), known_as or spelled_out(channels)
        if manifest.aircraft:
            group, found = manifest.aircraft.group_of(known_as or channels, 1 / manifest.fixed_rate_hz)
            experience, columns = Experience.from_constants(constants, group), np.array(found)
            channels, names = attrgetter("channels", "known_as")(manifest.aircraft.groups[group])
        self.stands_for = tuple(names[c] for c in columns)
        self.witnesses = layout_as_written(names).engines_without_speed
        self._columns, self.learns_health = (*channels, *self.witnesses), not experience
        self._named = _with_witnesses(layout_as_written(names), self.witnesses)
        if experience and len(experience.family) != len(self._named.family):
            raise ValueError("its experience is of other channels")
        self._layout = siblings.regrouped(self._named, experience.family) if experience else self._named
        self.row = CurrentRow(len(self._named.family), columns)
        self.stored_faulty, self.stored_facts = self.row.status["is_faulty"], by_field(self.row.facts)
        self.impossible = Impossible(self._named.quantities, self._dt)
        self.abrupt_shares[np.isin(self._named.quantities, TEMPERATURES)[columns]] = _ABRUPT_HEAT
        self.engines = Engines(self._named, columns)
        self.statistics = ChannelStatistics(manifest, self._layout.family, self._layout.place, self._dt)
        self.relations, self.marks = Relations(self._layout, self._dt), Marks(self._layout)
        self.circumstances = Circumstances(self._layout, manifest.hop, self._dt)
        self.finds_siblings, self.stillness = not experience, None
        self.finder = None if experience else SiblingFinder(self._named, self.round_hops)
        if experience:
            self.statistics.assume(experience.habits)
            self.relations.assume(experience.moments)
            self.patience, self.suspicion = experience.patience[columns], experience.suspicion[columns]
            self.stillness = Stillness(self.patience, self.layout.quantities, manifest.hop)
        lanes = self.row.lanes
        lanes["rate"], lanes["fitted"] = 0.5 * math.log(max(self._dt, 0.01)), bool(experience)
        for c, quantity in enumerate(self._named.quantities):
            if quantity in _KINDS:
                lanes[_KINDS[quantity][0]][c] = _KINDS[quantity][1]

    @classmethod
    def start(
        cls,
        manifest: Manifest,
        constants: dict[str, NDArray],
        channels: tuple[str, ...],
        known_as: tuple[str, ...],
    ) -> Self:
        return cls(manifest, constants, channels, known_as)

    @property
    def family(self) -> tuple[int, ...]:
        return self._layout.family

    @family.setter
    def family(self, family: tuple[int, ...]) -> None:
        """Other siblings make other quantities, so their relations are learned afresh."""
        if not all(-1 <= number < 2 * len(family) for number in family):
            raise ValueError("a family's number is out of range")
        if self.relations.fitted and family != self._layout.family:
            raise ValueError("a fitted model's families cannot change")
        if family != self._layout.family:
            self._layout = siblings.regrouped(self._named, family)
            self.statistics.regroup(self._layout.family, self._layout.place)
            self.circumstances.regroup(self._layout)
            self.relations, self.marks = Relations(self._layout, self._dt), Marks(self._layout)

    @property
    def regrouped(self) -> bool:
        return self._layout is not self._named

    @property
    def layout(self) -> Layout:
        """Of the channels, with the siblings found so far."""
        return Layout(*(tuple(each[c] for c in self.row.columns) for each in vars(self._layout).values()))

    @property
    def regression_of(self) -> NDArray[np.int64]:
        return self.relations.slots["regression"]

    def experience(self) -> Experience:
        """What this flight has taught, which ends it."""
        patience, suspicion = np.ones(len(self.family)), np.zeros(len(self.family))
        return Experience(self.family, self.statistics.lasting, self.relations.finish(), patience, suspicion)

    def inherit(self, earlier: Self) -> set[str]:
        names = self._columns, earlier._columns
        same = inheritance.match(*names)
        if self.finder and earlier.finder:
            self.family = inheritance.carried_families(
                self._named.family, earlier._named.family, earlier.family, same
            )
            inheritance.carry_finder(self.finder, earlier.finder, *names)
        inheritance.carry(self.row.facts, earlier.row.facts, same)
        inheritance.carry(self.row.status, earlier.row.status, same)
        inheritance.carry(self.marks.marks, earlier.marks.marks, same)
        inheritance.carry(self.circumstances.histories, earlier.circumstances.histories, same)
        inheritance.carry(self.impossible.watches, earlier.impossible.watches, same)
        inheritance.carry_relations(self.relations, earlier.relations, *names)
        if self.stillness and earlier.stillness:
            channels = inheritance.match(self.channels, earlier.channels)
            inheritance.carry(self.stillness.spells, earlier.stillness.spells, channels)
        return inheritance.carry_statistics(self.statistics, earlier.statistics, *names)

    def keep_families(self, family: tuple[int, ...]) -> None:
        self.family, self.finds_siblings = family, False

    @staticmethod
    @part
    def condition(aircraft: "AircraftConditioner") -> bool:
        if aircraft.hops.opening and not _review(aircraft):
            return False
        if aircraft.hops.fresh:
            impossible.resume(aircraft.impossible)
            channel_statistics.resume(aircraft.statistics)
            marks.resume(aircraft.marks)
            circumstances.resume(aircraft.circumstances)
        for t in range(aircraft.hops.count * aircraft.hop):
            _condition(aircraft, t)
        return True

    def rebuild(self) -> None:
        assert self.finder
        self.family = self.finder.regroup(self.family, self.row)


@part
def _review(aircraft: AircraftConditioner) -> bool:
    """Heed the alarms that stand. False if the families must change first, which they do not during one.

    It is done only as a round opens, so that how samples were cut cannot change when an alarm is heeded.
    """
    row, is_alarmed = aircraft.row, False
    for k in range(len(row.columns)):
        row.status[row.columns[k]].is_faulty = aircraft.hops.alarmed[k]
        is_alarmed |= aircraft.hops.alarmed[k]
    if (
        aircraft.finds_siblings
        and siblings.review(aircraft.finder, row, aircraft.relations.family)
        and not is_alarmed
    ):
        return False
    channel_statistics.distrust(aircraft.statistics, row)
    relations.distrust(aircraft.relations, row)
    return True


@part
def _condition(aircraft: AircraftConditioner, t: int) -> None:
    row, hops, h = aircraft.row, aircraft.hops, t // aircraft.hop
    begin_row(row, hops, t)
    impossible.sift(aircraft.impossible, row)
    channel_statistics.observe(aircraft.statistics, row)
    relations.relate(aircraft.relations, row)
    marks.mark(aircraft.marks, row)
    standings.write_speeds(aircraft.engines, row)
    if aircraft.lanes > FIRST_LANES:
        circumstances.write_swings(aircraft.circumstances, row)
        if t % aircraft.hop == 0:
            circumstances.follow(aircraft.circumstances, aircraft.statistics, row)
    if (t + 1) % aircraft.hop == 0:
        if aircraft.finds_siblings:
            siblings.note(aircraft.finder, row)
        standings.find_standings(aircraft.engines, row, aircraft.relations.family, hops.standings[h])
        for k in range(len(row.columns)):
            if aircraft.relations.fitted:
                find_stuck(aircraft.stillness, row, k, hops.standings[h, k])
            hops.findings[h, k] = row.status[row.columns[k]].finding
    end_row(row, hops, t, h, aircraft.lanes)
