"""Runs with known faults, put through the whole monitor, and what an operator would have seen."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..edge.catalog import Catalog
from ..edge.events import Alarm
from ..edge.monitor import Monitor
from ..stream import injection
from ..stream.block import Block
from ..stream.simulators.scenario import FAULTS, Fault, simulate
from .seeds import scoring_seed

MIN_SEVERITY = 0.3
_SECONDS_AFTER_ONSET = {"eha": 90, "engine": 30}
_ONSET_S = (20, 40)
HEALTHY_RUN_S = 300  # a new unit, day and flight condition this often
_FLIGHT_AFTER_ONSET_S = 600


@dataclass(frozen=True)
class Outcome:
    """One run. `first` is the first alarm after the onset; `others` are on other channels or before it."""

    fault: Fault | None
    hours: float
    checked: float
    first: Alarm | None
    others: tuple[Alarm, ...]


def observe(catalog: Catalog, block: Block, fault: Fault | None) -> Outcome:
    monitor = Monitor(catalog, verdicts=False)
    raised = [e for e in monitor.feed(block) if isinstance(e, Alarm) and e.cleared_s is None]
    own = [a for a in raised if fault and a.raised_s >= fault.onset_s and a.channel == fault.channel]
    checked = float(np.mean([status.checked for status in monitor.status(block.source)]))
    others = tuple(alarm for alarm in raised if alarm not in own)
    return Outcome(fault, block.rows * block.dt / 3600, checked, own[0] if own else None, others)


def simulated_faults(plant: str, runs_each: int, seed: int) -> Iterator[tuple[Block, Fault]]:
    """Runs of each fault, at severities from MIN_SEVERITY to 1."""
    rng = np.random.default_rng(seed)
    for name in FAULTS[plant] * runs_each:
        fault = Fault(name, round(rng.uniform(*_ONSET_S), 2), rng.uniform(MIN_SEVERITY, 1))
        run = simulate(plant, fault.onset_s + _SECONDS_AFTER_ONSET[plant], scoring_seed(rng), [fault])
        yield run.block, run.faults[0]


def simulated_health(plant: str, hours: float, seed: int) -> Iterator[Block]:
    rng = np.random.default_rng((seed, 1))
    for _ in range(round(hours * 3600 / HEALTHY_RUN_S)):
        yield simulate(plant, HEALTHY_RUN_S, scoring_seed(rng)).block


def injected_faults(flights: Sequence[Block], runs_each: int, seed: int) -> Iterator[tuple[Block, Fault]]:
    """Each sensor fault, on any channel of any flight, from somewhere in the middle half of it."""
    rng = np.random.default_rng(seed)
    airborne = [flight for flight in flights if flight.rows * flight.dt > 2 * _FLIGHT_AFTER_ONSET_S]
    for name in injection.FAULTS * runs_each:
        flight = airborne[rng.integers(len(airborne))]
        c, severity = rng.integers(len(flight.channels)), rng.random()
        onset = int(rng.integers(flight.rows // 4, flight.rows * 3 // 4))
        data = flight.data.copy()
        data[:, c] = injection.inject(data[:, c], flight.dt, name, onset, severity, rng)
        block = replace(flight, data=data[: onset + round(_FLIGHT_AFTER_ONSET_S / flight.dt)])
        yield block, Fault(name, flight.t0 + onset * flight.dt, severity, flight.channels[c])
