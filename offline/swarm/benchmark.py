"""The swarms against each other, random search and Optuna's TPE, at equal numbers of evaluations."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from rich.table import Table

from ...edge.terminal.console import table
from ...stream.errors import InputError
from ..progress import counting
from . import digits
from .functions import LANDSCAPES
from .pso import STRATEGIES, Swarm, SwarmSettings, strategies_of
from .strategies import Array

_Function = Callable[[Array], Array]
_SIGNIFICANCE = 0.05
_BASELINE = "PSO"
_DIGITS = "digits"


@dataclass(frozen=True)
class Budget:
    """Each of the `optimisers` gets particles × iterations evaluations of each of the `functions`."""

    dimensions: int
    particles: int
    iterations: int
    optimisers: tuple[str, ...]
    functions: tuple[str, ...] = tuple(LANDSCAPES)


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


def _tpe(function: _Function, budget: Budget, seed: int, batched: bool = False) -> float:
    """If `batched`, it learns the scores of a whole iteration at once, as a swarm on many workers does."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    size = budget.particles if batched else 1
    sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=budget.particles)
    study = optuna.create_study(sampler=sampler)
    for _ in range(budget.particles * budget.iterations // size):
        trials = [study.ask() for _ in range(size)]
        points = [[trial.suggest_float(f"x{i}", 0, 1) for i in range(budget.dimensions)] for trial in trials]
        for trial, value in zip(trials, function(np.array(points)), strict=True):
            study.tell(trial, float(value))
    return study.best_value


_ABLATIONS = {f"MSPSO without {left}": partial(_swarm, strategies_of("mspso", [left])) for left in STRATEGIES}
OPTIMISERS: dict[str, Callable[[_Function, Budget, int], float]] = {
    "balanced": partial(_swarm, strategies_of("balanced")),
    "MSPSO": partial(_swarm, strategies_of("mspso")),
    "PSO": partial(_swarm, strategies_of("pso")),
    "random": _random,
    "TPE": _tpe,
    "TPE in batches": partial(_tpe, batched=True),
    **_ABLATIONS,
}

# The default of `search`, a somewhat longer search, and the actuator paper's 30 × 50 in its 19 dimensions.
# TPE takes milliseconds to choose each point, and more as they mount, so it runs only in the short ones.
_ALWAYS = ("balanced", "MSPSO", "PSO", "random")
BUDGETS = (
    Budget(19, 8, 5, (*_ALWAYS, "TPE in batches", *_ABLATIONS)),
    Budget(8, 10, 10, (*_ALWAYS, "TPE")),
    Budget(19, 30, 50, (*_ALWAYS, *_ABLATIONS)),
    Budget(len(digits.SPACE), 8, 5, (*_ALWAYS, "TPE in batches"), (_DIGITS,)),
)


def compare_optimisers(seeds: int = 30, budgets: Sequence[Budget] = BUDGETS) -> tuple[Table, list[Race]]:
    """A table of medians over the seeds, and all the figures. Each seed moves the optimum, for all alike."""
    if seeds < 1:
        raise InputError("the comparison needs at least one seed")
    functions = list(dict.fromkeys(name for budget in budgets for name in budget.functions))
    rows = table(">Dimensions", ">Trials", "Optimiser", *(f">{name}" for name in functions))
    races: list[Race] = []
    for budget in budgets:
        run = {name: _race(name, budget, seeds) for name in budget.functions}
        races += run.values()
        for optimiser in budget.optimisers:
            cells = [_cell(run[name], optimiser) if name in run else "" for name in functions]
            rows.add_row(
                str(budget.dimensions), f"{budget.particles} × {budget.iterations}", optimiser, *cells
            )
        rows.add_section()
    rows.caption = (
        f"Each figure is the median least value over {seeds} seeds. The optimum is 0, and -100 for digits. "
        f"By a paired test at 5%, + is better than {_BASELINE}, - is worse, and * is best or tied with it."
    )
    return rows, races


def _race(name: str, budget: Budget, seeds: int) -> Race:
    draw = (
        digits.negated_accuracy if name == _DIGITS else partial(LANDSCAPES[name].shifted, budget.dimensions)
    )
    errors: dict[str, list[float]] = {optimiser: [] for optimiser in budget.optimisers}
    for seed in counting(range(seeds), f"seeds done on {name}"):
        function = draw(seed)
        for optimiser, found in errors.items():
            found.append(OPTIMISERS[optimiser](function, budget, seed))
    return Race(name, budget.dimensions, budget.particles * budget.iterations, errors, winners(errors))


def _cell(race: Race, optimiser: str) -> str:
    pair = winners({name: race.errors[name] for name in (optimiser, _BASELINE)})
    sign = " " if len(pair) == 2 or optimiser == _BASELINE else "+" if pair == [optimiser] else "-"
    return f"{np.median(race.errors[optimiser]):.4g} {sign}{'*' if optimiser in race.winners else ' '}"


def winners(errors: dict[str, list[float]]) -> list[str]:
    from scipy.stats import wilcoxon

    first, *others = sorted(errors, key=lambda name: float(np.median(errors[name])))
    return [first] + [
        name
        for name in others
        if errors[name] == errors[first] or wilcoxon(errors[name], errors[first]).pvalue >= _SIGNIFICANCE
    ]
