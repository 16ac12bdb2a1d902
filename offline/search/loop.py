"""Flies a swarm over named ranges, scoring each iteration's trials in any order."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict

from ...stream.errors import InputError
from ..swarm.pso import Swarm, SwarmSettings
from ..swarm.space import Space, Values, decode, encode
from .journal import Journal
from .results import Objective, Result, Score, bars, finished

log = logging.getLogger("aeromon")

# Given trials and the bars, yields each trial's index and score as it finishes.
Runner = Callable[[Sequence[Values], tuple[float, ...]], Iterator[tuple[int, Score]]]


def in_process(objective: Objective) -> Runner:
    """Runs trials here, one after another. `cluster.on_workers` runs them on Dask."""
    return lambda trials, bars: enumerate(objective(values, bars) for values in trials)


def run_search(
    space: Space,
    runner: Runner,
    settings: SwarmSettings,
    *,
    start: Values | None = None,
    journal: Journal | None = None,
    prune: bool = True,
) -> list[Result]:
    """Every trial, by iteration and particle. `start` is tried first, as it is, even if out of range.

    The bars come from earlier iterations only, so the results do not depend on which trial finishes first.
    Values that have been tried are not tried again, and nor are those in the `journal`.
    """
    if journal:
        journal.agree({**asdict(settings), "space": repr(space), "start": start, "prune": prune})
    saved = {(result.iteration, result.particle): result for result in (journal.read() if journal else ())}
    total = settings.particles * settings.iterations
    if saved:
        log.info("resuming after %d of %d trials", len(saved), total)
    swarm = Swarm(len(space), settings, encode(space, start) if start else None)
    results: list[Result] = []
    for iteration in range(settings.iterations):
        trials = [decode(space, position) for position in swarm.ask()]
        if start and iteration == 0:
            trials[0] = {name: start[name] for name in space}
        if any(r.values != trials[r.particle] for r in saved.values() if r.iteration == iteration):
            raise InputError(f"{journal and journal.folder}: its trials are not those of this search")
        known = {repr(r.values): r.score for r in saved.values() if r.iteration <= iteration}
        for particle, score in _scores(trials, known, runner, bars(results) if prune else ()):
            if (iteration, particle) not in saved:
                saved[iteration, particle] = Result(iteration, particle, trials[particle], score)
                if journal:
                    journal.add(saved[iteration, particle])
                log.info("trial %d of %d: %s", len(saved), total, _describe(score, list(saved.values())))
        results += [saved[iteration, particle] for particle in range(len(trials))]
        swarm.tell([result.score.fitness for result in results[-len(trials) :]])
    return results


def _scores(
    trials: list[Values], known: dict[str, Score], runner: Runner, bars: tuple[float, ...]
) -> Iterator[tuple[int, Score]]:
    """Each particle and its score, running only what is new, and that once."""
    waiting: dict[str, list[int]] = {}
    for particle, values in enumerate(trials):
        if repr(values) in known:
            yield particle, known[repr(values)]
        else:
            waiting.setdefault(repr(values), []).append(particle)
    groups = list(waiting.values())
    for index, score in runner([trials[group[0]] for group in groups], bars) if groups else ():
        for particle in groups[index]:
            yield particle, score


def _describe(score: Score, results: list[Result]) -> str:
    if score.state == "infeasible":
        return f"infeasible, as {score.why}"
    words = [f"fitness {score.fitness:.4f}"]
    if score.accuracy is not None:
        words.append(f"{score.accuracy:.2%} right")
    if score.cost:
        words.append(f"{score.cost.multiply_adds:,} multiply-adds")
    if score.state == "stopped":
        words.append("stopped early")
    leading = max((result.score.fitness for result in finished(results)), default=score.fitness)
    return f"{', '.join(words)}; best {leading:.4f}"
