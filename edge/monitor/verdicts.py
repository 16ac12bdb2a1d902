"""What a step found in each of a track's windows, as events."""

import numpy as np
from numpy.typing import NDArray

from ..events import Scores, Verdict
from .track import Track


def verdicts_of(track: Track, hops: int) -> list[Verdict]:
    """A live message brings one hop, on which NumPy costs far more than lists do."""
    verdicts, names, intake, model = [], track.names, track.intake, track.model
    for h in range(hops):
        verdicts.append(
            Verdict(
                track.source, round(intake.times.item(h), 6), intake.queued[intake.endings.item(h)][1],
                model.name, model.backend.name, track.subjects,
                tuple([names[k] for k in track.classes[h].tolist()]), tuple(track.confidences[h].tolist()),
                tuple([value if value == value else None for value in track.reconstructed[h].tolist()]),
            )
        )  # fmt: skip
    return verdicts


def scores_of(track: Track, hops: int, probabilities: NDArray[np.float32]) -> Scores:
    """`probabilities` begin with those of the track's first window."""
    times = track.intake.times[:hops][track.is_judged[:hops]]
    shape = len(times), track.network_rows, probabilities.shape[1]
    windows = probabilities[: shape[0] * shape[1]].reshape(shape)
    return Scores(
        track.source, track.model.name, track.subjects, times, windows[:, : len(track.subjects)].copy()
    )
