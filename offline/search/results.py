"""What an objective says of a trial, and what is made of many such results."""

import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from ...stream.errors import InputError
from ..swarm.space import Values
from .cost import Cost


@dataclass(frozen=True)
class Score:
    """Higher `fitness` is better. `curve` is the fitness at each check; `why` explains a refusal."""

    fitness: float
    state: Literal["finished", "stopped", "infeasible"] = "finished"
    curve: tuple[float, ...] = ()
    accuracy: float | None = None
    cost: Cost | None = None
    why: str = ""


# Given the values and the bars: at check i, a trial whose fitness is below bars[i] should stop.
Objective = Callable[[Values, tuple[float, ...]], Score]


def infeasible(why: str, cost: Cost | None = None) -> Score:
    return Score(-math.inf, "infeasible", cost=cost, why=why)


@dataclass(frozen=True)
class Result:
    iteration: int
    particle: int
    values: Values
    score: Score


def distinct(results: Sequence[Result]) -> list[Result]:
    """Without the repeats of values that had been tried."""
    first: dict[str, Result] = {}
    for result in results:
        first.setdefault(repr(result.values), result)
    return list(first.values())


def finished(results: Sequence[Result]) -> list[Result]:
    return [result for result in distinct(results) if result.score.state == "finished"]


def best(results: Sequence[Result]) -> Result:
    """The fittest of those that ran to the end; of equals, the first."""
    if not (candidates := finished(results)):
        raise InputError(
            f"none of the {len(results)} trials could be scored; the last: {results[-1].score.why}"
        )
    return max(candidates, key=lambda result: result.score.fitness)


def bars(results: Sequence[Result]) -> tuple[float, ...]:
    """The median fitness at each check. A trial that stopped counts on with its last."""
    curves = [result.score.curve for result in distinct(results) if result.score.curve]
    checks = max(map(len, curves), default=0)
    return tuple(statistics.median(curve[min(i, len(curve) - 1)] for curve in curves) for i in range(checks))
