"""MSPSO against PSO, random search and Optuna's TPE, at equal numbers of evaluations."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from rich.table import Table

from ...edge.terminal.console import table
from ...stream.errors import InputError
from ..progress import counting
from .functions import LANDSCAPES
from .pso import STRATEGIES, Swarm, SwarmSettings
from .strategies import Array

_Function = Callable[[Array], Array]
_SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Budget:
    """Each of the `optimisers` gets particles × iterations evaluations."""

    dimensions: int
    particles: int
    iterations: int
    optimisers: tuple[str, ...]


@dataclass(frozen=True)
class Race:
    """`errors` has each optimiser's least value, seed by seed. `winners` has the one with the least median,
    then any that a Wilcoxon signed-rank test over the seeds cannot tell from it at 5%."""

    function: str
    dimensions: int
    evaluations: int
    errors: dict[str, list[float]]
    winners: list[str]


def _swarm(strategies: tuple[str, ...], function: _Function, budget: Budget, seed: int) -> float:
    swarm = Swarm(budget.dimensions, SwarmSettings(budget.particles, budget.iterations, seed, strategies))
    for _ in range(budget.iterations):
        swarm.tell(-function(swarm.ask()))
    return float(-swarm.best_fitness.max())


def _random(function: _Function, budget: Budget, seed: int) -> float:
    shape = (budget.particles * budget.iterations, budget.dimensions)
    return float(function(np.random.default_rng(seed).random(shape)).min())


def _tpe(function: _Function, budget: Budget, seed: int) -> float:
    import optuna

    def objective(trial: optuna.Trial) -> float:
        return float(
            function(np.array([trial.suggest_float(f"x{i}", 0, 1) for i in range(budget.dimensions)]))
        )

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    study.optimize(objective, budget.particles * budget.iterations)
    return study.best_value


OPTIMISERS: dict[str, Callable[[_Function, Budget, int], float]] = {
    "MSPSO": partial(_swarm, STRATEGIES),
    "PSO": partial(_swarm, ()),
    "random": _random,
    "TPE": _tpe,
    **{
        f"MSPSO without {left}": partial(_swarm, tuple(name for name in STRATEGIES if name != left))
        for left in STRATEGIES
    },
}

# What a search for a network can afford, and the actuator paper's 30 × 50 in its 19 dimensions.
# TPE takes milliseconds to choose each point, and more as they mount, so it runs only in the first.
BUDGETS = (
    Budget(8, 10, 10, ("MSPSO", "PSO", "random", "TPE")),
    Budget(19, 30, 50, ("MSPSO", "PSO", "random")),
)


def compare_optimisers(
    seeds: int = 30, budgets: Sequence[Budget] = BUDGETS, functions: Sequence[str] = tuple(LANDSCAPES)
) -> tuple[Table, list[Race]]:
    """A table of medians over the seeds, and all the figures. Each seed moves the optimum, for all alike."""
    if seeds < 1:
        raise InputError("the comparison needs at least one seed")
    races = [_race(name, budget, seeds) for budget in budgets for name in functions]
    names = list(dict.fromkeys(name for budget in budgets for name in budget.optimisers))
    rows = table("Function", ">Dimensions", ">Evaluations", *(f">{name}" for name in names), "Best")
    for race in races:
        medians = [f"{np.median(race.errors[n]):.4g}" if n in race.errors else "not run" for n in names]
        sizes = (str(race.dimensions), str(race.evaluations))
        rows.add_row(race.function, *sizes, *medians, " = ".join(race.winners))
    rows.caption = (
        f"Median least value over {seeds} seeds; the optimum is 0. '=': no difference at the 5% level."
    )
    return rows, races


def _race(name: str, budget: Budget, seeds: int) -> Race:
    errors: dict[str, list[float]] = {optimiser: [] for optimiser in budget.optimisers}
    for seed in counting(range(seeds), f"seeds done on {name}"):
        function = LANDSCAPES[name].shifted(budget.dimensions, seed)
        for optimiser, found in errors.items():
            found.append(OPTIMISERS[optimiser](function, budget, seed))
    return Race(name, budget.dimensions, budget.particles * budget.iterations, errors, winners(errors))


def winners(errors: dict[str, list[float]]) -> list[str]:
    from scipy.stats import wilcoxon

    first, *others = sorted(errors, key=lambda name: float(np.median(errors[name])))
    return [first] + [
        name
        for name in others
        if errors[name] == errors[first] or wilcoxon(errors[name], errors[first]).pvalue >= _SIGNIFICANCE
    ]
