"""A comparison's figures, and which methods beat which."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..scoring.accuracy import Share, balanced_share
from .splits import Cuts
from .study import PROTOCOLS, Protocol


@dataclass(frozen=True)
class Figure:
    """One method under one protocol. `cpu_s` includes any search that it was the first to need."""

    accuracy: Share
    moving: Share | None
    note: str
    cpu_s: float


@dataclass(frozen=True)
class Row:
    """A method that is only quoted has no figures."""

    method: str
    inputs: str
    published: str
    champion: bool
    figures: dict[Protocol, Figure]


@dataclass(frozen=True)
class Comparison:
    paper: str
    seed: int
    budget: float
    windows: dict[Protocol, str]
    rows: list[Row]
    findings: list[str]
    notes: list[str]


def share_right(answers: NDArray, cuts: Cuts) -> Share:
    """The mean over classes of the share of windows right, with its interval over runs."""
    _, runs = np.unique(cuts.runs, return_inverse=True)
    right, seen = np.zeros((2, runs.max() + 1, cuts.labels.max() + 1))
    np.add.at(right, (runs, cuts.labels), answers == cuts.labels)
    np.add.at(seen, (runs, cuts.labels), 1)
    return balanced_share(right, seen)


def findings(rows: Sequence[Row]) -> list[str]:
    """For each champion and protocol, the methods that beat it on the same inputs."""
    return [_finding(row, rows, protocol) for row in rows if row.champion for protocol in PROTOCOLS]


def _finding(champion: Row, rows: Sequence[Row], protocol: Protocol) -> str:
    bar = champion.figures[protocol].accuracy
    rivals = {
        r.method: r.figures[protocol].accuracy for r in rows if r.figures and r.inputs == champion.inputs
    }
    winners = [
        f"{name} ({share.value:.1%}{'' if share.low > bar.high else ', intervals overlap'})"
        for name, share in sorted(rivals.items(), key=lambda rival: -rival[1].value)
        if share.value > bar.value
    ]
    outcome = f"is beaten by {', '.join(winners)}" if winners else "is not beaten"
    held = f"{champion.method} ({champion.inputs}, {bar.value:.1%})"
    return f"{PROTOCOLS[protocol].capitalize()}, {held} {outcome}."
