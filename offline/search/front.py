"""The trials that no other beats in both accuracy and cost: as a table, and as a picture."""

from collections.abc import Sequence
from pathlib import Path

from rich.table import Table

from ...edge.terminal.console import table
from ..result_files import save_picture
from .results import Result, best, distinct, finished

_COSTS = {"multiply_adds": "Multiply-adds for one verdict", "weights": "Weights"}


def front(results: Sequence[Result], costs: Sequence[str] = tuple(_COSTS)) -> list[Result]:
    """The finished trials than which no other is at once as accurate and as cheap, cheapest first."""
    points = [(_point(result, costs), result) for result in finished(results)]
    return [
        result
        for point, result in sorted(points, key=lambda pair: pair[0])
        if not any(other != point and all(map(float.__le__, other, point)) for other, _ in points)
    ]


def front_table(results: Sequence[Result]) -> Table:
    """The front, and the first trial, which is the recipe's own design."""
    rows = table(">Iteration", ">Particle", ">Right", ">Multiply-adds", ">Weights", ">Fitness", "Note")
    own, chosen, shown = results[0], best(results), front(results)
    for result in [*shown, *(r for r in finished([own, chosen]) if r not in shown)]:
        multiply_adds, weights, loss = _point(result, tuple(_COSTS))
        notes = ["best"] * (result is chosen) + ["the recipe's own"] * (result is own)
        figures = (f"{-loss:.2%}", f"{multiply_adds:,.0f}", f"{weights:,.0f}", f"{result.score.fitness:.4f}")
        rows.add_row(str(result.iteration), str(result.particle), *figures, ", ".join(notes))
    return rows


def draw_front(results: Sequence[Result], path: Path, force: bool = False) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter, PercentFormatter

    stopped = [result for result in distinct(results) if result.score.state == "stopped"]
    figure = Figure(figsize=(8, 3.6), dpi=90, layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for axes, (cost, label) in zip(panels, _COSTS.items(), strict=True):
        axes.plot(*_series(finished(results), cost), "o", color="C0", markersize=4, label="finished")
        axes.step(*_series(front(results, (cost,)), cost), where="post", color="C0", label="front")
        axes.plot(*_series(finished(results[:1]), cost), "ks", fillstyle="none", ms=10, label="recipe's own")
        axes.plot(*_series([best(results)], cost), "*", color="C3", markersize=13, label="best")
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.set_xlabel(label)
    panels[0].yaxis.set_major_formatter(PercentFormatter(1))
    panels[0].set_ylabel("Validation windows right")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    figure.suptitle(
        f"{len(finished(results))} trials finished; {len(stopped)} stopped early, not shown", size=10
    )
    save_picture(figure, path, force)


def _point(result: Result, costs: Sequence[str]) -> tuple[float, ...]:
    """The costs and the accuracy negated, so that less is better in each."""
    return (*(float(getattr(result.score.cost, cost)) for cost in costs), -float(result.score.accuracy or 0))


def _series(results: Sequence[Result], cost: str) -> tuple[list[float], list[float]]:
    points = [_point(result, (cost,)) for result in results]
    return [point[0] for point in points], [-point[1] for point in points]
