"""Finds a jam or a runaway with nothing fitted, from how a response has followed its leader so far.

The leader is its command, or else its twin. A jam is a response that stands still while its leader takes it
elsewhere. A runaway is one that moves away by itself. Of twins, the one that still moves to and fro is sound.
The shares and times here were chosen on simulated servos and on a regional jet's ailerons and elevators.
"""

import math
from typing import Annotated, ClassVar

import numpy as np
from numpy.typing import NDArray

from ....kernels.jit import part
from ....kernels.structs import Doubles2, Record, Struct
from ....stream.channels.units import conversion, is_unit, measure_of
from ..protocol import NO_FINDING, Finding

_JAMMED, _AWAY = 0.08, 0.2  # of the travel
_YOUNG_S = 12.0  # so early, it may not have seen much of that
_WAIT_S, _WAIT_ROWS = 0.4, 3
_AT_A_STOP_S, _AT_A_STOP_ROWS = 3.0, 40  # where a gust moves one elevator and leaves the other
_TAXI_SPEED = 10.0  # in knots or in metres a second
_LEAST_SWING, _LEAST_RUN = 1.0, 7.0  # degrees; sound twins differ by less
_TWINS_S, _TWINS_ROWS = 4.0, 24  # over which the movements of twins are compared
_WIDE, _LONG_ROWS = 0.35, 300  # of the travel, and of waiting
_MOST_ROWS = 1e5  # in the running regression


class _Signal(Record):
    """The response or its leader, less the recorder's dropouts."""

    value: float
    step: float
    noise: float
    quantum: float
    low: float  # this and the next four are of all sound running
    high: float
    mean: float
    variance: float
    pace: float  # the mean size of its steps
    agreed: float  # its value when the two last agreed
    least: float  # this and the next are since the response came to a stand
    most: float


class _FollowingState(Record):
    rows: float
    unbroken_rows: float
    learned_rows: float
    covariance: float
    gain: float  # 0 until the response has been seen to follow
    error: float  # its mean size
    floor: float  # this and the next close in on the expected response, at the pace of the servo
    ceiling: float
    turning_point: float  # the leader's, and its way since
    way: float
    swings: float  # this and the next two are since the response came to a stand
    anchor: float
    waited: float
    usual_wait: float
    away_rows: float
    has_run: float
    parted_at: float  # the twin's value as the response began to go by itself, and how far it has been since
    twin_travel: float
    fault: float  # a Finding, or NO_FINDING
    sound_rows: float
    expected: float


class Following(Struct):
    REMEMBERED: ClassVar = {name: name for name in ("watch", "signals", "recent")}
    dt: float
    is_twin: bool
    degree: float  # in the response's unit, or 0 if that is no angle
    watch: _FollowingState
    signals: Annotated[NDArray, _Signal, 1]
    recent: Doubles2  # the last two samples of each

    def __init__(self, dt: float, is_twin: bool, unit: str) -> None:
        self.dt, self.is_twin = dt, is_twin
        self.degree = conversion("deg", unit).scale if is_unit(unit) and measure_of(unit) == "angle" else 0.0
        self.watch, self.signals, self.recent = _FollowingState.zeros(), _Signal.zeros(2), np.zeros((2, 2))
        self.watch["fault"] = NO_FINDING

    def is_sound(self) -> bool:
        return self.watch["fault"] in (NO_FINDING, Finding.JAM, Finding.RUNAWAY)


@part
def _hear(it: Following, k: int, sample: float) -> None:
    """Its value moves only as far as all of the last three samples have, since dropouts come in bursts."""
    signal, recent, watch = it.signals[k], it.recent[k], it.watch
    if not watch.unbroken_rows:
        signal.value = recent[0] = recent[1] = sample
    if not watch.rows:
        signal.low = signal.high = signal.mean = sample
    earlier, last, before = recent[0], recent[1], signal.value
    recent[0], recent[1] = last, sample
    if sample != last:
        signal.quantum = min(signal.quantum, abs(sample - last)) if signal.quantum else abs(sample - last)
    bend = min(abs(sample - 2 * last + earlier) / 2, 2 * signal.noise + signal.quantum)
    signal.noise += (bend - signal.noise) / min(watch.rows / 4 + 1, 32)
    signal.value = min(max(before, min(earlier, last, sample)), max(earlier, last, sample))
    signal.step = abs(signal.value - before)


@part
def _band(signal: _Signal) -> float:
    """A reading that stands still stays within it."""
    return max(5 * signal.noise, 2.5 * min(signal.quantum, 10 * signal.noise))


@part
def _learn(it: Following) -> None:
    """The line through all sound running. Its slope is the ratio of the spreads, which no lag flattens."""
    watch, own, leader = it.watch, it.signals[0], it.signals[1]
    watch.learned_rows = min(watch.learned_rows + 1, _MOST_ROWS)
    share = 1 / watch.learned_rows
    product = (own.value - own.mean) * (leader.value - leader.mean)
    watch.covariance = (1 - share) * (watch.covariance + share * product)
    for signal in it.signals:
        signal.variance = (1 - share) * (signal.variance + share * (signal.value - signal.mean) ** 2)
        signal.mean += share * (signal.value - signal.mean)
        signal.pace += share * (signal.step - signal.pace)
        signal.low, signal.high = min(signal.low, signal.value), max(signal.high, signal.value)
    slope = math.copysign(math.sqrt(own.variance / (leader.variance + 1e-300)), watch.covariance)
    watch.error += share * (abs(own.value - own.mean - slope * (leader.value - leader.mean)) - watch.error)
    is_close = watch.covariance**2 > 0.6 * own.variance * leader.variance > 0
    has_turned = watch.learned_rows * leader.pace > 1.5 * (leader.high - leader.low)
    is_clear = own.high - own.low > 6 * _band(own) and watch.learned_rows >= max(4 / it.dt, 32)
    if is_close and (watch.gain or (has_turned and is_clear)):
        watch.gain = slope


@part
def _stand(it: Following, band: float, swing: float) -> None:
    """Note how long the response has stood, and how often its leader has turned back meanwhile."""
    watch, own, leader = it.watch, it.signals[0], it.signals[1]
    if not watch.unbroken_rows or max(own.most, own.value) - min(own.least, own.value) > band:
        if watch.fault == NO_FINDING and not it.is_twin:
            watch.usual_wait = max(watch.usual_wait, min(watch.waited, 5 / it.dt))
        watch.swings = watch.waited = watch.way = 0.0
        watch.anchor = watch.turning_point = leader.value
        for signal in it.signals:
            signal.least = signal.most = signal.value
    for signal in it.signals:
        signal.least, signal.most = min(signal.least, signal.value), max(signal.most, signal.value)
    moved = leader.value - watch.turning_point
    if moved * watch.way > 0:
        watch.turning_point = leader.value
    elif abs(moved) > swing:
        watch.swings, watch.way, watch.turning_point = watch.swings + 1, np.sign(moved), leader.value


@part
def _degree(it: Following) -> float:
    """In the readings' unit. With none stated, small readings may be radians or shares of the travel."""
    own, leader = it.signals[0], it.signals[1]
    return it.degree or (1.0 if max(-own.low, own.high, -leader.low, leader.high) > 1.6 else 0.05)


@part
def _judge_newcomer(it: Following) -> int:
    """For a response that has yet to follow its command: whether it stands while that swings widely."""
    watch, own, leader = it.watch, it.signals[0], it.signals[1]
    swing = max(0.2 * (leader.high - leader.low), 3 * _band(leader), 0.02 * abs(leader.mean))
    swing = max(swing, 2 * _LEAST_SWING * _degree(it))
    _stand(it, _band(own), swing)
    watch.waited += abs(leader.value - watch.anchor) > swing
    watch.expected, own.agreed = own.value + leader.value - watch.anchor, own.value
    watch.floor, watch.ceiling = own.low, own.high
    return Finding.JAM.value if watch.swings >= 3 and watch.waited >= max(2 / it.dt, 8) else NO_FINDING


@part
def _judge_commanded(it: Following, wait: float) -> tuple[int, bool]:
    """What is wrong now, and whether the response is where it should be."""
    watch, own, leader, gain = it.watch, it.signals[0], it.signals[1], abs(it.watch.gain)
    travel = max(own.high - own.low, gain * (leader.high - leader.low))
    band = min(max(_band(own), 0.005 * travel), 0.06 * travel)
    jammed = max(_JAMMED * travel * (1 + _YOUNG_S / it.dt / watch.learned_rows), 2 * band)
    expected = watch.expected = own.mean + watch.gain * (leader.value - leader.mean)
    lag_rows = min(watch.error / (gain * leader.pace), 5 / it.dt)
    closing = 1 / (2 + 0.1 / it.dt + 2 * lag_rows) if watch.unbroken_rows else 1.0
    watch.floor = min(expected, watch.floor + closing * (expected - watch.floor))
    watch.ceiling = max(expected, watch.ceiling + closing * (expected - watch.ceiling))
    beyond = own.value - min(max(own.value, watch.floor), watch.ceiling)
    if abs(beyond) < jammed / 2 or not watch.unbroken_rows:
        own.agreed, watch.has_run = own.value, 0
    # The line is less sure beyond the travel that it was drawn through.
    away = max(_AWAY * travel, 1.5 * jammed, 3 * watch.error) + max(
        own.low - watch.floor, watch.ceiling - own.high, 0
    )
    is_away = abs(beyond) > away and (own.value - own.agreed) * np.sign(beyond) > 0.6 * away
    watch.away_rows, watch.has_run = (watch.away_rows + 1) * is_away, watch.has_run + is_away

    _stand(it, band, math.inf)
    # A servo that is told to go beyond its stop is not jammed.
    error = abs(min(max(expected, own.low), own.high) - own.value)
    is_left = error > jammed and gain * abs(leader.value - watch.anchor) > jammed
    watch.waited = (watch.waited + 1) * is_left
    found = Finding.JAM.value if watch.waited >= wait else NO_FINDING
    if watch.away_rows >= 0.75 * wait or (watch.has_run and found != NO_FINDING):
        found = Finding.RUNAWAY.value
    return found, not (is_left or is_away)


@part
def _judge_twin(it: Following, wait: float, on_the_ground: bool) -> tuple[int, bool]:
    """Twins move alike, though either way may be positive and their offset changes with the air's load."""
    watch, own, leader = it.watch, it.signals[0], it.signals[1]
    travel, degree = leader.high - leader.low, _degree(it)
    swing = max(_JAMMED / 4 * travel, 2 * _band(leader), 3 * _band(own), _LEAST_SWING * degree)
    run = max(_AWAY * travel, 2 * swing, _LEAST_RUN * degree)
    if not watch.unbroken_rows:
        own.agreed, leader.agreed = own.value, leader.value
    moved, led = own.value - own.agreed, leader.value - leader.agreed
    watch.expected = own.agreed + math.copysign(1.0, watch.covariance) * led
    alone = abs(moved) - 1.5 * abs(led)
    if alone < run / 2:
        watch.parted_at, watch.twin_travel = leader.value, 0.0
    watch.twin_travel = max(watch.twin_travel, abs(leader.value - watch.parted_at))
    watch.away_rows = (watch.away_rows + 1) * (alone > run and not on_the_ground)
    _stand(it, _band(own), swing)
    watch.waited += abs(leader.value - watch.anchor) > swing and not on_the_ground
    is_in_place = abs(abs(moved) - abs(led)) < run / 2
    watch.has_run = watch.away_rows > 0 or (watch.has_run > 0 and not (is_in_place and own.least == own.most))
    if not watch.away_rows:
        for signal in it.signals:
            signal.agreed += (signal.value - signal.agreed) / max(_TWINS_S / it.dt, _TWINS_ROWS)

    is_at_a_stop = min(own.value - own.low, own.high - own.value) <= 2 * _band(own)
    patience = max(_AT_A_STOP_S / it.dt, _AT_A_STOP_ROWS) if is_at_a_stop and not watch.has_run else wait
    patience = max(patience, 8)
    # A worn sensor makes its surface seem to dart about, so small swings prove little against a live twin.
    is_dead = own.noise <= own.quantum / 20 and swing > 4 * own.quantum
    is_wide = leader.most - leader.least > max(run, _WIDE * travel)
    is_proven = is_dead or is_wide or watch.has_run > 0 or watch.waited >= _LONG_ROWS
    # One that goes far may only have left a jammed twin behind, unless that one shows signs of life.
    if watch.away_rows >= wait and watch.twin_travel > max(2 * _band(leader), run / 100) and watch.gain:
        return Finding.RUNAWAY.value, False
    if is_proven and watch.swings >= 2 + (watch.gain == 0) and watch.waited >= patience:
        return Finding.RUNAWAY.value if watch.has_run else Finding.JAM.value, False
    return NO_FINDING, is_in_place


@part
def watch_following(it: Following, response: float, leader: float, airspeed: float, is_fresh: bool) -> None:
    """Take one row. Afterwards `watch.fault` is what stands against the response."""
    watch, own = it.watch, it.signals[0]
    if is_fresh:
        watch.unbroken_rows = 0
    if not (abs(response) < 1e30 and abs(leader) < 1e30):
        return
    _hear(it, 0, response)
    _hear(it, 1, leader)
    wait = max(_WAIT_S / it.dt, _WAIT_ROWS, 2 * watch.usual_wait)
    if it.is_twin:
        found, is_in_place = _judge_twin(it, wait, airspeed < _TAXI_SPEED)
    elif watch.gain:
        found, is_in_place = _judge_commanded(it, wait)
    else:
        found, is_in_place = _judge_newcomer(it), True
    if found != NO_FINDING:
        watch.fault, watch.sound_rows = found if watch.fault == NO_FINDING else watch.fault, 0
    elif watch.fault != NO_FINDING:  # it has to move with its leader again
        watch.sound_rows = (watch.sound_rows + (own.least == own.most)) * is_in_place
        watch.fault = NO_FINDING if watch.sound_rows >= 16 else watch.fault
    if not watch.gain or (is_in_place and watch.fault == NO_FINDING):
        _learn(it)
    watch.rows, watch.unbroken_rows = watch.rows + 1, watch.unbroken_rows + 1
