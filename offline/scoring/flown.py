"""A model's scores on real flights that it has never seen, beside a limit checker's."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ...edge.bundle import Bundle
from ...edge.catalog import Catalog
from ...stream.errors import InputError
from ...stream.injection import FAULTS
from ..fitting.fit import fit
from ..healthy import HealthyFlight
from ..progress import counting
from . import injections
from .alarms import Detection, Quiet, detection, quiet
from .evaluation import Evaluation, summarise
from .limits import LimitChecker, tune
from .outcomes import Outcome, observe
from .trials import Trial

GARMIN_KINDS = ("g3x", "g1000")  # the public flights that `generic` has been scored on in every release
_FOLDS = 4
BUDGET, FITTED_BUDGET = 0.5, 0.1  # the false alarms an hour that the limit checker is tuned to


@dataclass(frozen=True)
class Scorecard:
    """Faults of every severity. `injected` and `by_fault` begin in flight and have ten minutes to be found;
    `by_the_end` is the same faults, given the rest of the flight."""

    quiet: Quiet | None
    injected: Detection
    by_fault: dict[str, Detection]
    by_the_end: Detection
    from_the_start: Detection
    slow_drifts: Detection


@dataclass(frozen=True)
class FlightScores:
    """`limits` is None where an aircraft has no other flight to tune them on."""

    flights: tuple[str, ...]
    model: Scorecard
    limits: Scorecard | None
    false_alarms: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Fold:
    others: list[HealthyFlight]
    tested: list[HealthyFlight]


def _aircraft(flight: HealthyFlight) -> object:
    """Its channels tell it. The public flights have several of one type too, each in a folder of its own."""
    return flight.channels, flight.kind and Path(flight.name).parent


def in_context(flight: HealthyFlight) -> HealthyFlight:
    """With its blocks as a replay feeds them, from a source that has the flight's name."""
    return replace(flight, blocks=tuple(replace(b, source=flight.name) for b in flight.joined), context=())


def folds(tested: Sequence[HealthyFlight], seen: Sequence[HealthyFlight]) -> Iterable[Fold]:
    """By aircraft. Where none of its flights may serve for tuning, they take turns."""
    for aircraft in dict.fromkeys(map(_aircraft, tested)):
        own, others = ([f for f in flights if _aircraft(f) == aircraft] for flights in (tested, seen))
        count = 1 if others else min(_FOLDS, len(own))
        for turn in (own[i::count] for i in range(count)):
            yield Fold(others or [flight for flight in own if flight not in turn], turn)


def score_flights(
    bundle: Bundle,
    tested: Sequence[HealthyFlight],
    seen: Sequence[HealthyFlight],
    runs: int,
    seed: int,
    backend: str = "auto",
    fitting: bool = False,
) -> tuple[Evaluation, FlightScores]:
    """`seen` flights serve only to tune the limit checker and, with `fitting`, to fit the model."""
    judges: dict[str, tuple[Catalog, LimitChecker | None]] = {}
    catalog = Catalog([bundle], backend)
    for fold in folds(tested, seen):
        if fitting and not fold.others:
            raise InputError(f"{fold.tested[0].name}: --fit needs another flight of the same aircraft")
        if causes := catalog.misfits(fold.tested[0].blocks):
            raise InputError(f"{fold.tested[0].name}: {causes[0]}")
        budget = FITTED_BUDGET if fitting or bundle.manifest.aircraft else BUDGET
        faults = list(injections.in_flight(fold.others, 6, seed))
        limits = tune(fold.others, faults, budget) if fold.others else None
        model = Catalog([fit(fold.others, base=bundle).bundle], backend) if fitting else catalog
        judges |= dict.fromkeys((flight.name for flight in fold.tested), (model, limits))
    tested = list(map(in_context, tested))
    few = -(-runs // 3)
    sets: dict[str, Iterable[Trial]] = {
        "healthy": (Trial(flight.blocks[0], beside=flight.blocks[1:]) for flight in tested),
        "injected": injections.in_flight(tested, runs, seed, math.inf),
        "from_the_start": injections.from_the_start(tested, few, seed),
        "slow_drifts": injections.slow_drifts(tested, runs, seed),
    }
    ours, theirs = defaultdict[str, list[Outcome]](list), defaultdict[str, list[Outcome]](list)
    for kind, trial in counting(((name, t) for name, trials in sets.items() for t in trials), "runs scored"):
        model, limits = judges[trial.block.source]
        outcome = observe(model, trial)
        ours[kind].append(outcome)
        if limits:
            theirs[kind].append(replace(outcome, alarms=limits.alarms(trial.blocks), checked=1.0))
    alarms = (alarm for outcome in ours["healthy"] for alarm in outcome.alarms)
    false_alarms = tuple(f"{a.source}: {a.fault} on {a.channel} at {a.raised_s:.0f} s" for a in alarms)
    checker = _scorecard(theirs) if all(limits for _, limits in judges.values()) else None
    evaluation = summarise(bundle.manifest, [*ours["healthy"], *map(_in_time, ours["injected"])])
    return evaluation, FlightScores(tuple(judges), _scorecard(ours), checker, false_alarms)


def _in_time(outcome: Outcome) -> Outcome:
    until_s = outcome.faults[0].onset_s + injections.AFTER_ONSET_S
    return replace(outcome, alarms=tuple(alarm for alarm in outcome.alarms if alarm.raised_s < until_s))


def _scorecard(outcomes: dict[str, list[Outcome]]) -> Scorecard:
    injected = list(map(_in_time, outcomes["injected"]))
    return Scorecard(
        quiet(outcomes["healthy"]),
        detection(injected),
        {name: detection([o for o in injected if o.faults[0].name == name]) for name in FAULTS},
        detection(outcomes["injected"]),
        detection(outcomes["from_the_start"]),
        detection(outcomes["slow_drifts"]),
    )
