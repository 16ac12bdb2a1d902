"""The engines and cylinders that a group's channels tell of, and the role of each channel in them."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache

from .abbreviations import has_engine, spelled_out
from .layout import SHARED, cylinder_of, layout_of, side_of
from .naming import key_of, unit_of
from .quantities import description_of, quantity_of, terms_of
from .roles import flight_quantity_of
from .vocabulary import LEFT, NOT_A_SENSOR, RIGHT, TURBINE, Quantity


class Gauge(IntEnum):
    SPEED = 0  # of the crankshaft, or of a turbine's core
    FAN = 1  # a turbine's other spools, or its propeller
    FUEL_FLOW = 2
    POWER = 3  # manifold pressure, torque or pressure ratio
    LEVER = 4
    GAS = 5
    HEAD = 6  # or the coolant
    OIL_PRESSURE = 7
    OIL_TEMPERATURE = 8
    TURBINE_INLET = 9  # of a turbocharger, where the cylinders have their own probes
    FUEL_PRESSURE = 10
    # These are the aircraft's, and each of its engines has them.
    AIRSPEED = 11  # or failing that, the ground speed
    VOLTS = 12


# An engine with none of these, and no cylinders, is not judged.
_TELLING = tuple(
    set(Gauge) - {Gauge.LEVER, Gauge.GAS, Gauge.TURBINE_INLET, Gauge.FUEL_PRESSURE, Gauge.AIRSPEED}
)
_GAUGES = {
    Quantity.SPEED: Gauge.SPEED,
    Quantity.FUEL_FLOW: Gauge.FUEL_FLOW,
    Quantity.POWER: Gauge.POWER,
    Quantity.LEVER: Gauge.LEVER,
    Quantity.GAS_TEMPERATURE: Gauge.GAS,
    Quantity.HEAD_TEMPERATURE: Gauge.HEAD,
    Quantity.OIL_PRESSURE: Gauge.OIL_PRESSURE,
    Quantity.OIL_TEMPERATURE: Gauge.OIL_TEMPERATURE,
    Quantity.FUEL_PRESSURE: Gauge.FUEL_PRESSURE,
}
_DESCRIBED = {"speed": Gauge.SPEED, "fuel flow": Gauge.FUEL_FLOW, "fuel pressure": Gauge.FUEL_PRESSURE}
_NOT_THE_ENGINES = rf"\b(?:{NOT_A_SENSOR}|gear ?box|start|condition|mixture|prop\w* lever|net|gross)\b"
_CORE = r"\bn[23gh]\d?\b|\bcore"
_MOST_BUSES = 2


@dataclass(frozen=True)
class Cylinder:
    """The columns of its probes."""

    number: int
    gas: int | None
    head: int | None


@dataclass(frozen=True)
class Engine:
    """`gauges` has the columns of each role that it has. `name` is for people, as in "left engine"."""

    number: int
    name: str
    is_turbine: bool
    gauges: Mapping[Gauge, tuple[int, ...]]
    cylinders: tuple[Cylinder, ...]

    def columns(self, *gauges: Gauge) -> list[int]:
        return [c for gauge in gauges or self.gauges for c in self.gauges.get(gauge, ())]

    def name_of(self, cylinder: Cylinder) -> str:
        return f"cylinder {cylinder.number}" + (f" of {self.named}" if self.name != "engine" else "")

    @property
    def named(self) -> str:
        """As it stands within a sentence."""
        return self.name if self.name[-1].isdigit() else f"the {self.name}"


def engines_of(channels: Sequence[str], units: Sequence[str] | None = None) -> tuple[Engine, ...]:
    """Empty unless the names are those of an engine that burns fuel."""
    return _engines_of(tuple(channels), tuple(units or ("",) * len(channels)))


def airspeed_in(channels: Sequence[str], units: Sequence[str] | None = None) -> int | None:
    """The column of the first airspeed, or failing that of the first ground speed."""
    told = [flight_quantity_of(name, units[c] if units else "") for c, name in enumerate(channels)]
    return next((told.index(wanted) for wanted in ("airspeed", "ground speed") if wanted in told), None)


def compared_cylinders(engine: Engine) -> tuple[Cylinder, ...]:
    """All of them, if their probes have siblings to be compared with."""
    counts = [sum(getattr(own, probe) is not None for own in engine.cylinders) for probe in ("gas", "head")]
    return engine.cylinders if max(counts) > 1 else ()


def part_columns(kind: str, channels: Sequence[str], units: Sequence[str] | None = None) -> tuple[int, ...]:
    """What the model of a "cylinder", or else of an engine, reads; empty if there is no such part."""
    engines = engines_of(channels, units)
    if kind == "cylinder":
        has_parts = any(map(compared_cylinders, engines))
    else:
        # Exhausts with nothing beside them may be one engine's cylinders, or as many turbines.
        has_parts = any(engine.cylinders or engine.columns(*_TELLING) for engine in engines)
    return tuple(sorted({c for engine in engines for c in engine.columns()})) if has_parts else ()


@lru_cache(maxsize=256)
def _engines_of(written: tuple[str, ...], units: tuple[str, ...]) -> tuple[Engine, ...]:
    names = spelled_out(written)
    is_piston = any(term.piston for name in names for term in terms_of(name))
    is_turbine = not is_piston and any(re.search(rf"\b(?:{TURBINE})\d?\b", key_of(name)) for name in names)
    if not (is_turbine or has_engine(written) or airspeed_in(names, units) is not None):
        return ()
    told = [flight_quantity_of(name, unit or unit_of(name)) for name, unit in zip(names, units, strict=True)]
    roles = {c: role for c, name in enumerate(names) if (role := _gauge_of(name, told[c])) is not None}
    shared = {Gauge.VOLTS: tuple(c for c, what in enumerate(told) if what == "voltage")[:_MOST_BUSES]}
    shared[Gauge.AIRSPEED] = () if (c := airspeed_in(names, units)) is None else (c,)
    sensors = [written[c] for c in roles]
    members = defaultdict[int, dict[int, Gauge]](dict)
    for (c, role), number in zip(roles.items(), layout_of(sensors).engines, strict=True):
        if number != SHARED:
            members[number][c] = role
    engines = []
    for number, own in sorted(members.items()):
        numbers = {} if is_turbine else {c: cylinder_of(written[c], sensors) for c in own}
        cylinders = _cylinders(own, {c: n for c, n in numbers.items() if n is not None})
        gauges = _gauges(own, names, is_turbine, cylinders) | {
            g: found for g, found in shared.items() if found
        }
        side = side_of(written[next(iter(own))], sensors) if set(members) == {LEFT, RIGHT} else None
        name = f"{'left' if side == LEFT else 'right'} engine" if side == number else f"engine {number}"
        is_alone = len(members) == 1 and number == 1
        engines.append(Engine(number, "engine" if is_alone else name, is_turbine, gauges, cylinders))
    return tuple(engines)


def _gauge_of(name: str, flight_quantity: str) -> Gauge | None:
    if flight_quantity or re.search(_NOT_THE_ENGINES, key_of(name)):
        return None
    return _GAUGES.get(quantity_of(name), _DESCRIBED.get(description_of(name)))


def _cylinders(roles: Mapping[int, Gauge], numbers: Mapping[int, int]) -> tuple[Cylinder, ...]:
    probes = {(number, roles[c]): c for c, number in sorted(numbers.items(), reverse=True)}
    found = sorted({number for number, role in probes if role in (Gauge.GAS, Gauge.HEAD)})
    return tuple(Cylinder(n, probes.get((n, Gauge.GAS)), probes.get((n, Gauge.HEAD))) for n in found)


def _gauges(
    roles: Mapping[int, Gauge], names: Sequence[str], is_turbine: bool, cylinders: Sequence[Cylinder]
) -> dict[Gauge, tuple[int, ...]]:
    exhausts = {cylinder.gas for cylinder in cylinders} - {None}
    speeds = [c for c, role in roles.items() if role == Gauge.SPEED]
    core = next((c for c in speeds if is_turbine and re.search(_CORE, key_of(names[c]))), None)
    gauges = defaultdict[Gauge, tuple[int, ...]](tuple)
    for c, role in roles.items():
        if role == Gauge.GAS and exhausts and c not in exhausts:
            role = Gauge.TURBINE_INLET
        elif role == Gauge.SPEED and core not in (None, c):
            role = Gauge.FAN
        if role != Gauge.LEVER or not cylinders:  # a throttle says little without the mixture
            gauges[role] += (c,)
    return dict(gauges)
