"""An evaluation as files: its figures, and pictures of the confusion matrix and the calibration."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from ...stream.errors import trying
from .accuracy import Accuracy
from .evaluation import Evaluation


def prepare_folder(folder: Path) -> None:
    with trying(folder, "write here"):
        folder.mkdir(parents=True, exist_ok=True)


def save_scores(evaluation: Evaluation, folder: Path) -> None:
    (folder / "scores.json").write_text(json.dumps(asdict(evaluation), indent=1))
    if evaluation.accuracy:
        draw_confusion(evaluation.accuracy, evaluation.classes, folder / "confusion.png")
        draw_calibration(evaluation.accuracy, folder / "calibration.png")


def draw_confusion(accuracy: Accuracy, classes: Sequence[str], path: Path) -> None:
    counts = np.array(accuracy.confusion)
    present = np.flatnonzero(counts.any(axis=1))
    shares = counts[present] / counts[present].sum(axis=1, keepdims=True)
    figure = Figure(figsize=(2.5 + 0.55 * len(classes), 2 + 0.45 * len(present)), layout="constrained")
    axes = figure.subplots()
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for (row, column), share in np.ndenumerate(shares):
        if share >= 0.0005:
            colour = "white" if share > 0.5 else "black"
            axes.text(column, row, f"{100 * share:.1f}", ha="center", va="center", color=colour, size=8)
    axes.set_xticks(range(len(classes)), classes, rotation=45, ha="right", parse_math=False)
    axes.set_yticks(range(len(present)), [classes[i] for i in present.tolist()], parse_math=False)
    axes.set(xlabel="Classed as", ylabel="True class", title="Windows, % of each true class")
    figure.savefig(path, dpi=110)


def draw_calibration(accuracy: Accuracy, path: Path) -> None:
    figure = Figure(figsize=(4.5, 4.2), layout="constrained")
    axes = figure.subplots()
    axes.plot((0, 1), (0, 1), ":", color="grey")
    axes.plot([b.confidence for b in accuracy.calibration], [b.accuracy for b in accuracy.calibration], "o-")
    for b in accuracy.calibration:
        point = (b.confidence, b.accuracy)
        axes.annotate(f"{b.verdicts:,}", point, (-4, 5), textcoords="offset points", ha="right", size=7)
    axes.set(xlabel="Probability of the top class", ylabel="Share right", title="Calibration, with counts")
    figure.savefig(path, dpi=110)
