"""The alarm rules, under the numbers that docs/alarms.md gives them.

Rules 1 to 7, 9 and 10 are a CUSUM test with hysteresis on each verdict row. They run compiled, for every
verdict. Rules 8, 11 and 12 run only when a diagnosis changes or is measured again.
"""

import math
from collections.abc import Sequence
from typing import Annotated, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...kernels.jit import kernel, part
from ...kernels.structs import Bools1, Doubles1, Doubles2, Doubles3, Ints1, Record, Struct
from ...stream.channels.quantities import Quantity
from ..bundle.manifest import Manifest
from ..conditioners.protocol import Doubt, Standing
from ..events import NORMAL, UNKNOWN
from ..faults import ABNORMAL, CAUSES, LEVELS, PLANT, FaultKind, kind_of
from .changes import Change, Changes, note
from .diagnosis import Diagnosis

_MAJORITY = 0.75  # of the recent votes for any fault, before one is named
_VOTE_MEMORY = 0.8  # per verdict
_SURE_OF_HEALTH = 0.7  # for a verdict of `normal`; a fault needs the bundle's `min_confidence`
_DECAY_WHEN_UNKNOWN = 0.98  # per verdict, so that weak evidence cannot add up over hours
_FEW_VERDICTS = 4  # a fault that has given no more is still in the window a round later
_PROBATION = 8  # verdicts; a flipped sign does not show in the first moments of movement
_FOREIGN_HOLD, _FOREIGN_MOST = 4, 160  # verdicts distrusted for each foreign one, and in all
_TOGETHER_S = 300.0  # between onsets on one engine; a drift is dated no better

# Rule 10: the standings in which these classes raise nothing. An offset raises none while STOPPED,
# nor does an offset or a noise while DRIVEN, and no class does while UNCONFIRMED.
_EXCUSES = {
    "stuck": Standing.STOPPED | Standing.LEFT_ALONE,
    "open": Standing.IN_RANGE,
    "oscillation": Standing.IN_RANGE,
    "jam": Standing.LEFT_ALONE,
    "runaway": Standing.LEFT_ALONE,
}

# Rule 11: the way in which these go when the engine fails, with no other gauge to show it.
_DANGER = {Quantity.OIL_PRESSURE: -1, Quantity.FUEL_PRESSURE: -1, Quantity.OIL_TEMPERATURE: 1}
_GAUGE_LAG_S = 2.0  # oil takes about this to lose its pressure, however suddenly the pump fails

Traces = tuple[NDArray, NDArray]  # a channel's last window, as read and as expected


class _Tally(Record):
    active: float  # the class of the alarm that is up, or 0
    fault: float  # the evidence for any fault
    health: float
    since_s: float
    challenger: float  # the class that may replace the active one
    challenge: float
    foreign: float  # verdicts still to be distrusted
    seen: float


class Evidence(Struct):
    """The standing diagnosis of each verdict row of one track."""

    REMEMBERED: ClassVar = {"_state": "state"}
    tallies: Annotated[NDArray, _Tally, 1]
    state: Doubles2  # each row's tally, and then its recent votes for each class
    trust: Doubles1  # by row: the factor on the network's odds of health
    standings: Ints1  # by row: those that it always has
    raise_at: Doubles2  # rows × classes
    replace_at: (
        Doubles3  # rows × challengers × standing faults; infinite for one that never replaces the other
    )
    clear_at: float
    step: float
    min_confidence: float
    foreign: int  # this and the next are classes, or −1 for a model without them
    abnormal: int
    is_offset: Bools1  # this and the next two are by class
    is_lasting: Bools1
    excuses: Ints1

    def __init__(
        self,
        manifest: Manifest,
        rows: int,
        dt: float = 1.0,
        patience: ArrayLike = 1.0,
        suspicion: ArrayLike = 0.0,
    ) -> None:
        classes = self._classes = manifest.classes
        alarms = manifest.alarms
        self.state = np.zeros((rows, _VOTES_AT + len(classes)))
        self.tallies = _Tally.over(self.state)
        self.clear_at, self.step, self.min_confidence = alarms.clear_at, alarms.step, alarms.min_confidence
        self.foreign, self.abnormal = self._index(UNKNOWN), self._index(ABNORMAL)
        self.raise_at = np.outer(np.broadcast_to(patience, rows), alarms.levels(dt)).astype(float)
        self.trust = np.exp(-np.full(rows, suspicion, float))
        kinds = [kind_of(name) for name in classes]
        self.replace_at = self._replacing_levels(kinds, manifest.of_parts)
        self.is_offset = np.array([kind.offset for kind in kinds])
        self.is_lasting = np.array([kind.name != NORMAL and not kind.brief for kind in kinds])
        self.excuses = np.array([_EXCUSES.get(k.name, Standing.STOPPED * k.offset) for k in kinds], np.int64)
        self.excuses |= [Standing.UNCONFIRMED | Standing.DRIVEN * (k.offset or k.noise) for k in kinds]
        self.standings = np.zeros(rows, np.int64)

    def _replacing_levels(self, kinds: Sequence[FaultKind], of_parts: bool) -> NDArray[np.float64]:
        """Rules 6 and 7."""
        usual = self.raise_at[:, :, None]
        strong = np.maximum(2 * usual, self.clear_at)
        levels = np.where(np.eye(len(kinds)), math.inf, strong)
        if self.abnormal < 0:  # a part's worse trouble must not wait behind a milder one
            urgency = [LEVELS.index(CAUSES[k.name].level if k.name in CAUSES else k.level) for k in kinds]
            return np.where(np.less.outer(urgency, urgency), usual, levels) if of_parts else levels
        # Once its onset has left the window, any departure is just a standing offset. So `abnormal`
        # neither replaces nor is replaced by one.
        levels[:, self.abnormal] = math.inf
        levels[:, [kind.like_a_failure for kind in kinds], self.abnormal] = math.inf
        # A reading at its rail stands still too.
        names = np.array([kind.name for kind in kinds])
        levels[:, np.outer(names == "stuck", np.isin(names, ("open", "short")))] = math.inf
        # A servo that has run away comes to a stand, and a jammed one falls ever further behind.
        levels[:, :, names == "runaway"] = math.inf
        levels[:, np.outer(np.isin(names, ("runaway", "gain")), names == "jam")] = math.inf
        # A sensor that only flickers must not hide a lasting fault behind its alarm.
        noisy = np.array([kind.noise for kind in kinds])
        return np.where(np.outer(~noisy, noisy), usual, levels)

    def _index(self, name: str) -> int:
        return self._classes.index(name) if name in self._classes else -1

    def is_sound(self) -> bool:
        return set(self.tallies["active"].tolist()) <= set(range(len(self._classes)))

    @property
    def faulty_rows(self) -> list[int]:
        return np.flatnonzero(self.tallies["active"]).tolist()

    def assume(self, row: int, fault: str) -> None:
        """Start with an alarm already up, to be cleared only on evidence of health."""
        index = self._index(fault)
        self.tallies["active"][row] = index if index > 0 else max(self.abnormal, 1)

    def weigh_all(
        self, probabilities: NDArray, times: NDArray, doubts: ArrayLike = 0, standings: ArrayLike = 0
    ) -> list[Change]:
        """What these verdicts change, away from a monitor. `probabilities` are hops × rows × classes."""
        shape = probabilities.shape[:2]
        changes = Changes(math.prod(shape))
        doubts, standings = (np.full(shape, x, int) for x in (doubts, standings))
        _weigh_all(self, np.ascontiguousarray(probabilities), times, doubts, standings, changes)
        return changes.between(0, changes.count)


_VOTES_AT = len(_Tally.FIELDS)


@kernel
def _weigh_all(
    evidence: Evidence, p: NDArray, times: NDArray, doubts: NDArray, standings: NDArray, changes: Changes
) -> None:
    for hop in range(len(p)):
        for row in range(p.shape[1]):
            doubt = doubt_of(evidence, row, p[hop, row], doubts[hop, row], standings[hop, row])
            if doubt == Doubt.NONE.value:
                weigh(evidence, row, p[hop, row], standings[hop, row], (hop, times[hop]), changes)


@part
def suspect(evidence: Evidence, row: int, p: NDArray[np.float32], standing: int) -> None:
    """Bayes' rule, in place, for a row whose healthy runs let a fit take health for more or less likely.

    One that plainly stands apart gets no benefit of the doubt.
    """
    if evidence.trust[row] > 1 and standing & Standing.APART.value:
        return
    total = 1 - p[0] * (1 - evidence.trust[row])
    p[0] *= evidence.trust[row]
    for k in range(len(p)):
        p[k] /= total


@part
def doubt_of(evidence: Evidence, row: int, p: NDArray[np.float32], doubt: int, standing: int) -> int:
    """Why a verdict is `unknown`, if it is; `doubt` is the conditioner's. Only other verdicts are weighed."""
    tally, foreign = evidence.tallies[row], evidence.foreign
    if doubt == Doubt.NONE.value:
        # Rule 5.
        if foreign >= 0 and p[foreign] > 0.5:
            tally.foreign = min(tally.foreign + _FOREIGN_HOLD, float(_FOREIGN_MOST))
        else:
            tally.foreign = max(tally.foreign - 1, 0.0)
        faulty = 1 - p[0] - (p[foreign] if foreign >= 0 else 0)
        standing |= evidence.standings[row]
        is_excused = p[0] < 0.5 and standing & evidence.excuses[_leader(p, foreign)] != 0  # rule 10
        if tally.foreign:
            doubt = Doubt.FOREIGN.value
        elif foreign >= 0 and tally.seen < _PROBATION:
            tally.seen += 1
            doubt = Doubt.TOO_SHORT.value
        elif is_excused or not (p[0] >= _SURE_OF_HEALTH or faulty >= evidence.min_confidence):
            doubt = Doubt.UNSURE.value
    if doubt != Doubt.NONE.value:  # rule 4
        is_foreign = doubt == Doubt.FOREIGN.value and not standing & Standing.UNFAMILIAR.value
        is_stale = is_foreign or tally.fault < 0.1 * evidence.step
        tally.fault = 0 if is_stale else _DECAY_WHEN_UNKNOWN * tally.fault
    return doubt


@part
def weigh(
    evidence: Evidence,
    row: int,
    p: NDArray[np.float32],
    standing: int,
    when: tuple[int, float],
    changes: Changes,
) -> int:
    """Add one verdict to a row's evidence, and give its class. `when` is its hop and its time."""
    tally, top = evidence.tallies[row], _leader(p, evidence.foreign)
    weight, before = _log_odds(1 - p[0], p[0], evidence.step), int(tally.active)
    if before:
        if evidence.is_offset[before] and standing & (Standing.APART.value | Standing.STOPPED.value):
            tally.health = 0  # rules 9 and 10
        after = _hold(evidence, row, p, weight, top)
        confidence = float(p[after])
    else:
        after, confidence = _gather(evidence, row, p, weight, top, when[1])
    if after != before:
        note(changes, when[0], row, after, tally.since_s, confidence)
        tally.active = after
        tally.fault = tally.health = tally.challenge = 0
    return top if weight > 0 else 0


@part
def _gather(
    evidence: Evidence, row: int, p: NDArray[np.float32], weight: float, top: int, t: float
) -> tuple[int, float]:
    """Rules 1 and 2. With no alarm up: a running sum of the evidence for any fault, and a vote on which."""
    tally, votes, raise_at = evidence.tallies[row], evidence.state[row, _VOTES_AT:], evidence.raise_at[row]
    is_new, total = tally.fault == 0, 0.0
    tally.since_s, tally.fault = t if is_new else tally.since_s, max(tally.fault + weight, 0.0)
    for k in range(len(p)):
        votes[k] = (0.0 if is_new else _VOTE_MEMORY * votes[k]) + p[k]
        total += votes[k]
    lead = _leader(votes, evidence.foreign)
    if weight <= 0 or tally.fault < raise_at[lead]:
        return 0, 0.0
    if lead == top and votes[lead] >= _MAJORITY * (total - votes[0]):
        return lead, votes[lead] / total
    if tally.fault < 2 * raise_at[_leader(raise_at, evidence.foreign)]:
        return 0, 0.0
    return (
        (evidence.abnormal, 1 - votes[0] / total) if evidence.abnormal >= 0 else (lead, votes[lead] / total)
    )


@part
def _hold(evidence: Evidence, row: int, p: NDArray[np.float32], weight: float, top: int) -> int:
    """Rules 3 and 6. With an alarm up: evidence for health clears it, and for another fault replaces it."""
    tally, active = evidence.tallies[row], int(evidence.tallies[row].active)
    tally.health, level = max(tally.health - weight, 0.0), evidence.replace_at[row, top, active]
    if tally.health >= evidence.clear_at:
        return 0
    if weight > 0 and level < math.inf:
        carried = tally.challenge if tally.challenger == top else 0.0
        tally.challenger = top
        tally.challenge = max(carried + _log_odds(p[top], 1 - p[top], evidence.step), 0.0)
        return top if tally.challenge >= level else active
    tally.challenge = max(tally.challenge - evidence.step, 0.0)
    return active


@part
def upholds(evidence: Evidence, row: int, p: NDArray[np.float32]) -> bool:
    """Whether the verdict is no evidence against the row's standing diagnosis, or against its health."""
    active = int(evidence.tallies[row].active)
    if not active:
        return p[0] >= _SURE_OF_HEALTH
    return p[0] < 0.5 and evidence.replace_at[row, _leader(p, evidence.foreign), active] == math.inf


@part
def is_gathering(evidence: Evidence) -> bool:
    """Whether any row has more than a few verdicts' evidence for another diagnosis than its standing one."""
    for row in range(len(evidence.tallies)):
        tally = evidence.tallies[row]
        if max(tally.fault, tally.health, tally.challenge) > _FEW_VERDICTS * evidence.step:
            return True
    return False


@part
def _leader(scores: NDArray, foreign: int) -> int:
    """The likeliest fault."""
    lead = 1
    for k in range(2, len(scores)):
        if k != foreign and scores[k] > scores[lead]:
            lead = k
    return lead


@part
def _log_odds(yes: float, no: float, limit: float) -> float:
    return min(max(math.log((max(yes, 0.0) + 1e-9) / (max(no, 0.0) + 1e-9)), -limit), limit)


@part
def note_review(evidence: Evidence, row: int, p: NDArray[np.float32], hop: int, changes: Changes) -> None:
    tally = evidence.tallies[row]
    note(changes, hop, row, int(tally.active), tally.since_s, 1 - p[0])
    changes.noted[changes.count - 1, 5] = True


def depart_together(fault: str, onset_s: float, other: Diagnosis, loosely: bool) -> bool:
    """Rule 8, for a new diagnosis and another sensor's. Those tied `loosely` share only an engine."""
    faults = {fault, other.fault}
    if loosely and (abs(onset_s - other.onset_s) > _TOGETHER_S or not faults & {ABNORMAL, PLANT}):
        return False
    return all(kind_of(name).departure for name in faults)


def keeps_its_name(standing: str, fault: str) -> bool:
    """Rules 7 and 8: what may be the machine's doing is not renamed as a sensor's fault that looks alike."""
    kind = kind_of(fault)
    if standing == PLANT:
        return kind.departure or kind.like_a_failure or kind.noise
    return standing == ABNORMAL and kind.like_a_failure


def is_dropout(words: NDArray, height: float, is_possible: bool) -> bool:
    """Rule 12, for a spike. `words` are the window's samples that equal its tallest pulse, as they were sent.

    A recorder writes zero, or one negative word, for a sample that it has lost. A probe's pulses vary.
    """
    if height >= 0 or not len(words):
        return False
    return bool(abs(words[0]) < 1e-4 or (words[0] < 0 and (len(words) > 1 or not is_possible)))


def fairly_named(fault: str, quantity: Quantity, has_siblings: bool, own: Traces, dt: float) -> str:
    """Rule 11: `fault`, or `abnormal` where a failing engine would read the same, or `bias` for `open`.

    It is for the failures that no model of parts names, and for a loss of oil that one has missed.
    """
    known = np.isfinite(own[0])
    if not (fault == "open" or kind_of(fault).like_a_failure) or known.sum() < 2:
        return fault
    readings, expected = (trace[known].astype(float) for trace in own)
    errors = np.nan_to_num(readings - expected)
    error = np.median(errors[-8:]) or readings[-1] - readings[0]
    usual = np.median(readings[-8:] - errors[-8:])
    if fault == "open":
        return _unless_on_scale(readings, error, usual)
    if quantity == Quantity.UNKNOWN:
        return ABNORMAL if fault == "drift" and not has_siblings else fault
    if np.sign(error) != _DANGER.get(quantity, 0):
        return fault
    if quantity != Quantity.OIL_PRESSURE:
        return ABNORMAL if fault == "drift" else fault
    if fault == "stuck":
        return ABNORMAL if readings[-1] < 0.5 * usual else fault
    at_once = -np.diff(readings).min() > 0.8 * min(readings.max() - readings[-1], -error) > 0
    wire = (at_once and dt < _GAUGE_LAG_S) or readings[-1] < 0.1 * error
    return fault if fault == "short" and wire else ABNORMAL


def _unless_on_scale(readings: NDArray, error: float, usual: float) -> str:
    """A broken wire takes the reading up at once, and leaves it far off or dead still."""
    if not 0 < error < usual:
        return "open"
    moves = np.ptp(readings[-8:]) > 0
    if np.diff(readings).max() > 0.4 * error:
        return "bias" if moves and error < 0.5 * usual else "open"
    return ABNORMAL if moves or np.ptp(readings) > 0.5 * error else "open"
