"""Which of a log's channels are drawn together, and which charts a report opens with."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from ...stream.channels.corrections import Role
from ...stream.channels.engines import Gauge, engines_of
from ...stream.channels.servos import servos_of
from ...stream.log import Log
from ..store.channel_lists import stated_unit
from ..words import label_of, listed, unit_name

SENSORS, CONTEXT, OTHERS = KINDS = ("Sensors", "Context", "Other columns")
_MOST_OPEN, _MOST_LINES = 8, 9
# In the order of the page.
_TITLES = {
    Gauge.GAS: "Exhaust gas",
    Gauge.HEAD: "Cylinder heads",
    Gauge.SPEED: "Speed",
    Gauge.POWER: "Power",
    Gauge.FUEL_FLOW: "Fuel flow",
    Gauge.OIL_PRESSURE: "Oil pressure",
    Gauge.OIL_TEMPERATURE: "Oil temperature",
    Gauge.AIRSPEED: "Airspeed",
    Gauge.FAN: "Fan or propeller",
    Gauge.LEVER: "Lever",
    Gauge.TURBINE_INLET: "Turbine inlet",
    Gauge.FUEL_PRESSURE: "Fuel pressure",
    Gauge.VOLTS: "Bus voltage",
}


@dataclass(frozen=True)
class ChartLine:
    channel: str
    label: str
    cylinder: int | None = None


@dataclass(frozen=True)
class Panel:
    """One chart. Its `kind` is one of `KINDS`."""

    title: str
    unit: str
    kind: str
    lines: tuple[ChartLine, ...]
    is_open: bool = False


def panels_of(
    log: Log, units: Mapping[str, str], siblings: Mapping[str, Sequence[str]], in_findings: Sequence[str]
) -> tuple[Panel, ...]:
    """Every channel of `units` is in one. Those `in_findings` come first, in their order."""
    kinds = _kinds(log, units)
    groups = list(_of_parts(log, [name for name in units if kinds[name] != OTHERS], units))
    for one in sorted(units, key=lambda name: KINDS.index(kinds[name])):
        alike = sorted({one, *siblings.get(one, ())} & units.keys())
        groups += ("", list(map(_line, alike))), ("", [_line(one)])
    panels = []
    for title, unit, lines in _each_once(groups, units):
        kind = min((kinds[line.channel] for line in lines), key=KINDS.index)
        # What stands for power may be a manifold pressure, a torque or a pressure ratio.
        is_titled = title and lines[1:] and title != _TITLES[Gauge.POWER]
        named = title if is_titled else listed([line.label for line in lines], 3)
        panels.append(Panel(named, unit, kind, lines, is_open=bool(title) or kind == SENSORS))
    ranks = {name: rank for rank, name in enumerate(dict.fromkeys(in_findings))}
    panels.sort(key=lambda panel: min(ranks.get(line.channel, len(ranks)) for line in panel.lines))
    return tuple(
        replace(panel, is_open=place < _MOST_OPEN and (panel.is_open or _shows(panel, ranks)))
        for place, panel in enumerate(panels)
    )


def _kinds(log: Log, channels: Iterable[str]) -> dict[str, str]:
    monitored, context = set(log.channels), {name for block in log.context for name in block.channels}
    context |= {name for name, column in log.columns.items() if column.role == Role.CONTEXT}
    return {
        name: SENSORS if name in monitored else CONTEXT if name in context else OTHERS for name in channels
    }


def _each_once(
    groups: Iterable[tuple[str, list[ChartLine]]], units: Mapping[str, str]
) -> Iterator[tuple[str, str, tuple[ChartLine, ...]]]:
    """A title, a unit and its lines. A channel goes in the first group that has room for it."""
    placed = set[str]()
    for title, lines in groups:
        alike = defaultdict[str, list[ChartLine]](list)
        for line in lines:
            if line.channel not in placed and len(own := alike[_unit(line.channel, units)]) < _MOST_LINES:
                own.append(line)
                placed.add(line.channel)
        yield from ((title, unit, tuple(own)) for unit, own in alike.items())


def _of_parts(
    log: Log, channels: Sequence[str], units: Mapping[str, str]
) -> Iterator[tuple[str, list[ChartLine]]]:
    """An engine's cylinders go together, so do the like gauges of engines, and so does a servo's travel."""
    names = [log.columns[name].stands_for if name in log.columns else name for name in channels]
    stated = [units[name] for name in channels]
    engines = engines_of(names, stated)
    for gauge, title in _TITLES.items():
        for engine in engines:
            numbers = {c: own.number for own in engine.cylinders for c in (own.gas, own.head)}
            if probes := sorted((c for c in engine.columns(gauge) if c in numbers), key=numbers.__getitem__):
                whose = f" of {engine.named}" if engines[1:] else ""
                yield f"{title}{whose}", [_line(channels[c], numbers[c]) for c in probes]
        yield title, [_line(channels[c]) for engine in engines for c in engine.columns(gauge)]
    for servo in servos_of(names, stated):
        travel = (*(() if servo.is_error else servo.commands), servo.response, servo.twin)
        yield servo.name.capitalize(), [_line(channels[c]) for c in travel if c is not None]
        yield from ((channels[c], [_line(channels[c])]) for c in servo.columns())


def _line(channel: str, cylinder: int | None = None) -> ChartLine:
    return ChartLine(channel, label_of(channel), cylinder)


def _unit(channel: str, units: Mapping[str, str]) -> str:
    return unit_name(stated_unit(channel, units[channel]))


def _shows(panel: Panel, channels: Collection[str]) -> bool:
    return any(line.channel in channels for line in panel.lines)
