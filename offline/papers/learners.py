"""The three kinds of classifier in the comparisons: a network, boosted trees and MiniRocket."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.ensemble import HistGradientBoostingClassifier

from ..design import Schedule
from ..training import collected, fit, predict
from ..windows import Windows
from .budget import scaled
from .minirocket import MiniRocket
from .splits import Cuts
from .study import Trained

Encoding = Callable[[NDArray[np.float32]], dict[str, NDArray]]
Features = Callable[[NDArray[np.float32]], NDArray[np.float32]]
_CHUNK = 256  # windows encoded at a time


def encoded(cuts: Cuts, encoding: Encoding) -> Windows:
    chunks = (cuts.select(slice(i, i + _CHUNK)) for i in range(0, len(cuts), _CHUNK))
    return collected(Windows(encoding(chunk.lanes), chunk.labels) for chunk in chunks)


def network(
    build: Callable[[], torch.nn.Module],
    encoding: Encoding,
    cuts: Cuts,
    shown: int,
    schedule: Schedule,
    seed: int,
) -> Trained:
    """A network that has been shown this many windows, at the schedule's batch, rate and optimiser."""
    torch.manual_seed(seed)
    model = build()
    fit(model, encoded(cuts.select(slice(shown)), encoding), replace(schedule, epochs=1), shown, seed)
    note = f"{sum(parameter.numel() for parameter in model.parameters()):,} weights, shown {shown:,} windows"
    return Trained(lambda new: predict(model, encoded(new, encoding)).argmax(axis=1), note)


def boosted_trees(features: Features, cuts: Cuts, budget: float, seed: int) -> Trained:
    rounds, table = scaled(150, min(budget, 1), 10), features(cuts.lanes)
    trees = HistGradientBoostingClassifier(
        max_iter=rounds, max_leaf_nodes=15, l2_regularization=1, early_stopping=False, random_state=seed
    ).fit(table, cuts.labels)
    return Trained(
        lambda new: trees.predict(features(new.lanes)), f"{table.shape[1]} features, {rounds} rounds"
    )


def minirocket(series: Features, cuts: Cuts, most: int, seed: int) -> Trained:
    """Fitted on at most `most` windows, since its ridge takes time as their cube."""
    cuts = cuts.select(slice(most))
    model = MiniRocket(seed).fit(series(cuts.lanes), cuts.labels)
    return Trained(lambda new: model.predict(series(new.lanes)), f"fitted on {len(cuts):,} windows")
