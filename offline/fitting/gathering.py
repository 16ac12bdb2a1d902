"""Flights brought to one aircraft's channels, and to an amount that can be fitted in two minutes."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from ...edge.bundle.airframe import Airframe, FittedGroup
from ...edge.conditioners.protocol import BRIDGED_ROWS
from ...edge.monitor.speeds import Speeds
from ...stream.block import Block
from ...stream.channels.abbreviations import spelled_out
from ...stream.channels.layout import layout_as_written
from ...stream.channels.units import Conversion, conversion, differ
from ...stream.errors import InputError
from ..healthy import HealthyFlight
from .learning import Flown

MOST_VALUES = 4_000_000  # readings in all: ten hours of a four-engined jet, or sixty of a piston single
MOST_FLIGHTS = 500
LEAST_ROWS = 256  # two windows
_LEAST_STRETCH_S = 600.0  # the regressions' slow averages take a few minutes to mean anything


def gather(
    flights: Iterable[HealthyFlight], least_rows: int = LEAST_ROWS, noun: str = "flight"
) -> tuple[Airframe, list[HealthyFlight], dict[str, str]]:
    """The commonest set of channels, the flights that have it under its names, and why not the others."""
    read: list[HealthyFlight] = []
    for flight in flights:
        if len(read) == MOST_FLIGHTS:
            raise InputError(f"fit takes at most {MOST_FLIGHTS} {noun}s; ten good ones are plenty")
        read.append(_thinned(flight, MOST_VALUES))
    long = [flight for flight in read if max(block.rows for block in flight.blocks) >= least_rows]
    if not long:
        where = f"{read[0].name}: too short" if read else "no log was found"
        raise InputError(f"{where}; fit needs a {noun} with at least {least_rows} samples in a row")
    votes = Counter(flight.channels for flight in long)
    typical = max(long, key=lambda flight: (votes[flight.channels], len(flight.channels), flight.hours))
    aircraft = Airframe(tuple(_group_of(blocks[0]) for blocks in typical.groups.values()))
    kept = []
    refused = {flight.name: "it is too short to learn from" for flight in read if flight not in long}
    for flight in long:
        try:
            kept.append(replace(flight, blocks=tuple(_renamed(flight, aircraft))))
        except ValueError as error:
            refused[flight.name] = str(error)
    share = MOST_VALUES / sum(map(_values, kept))
    return aircraft, [_thinned(flight, share * _values(flight)) for flight in kept], refused


def _group_of(block: Block) -> FittedGroup:
    names, units = spelled_out(block.channels), block.units or ("",) * len(block.channels)
    return FittedGroup(block.channels, units, block.dt, names if names != block.channels else ())


def _values(flight: HealthyFlight) -> int:
    return sum(block.data.size for block in flight.blocks)


def _renamed(flight: HealthyFlight, aircraft: Airframe) -> Iterator[Block]:
    """Raises a ValueError for a flight of another aircraft, or in units that do not convert."""
    fitting = [block for block in flight.blocks if not aircraft.misfit(block.channels, block.dt)]
    if not fitting:
        raise ValueError("its channels or their rates are not those of the others")
    for block in fitting:
        number, found = aircraft.match(block.channels, block.dt)
        group = aircraft.groups[number]
        data = np.full((block.rows, len(group.channels)), np.nan, np.float32)
        for theirs, ours in found.items():
            stated, unit = block.units[theirs] if block.units else "", group.units[ours]
            try:
                change = conversion(stated, unit) if differ(stated, unit) else Conversion()
            except ValueError:
                raise ValueError(f"its {group.channels[ours]} is in {stated}, not {unit}") from None
            data[:, ours] = change.scale * block.data[:, theirs] + change.offset
        yield replace(block, channels=group.channels, units=group.units, data=data)


def _thinned(flight: HealthyFlight, most_values: float) -> HealthyFlight:
    """Evenly spaced stretches of it, the same in every rate group."""
    share, end_s = most_values / _values(flight), max(block.end_s for block in flight.blocks)
    if share >= 1:
        return flight
    count = max(1, int(share * end_s / _LEAST_STRETCH_S))
    starts = (np.arange(count) + (1 - share) / 2) * end_s / count
    blocks = []
    for block, start in ((block, start) for start in starts for block in flight.blocks):
        first, last = (
            max(0, round((t - block.t0) / block.dt)) for t in (start, start + share * end_s / count)
        )
        if first < min(last, block.rows):
            blocks.append(replace(block, t0=block.t0 + first * block.dt, data=block.data[first:last].copy()))
    return replace(flight, blocks=tuple(blocks))


def flown(flight: HealthyFlight, group: FittedGroup) -> Flown:
    """The group's samples as one run, with a break at each gap; and its engines' speeds from other groups."""
    speeds, engines = Speeds(), layout_as_written(group.known_as).engines_without_speed
    for block in flight.blocks:
        speeds.post(block)
    gap = np.full((BRIDGED_ROWS + 4, len(group.channels) + len(engines)), np.nan, np.float32)
    parts = []
    for block in flight.groups.get(group.channels, ()):
        parts += [
            np.hstack((block.data, speeds.at(engines, block.t0 + block.dt * np.arange(block.rows)))),
            gap,
        ]
    rows = np.concatenate(parts or [gap])
    return rows[:, : len(group.channels)], rows[:, len(group.channels) :]
