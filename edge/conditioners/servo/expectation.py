"""What a fitted servo's response and efforts should read, from its commands and context, and how surely.

A reference servo (a delay, limits of travel and speed, two lags and an integrator) follows the command. Each
expected reading is a weighted sum of features of that movement. Every channel is first scaled to about −1 to
1, and the response so that it rises with its command. Times are in rows.
"""

import math
from collections.abc import Mapping
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from ....kernels.dot import dot
from ....kernels.jit import part
from ....kernels.structs import Doubles1, Doubles2, Floats1, Record, Struct

HOP = 4
MOST_DELAY = 62
KEEPING_ROWS = 100  # over which the leverage is averaged
STAGES = 8  # of the bank of exponential averages
OWN_FEATURES = 36  # of the servo's own command; they come first
OTHER_FEATURES = 4  # of each other command, and each context
SPREAD_TERMS, START_TERM = 11, 4
LIMITED_FEATURES = 4  # the first ones: a constant, the position, what is left to go, and the speed

_OWN_BANKS = 4  # of the position, whether it moves, which way, and how hard it speeds up or slows
_FAR_LEVERAGE = 1000.0  # times the most in fitting; predictions are then guesses
_CONTEXT_DOUBT = 0.7  # of what the context is predicted to do between here and where it was fitted
_ZERO_SHIFT = 0.005  # of the half range, from one day to the next; a few runs say little of it
_WINDY = 4.0  # chosen on a small drone's flights, as were the next two
_MOST_BIAS, _BIAS_ROWS = 3.0, 800
_LONGEST_REACH = 2.0  # half ranges from the middle, to which the effect of context is carried on


class Reference(Record):
    delay: float
    gain: float  # the speed for each unit of error
    top_speed: float
    agility: float  # the share of a change in speed that is made in one row
    low: float
    high: float
    integral: float  # the share of the speed asked for that its integrator gains in one row


class Habits(Record):
    """What was learned of the servo as a whole."""

    commands: float  # how many of its channels are commands, its twin included
    error_sign: float  # the position is the command plus this times the first channel; 0 for a position
    is_steered: float  # 0 for a channel that only keeps company with the commands
    settling: float  # rows that it takes to answer a step
    creep: float  # the speed below which it is as good as still
    usual_speed: float
    proven_speed: float  # it was seldom asked for more, and may not be able to give it
    leverage: float  # the most that held-out running had, and the most that it kept up
    kept_leverage: float
    tolerance: float  # 1 where nothing is known of how it differs from run to run
    context_reach: float  # beyond this distance from the fitted context, nothing is predicted
    heeds_rule: float  # whether it follows closely enough for the rule of following.py
    ringing: float  # the greatest regular swing of its healthy residual, in spreads
    looks: float  # the spells of healthy running, each twice the long memory


class _State(Record):
    rows: float  # since the last break
    position: float
    speed: float
    summed: float
    play: float
    haste: float  # this and the next two are envelopes of the speed and of what is left to go
    strain: float
    activity: float
    start: float  # 1 at a break, from which it decays
    mismatch: float  # what may be left of the response's error at a break, or from falling behind
    strange_rows: float  # that are still to be distrusted
    bias: float  # of a channel that is not steered
    kept_leverage: float
    novelty: float


class Expectation(Struct):
    """Its channels are its targets (the response and the efforts), then the commands and the context."""

    REMEMBERED: ClassVar = {name: name for name in ("state", "history", "banks", "inputs", "leaps")}
    reference: Reference
    habits: Habits
    centres: Doubles1  # this and the next two are by channel
    scales: Doubles1
    periods: Doubles1  # of an angle that wraps, or 0
    rates: Doubles1  # of the bank's stages
    weights: Doubles2  # targets × features
    spread_weights: Doubles2  # targets × SPREAD_TERMS
    limits: Doubles2  # the least and most of the LIMITED_FEATURES that it can be trusted with
    whitening: Doubles2  # of the features, so that the sum of the squares is their leverage
    contexts: Doubles1  # the values that the first context had in fitting

    state: _State
    inputs: Doubles1  # the last row, scaled, with what is missing held over
    leaps: Doubles1  # rows for which each has been held at its wrap
    history: Doubles1  # of the command
    banks: Doubles2
    features: Doubles1
    terms: Doubles1
    whitened: Doubles1
    readings: Doubles2  # this and the next three are of the last hop, rows × targets
    expected: Doubles2
    spreads: Doubles2
    allowances: Doubles2  # for a lasting error that fitting could not rule out
    commands: Doubles1
    context: float  # the first, kept within the range that was fitted
    distance: float  # of the context from any that was fitted

    def __init__(self, constants: Mapping[str, NDArray]) -> None:
        for name in ("centres", "scales", "periods", "rates", "contexts"):
            setattr(self, name, constants[name])
        for name in ("weights", "spread_weights", "limits", "whitening"):
            setattr(self, name, constants[name])
        self.reference, self.habits = Reference.over(constants["reference"]), Habits.over(constants["habits"])
        targets, channels, commands = len(self.weights), len(self.centres), int(self.habits["commands"])
        features = feature_count(commands, channels - targets - commands)
        shapes = {
            "scales": (channels,), "periods": (channels,), "rates": (STAGES,), "weights": (targets, features),
            "spread_weights": (targets, SPREAD_TERMS), "limits": (2, LIMITED_FEATURES),
        }  # fmt: skip
        if (
            any(constants[name].shape != shape for name, shape in shapes.items())
            or not (
                0 < targets < targets + commands <= channels and 0 <= self.reference["delay"] <= MOST_DELAY
            )
            or not len(self.whitening) == self.whitening.shape[1] <= features
        ):
            raise ValueError("what it learned of a servo does not fit its channels")
        self.state, self.inputs, self.history = _State.zeros(), np.zeros(channels), np.zeros(MOST_DELAY + 2)
        self.banks, self.commands = np.zeros((_OWN_BANKS + channels - targets, STAGES)), np.zeros(HOP)
        self.features, self.terms = np.zeros(features), np.zeros(SPREAD_TERMS)
        self.whitened, self.leaps = np.zeros(len(self.whitening)), np.zeros(channels)
        self.readings, self.expected, self.spreads, self.allowances = np.zeros((4, HOP, targets))

    def is_sound(self) -> bool:
        return bool(0 <= self.state["rows"] < 2**53)


def feature_count(commands: int, contexts: int) -> int:
    """The first context also multiplies each of the servo's own features, and its square three of them."""
    return OWN_FEATURES + OTHER_FEATURES * (commands - 1 + contexts) + (OWN_FEATURES + 3) * (contexts > 0)


@part
def follow(
    reference: Reference, position: float, speed: float, summed: float, command: float
) -> tuple[float, float]:
    """The reference servo's next speed and its integrator's sum, for a command that has been delayed."""
    asked = reference.gain * (min(max(command, reference.low), reference.high) - position)
    wanted = min(max(asked + summed, -reference.top_speed), reference.top_speed)
    summed += reference.integral * asked * (abs(wanted) < reference.top_speed)
    return speed + reference.agility * (wanted - speed), summed


@part
def _cascade(bank: Doubles1, rates: Doubles1, value: float, out: Doubles1, at: int) -> None:
    """Exponential averages, each of the one before. It writes what each takes off."""
    for k in range(len(rates)):
        bank[k] += rates[k] * (value - bank[k])
        out[at + k], value = value - bank[k], bank[k]


@part
def _take_inputs(it: Expectation, sample: Floats1) -> bool:
    """False if any is missing. An angle that wraps is carried on, a response beside its command."""
    inputs, own, is_whole, is_first = it.inputs, len(it.weights), True, it.state.rows == 0
    for c in range(len(inputs) - 1, -1, -1):
        value = (sample[c] - it.centres[c]) / it.scales[c]
        if not abs(value) < 1e9:
            is_whole = False
            continue
        if c == 0 and it.habits.error_sign:
            value = inputs[own] + it.habits.error_sign * value
        if it.periods[c] and (c == 0 or not is_first):
            period = it.periods[c] / abs(it.scales[c])
            value -= period * np.rint((value - inputs[own if c == 0 else c]) / period)
            # A mean of samples from both sides of the wrap lies anywhere, so a leap from there must last.
            is_leap = abs(value - inputs[c]) > period / 12 > abs(inputs[c] % period - period / 2)
            it.leaps[c] = (it.leaps[c] + 1) * (is_leap and not is_first)
            value = inputs[c] if 0 < it.leaps[c] <= HOP else value
        inputs[c] = value
    return is_whole


@part
def _restart(it: Expectation) -> None:
    """As if the commands had long stood where they are."""
    state, own = it.state, len(it.weights)
    command = it.inputs[own]
    state.position, state.start = min(max(command, it.reference.low), it.reference.high), 1.0
    state.speed = state.summed = state.play = state.haste = state.strain = state.bias = 0.0
    for k in range(len(it.history)):
        it.history[k] = command
    for k in range(STAGES):
        it.banks[0, k] = state.position
        it.banks[1, k] = it.banks[2, k] = it.banks[3, k] = 0.0
        for c in range(own, len(it.inputs)):
            it.banks[_OWN_BANKS + c - own, k] = it.inputs[c]


@part
def make_features(it: Expectation, sample: Floats1) -> bool:
    """Take a row, and write its `features` and the `terms` of its spread. False if a channel is missing."""
    is_whole, state, habits, own = _take_inputs(it, sample), it.state, it.habits, len(it.weights)
    if state.rows == 0:
        _restart(it)
    f, command, size, rates = it.features, it.inputs[own], len(it.history), it.rates
    now, delay = int(state.rows) + size, int(it.reference.delay)
    it.history[now % size] = command
    later, earlier = it.history[(now - delay) % size], it.history[(now - delay - 1) % size]
    before, delayed = state.speed, later + (it.reference.delay - delay) * (earlier - later)
    speed, state.summed = follow(it.reference, state.position, before, state.summed, delayed)
    state.speed, state.position = speed, state.position + speed
    state.rows += is_whole or state.rows > 0

    level, way = state.position * (it.periods[own] == 0), speed / math.sqrt(speed**2 + habits.creep**2)
    state.play = min(max(state.play + 50 * speed, -1.0), 1.0)
    f[0], f[1], f[2], f[3], f[4] = 1.0, level, command - state.position, speed, speed - before
    f[5], f[6], f[7], f[8], f[9] = way, abs(way), state.play, abs(speed), level**2
    _cascade(it.banks[0], rates, state.position, f, 10)
    _cascade(it.banks[1], rates[1:6], abs(way), f, 18)
    _cascade(it.banks[2], rates[1:4], way, f, 23)
    _cascade(it.banks[3], rates[1:], abs(f[4]), f, 26)
    _cascade(it.banks[_OWN_BANKS], rates[:3], command, f, 33)
    at = OWN_FEATURES
    for c in range(own + 1, len(it.inputs)):
        f[at] = it.inputs[c] * (it.periods[c] == 0)
        _cascade(it.banks[_OWN_BANKS + c - own], rates[3:6], it.inputs[c], f, at + 1)
        if c == own + habits.commands:
            f[at] = 0.0  # it comes last, where it is kept within reach
        at += OTHER_FEATURES
    if at < len(f):
        context = min(max(it.inputs[own + int(habits.commands)], -_LONGEST_REACH), _LONGEST_REACH)
        it.context = min(max(context, -1.0), 1.0)
        for k in range(OWN_FEATURES):
            f[at + k] = context * f[k]
        square = it.context**2
        f[-3], f[-2], f[-1] = square, square * way, square * abs(way)

    quick, slow = 1 / (1 + habits.settling), 0.1 / (1 + habits.settling)
    state.haste = max(abs(speed), state.haste * (1 - quick))
    state.strain = max(abs(f[2]), state.strain * (1 - quick))
    state.activity += slow * (abs(speed) - state.activity)
    terms = it.terms
    terms[0], terms[1], terms[2], terms[3] = 1.0, state.haste, state.strain, state.activity
    terms[START_TERM] = state.start
    for k, doing in enumerate((1 - abs(way), max(way, 0.0), max(-way, 0.0))):
        terms[5 + 2 * k], terms[6 + 2 * k] = doing * (1 + it.context) / 2, doing * (1 - it.context) / 2
    state.start *= 1 - 1 / (8 + 2 * habits.settling)
    return is_whole


@part
def _context_distance(it: Expectation) -> float:
    """Between two contexts that were fitted, it counts for half."""
    distance = math.inf if len(it.contexts) else 0.0
    for value in it.contexts:
        distance = min(distance, abs(it.inputs[len(it.weights) + int(it.habits.commands)] - value))
    return max(distance - 0.1, 0.0) * (0.5 if abs(it.context) < 1 else 1.0)


@part
def _leverage(it: Expectation) -> float:
    """How far the features lie from those of fitting: the square of Mahalanobis's distance."""
    whitened = it.whitened
    for j in range(len(whitened)):
        whitened[j] = 0.0
    for k in range(len(whitened)):
        row, feature = it.whitening[k], it.features[k]
        for j in range(len(whitened)):
            whitened[j] += row[j] * feature
    return dot(whitened, whitened)


@part
def _bias(it: Expectation, error: float, spread: float) -> float:
    """A channel that nothing steers has another zero each day, so a small one is learned anew in each run."""
    state, limit = it.state, _MOST_BIAS * spread
    if math.isfinite(error):
        state.bias += min(max(error - state.bias, -limit), limit) / min(max(state.rows, 1), _BIAS_ROWS)
    return min(max(state.bias, -limit), limit)


@part
def _predict(it: Expectation, t: int, is_first: bool) -> None:
    f, state, habits, own = it.features, it.state, it.habits, len(it.weights)
    by_context = len(f) - OWN_FEATURES - 3
    state.mismatch += max(abs(state.speed) - habits.proven_speed, 0.0) * habits.is_steered
    for k in range(own):
        expected, spread = dot(it.weights[k], f), dot(it.spread_weights[k], it.terms)
        slope = dot(f[:OWN_FEATURES], it.weights[k, by_context:]) if it.distance else 0.0
        # From one day to the next, a healthy servo's gain, lag and friction change by about this much.
        allowance, unproven = 0.06 * abs(expected) + 0.05, 0.0
        if k == 0 and habits.is_steered:
            expected += state.position
            allowance = 0.004 * abs(f[1]) + 0.05 * abs(it.inputs[own] - expected) + 0.1 * abs(f[3])
            # Where the wind does much of the moving, one day is less like another.
            unproven = spread * min(_WINDY * spread, 0.6) + _ZERO_SHIFT * math.sqrt(habits.tolerance)
        elif k == 0:
            expected, allowance = expected + _bias(it, it.inputs[0] - expected, spread), 0.0
        if k == 0 and is_first:
            state.mismatch = 1.5 * max(abs(it.inputs[0] - expected) - 2.5 * spread, 0.0)
        unproven += it.distance * _CONTEXT_DOUBT * abs(slope) + 0.5 * min(it.distance, 0.5) * spread
        it.readings[t, k], it.expected[t, k] = it.inputs[k], expected
        it.spreads[t, k] = spread + state.mismatch * (1 if k == 0 else 20)
        it.allowances[t, k] = habits.tolerance * allowance + unproven
    state.mismatch -= min(state.mismatch / (8 + 2 * habits.settling), it.reference.top_speed)
    it.commands[t] = it.inputs[own]


@part
def expect(it: Expectation, samples: NDArray[np.float32], is_fresh: bool) -> bool:
    """Take a hop. False if a sample is missing. While `strange_rows` last, it runs unlike anything fitted."""
    state, is_whole, is_strange = it.state, True, False
    if is_fresh:
        state.rows = state.strange_rows = state.novelty = 0.0
    for t in range(HOP):
        is_first = state.rows == 0
        is_whole &= make_features(it, samples[t])
        if t == 0:
            it.distance = _context_distance(it)
        _predict(it, t, is_first)
        for j in range(1, LIMITED_FEATURES):
            is_strange |= not it.limits[0, j] <= it.features[j] <= it.limits[1, j]
    leverage = min(_leverage(it), _FAR_LEVERAGE * it.habits.leverage)
    state.kept_leverage += (leverage - state.kept_leverage) * HOP / KEEPING_ROWS
    kept = state.kept_leverage / it.habits.kept_leverage
    leverage = max(leverage / it.habits.leverage, kept * min(kept, 4.0))
    state.novelty = max(min(leverage, _FAR_LEVERAGE), state.novelty * (1 - 1 / (2 + it.habits.settling)))
    is_strange |= leverage >= _FAR_LEVERAGE or it.distance > it.habits.context_reach
    state.strange_rows = 8 + 3 * it.habits.settling if is_strange else max(state.strange_rows - HOP, 0.0)
    for t in range(HOP if state.novelty > 1 else 0):
        for k in range(len(it.weights)):
            it.allowances[t, k] += it.spreads[t, k] * (math.sqrt(state.novelty) - 1)
            it.spreads[t, k] *= math.sqrt(state.novelty)
    return is_whole
