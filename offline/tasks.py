"""What there is to learn: a recipe for a model, and the runs that it is checked and scored on."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np

from ..edge.bundle import SHIPPED
from ..edge.faults import SERVO
from ..stream.errors import InputError
from .aircraft.flights import healthy_flights
from .data_options import DataOptions
from .design import Example, Recipe
from .generic.examples import Examples
from .healthy import HealthyFlight
from .labelled.study import open_study
from .parts.examples import PartExamples
from .recipes import eha, engine, generic, parts, servo
from .scoring import trials
from .scoring.injections import in_flight
from .scoring.trials import Trial

_SIMULATED = {"eha": eha.recipe, "engine": engine.recipe}  # each is named as its simulator is
_VALIDATION_SEED = 1 << 31  # far from any that `evaluate --seed` is given
_VALIDATION_RUNS = 15  # of each fault


@dataclass(frozen=True)
class Task:
    """`recipe` takes the training seed. `test` takes the runs of each fault, the healthy hours and a seed.

    `examples` takes a recipe and a count, and gives up to that many validation runs, labelled for that
    recipe and the same at every call. No run is in two of training, validation and test.
    `files` are the logs of a user's own runs, and `flights` gives the real flights of validation.
    """

    recipe: Callable[[int], Recipe]
    validation: Callable[[], Iterator[Trial]]
    test: Callable[[int, float, int], Iterator[Trial]]
    examples: Callable[[Recipe, int], Iterator[Example]]
    files: tuple[Path, ...] = ()
    flights: Callable[[], list[HealthyFlight]] = list


def open_task(data: str, options: DataOptions) -> Task:
    """`data` is a shipped model's name, or the path of labelled runs."""
    if data in SHIPPED:
        hold_out = options.hold_out if data in _SIMULATED else None
        if extra := replace(options, flights=None, hold_out=hold_out).words():
            raise InputError(
                f"{extra[0]} is for your own runs; if {data} is a folder of them, write ./{data}"
            )
        return shipped_task(data, options.flights, options.left_out)
    if options.flights:
        raise InputError("--flights is for generic, cylinder and powerplant")
    study = open_study(Path(data), options)
    return Task(
        study.recipe,
        lambda: study.trials(study.split.validation),
        lambda *_: study.trials(study.split.test),
        study.examples,
        study.files,
    )


def _drawn(recipe: Recipe, count: int) -> Iterator[Example]:
    """A simulator's seeds have 62 bits, so another stream of them meets none that training draws."""
    rng = np.random.default_rng((_VALIDATION_SEED, _VALIDATION_SEED))
    return (recipe.draw(rng) for _ in range(count))


def shipped_task(name: str, flights: Path | None = None, left_out: str | None = None) -> Task:
    if name not in SHIPPED:
        raise InputError(f"{name}: not one of the shipped models, {', '.join(SHIPPED)}")
    if name in _SIMULATED:
        return Task(
            _SIMULATED[name],
            lambda: trials.simulated_faults(name, _VALIDATION_RUNS, _VALIDATION_SEED),
            lambda runs, hours, seed: chain(
                trials.simulated_faults(name, runs, seed),
                trials.simulated_health(name, hours, seed),
                trials.simulated_pairs(name, 2 * runs, seed),
            ),
            _drawn,
        )
    if name == SERVO:  # it has scores of its own, in servos/scoring.py
        return Task(servo.recipe, lambda: iter(()), lambda *_: iter(()), _drawn)
    if flights is None:
        raise InputError(f"{name} needs real flights: name their folder with --flights (see docs/models.md)")

    def flown(split: str, runs: int, seed: int) -> Iterator[Trial]:
        found = learned(split)
        return chain(in_flight(found, runs, seed), (Trial(f.blocks[0], beside=f.blocks[1:]) for f in found))

    def learned(split: str) -> list[HealthyFlight]:
        return healthy_flights(flights, split, left_out)

    def recipe_of(seed: int) -> Recipe:
        found = learned("train")
        return generic.recipe(seed, found) if name == "generic" else parts.recipe(name, seed, found)

    def examples(recipe: Recipe, count: int) -> Iterator[Example]:
        draw = (Examples if name == "generic" else PartExamples)(recipe.manifest, learned("validation"))
        return _drawn(replace(recipe, draw=draw), count)

    return Task(
        recipe_of,
        lambda: flown("validation", _VALIDATION_RUNS, _VALIDATION_SEED),
        lambda runs, _, seed: flown("test", runs, seed),
        examples,
        flights=lambda: learned("validation"),
    )
