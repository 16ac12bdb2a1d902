"""The conditioner of a rig with no command. It knows of the machine only what its healthy runs showed.

Each hop gives three views of the channels: how their levels have changed from a baseline that follows slow
drift, how they stand to their healthy levels, and how much rougher they have become. A view is judged by its
Mahalanobis distance (Hotelling's T), which allows for the ways in which healthy channels move together. The
first lane is the largest of the three, in shares of its limit. The second is what is left of that without the
one channel that accounts for most, so it is small when a single sensor could be to blame.
"""

import math
from typing import Annotated, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from ...kernels.dot import dot
from ...kernels.jit import part
from ...kernels.structs import Doubles1, Doubles2, Doubles3, Ints1, Record
from ..bundle.fitted_part import FittedPart
from ..bundle.manifest import Manifest
from ..faults import PLANT
from ..words import figure
from .parts.conditioner import PartRow, Symptom
from .protocol import MOST_HOPS, Conditioner, Doubt

CHANGE, STANDING, ROUGHNESS = VIEWS = range(3)
SETTLING_HOPS = 4  # after a break, before the averages mean anything
_LEVEL_RATE, _ROUGHNESS_RATE = 0.35, 0.2  # of exponential averages, a hop
_TREND_HOPS = 30  # the memory of a baseline that has a slope
_DEPARTED = 0.75  # of the limit; beyond it the baseline learns no more
_TALLEST_STEP = 8.0  # of healthy ones; a spike counts for no more
_FARTHEST = 4.0  # limits, in a lane
_RAISING_HOPS, _CLEARING_HOPS = 3, 12  # beyond the limit and within it; so long an alarm keeps its channel
_NO_ENGINE = -2


class Habit(Record):
    """What a channel did in health. All are in its own unit."""

    centre: float
    step: float  # the mean size of one, from row to row
    least_step: float  # is added to any such mean, for a reading that seldom changes
    creep: float  # the fastest that it drifts, a hop
    memory: float  # hops, of its baseline
    has_trend: float  # its baseline has a slope, as a temperature's does
    is_context: float


class _Averages(Record):
    level: float
    baseline: float
    slope: float
    step: float
    count: float  # hops in the baseline
    heard: float  # hops in the level
    last: float  # this and the next are the latest readings
    before: float


class RigConditioner(Conditioner):
    """Constants: `habits`, a row for each channel; `precisions`, for each view the inverse of its healthy
    covariance, given the context, and divided by the square of its limit.
    """

    REMEMBERED: ClassVar = {name: name for name in ("levels", "distance", "lead", "departed_hops")}
    PLANES: ClassVar = ("distance from health", "the same without one channel")
    habits: Annotated[NDArray, Habit, 1]
    precisions: Doubles3
    levels: Annotated[NDArray, _Averages, 1]
    distance: float  # at the last hop
    lead: int  # the channel that accounted for most as the departure began
    departed_hops: int
    views: Doubles3  # hops of a step × views × channels; NaN for a channel that is missing
    readings: Doubles2  # hops of a step × channels: their levels
    leads: Ints1  # at each hop of a step
    filled: Doubles1
    left: Doubles1  # for each channel, the squared distance without it

    def __init__(
        self, manifest: Manifest, rig: FittedPart, constants: dict[str, NDArray], channels: tuple[str, ...]
    ) -> None:
        count = len(channels)
        super().__init__(manifest, channels, len(self.PLANES))
        self.rows, self.units = (PartRow(f"{rig.name}/{PLANT}", rig.name, _NO_ENGINE),), rig.units
        self.subjects, self.levels = (self.rows[0].key,), _Averages.zeros(count)
        self.habits = Habit.over(constants["habits"].reshape(count, len(Habit.FIELDS)))
        self.precisions = constants["precisions"].reshape(len(VIEWS), count, count)
        if not ((self.habits["memory"] >= 1).all() and (self.habits["least_step"] > 0).all()):
            raise ValueError("a memory or a step is out of range")
        self.filled, self.left = np.zeros((2, count))
        self.keep_views(MOST_HOPS)

    def keep_views(self, hops: int) -> None:
        """Fitting reads those of a whole run."""
        self.round_hops = hops = max(hops, 1)
        self.views = np.zeros((hops, len(VIEWS), len(self.channels)))
        self.readings, self.leads = np.zeros((hops, len(self.channels))), np.zeros(hops, np.int64)

    def is_sound(self) -> bool:
        return 0 <= self.lead < len(self.channels)

    def inherit(self, earlier: Self) -> set[str]:
        return super().inherit(earlier) if earlier.channels == self.channels else set()

    def trouble(self, row: int, hop: int, cause: str) -> Symptom:
        """As of a hop of the last step."""
        views, lead = np.nan_to_num(self.views[hop]), int(self.leads[hop])
        errors, shares = self._errors(views)
        view, name, unit = shares[:, lead].argmax(), self.channels[lead], self.units[lead]
        reading, size = float(self.readings[hop, lead]), float(errors[view, lead])
        if view == ROUGHNESS:
            words = f"{name} is {math.exp(size):.2g} times as unsteady as it was"
            size = float(self.habits["step"][lead] + self.habits["least_step"][lead]) * math.expm1(size)
        else:
            apart = f"{figure(abs(size), unit)} {'above' if size > 0 else 'below'}"
            words = f"{name} reads {figure(reading, unit)}, {apart} its expected value"
        if cause == PLANT:
            views[:, lead] -= errors[:, lead]
            words += f", and {self.channels[self._errors(views)[1].max(axis=0).argmax()]} has changed too"
        summary = f"The {self.rows[row].part} has left its healthy state: {words}."
        explains = frozenset(self.channels if cause == PLANT else ())
        return Symptom(name, explains, cause == PLANT, reading, reading - size, size, unit, name, summary)

    def _errors(self, views: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """How far each sensor is from what the others imply: in its unit, and in shares of the limit."""
        weights = np.einsum("vii->vi", self.precisions).clip(1e-300)
        errors = np.einsum("vij,vj->vi", self.precisions, views) * (self.habits["is_context"] == 0) / weights
        return errors, np.abs(errors) * np.sqrt(weights)

    @staticmethod
    @part
    def condition(rig: "RigConditioner") -> bool:
        hops, levels = rig.hops, rig.levels
        for c in range(len(levels) if hops.fresh else 0):
            levels[c].heard = 0
            if rig.distance < _DEPARTED or rig.habits[c].has_trend:  # a departure outlasts a break
                levels[c].count = 0
        for h in range(hops.count):
            heard = settled = 0
            for c in range(len(levels)):
                _measure(rig, h, c)
                heard, settled = heard + (levels[c].heard > 0), settled + (levels[c].heard >= SETTLING_HOPS)
            distance, lead = _judge(rig, h)
            doubt = Doubt.TOO_SHORT.value if 2 * heard > len(levels) else Doubt.MISSING.value
            if 2 * settled > len(levels):
                rig.lead = lead if rig.departed_hops < _RAISING_HOPS else rig.lead
                rig.departed_hops = max(rig.departed_hops + (distance > 1) - (distance < _DEPARTED), 0)
                if distance > 1 and rig.departed_hops >= _RAISING_HOPS:
                    rig.departed_hops = _RAISING_HOPS + _CLEARING_HOPS
                rig.distance, doubt = distance, Doubt.NONE.value
            hops.doubts[h, 0], rig.leads[h] = doubt, rig.lead
            for c in range(len(levels)):
                if levels[c].heard:
                    _follow(levels[c], rig.habits[c], rig.distance >= _DEPARTED)
            for t in range(hops.first_row + h * rig.hop, hops.first_row + (h + 1) * rig.hop):
                hops.lanes[t, 0] = min(distance, _FARTHEST)
                hops.lanes[t, 1] = min(math.sqrt(rig.left[lead]), _FARTHEST)
        return True


@part
def _measure(rig: RigConditioner, h: int, c: int) -> None:
    """The level is of each three readings' median, so that a lone spike does not move it."""
    own, habit, views = rig.levels[c], rig.habits[c], rig.views[h]
    total = steps = count = 0.0
    for t in range(h * rig.hop, (h + 1) * rig.hop):
        x = float(rig.hops.samples[t, c])
        if math.isfinite(x):
            if not (count or own.heard):
                own.last = own.before = x
            total += max(min(x, own.last), min(max(x, own.last), own.before))
            steps += min(abs(x - own.last), _TALLEST_STEP * (habit.step + habit.least_step))
            own.before, own.last, count = own.last, x, count + 1
    own.heard = own.heard + 1 if count else 0
    if count:
        own.step = habit.step if own.heard == 1 else own.step
        own.level += max(_LEVEL_RATE, 1 / own.heard) * (total / count - own.level)
        own.step += _ROUGHNESS_RATE * (steps / count - own.step)
    change = own.level - own.baseline - own.slope if own.count else 0.0
    if change * own.slope < 0:  # to fall short of a trend is to settle
        change = math.copysign(max(abs(change) - abs(own.slope) * _TREND_HOPS / 2, 0.0), change)
    rougher = math.log((own.step + habit.least_step) / (habit.step + habit.least_step))
    unknown = 0.0 if own.heard >= SETTLING_HOPS else math.nan
    views[CHANGE, c], views[STANDING, c] = change + unknown, own.level - habit.centre + unknown
    views[ROUGHNESS, c], rig.readings[h, c] = max(rougher, 0.0) + unknown, own.level


@part
def _follow(own: _Averages, habit: Habit, has_departed: bool) -> None:
    """An average or a least-squares line (an alpha-beta filter), whose memory grows to its full length."""
    if not own.count:
        own.baseline, own.slope, own.count = own.level, 0.0, 1.0
    elif has_departed:
        # It may have followed the start of a slow fault, so it follows a return towards health too.
        low, high = min(own.baseline, habit.centre), max(own.baseline, habit.centre)
        own.baseline += _LEVEL_RATE * (min(max(own.level, low), high) - own.baseline)
        own.baseline += min(max(own.level - own.baseline, -habit.creep), habit.creep)
    else:
        own.count += 1
        own.baseline += own.slope
        error, k = own.level - own.baseline, min(own.count, _TREND_HOPS if habit.has_trend else habit.memory)
        own.baseline += error * ((4 * k - 2) / (k * (k + 1)) if habit.has_trend else 1 / k)
        own.slope += error * habit.has_trend * 6 / (k * (k + 1))


@part
def _judge(rig: RigConditioner, h: int) -> tuple[float, int]:
    """The largest distance, and the sensor without which least of it is left."""
    filled, left, most, lead = rig.filled, rig.left, 0.0, 0
    for c in range(len(left)):
        left[c] = math.inf if rig.habits[c].is_context else 0.0
    for view in range(len(rig.precisions)):
        precision, square = rig.precisions[view], 0.0
        _fill(rig.views[h, view], precision, filled)
        for c in range(len(left)):
            square += filled[c] * dot(precision[c], filled)
        for c in range(len(left)):
            left[c] = max(left[c], square - dot(precision[c], filled) ** 2 / max(precision[c, c], 1e-300))
        most = max(most, square)
    for c in range(len(left)):
        lead = c if left[c] < left[lead] else lead
    return math.sqrt(most), lead


@part
def _fill(view: NDArray, precision: NDArray, filled: NDArray) -> None:
    """A missing channel is given the value that suits the others best, by Gauss-Seidel sweeps."""
    for c in range(len(view)):
        filled[c] = view[c] if math.isfinite(view[c]) else 0.0
    for _ in range(8):
        for c in range(len(view)):
            if not math.isfinite(view[c]) and precision[c, c] > 0:
                filled[c] -= dot(precision[c], filled) / precision[c, c]
