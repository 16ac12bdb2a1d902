"""One seeded run of either plant, with the faults asked for."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ..block import Block
from ..errors import InputError
from . import actuator, sensor_faults, servo, turbofan
from .actuator import PAPER_CHANNELS, USUAL_BENCH, Bench
from .signals import RATE_HZ

FAULTS = {"eha": tuple(actuator.FAULTS), "engine": sensor_faults.FAULTS}
CHANNELS = {"eha": actuator.CHANNELS, "engine": turbofan.CHANNELS}
SERVO = "servo"  # the family of servo.py, whose channels differ from one to the next
MAX_SECONDS = 86_400  # a run is held in memory: a day of the engine takes about 3 GB to make
RATES_HZ = (10, 1000)


@dataclass(frozen=True)
class Fault:
    """A fault from `onset_s` to the end. An engine fault with no `channel` gets a seeded draw."""

    name: str
    onset_s: float
    severity: float = 0.5
    channel: str | None = None

    @property
    def row(self) -> int:
        return self.row_at(RATE_HZ)

    def row_at(self, rate_hz: float) -> int:
        return math.ceil(self.onset_s * rate_hz - 1e-6)


@dataclass(frozen=True)
class Run:
    block: Block
    faults: tuple[Fault, ...]


def simulate(
    plant: str,
    seconds: float,
    seed: int,
    faults: Sequence[Fault] = (),
    commands: NDArray[np.float64] | None = None,
    bench: Bench = USUAL_BENCH,
) -> Run:
    """Samples at 100 Hz from time 0. Until a fault begins, they are those of the healthy run.

    `commands`, one for each 10 ms, replace the seeded ones: metres, or the lever from 0 to 1.
    A `bench` gives `eha` other hardware, fewer channels or another rate.
    """
    if plant == SERVO:
        if commands is not None or bench != USUAL_BENCH:
            raise InputError("a servo makes its own commands, and has its own channels")
        return simulate_servo(seconds, seed, faults)
    if plant not in FAULTS:
        raise InputError(f"no plant called {plant!r}; choose {', '.join(FAULTS)} or {SERVO}")
    if bench != USUAL_BENCH and plant != "eha":
        raise InputError("other hardware, six channels and another rate are for eha")
    if not RATES_HZ[0] <= (rate_hz := bench.rate_hz) <= RATES_HZ[1]:
        raise InputError(f"the rate runs from {RATES_HZ[0]} to {RATES_HZ[1]} Hz, and is {rate_hz:g}")
    _check_run(seconds, math.ceil(RATE_HZ / rate_hz) / RATE_HZ, rate_hz, seed)
    rows = round(seconds * RATE_HZ)
    if commands is not None and len(commands) != rows:
        raise InputError(f"{len(commands)} commands for {rows} samples")
    channels = CHANNELS[plant][: PAPER_CHANNELS if bench.six else None]
    names = tuple(channel.name for channel in channels)
    for fault in faults:
        _check(fault, plant, names, rows)
    plant_seed, fault_seed = np.random.SeedSequence(seed).spawn(2)
    if plant == "eha":
        changes = [(fault.name, fault.row, fault.severity) for fault in faults]
        data = actuator.run(plant_seed, rows, changes, commands, bench.hardware, rate_hz)[:, : len(names)]
    else:
        data = turbofan.run(plant_seed, rows, commands)
        rng = np.random.default_rng(fault_seed)
        spare = iter(name for name in rng.permutation(names) if all(name != f.channel for f in faults))
        faults = [replace(fault, channel=fault.channel or str(next(spare))) for fault in faults]
        for fault in faults:
            column = names.index(str(fault.channel))
            readings = data[fault.row :, column]
            readings[:] = sensor_faults.corrupt(readings, channels[column], fault.name, fault.severity, rng)
    units = tuple(channel.unit for channel in channels)
    return Run(Block(plant, 0.0, 1 / rate_hz, names, data.astype(np.float32), units), tuple(faults))


def simulate_servo(
    seconds: float, seed: int, faults: Sequence[Fault] = (), number: int = 0, rate_hz: float = RATE_HZ
) -> Run:
    """One run of the servo of that number, with at most one of its causes."""
    if not 1 <= rate_hz <= 10_000:
        raise InputError(f"a servo's rate runs from 1 to 10,000 Hz, and is {rate_hz:g}")
    _check_run(seconds, 2 / rate_hz, rate_hz, seed)
    if faults[1:]:
        raise InputError("a servo has one trouble at a time")
    rows, unit = round(seconds * rate_hz), replace(servo.servo_numbered(number), rate_hz=rate_hz)
    if not faults:
        return Run(servo.run(unit, seed, rows).block, ())
    (fault,) = faults
    if fault.name not in servo.CAUSES or fault.channel is not None:
        raise InputError(f"a servo's fault takes no channel, and is one of {', '.join(servo.CAUSES)}")
    _check_size_and_onset(fault, rows, rate_hz)
    return Run(servo.run(unit, seed, rows, fault.name, fault.row_at(rate_hz), fault.severity).block, (fault,))


def _check_run(seconds: float, shortest_s: float, rate_hz: float, seed: int) -> None:
    longest_s = MAX_SECONDS * min(RATE_HZ / rate_hz, 1)
    if not shortest_s <= seconds <= longest_s:
        raise InputError(f"a run lasts from {shortest_s:g} to {longest_s:g} seconds, not {seconds:g}")
    if seed < 0:
        raise InputError(f"the seed must not be negative, and is {seed}")


def _check_size_and_onset(fault: Fault, rows: int, rate_hz: float) -> None:
    if not 0 <= fault.severity <= 1:
        raise InputError(f"severity runs from 0 to 1, and is {fault.severity:g}")
    if not (0 <= fault.onset_s < MAX_SECONDS and fault.row_at(rate_hz) < rows):
        raise InputError(f"an onset at {fault.onset_s:g} s is outside the run of {rows / rate_hz:g} s")


def _check(fault: Fault, plant: str, channels: tuple[str, ...], rows: int) -> None:
    if fault.name not in FAULTS[plant]:
        raise InputError(f"{plant} has no fault {fault.name!r}; choose from {', '.join(FAULTS[plant])}")
    _check_size_and_onset(fault, rows, RATE_HZ)
    if plant == "eha" and fault.channel is not None:
        raise InputError("an actuator fault belongs to the whole actuator, so it takes no channel")
    if fault.channel is not None and fault.channel not in channels:
        raise InputError(f"engine has no channel {fault.channel!r}; choose from {', '.join(channels)}")
