"""A flight's hottest head and oil, its lowest oil pressure at power, and its time above 400 °F.

They come from the rules for limits, so they pass over the same dropouts and find the same units.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from ...stream.block import Block
from ...stream.channels.abbreviations import spelled_out
from ...stream.log import Log
from ..aircraft_file import Level, Limit
from ..config import Config
from ..faults import CAUTION, WARNING
from ..words import figure, listed
from .episodes import Episodes
from .intake import Piece
from .limit_plan import plan_of
from .limit_watch import LimitQueue, LimitWatch
from .limits import NOWHERE
from .peak_readings import EnginePeaks, LimitLine, Peak, Peaks
from .speeds import Speeds, told_columns

_LEVELS = {
    "min_at_idle": "at least {} at idle",
    "min": "at least {}",
    "caution_below": "caution below {}",
    "caution_above": "caution above {}",
    "max": "at most {}",
}


def peaks_of(log: Log, config: Config | None = None) -> Peaks:
    return peaks_in(log.with_context(), config or Config())


def peaks_in(blocks: Sequence[Block], config: Config) -> Peaks:
    """For a log's blocks as the monitor is fed them."""
    watches = _watched(blocks, config)
    own = (each.engine for watch in watches for each in watch.plan.channels if each.gauge != "volts")
    names = {engine.number: engine.name for engine in own if engine}
    engines = tuple(_engine_peaks(watches, number, name) for number, name in sorted(names.items()))
    notes = [*(f"{note}." for watch in watches for note in watch.plan.notes), *_unmatched(blocks, config)]
    return Peaks(engines, (*_sentences(watches), *notes), tuple(notes), tuple(_lines(watches)))


def _engine_peaks(watches: Sequence[LimitWatch], number: int, name: str) -> EnginePeaks:
    def peak(gauge: str, field: str) -> Peak | None:
        found, sign = list(_peaks(watches, number, gauge, field)), 1 if field == "highest" else -1
        if len({each.unit for each in found}) > 1 and all(each.unit for each in found):
            return max(found, key=lambda each: sign * Level(each.value, each.unit, "").to(found[0].unit))
        return max(found, key=lambda each: (sign * each.value, -each.t_s), default=None)

    head = peak("cht", "highest")
    hot_s = (
        round(float(running["hot_s"]), 3)
        for watch in watches
        for engine, running in zip(watch.plan.engines, watch.gauges.engines, strict=True)
        if engine.number == number
    )
    oil = peak("oil_temperature", "highest"), peak("oil_pressure", "lowest")
    return EnginePeaks(name, head or peak("coolant", "highest"), *oil, max(hot_s) if head else None)


def _watched(blocks: Sequence[Block], config: Config) -> list[LimitWatch]:
    """They have read the blocks, with "at power" measured by the whole flight's highest speed."""
    speeds, pieces, queue = Speeds(), Piece.zeros(len(blocks)), LimitQueue()
    data = [np.ascontiguousarray(block.data, np.float32) for block in blocks]
    groups: dict[tuple[str, ...], LimitWatch] = {}
    for block, samples, piece in zip(blocks, data, pieces, strict=True):
        names = spelled_out([mapping.name for mapping in config.mappings(block.source, block.channels)])
        if block.channels not in groups:
            episodes = Episodes(block.source, itertools.count())  # it is told nothing
            groups[block.channels] = LimitWatch(block, plan_of(block, config), speeds, episodes)
        speeds.post(block, told_columns(block, names, block.context or ()))
        piece["address"], (piece["rows"], piece["width"]) = samples.ctypes.data, samples.shape
        piece["t0"], piece["dt"] = block.t0, block.dt
    watches = list(groups.values())
    for channels, watch in groups.items():
        own = [block.data for block in blocks if block.channels == channels]
        for engine, shaft, running in zip(
            watch.plan.engines, watch.plan.shafts, watch.gauges.engines, strict=True
        ):
            if shaft["column"] == NOWHERE:
                speed = speeds.histories[engine.number].told[1]
            else:
                speed = (
                    np.concatenate([rows[:, shaft["column"]] for rows in own]) * shaft["scale"]
                    + shaft["offset"]
                )
            held = np.minimum(speed[1:], speed[:-1])  # one wrong sample is not the highest speed
            running["top_speed"] = held[np.isfinite(held)].max(initial=0)

    def read() -> None:
        for watch in watches:
            watch.gauges.engines["hot_s"] = 0
            watch.gauges.readings[["highest", "lowest"]] = math.nan
        for number, block in enumerate(blocks):
            if groups[block.channels].plan.channels:
                queue.add(groups[block.channels], number)
        queue.run(pieces, [])

    presumed = _units(watches)
    read()
    if _units(watches) != presumed:  # the first rows were read in the wrong unit
        read()
    return watches


def _units(watches: Sequence[LimitWatch]) -> list[int]:
    return [w.unit_of(k) for w in watches for k, each in enumerate(w.plan.channels) if each.gauge != "volts"]


def _lines(watches: Sequence[LimitWatch]) -> Iterator[LimitLine]:
    for watch in watches:
        for k, (each, probe) in enumerate(zip(watch.plan.channels, watch.plan.probes, strict=True)):
            limit, unit = each.limits[watch.unit_of(k)], each.units[watch.unit_of(k)]
            for key, value in _in_force(limit, unit).items():
                logged = float((value - probe["offset"]) / probe["scale"])
                level = CAUTION if key.startswith("caution") else WARNING
                yield LimitLine(each.channel, logged, _LEVELS[key].format(figure(value, unit)), level)


def _peaks(watches: Sequence[LimitWatch], number: int, gauge: str, field: str) -> Iterator[Peak]:
    for watch in watches:
        for k, (each, found) in enumerate(zip(watch.plan.channels, watch.gauges.readings, strict=True)):
            if (
                each.engine
                and (each.engine.number, each.gauge) == (number, gauge)
                and math.isfinite(found[field])
            ):
                unit = "" if watch.is_unit_presumed(k) else each.units[watch.unit_of(k)]
                yield Peak(
                    each.channel, float(f"{found[field]:.6g}"), unit, round(float(found[f"{field}_s"]), 6)
                )


def _sentences(watches: Sequence[LimitWatch]) -> Iterator[str]:
    channels = defaultdict[str, list[str]](list)
    for watch in watches:
        for k, each in enumerate(watch.plan.channels):
            if words := _described(each.limits[watch.unit_of(k)], each.units[watch.unit_of(k)]):
                doubt = ", since the log states no unit and its readings show none" * watch.is_unit_presumed(
                    k
                )
                channels[
                    words + (doubt and f"; taken to be in {each.units[watch.unit_of(k)]}{doubt}")
                ].append(each.channel)
    return (f"{listed(names)}: {words}." for words, names in channels.items())


def _in_force(limit: Limit, unit: str) -> dict[str, float]:
    """A caution level that lies beyond its limit is never reached."""
    values = {key: level.to(unit) for key, level in limit.levels.items()}
    low, high = values.get("min", -math.inf), values.get("max", math.inf)
    return {key: v for key, v in values.items() if not key.startswith("caution") or low < v < high}


def _described(limit: Limit, unit: str) -> str:
    by_origin = defaultdict[str, list[str]](list)
    for key, value in _in_force(limit, unit).items():
        by_origin[limit.levels[key].origin].append(_LEVELS[key].format(figure(value, unit)))
    return "; ".join(f"{', '.join(levels)} ({origin})" for origin, levels in by_origin.items())


def _unmatched(blocks: Sequence[Block], config: Config) -> Iterator[str]:
    for block in blocks[:1]:
        aircraft = config.aircraft_for(block.source)
        if absent := config.unmatched_limits(block.source, {b.channels for b in blocks}):
            yield f"{aircraft.path} has limits for {listed(absent)}, but no such channel is monitored."
