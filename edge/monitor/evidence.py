"""Gathers class probabilities over time into a diagnosis. docs/alarms.md states the rules."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...kernels.jit import routine, subroutine
from ..bundle.manifest import Manifest
from ..conditioners.protocol import Doubt, Standing
from ..events import ABNORMAL, NORMAL, UNKNOWN

_ACTIVE, _FAULT, _HEALTH, _SINCE, _CHALLENGER, _CHALLENGE, _FOREIGN, _SEEN, _VOTES = range(9)
_LIKE_A_FAILURE = ("bias", "drift", "short", "stuck")  # of the machine, once it has run its course
_OFFSETS = ("bias", "drift", ABNORMAL)
# The standings in which each class raises nothing.
_EXCUSES: dict[str, int] = {
    "stuck": Standing.STOPPED | Standing.LEFT_ALONE,
    "open": Standing.IN_RANGE,
    **dict.fromkeys(_OFFSETS, Standing.STOPPED),
}
_NOISES = ("spike", "periodic")
_MAJORITY = 0.75  # of the recent votes for any fault, before one is named
_SURE_OF_HEALTH = 0.7  # for a verdict of `normal`; a fault needs the bundle's `min_confidence`
_VOTE_MEMORY = 0.8  # a verdict
_STALING = 0.98  # an undecided verdict, so that scraps of evidence do not add up over hours
_PROBATION = 8  # verdicts; a flipped sign does not show in the first moments of movement
_FOREIGN_HOLD, _FOREIGN_MOST = 4, 160  # verdicts distrusted for each foreign one, and in all


@dataclass(frozen=True)
class Change:
    """At this hop of the batch, the diagnosis of a verdict row became `fault`, or None for health."""

    hop: int
    row: int
    fault: str | None
    onset_s: float
    confidence: float


class Evidence:
    """The standing diagnosis of each verdict row of one track."""

    REMEMBERED = ("_state",)

    def __init__(self, manifest: Manifest, rows: int, dt: float = 1.0, patience: ArrayLike = 1.0) -> None:
        self._lags_s = [lag * manifest.lag_scale(dt) for lag in manifest.alarms.onset_lag_s]
        self._classes, self._settings = manifest.classes, manifest.alarms
        self._raise_at = np.outer(np.broadcast_to(patience, rows), manifest.alarms.levels(dt)).astype(float)
        self._offsets = np.array([name in _OFFSETS for name in self._classes])
        self._excuses = np.array([_EXCUSES.get(name, 0) for name in self._classes], np.uint8)
        self._lasting = np.array([name not in (NORMAL, "spike") for name in self._classes])
        self._foreign, self._abnormal = self._index(UNKNOWN), self._index(ABNORMAL)
        self._replace_at = self._replacing_levels()
        self._state = np.zeros((rows, _VOTES + len(self._classes)))

    def _replacing_levels(self) -> NDArray[np.float64]:
        """Rows × challengers × standing faults: the evidence for one to replace the other, or infinity."""
        classes, usual = self._classes, self._raise_at[:, :, None]
        strong = np.maximum(2 * usual, self._settings.clear_at)
        levels = np.where(np.eye(len(classes)), math.inf, strong)
        if self._abnormal < 0:
            return levels
        # Once its onset has left the window, any departure is just a standing offset. So `abnormal`
        # neither replaces nor is replaced by one.
        levels[:, self._abnormal] = math.inf
        levels[:, np.isin(classes, _LIKE_A_FAILURE), self._abnormal] = math.inf
        # A sensor that only flickers must not hide a lasting fault behind its alarm.
        noisy = np.isin(classes, _NOISES)
        return np.where(np.outer(~noisy, noisy), usual, levels)

    def _index(self, name: str) -> int:
        return self._classes.index(name) if name in self._classes else -1

    def is_sound(self) -> bool:
        return set(self._state[:, _ACTIVE].tolist()) <= set(range(len(self._classes)))

    def assume(self, row: int, fault: str) -> None:
        """Start with an alarm already up, to be cleared only on evidence of health."""
        index = self._index(fault)
        self._state[row, _ACTIVE] = index if index > 0 else max(self._abnormal, 1)

    @property
    def faulty(self) -> NDArray[np.bool_]:
        """The rows with an alarm that spoils more than a few of their samples."""
        return self._lasting[self._state[:, _ACTIVE].astype(int)]

    def weigh(
        self,
        probabilities: NDArray[np.float32],
        doubts: NDArray[np.uint8],
        times: NDArray[np.float64],
        standings: NDArray[np.uint8] | None = None,
    ) -> tuple[NDArray[np.int64], list[Change]]:
        """Take hops × rows × classes. Gives each verdict's class, −1 where `doubts` (updated) has a cause."""
        verdicts = np.empty(doubts.shape, np.int64)
        changes = np.empty((doubts.size, 5))
        settings = self._settings
        standings = np.zeros(doubts.shape, np.uint8) if standings is None else standings
        count = _weigh(
            probabilities, doubts, times, standings, self._offsets, self._excuses,
            self._raise_at, float(settings.clear_at), float(settings.step),
            float(settings.min_confidence), self._foreign, self._abnormal, self._replace_at, self._state,
            verdicts, changes,
        )  # fmt: skip
        if not count:
            return verdicts, []
        return verdicts, [
            Change(
                int(hop),
                int(row),
                self._classes[int(fault)] if fault else None,
                since - self._lags_s[int(fault)],
                confidence,
            )
            for hop, row, fault, since, confidence in changes[:count].tolist()
        ]


@routine
def _weigh(
    probabilities: NDArray[np.float32],
    doubts: NDArray[np.uint8],
    times: NDArray[np.float64],
    standings: NDArray[np.uint8],
    offsets: NDArray[np.bool_],
    excuses: NDArray[np.uint8],
    levels: NDArray,
    clear_at: float,
    step: float,
    min_confidence: float,
    foreign: int,
    abnormal: int,
    replace_at: NDArray,
    states: NDArray,
    verdicts: NDArray[np.int64],
    changes: NDArray,
) -> int:
    count = 0
    for hop in range(doubts.shape[0]):
        for row in range(doubts.shape[1]):
            p, state, raise_at = probabilities[hop, row], states[row], levels[row]
            if doubts[hop, row] == Doubt.NONE:
                doubts[hop, row] = _doubt(p, state, foreign, min_confidence)
            standing = standings[hop, row]
            if doubts[hop, row] == Doubt.NONE and p[0] < 0.5 and standing & excuses[_leader(p, foreign)]:
                doubts[hop, row] = Doubt.UNSURE
            if doubts[hop, row] != Doubt.NONE:
                verdicts[hop, row] = -1
                stale = doubts[hop, row] == Doubt.FOREIGN or state[_FAULT] < 0.1 * step
                state[_FAULT] = 0 if stale else _STALING * state[_FAULT]
                continue
            weight = _log_odds(1 - p[0], p[0], step)
            top = _leader(p, foreign)
            verdicts[hop, row] = top if weight > 0 else 0
            before = int(state[_ACTIVE])
            if before:
                if offsets[before] and standing & (Standing.APART.value | Standing.STOPPED.value):
                    state[_HEALTH] = 0
                after = _hold(p, state, weight, top, replace_at[row], clear_at, step)
                confidence = float(p[after])
            else:
                after, confidence = _gather(p, state, weight, top, times[hop], raise_at, foreign, abnormal)
            if after != before:
                for column, value in enumerate(
                    (float(hop), float(row), float(after), state[_SINCE], confidence)
                ):
                    changes[count, column] = value
                count += 1
                state[_ACTIVE] = after
                state[_FAULT] = state[_HEALTH] = state[_CHALLENGE] = 0
    return count


@subroutine
def _doubt(p: NDArray[np.float32], state: NDArray, foreign: int, min_confidence: float) -> int:
    if foreign >= 0 and p[foreign] > 0.5:
        state[_FOREIGN] = min(state[_FOREIGN] + _FOREIGN_HOLD, _FOREIGN_MOST)
    else:
        state[_FOREIGN] = max(state[_FOREIGN] - 1, 0)
    if state[_FOREIGN]:
        return Doubt.FOREIGN.value
    if foreign >= 0 and state[_SEEN] < _PROBATION:
        state[_SEEN] += 1
        return Doubt.TOO_SHORT.value
    faulty = 1 - p[0] - (p[foreign] if foreign >= 0 else 0)
    return Doubt.NONE.value if p[0] >= _SURE_OF_HEALTH or faulty >= min_confidence else Doubt.UNSURE.value


@subroutine
def _gather(
    p: NDArray[np.float32],
    state: NDArray,
    weight: float,
    top: int,
    t: float,
    raise_at: NDArray,
    foreign: int,
    abnormal: int,
) -> tuple[int, float]:
    """With no alarm up: a cumulative sum of the evidence for any fault, and a vote on which."""
    votes = state[_VOTES:]
    if state[_FAULT] == 0:
        state[_SINCE] = t
        votes[:] = 0
    state[_FAULT] = max(state[_FAULT] + weight, 0.0)
    total = 0.0
    for k in range(len(p)):
        votes[k] = _VOTE_MEMORY * votes[k] + p[k]
        total += votes[k]
    lead = _leader(votes, foreign)
    if weight <= 0 or state[_FAULT] < raise_at[lead]:
        return 0, 0.0
    if lead == top and votes[lead] >= _MAJORITY * (total - votes[0]):
        return lead, votes[lead] / total
    if state[_FAULT] < 2 * raise_at[_leader(raise_at, foreign)]:
        return 0, 0.0
    return (abnormal, 1 - votes[0] / total) if abnormal >= 0 else (lead, votes[lead] / total)


@subroutine
def _hold(
    p: NDArray[np.float32],
    state: NDArray,
    weight: float,
    top: int,
    replace_at: NDArray,
    clear_at: float,
    step: float,
) -> int:
    """With an alarm up: evidence for health clears it, and evidence for another fault replaces it."""
    active = int(state[_ACTIVE])
    state[_HEALTH] = max(state[_HEALTH] - weight, 0.0)
    if state[_HEALTH] >= clear_at:
        return 0
    if weight > 0 and replace_at[top, active] < math.inf:
        carried = state[_CHALLENGE] if state[_CHALLENGER] == top else 0.0
        state[_CHALLENGER], state[_CHALLENGE] = top, max(carried + _log_odds(p[top], 1 - p[top], step), 0.0)
        if state[_CHALLENGE] >= replace_at[top, active]:
            return top
    else:
        state[_CHALLENGE] = max(state[_CHALLENGE] - step, 0.0)
    return active


@subroutine
def _leader(scores: NDArray, foreign: int) -> int:
    """The likeliest fault."""
    lead = 1
    for k in range(2, len(scores)):
        if k != foreign and scores[k] > scores[lead]:
            lead = k
    return lead


@subroutine
def _log_odds(yes: float, no: float, limit: float) -> float:
    return min(max(math.log((max(yes, 0.0) + 1e-9) / (max(no, 0.0) + 1e-9)), -limit), limit)
