"""What healthy flights taught of one rate group of one aircraft, for the next flight to begin with."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
from numpy.typing import NDArray

from .channel_statistics import LASTING
from .relations import Moments

_WEIGHT_S = 5400.0  # what all of it counts for, beside the flight in hand
_MOST_SUSPICION = 30.0  # nats, which is far more than a fit ever tries


@dataclass(frozen=True, eq=False)
class Experience:
    """`habits` is `ChannelStatistics.lasting`. An alarm takes `patience` times the usual evidence, and each
    verdict gives `suspicion` nats more of it."""

    family: tuple[int, ...]
    habits: NDArray[np.float64]
    moments: Moments
    patience: NDArray[np.float64]
    suspicion: NDArray[np.float64]

    def to_constants(self, group: int) -> dict[str, NDArray[np.float64]]:
        arrays = {
            "family": self.family,
            "habits": self.habits,
            "patience": self.patience,
            "suspicion": self.suspicion,
            **vars(self.moments),
        }
        return {f"{name}_{group}": np.asarray(values, np.float64) for name, values in arrays.items()}

    @classmethod
    def from_constants(cls, constants: dict[str, NDArray], group: int) -> "Experience":
        """Raises KeyError or ValueError if they are not there."""
        seconds, *arrays = (constants[f"{field.name}_{group}"] for field in fields(Moments))
        family, patience = constants[f"family_{group}"].ravel(), constants[f"patience_{group}"]
        suspicion = constants.get(f"suspicion_{group}", np.zeros(len(family)))  # release 0.2.0 had none
        in_range = ((family >= -1) & (family < 2 * len(family))).all() and (patience >= 1).all()
        in_range &= ((suspicion >= 0) & (suspicion <= _MOST_SUSPICION)).all()
        has_each = patience.shape == suspicion.shape == family.shape
        if not (in_range and has_each and seconds.size == 1 and seconds >= 0):
            raise ValueError("its experience is out of range")
        moments = Moments(seconds.item(), *arrays)
        return cls(tuple(map(int, family)), constants[f"habits_{group}"], moments, patience, suspicion)


def pooled(flights: Sequence[Experience], regression_of: NDArray[np.int64]) -> Experience:
    """As one long flight. `regression_of` says which regression each channel is in."""
    moments = [flight.moments for flight in flights]
    seconds = np.array([m.seconds for m in moments]) + 1e-9
    mean, shifts, shares = _centred(np.array([m.mean for m in moments]), seconds)
    gap_mean, gap_shifts, gap_shares = _centred(np.array([m.gap_mean for m in moments]), seconds)
    # Each flight's share is split between the two sides, so that the sum stays positive definite
    # where a flight lacks a channel.
    roots, gap_roots = np.sqrt(shares), np.sqrt(gap_shares)
    about_mean = np.array([m.covariance for m in moments]) + shifts[..., :, None] * shifts[..., None, :]
    crossed = np.array([m.gap_covariance for m in moments]) + gap_shifts[..., None] * shifts[:, regression_of]
    whole = Moments(
        min(float(seconds.sum()), _WEIGHT_S),
        mean,
        np.einsum("fmi,fmij,fmj->mij", roots, about_mean, roots),
        gap_mean,
        (gap_shares * (np.array([m.gap_variance for m in moments]) + gap_shifts**2)).sum(axis=0),
        np.einsum("fc,fci,fci->ci", gap_roots, crossed, roots[:, regression_of]),
    )
    return replace(flights[0], habits=_usual_habits(flights, seconds), moments=whole)


def _centred(means: NDArray, seconds: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """The mean of the flights' means, each one's shift from it, and each one's share; NaN has none."""
    weights = np.isfinite(means) * seconds.reshape(-1, *[1] * (means.ndim - 1))
    total = weights.sum(axis=0)
    shares = weights / np.where(total > 0, total, 1)
    mean = np.where(total > 0, (shares * np.nan_to_num(means)).sum(axis=0), np.nan)
    return mean, np.nan_to_num(means - mean), shares


def _usual_habits(flights: Sequence[Experience], seconds: NDArray) -> NDArray[np.float64]:
    """The range and the longest stillness are nearly the extremes, so that one odd flight sets neither."""
    each = np.array([flight.habits for flight in flights])
    usual = _centred(each, seconds)[0]
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # a channel that no flight has
        for name, percent in (("low", 15), ("high", 85), ("longest", 85)):
            usual[:, LASTING.index(name)] = np.nanpercentile(each[..., LASTING.index(name)], percent, axis=0)
        steps = each[..., LASTING.index("quantum")]
        usual[:, LASTING.index("quantum")] = np.nan_to_num(
            np.nanmin(np.where(steps > 0, steps, np.nan), axis=0)
        )
    return usual
