"""A real flight's gauges, under the words and in the units that made-up flights have."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ...stream.block import Block
from ...stream.channels.engines import Engine, Gauge, engines_of
from ...stream.channels.units import conversion, differ
from ..healthy import HealthyFlight
from .chance import Signal
from .recorder import AIRCRAFT, PISTON, TURBINE, Instrument

_EITHER = {
    Gauge.GAS: "EGT",
    Gauge.FUEL_FLOW: "Fuel Flow",
    Gauge.OIL_PRESSURE: "Oil Press",
    Gauge.OIL_TEMPERATURE: "Oil Temp",
    Gauge.AIRSPEED: "IAS",
    Gauge.VOLTS: "Volts",
}
_TURBINE_WORDS = _EITHER | {Gauge.SPEED: "N2", Gauge.FAN: "N1", Gauge.LEVER: "PLA"}
_PISTON_WORDS = _EITHER | {
    Gauge.SPEED: "RPM",
    Gauge.POWER: "MAP",
    Gauge.LEVER: "Power Lever",
    Gauge.HEAD: "CHT",
    Gauge.TURBINE_INLET: "TIT",
    Gauge.FUEL_PRESSURE: "Fuel Press",
}
_FLYING_KT, _FLYING_RPM, _SPELL_S = 45.0, 2000.0, 30


@dataclass(frozen=True, eq=False)
class Readings:
    """One unbroken stretch. Each gauge is engines × probes × rows. Those of slower groups are `repeated`."""

    dt: float
    gauges: dict[str, Signal]
    instruments: dict[str, Instrument]
    repeated: dict[str, float]  # the seconds between their own samples
    airborne: NDArray[np.bool_]


@lru_cache(maxsize=128)
def readings_of(flight: HealthyFlight) -> list[Readings]:
    blocks = flight.joined
    fastest = min(block.dt for block in flight.blocks)
    return [
        _readings(block, [other for other in blocks if other.dt > fastest and other.t0 < block.end_s])
        for block in blocks
        if block.dt == fastest
    ]


def _readings(fast: Block, slower: list[Block]) -> Readings:
    is_turbine = engines_of(fast.channels, fast.units)[0].is_turbine
    instruments = (TURBINE if is_turbine else PISTON) | AIRCRAFT
    gauges, repeated = _gauges(fast, is_turbine, instruments), {}
    for block in slower:
        rows = ((fast.t0 - block.t0 + fast.dt * np.arange(fast.rows)) / block.dt).astype(int)
        for word, values in _gauges(block, is_turbine, instruments).items():
            gauges[word], repeated[word] = _without_dropouts(values).take(rows, -1, mode="clip"), block.dt
    return Readings(fast.dt, gauges, instruments, repeated, _airborne(gauges, fast.dt))


def _gauges(block: Block, is_turbine: bool, instruments: dict[str, Instrument]) -> dict[str, Signal]:
    """Adds to `instruments` those of a single engine's channels that have no role in it."""
    engines, units = engines_of(block.channels, block.units), block.units or ("",) * len(block.channels)
    columns = [_columns(engine, _TURBINE_WORDS if is_turbine else _PISTON_WORDS) for engine in engines]
    if len(engines) == 1:
        taken = {c for own in columns[0].values() for c in own}
        for c in sorted(set(range(len(units))) - taken):
            word = block.channels[c].split(" [")[0]
            columns[0][word], instruments[word] = (c,), Instrument(units[c], (0.01, 0.1), (0.1,), fitted=0.6)
    gauges = {}
    for word, first in columns[0].items():
        values = block.data.T[np.array([own[word] for own in columns])].astype(float)
        if differ(units[first[0]], instruments[word].unit):
            change = conversion(units[first[0]], instruments[word].unit)
            values = change.scale * values + change.offset
        gauges[word] = values
    return gauges


def _columns(engine: Engine, words: dict[Gauge, str]) -> dict[str, tuple[int, ...]]:
    columns = {words[gauge]: own for gauge, own in engine.gauges.items()}
    if "Fuel Press" in columns:
        columns["Fuel Press"] = columns["Fuel Press"][-1:]
    if "CHT" in columns and not engine.cylinders:
        columns["Coolant Temp"] = columns.pop("CHT")
    return columns


def _without_dropouts(values: Signal) -> Signal:
    """Samples that the recorder lost are faults, and must not be learned as healthy."""
    usual = np.median(sliding_window_view(np.pad(values, ((0, 0), (0, 0), (3, 3)), "edge"), 7, -1), -1)
    return np.where(usual - values > 0.2 * np.nanmax(usual), usual, values)


def _airborne(gauges: dict[str, Signal], dt: float) -> NDArray[np.bool_]:
    """Without an airspeed: from the first spell of high RPM to the last, which leaves out the approach."""
    rows = round(_SPELL_S / dt)

    def held(state: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Wherever it lasts for a spell."""
        ends = np.convolve(state, np.ones(rows))[: len(state)] == rows
        return np.convolve(ends, np.ones(rows))[rows - 1 :] > 0

    if "IAS" in gauges:  # the top of a loop is slow too
        return ~held(np.pad(~(gauges["IAS"][0, 0] > _FLYING_KT), rows, "edge"))[rows:-rows]
    fast = held(gauges["RPM"][0, 0] > _FLYING_RPM)
    return np.maximum.accumulate(fast) & np.maximum.accumulate(fast[::-1])[::-1]
