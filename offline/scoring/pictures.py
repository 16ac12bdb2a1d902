"""An evaluation as files: its figures, and pictures of the confusion matrix and the calibration."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from ..result_files import PICTURE, RESULTS, save_json, save_picture
from .accuracy import Accuracy
from .evaluation import Evaluation

FILES = {"scores.json": RESULTS, "confusion.png": PICTURE, "calibration.png": PICTURE}


def save_scores(evaluation: Evaluation, folder: Path, force: bool = False) -> None:
    save_json(asdict(evaluation), folder / "scores.json", force)
    if evaluation.accuracy:
        save_picture(_confusion(evaluation.accuracy, evaluation.classes), folder / "confusion.png", force)
        save_picture(_calibration(evaluation.accuracy), folder / "calibration.png", force)


def _confusion(accuracy: Accuracy, classes: Sequence[str]) -> Figure:
    counts = np.array(accuracy.confusion)
    present = np.flatnonzero(counts.any(axis=1))
    shares = counts[present] / counts[present].sum(axis=1, keepdims=True)
    figure = Figure(
        figsize=(2.5 + 0.55 * len(classes), 2 + 0.45 * len(present)), dpi=110, layout="constrained"
    )
    axes = figure.subplots()
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for (row, column), share in np.ndenumerate(shares):
        if share >= 0.0005:
            colour = "white" if share > 0.5 else "black"
            axes.text(column, row, f"{100 * share:.1f}", ha="center", va="center", color=colour, size=8)
    axes.set_xticks(range(len(classes)), classes, rotation=45, ha="right", parse_math=False)
    axes.set_yticks(range(len(present)), [classes[i] for i in present.tolist()], parse_math=False)
    axes.set(xlabel="Classed as", ylabel="True class", title="Windows, % of each true class")
    return figure


def _calibration(accuracy: Accuracy) -> Figure:
    figure = Figure(figsize=(4.5, 4.2), dpi=110, layout="constrained")
    axes = figure.subplots()
    axes.plot((0, 1), (0, 1), ":", color="grey")
    axes.plot([b.confidence for b in accuracy.calibration], [b.accuracy for b in accuracy.calibration], "o-")
    for b in accuracy.calibration:
        point = (b.confidence, b.accuracy)
        axes.annotate(f"{b.verdicts:,}", point, (-4, 5), textcoords="offset points", ha="right", size=7)
    axes.set(xlabel="Probability of the top class", ylabel="Share right", title="Calibration, with counts")
    return figure
