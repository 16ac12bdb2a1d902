"""The whole monitor's scores on real engines: troubles, sensor faults and false episodes, beside limits'."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...edge.catalog import Catalog
from ...edge.faults import ABNORMAL
from ...stream.block import Block
from ...stream.channels.engines import airspeed_in
from ...stream.errors import InputError
from ...stream.injection import FAULTS
from ..aircraft.flights import FLIGHTS, KINDS, LEARNED, SPLITS, healthy_flights, split_flights
from ..fitting.fit import fit
from ..healthy import HealthyFlight
from ..progress import counting
from .branching import Heard, between, branch, news
from .engine_troubles import EngineTrouble, engine_troubles
from .flown import BUDGET, FITTED_BUDGET, folds, in_context
from .injections import AFTER_ONSET_S, in_flight
from .judging import Run, judge_fault, judge_trouble, tell
from .limits import LimitChecker, tune
from .panel import Panel
from .signatures import CAUSES
from .tallies import Card, FalseEpisode, Rate, Tallies, TotalLosses, is_miss
from .trials import Trial

log = logging.getLogger("aeromon")

_LEAD_IN_S = 300.0  # of healthy flight that the limit checker sees before an onset, for its waits
_TUNING_RUNS = 2  # of each sensor fault, by which the limit checker's wait is chosen


@dataclass(frozen=True)
class EngineScores:
    """`limits` covers the aircraft that have another flight to tune them on, and is None if none has.

    `misses` are the trials that were not found in time, not named, or blamed on the wrong thing.
    """

    flights: tuple[str, ...]
    monitor: Card
    limits: Card | None
    false_episodes: tuple[FalseEpisode, ...]
    misses: tuple[Run, ...]


@dataclass(eq=False)
class _Results:
    troubles: list[Run] = field(default_factory=list)
    faults: list[Run] = field(default_factory=list)
    episodes: list[FalseEpisode] = field(default_factory=list)
    hours: dict[str, float] = field(default_factory=dict)

    def add(
        self,
        flight: HealthyFlight,
        usual: Sequence[Heard],
        trials: Sequence[EngineTrouble | Trial],
        heard: Sequence[Sequence[Heard]],
    ) -> None:
        self.hours[flight.kind] = self.hours.get(flight.kind, 0) + flight.hours
        urgent = sorted((h for h in usual if h.is_urgent), key=lambda h: h.at_s)
        for episode in dict.fromkeys(h.alarm.episode for h in urgent):
            own = [h for h in urgent if h.alarm.episode == episode]
            told = own[0].at_s, tuple(map(tell, own)), own[-1].alarm.summary
            self.episodes.append(FalseEpisode(flight.name, flight.kind, *told))
        for trial, alarms in zip(trials, heard, strict=True):
            if isinstance(trial, Trial):
                self.faults.append(judge_fault(flight.name, flight.kind, trial.faults[0], alarms))
            else:
                self.troubles.append(judge_trouble(flight.name, flight.kind, trial, alarms))

    def card(self) -> Card:
        counts, all_hours = Counter(episode.type for episode in self.episodes), sum(self.hours.values())
        rates = {kind: Rate(hours, counts[kind], counts[kind] / hours) for kind, hours in self.hours.items()}
        return Card(
            Tallies.of(self.troubles, CAUSES),
            TotalLosses.of(self.troubles),
            Tallies.of(self.faults, FAULTS),
            Rate(all_hours, len(self.episodes), len(self.episodes) / all_hours),
            rates,
            max(rates, key=lambda kind: rates[kind].an_hour),
        )


def flights_to_score(
    folder: Path, catalog: Catalog, split: str | None = None, left_out: str | None = None
) -> tuple[list[HealthyFlight], list[HealthyFlight]]:
    """Those to score, and others of the same aircraft that may serve to fit a model and to tune limits.

    A `split` picks among the public flights. Without one, a folder of those gives its test flights, and any
    other is taken as it is.
    """
    if split is None:
        return split_flights(folder, (catalog.chosen or catalog.models)[0].bundle.manifest, left_out)
    if split not in SPLITS:
        raise InputError(f"--split {split}: the splits are {', '.join(SPLITS)}")
    kinds = {flight.kind for flight in FLIGHTS if flight.split_without(left_out) == split} & set(KINDS)
    others = (healthy_flights(folder, other, left_out, kinds) for other in LEARNED if other != split)
    return healthy_flights(folder, split, left_out), [flight for some in others for flight in some]


def score_engines(
    catalog: Catalog,
    tested: Sequence[HealthyFlight],
    seen: Sequence[HealthyFlight] = (),
    runs: int = 20,
    seed: int = 0,
    causes: Sequence[str] = CAUSES,
    fitting: bool = False,
) -> EngineScores:
    """Put `runs` of each cause and of each sensor fault on each aircraft type among the `tested` flights.

    `seen` flights serve only to tune the limit checker and, with `fitting`, to fit a model of the aircraft.
    Where an aircraft has none, its tested flights take turns.
    """
    tested = [flight for flight in tested if _has_engine(flight)]
    if not tested:
        raise InputError(
            "none of the flights has an engine's gauges; `aeromon inspect` shows a log's channels"
        )
    judges = dict(_judges(catalog, tested, seen, seed, fitting))
    if not judges:
        raise InputError("--fit needs two flights of the same aircraft")
    flights = _typed([in_context(flight) for flight in tested if flight.name in judges])
    ours, theirs = _Results(), _Results()
    for flight, trials in counting(_trials(flights, runs, seed, causes), "flights scored"):
        monitor, checker = judges[flight.name]
        faulty = [_faulty(flight, trial) for trial in trials]
        usual, heard = branch(monitor, flight.blocks, faulty)
        ours.add(flight, usual, trials, heard)
        if checker:
            usual = _passed(checker, flight.blocks)
            heard = [news(_passed(checker, blocks), usual, onset_s) for onset_s, blocks in faulty]
            theirs.add(flight, usual, trials, heard)
    return EngineScores(
        tuple(flight.name for flight in flights),
        ours.card(),
        theirs.card() if theirs.hours else None,
        tuple(ours.episodes),
        tuple(filter(is_miss, ours.troubles + ours.faults)),
    )


def _has_engine(flight: HealthyFlight) -> bool:
    if not (found := bool(Panel(flight.joined).engines)):
        log.info("%s: skipped, since it has no engine's gauges", flight.name)
    return found


def _typed(flights: Sequence[HealthyFlight]) -> list[HealthyFlight]:
    """Flights of no known type have the same one if they have the same channels."""
    kinds: dict[frozenset[str], str] = {}
    for flight in flights:
        kinds.setdefault(flight.channels, f"like {Path(flight.name).name}")
    return [replace(flight, kind=flight.kind or kinds[flight.channels]) for flight in flights]


def _judges(
    catalog: Catalog, tested: Sequence[HealthyFlight], seen: Sequence[HealthyFlight], seed: int, fitting: bool
) -> Iterator[tuple[str, tuple[Catalog, LimitChecker | None]]]:
    """For each flight that can be scored, the models and the limits that have not learned from it."""
    for fold in folds(tested, seen):
        names, models = [flight.name for flight in fold.tested], catalog
        if fitting and not fold.others:
            log.info("%s: skipped, since --fit needs another flight of the same aircraft", names[0])
            continue
        if fitting:
            base = next(model.bundle for model in catalog.models if model.name == "generic")
            try:
                fitted = Catalog([fit(fold.others, base=base).bundle], catalog.backend).chosen
            except InputError as refusal:
                log.info("%s: skipped, since the aircraft's other flights give no fit: %s", names[0], refusal)
                continue
            models = catalog.offering([*fitted, *catalog.models])
        others = [replace(flight, blocks=_gauges(flight.joined)) for flight in fold.others]
        faults = list(in_flight(others, _TUNING_RUNS, seed))
        checker = tune(others, faults, FITTED_BUDGET if fitting else BUDGET) if others else None
        yield from ((name, (models, checker)) for name in names)


def _gauges(blocks: Iterable[Block]) -> tuple[Block, ...]:
    """Without the airspeed, which has no limit that tells of the engine."""
    kept = (
        b.only([name for c, name in enumerate(b.channels) if c != airspeed_in(b.channels, b.units)])
        for b in blocks
    )
    return tuple(block for block in kept if block.channels)


def _trials(
    flights: Sequence[HealthyFlight], runs: int, seed: int, causes: Sequence[str]
) -> Iterator[tuple[HealthyFlight, list[EngineTrouble | Trial]]]:
    """Each type gets its own draws, so that its figures do not depend on which others are scored."""
    least_hours = min(2 * AFTER_ONSET_S / 3600, max(flight.hours for flight in flights))
    for kind in dict.fromkeys(flight.kind for flight in flights):
        own = [flight for flight in flights if flight.kind == kind]
        panels, draw = [Panel(flight.blocks) for flight in own], int.from_bytes(kind.encode()) << 32 | seed
        troubles = list(engine_troubles(panels, runs, draw, causes))
        faults = list(in_flight([flight for flight in own if flight.hours >= least_hours], runs, draw))
        for flight, panel in zip(own, panels, strict=True):
            on_flight = [trouble for trouble in troubles if trouble.panel is panel]
            yield flight, [*on_flight, *(trial for trial in faults if trial.block.source == flight.name)]


def _around(blocks: Iterable[Block], onset_s: float) -> list[Block]:
    return between(blocks, onset_s - _LEAD_IN_S, onset_s + AFTER_ONSET_S)


def _faulty(flight: HealthyFlight, trial: EngineTrouble | Trial) -> tuple[float, list[Block]]:
    if isinstance(trial, Trial):
        return trial.faults[0].onset_s, _around(trial.blocks, trial.faults[0].onset_s)
    return trial.onset_s, list(map(trial.put_on, _around(flight.blocks, trial.onset_s)))


def _passed(checker: LimitChecker, blocks: Sequence[Block]) -> list[Heard]:
    """A limit cannot tell a sensor from the engine. Alarms under a minute apart are one episode."""
    heard, episode, last_s = [], 0, -float("inf")
    for alarm in sorted(checker.alarms(blocks), key=lambda alarm: alarm.raised_s):
        episode, last_s = episode + (alarm.raised_s > last_s + 60), alarm.raised_s
        heard.append(Heard(replace(alarm, fault=ABNORMAL, episode=episode, cleared_s=last_s), last_s))
    return heard
