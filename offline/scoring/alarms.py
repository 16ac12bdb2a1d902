"""What an operator lives with: false alarms, missed faults, and how long an alarm takes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import chi2

from .outcomes import Outcome
from .trials import MIN_SEVERITY

_BANDS = ((0.0, MIN_SEVERITY), (MIN_SEVERITY, 0.65), (0.65, 1.0))


@dataclass(frozen=True)
class Detection:
    """Of `runs` with one fault, `missed` raised nothing on its channel and `named` named it first.

    `repeated` raised more than one alarm there, and `stray` counts alarms before the onset or elsewhere.
    The times are medians over the runs with an alarm.
    """

    runs: int
    missed: int
    named: int
    repeated: int
    stray: int
    delay_s: float | None
    onset_error_s: float | None


@dataclass(frozen=True)
class Quiet:
    """Healthy running. `most_an_hour` is the rate's one-sided 95% Poisson limit."""

    hours: float
    checked: float
    false_alarms: int
    most_an_hour: float


def detection(outcomes: Sequence[Outcome]) -> Detection:
    alarmed = [(o.faults[0], o.on(o.faults[0])) for o in outcomes if o.on(o.faults[0])]

    def median(values: list[float]) -> float | None:
        return float(np.median(values)) if values else None

    return Detection(
        runs=len(outcomes),
        missed=len(outcomes) - len(alarmed),
        named=sum(outcome.named(outcome.faults[0]) for outcome in outcomes),
        repeated=sum(len(alarms) > 1 for _, alarms in alarmed),
        stray=sum(len(outcome.false_alarms) for outcome in outcomes),
        delay_s=median([alarms[0].raised_s - fault.onset_s for fault, alarms in alarmed]),
        onset_error_s=median([abs(alarms[0].onset_s - fault.onset_s) for fault, alarms in alarmed]),
    )


def by_severity(outcomes: Sequence[Outcome]) -> dict[str, Detection]:
    bands = {
        f"{low:g} to {high:g}": [o for o in outcomes if low <= o.faults[0].severity <= high]
        for low, high in _BANDS
    }
    bands["unknown"] = [outcome for outcome in outcomes if math.isnan(outcome.faults[0].severity)]
    return {band: detection(members) for band, members in bands.items() if members}


def quiet(outcomes: Sequence[Outcome]) -> Quiet | None:
    if not outcomes:
        return None
    hours = sum(outcome.hours for outcome in outcomes)
    count = sum(len(outcome.alarms) for outcome in outcomes)
    checked = sum(outcome.checked * outcome.hours for outcome in outcomes) / hours
    return Quiet(hours, checked, count, float(chi2.ppf(0.95, 2 * count + 2)) / 2 / hours)
