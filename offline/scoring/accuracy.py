"""How often single windows are classed right. Every interval comes from resampling whole runs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .outcomes import Outcome

_RESAMPLES = 1000
_BINS = 10


@dataclass(frozen=True)
class Share:
    """A share, with its 95% confidence interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class CalibrationBin:
    confidence: float
    accuracy: float
    verdicts: int


@dataclass(frozen=True)
class Accuracy:
    """`balanced` is the mean of `by_class`. `confusion[i][j]` counts verdicts of true class i classed j.

    A window's state is the fault in it, or health. With states weighed equally, `all_right` is the share
    of windows with every channel right, and `by_channel` the share with that one right.
    """

    windows: int
    balanced: Share
    by_class: dict[str, Share]
    all_right: Share
    by_channel: dict[str, float]
    confusion: list[list[int]]
    calibration: list[CalibrationBin]
    calibration_error: float


def accuracy(outcomes: Sequence[Outcome], classes: Sequence[str]) -> Accuracy | None:
    """None when no window was judged."""
    outcomes = [outcome for outcome in outcomes if outcome.truth.size]
    if not outcomes:
        return None
    k = len(classes)
    pairs = [outcome.truth.ravel().astype(int) * k + outcome.answers.ravel() for outcome in outcomes]
    confusions = np.array([np.bincount(pair, minlength=k * k).reshape(k, k) for pair in pairs])
    right, seen = np.einsum("rii->ri", confusions), confusions.sum(axis=2)
    states = [outcome.truth.max(axis=1) for outcome in outcomes]
    hits = [outcome.truth == outcome.answers for outcome in outcomes]
    in_state = np.array([np.bincount(state, minlength=k) for state in states])
    all_right = np.array([np.bincount(s, hit.all(axis=1), k) for s, hit in zip(states, hits, strict=True)])
    by_channel = {}
    if len({outcome.subjects for outcome in outcomes}) == 1:
        weights = 1 / in_state.sum(axis=0)[np.concatenate(states)]
        shares = np.average(np.concatenate(hits), axis=0, weights=weights).tolist()
        by_channel = {name: share for name, share in zip(outcomes[0].subjects, shares, strict=True) if name}
    bins = _calibration(
        np.concatenate([outcome.confidences.ravel() for outcome in outcomes]),
        np.concatenate([hit.ravel() for hit in hits]),
    )
    return Accuracy(
        windows=int(in_state.sum()),
        balanced=balanced_share(right, seen),
        by_class={
            name: balanced_share(right[:, [i]], seen[:, [i]])
            for i, name in enumerate(classes)
            if seen[:, i].any()
        },
        all_right=balanced_share(all_right, in_state),
        by_channel=by_channel,
        confusion=confusions.sum(axis=0).tolist(),
        calibration=bins,
        calibration_error=sum(abs(b.accuracy - b.confidence) * b.verdicts for b in bins) / int(seen.sum()),
    )


def balanced_share(right: NDArray, seen: NDArray) -> Share:
    """The mean over classes of right / seen, both runs × classes."""
    runs = seen.any(axis=1)
    right, seen = right[runs], seen[runs]
    draws = np.random.default_rng(0).multinomial(len(seen), np.full(len(seen), 1 / len(seen)), _RESAMPLES)
    draws = np.vstack((np.ones(len(seen)), draws))
    totals = draws @ seen
    means = ((draws @ right) / np.maximum(totals, 1)).sum(axis=1) / (totals > 0).sum(axis=1)
    if ((seen > 0).sum(axis=0) == 1).any():  # one run of a class says nothing of the next
        return Share(float(means[0]), 0.0, 1.0)
    return Share(float(means[0]), *np.percentile(means[1:], (2.5, 97.5)).tolist())


def _calibration(confidences: NDArray, hits: NDArray) -> list[CalibrationBin]:
    index = np.minimum(confidences * _BINS, _BINS - 1).astype(int)
    return [
        CalibrationBin(float(confidences[inside].mean()), float(hits[inside].mean()), int(inside.sum()))
        for inside in (index == b for b in np.unique(index))
    ]
