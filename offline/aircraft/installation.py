"""Which of an aircraft's gauges are logged, and the machine that its flights then make."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...edge.monitor.speeds import LAG_S
from .chance import Chance, Signal
from .machine import Machine, Run
from .recorder import AIRCRAFT, Instrument, Recorder

_OIL = {"Oil Press": 1, "Oil Temp": 1}


class Flown(NamedTuple):
    """Each gauge's truth, as engines × probes × rows, and the `rows` of it that are logged."""

    truths: Mapping[str, Signal]
    airborne: NDArray[np.bool_]
    rows: slice


@dataclass(frozen=True)
class Installation:
    """`gauges` counts the probes on each engine, and `context` those of the aircraft."""

    kind: str
    engines: int
    gauges: Mapping[str, int]
    context: Mapping[str, int]
    instruments: Mapping[str, Instrument]
    dt: float
    noise: float


def fitted(
    chance: Chance, probes: Mapping[str, int], instruments: Mapping[str, Instrument]
) -> dict[str, int]:
    """Some of the gauges, always with a temperature of the engine itself."""
    heat = [word for word in probes if word in ("EGT", "ITT", "CHT", "Coolant Temp")]
    if probes.get("EGT", 0) > 2 and chance(0.08):  # a monitor of temperatures alone
        others = [word for word in ("TIT", "Oil Temp") if chance(0.4)]
        return {word: count for word, count in probes.items() if word in heat + others}
    is_full = chance(0.3)
    kept = {word: count for word, count in probes.items() if is_full or chance(instruments[word].fitted)}
    return kept if kept.keys() & heat else kept | {heat[0]: probes[heat[0]]}


def logged(chance: Chance, installation: Installation, flights: Sequence[Flown]) -> Machine:
    """Now and then only the oil's gauges, as a slower rate group that is told the engines' speeds."""
    gauges, engines, dt = dict(installation.gauges), installation.engines, installation.dt
    speed = next((word for word in ("RPM", "N2", "Ng") if word in gauges), None)
    told = 0
    if speed and gauges.keys() >= _OIL.keys() and chance(0.03 if speed == "RPM" else 0.3):
        gauges, told = {speed: 1} | _OIL, engines
    levers = {word: gauges.pop(word) for word in ("Power Lever",) if word in gauges}
    columns = dict(_columns(gauges, engines))
    monitored = len(columns)
    columns |= _columns(levers, engines)
    for word, count in installation.context.items():
        columns |= {f"{word}{probe + 1 if count > 1 else ''}": (word, 0, probe) for probe in range(count)}
    recorder = Recorder(chance, {**installation.instruments, **AIRCRAFT}, columns, installation.noise)
    runs = []
    for truths, airborne, rows in flights:
        samples = recorder.record(truths, rows)
        late = np.maximum(np.arange(len(samples)) - round(LAG_S / dt + 0.4), 0)
        speeds = samples[late, :told] if told else None
        runs.append(Run(np.ascontiguousarray(samples[:, told:]), speeds, airborne[rows]))
    return Machine(
        recorder.channels[told:], dt, tuple(runs), recorder.channels[monitored:], installation.kind
    )


def _columns(gauges: Mapping[str, int], engines: int) -> Iterator[tuple[str, tuple[str, int, int]]]:
    for word, probes in gauges.items():
        is_numbered = probes > 1 or (word == "CHT" and gauges.get("EGT", 0) > 1)
        for engine, probe in np.ndindex(engines, probes):
            yield f"Eng{engine + 1} {word}{probe + 1 if is_numbered else ''}", (word, engine, probe)
