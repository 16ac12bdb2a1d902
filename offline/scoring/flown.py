"""A model's scores on real flights that it has never seen, beside a limit checker's."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from ...edge.bundle import Bundle
from ...edge.catalog import Catalog
from ...edge.faults import ABNORMAL, PLANT
from ...stream.errors import InputError
from ...stream.injection import FAILURES, FAULTS
from ..fitting.fit import fit
from ..healthy import HealthyFlight
from ..progress import counting
from . import injections
from .alarms import Detection, Quiet, detection, quiet
from .evaluation import Evaluation, summarise
from .limits import LimitChecker, tune
from .outcomes import Outcome, observe
from .trials import Trial

_FOLDS = 4
_BUDGET, _FITTED_BUDGET = 0.5, 0.1  # the false alarms an hour that the limit checker is tuned to


@dataclass(frozen=True)
class Failures:
    """Of the machine. `found` raised `plant` or `abnormal` on it; `blamed` ever named a sensor there."""

    runs: int
    found: int
    blamed: int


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
    failures: dict[str, Failures]


@dataclass(frozen=True)
class FlightScores:
    """`limits` is None where an aircraft has no other flight to tune them on."""

    flights: tuple[str, ...]
    model: Scorecard
    limits: Scorecard | None
    false_alarms: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class _Fold:
    others: list[HealthyFlight]
    tested: list[HealthyFlight]


def _folds(tested: Sequence[HealthyFlight], seen: Sequence[HealthyFlight]) -> Iterable[_Fold]:
    """By aircraft. Where none of its flights may serve for tuning, they take turns."""
    for channels in dict.fromkeys(flight.channels for flight in tested):
        own, others = (
            [flight for flight in flights if flight.channels == channels] for flights in (tested, seen)
        )
        count = 1 if others else min(_FOLDS, len(own))
        for turn in (own[i::count] for i in range(count)):
            yield _Fold(others or [flight for flight in own if flight not in turn], turn)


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
    for fold in _folds(tested, seen):
        if fitting and not fold.others:
            raise InputError(f"{fold.tested[0].name}: --fit needs another flight of the same aircraft")
        if causes := catalog.misfits(fold.tested[0].blocks):
            raise InputError(f"{fold.tested[0].name}: {causes[0]}")
        budget = _FITTED_BUDGET if fitting or bundle.manifest.aircraft else _BUDGET
        faults = list(injections.in_flight(fold.others, 6, seed))
        limits = tune(fold.others, faults, budget) if fold.others else None
        model = Catalog([fit(fold.others, base=bundle).bundle], backend) if fitting else catalog
        judges |= dict.fromkeys((flight.name for flight in fold.tested), (model, limits))
    # A trial is known by its source.
    tested = [replace(f, blocks=tuple(replace(block, source=f.name) for block in f.blocks)) for f in tested]
    few = -(-runs // 3)
    sets: dict[str, Iterable[Trial]] = {
        "healthy": (Trial(flight.blocks[0], beside=flight.blocks[1:]) for flight in tested),
        "injected": injections.in_flight(tested, runs, seed, math.inf),
        "from_the_start": injections.from_the_start(tested, few, seed),
        "slow_drifts": injections.slow_drifts(tested, runs, seed),
    } | {failure: injections.failures(tested, failure, runs, seed) for failure in FAILURES}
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
        {name: _failures(outcomes[name]) for name in FAILURES if outcomes[name]},
    )


def _failures(outcomes: Sequence[Outcome]) -> Failures:
    named = [{alarm.fault for fault in outcome.faults for alarm in outcome.on(fault)} for outcome in outcomes]
    fair = {PLANT, ABNORMAL}
    return Failures(
        len(named), sum(bool(names & fair) for names in named), sum(bool(names - fair) for names in named)
    )
