"""A servo's track has one verdict row. Fitted, the network reads it; unfitted, `following.py` alone does."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from ....kernels.jit import part
from ....kernels.structs import Doubles3, Record
from ....stream.channels.naming import unit_of
from ....stream.channels.servo_words import servo_name_of
from ....stream.channels.servos import Servo, servos_of
from ...bundle.fitted_part import FittedPart
from ...bundle.manifest import Manifest
from ...faults import ABNORMAL, SERVO, cause_of
from ...words import figure, label_of
from ..parts.conditioner import PartRow, Symptom
from ..protocol import AIRSPEED, MOST_HOPS, NO_FINDING, Conditioner, Doubt, Finding, Standing
from .departures import PATTERN, SCORES, Departures, depart, excitement
from .expectation import HOP, Expectation, expect
from .following import Following, watch_following
from .lanes import LANES, PLANES, ServoLanes, write_hop
from .sizes import bump_in, size_of

_NO_ENGINE = -2
_OF_A_VEHICLE = frozenset(("roll", "pitch", "yaw", "heading", "altitude", "vehicle", "local", "global"))
SEEN, _QUIET = 3.5, 4.0  # healthy spreads: a departure shows, and is plain. Held-out running kept within 3.
_APART = 8.0  # healthy spreads, beyond which little healthy running is no reason for doubt
_AT_REST = 0.02  # of the usual movement
_NEAR_CONTEXT = 0.3  # half ranges from a context that was fitted
_FAMILIAR = 25.0  # the novelty at which a fault must be five times as large to be seen
_LOUDER = 1.3  # times its healthy ringing, for an oscillation
# The less healthy running there was, the more of what is new is healthy. A servo that the weather moves is
# doubted most, but a departure that is large enough to be believed need not last as long. These were chosen
# on simulated servos, the odd stages of Cranfield's faults and every second failure of ALFA's.
_LOOKS, _SUSPICION, _LOOSE_PATIENCE = (7, 25), (-2.0, 0.45), 0.35  # the second are nats
_MEASURED_ROWS = 768  # the most that a size is measured on
_KEPT_ROWS = _MEASURED_ROWS + MOST_HOPS * HOP


class _TracedRow(Record):
    """What a trouble is measured and told by."""

    response: float
    expected: float
    effort: float
    expected_effort: float
    departed_effort: float  # its place, or 0 if it has not departed
    has_left: float  # whether the response has
    is_patterned: float  # whether what has departed repeats itself along the travel
    rows: float  # since the first departure


def unfitted_servos(names: Sequence[str], units: Sequence[str]) -> list[Servo]:
    """Those that the names show to be surfaces or positioners. An attitude may rightly ignore its command."""
    found = (
        (servo, servo_name_of(names[servo.response], units[servo.response]))
        for servo in servos_of(names, units)
    )
    return [
        servo
        for servo, name in found
        if servo.is_surface or (name.quantity == "position" and _OF_A_VEHICLE.isdisjoint(name.owner))
    ]


class ServoConditioner(Conditioner):
    """The first channel is the response, and `leader` is its command's place, or its twin's."""

    LANES, PLANES = LANES, PLANES
    following: Following
    leader: int
    error_sign: float
    trace: Annotated[NDArray, _TracedRow, 1]  # a ring
    traced: int

    def __init__(
        self, manifest: Manifest, channels: tuple[str, ...], units: Sequence[str], name: str, is_twin: bool
    ) -> None:
        if manifest.hop != HOP:
            raise ValueError(f"it needs hops of {HOP} rows")
        super().__init__(manifest, channels, LANES)
        self.rows, self.units = (PartRow(f"{name}/{SERVO}", name, _NO_ENGINE),), tuple(units)
        self.subjects, self.round_hops = (self.rows[0].key,), MOST_HOPS
        self.following = Following(1 / manifest.fixed_rate_hz, is_twin, units[0])
        self.witnesses, self.trace = (AIRSPEED,) * is_twin, _TracedRow.zeros(_KEPT_ROWS)

    def is_sound(self) -> bool:
        return self.traced >= 0

    def _openings(self, count: int, alarmed: NDArray[np.bool_] | None) -> Iterable[int]:
        """It heeds no alarms, so away from a monitor one round will do."""
        return (0,)

    def inherit(self, earlier: Self) -> set[str]:
        return super().inherit(earlier) if earlier.channels == self.channels else set()

    def _traced(self, hop: int) -> NDArray:
        """Since the departure began, as of a hop of the last step."""
        end = self.traced - (self.hops.count - 1 - hop) * HOP
        rows = min(max(int(self.trace["rows"][(end - 1) % _KEPT_ROWS]), HOP), _MEASURED_ROWS, end)
        return self.trace.take(np.arange(end - rows, end), mode="wrap")

    def trouble(self, row: int, hop: int, cause: str) -> Symptom:
        last = self._traced(hop)[-1]
        reading, usual, (own, *others) = float(last["response"]), float(last["expected"]), self.channels
        explains = frozenset((own, *(others if self.following.is_twin else ())))
        return Symptom(own, explains, False, reading, usual, reading - usual, self.units[0], own)


@part
def _follow(servo: ServoConditioner, h: int, t: int) -> float:
    """Show one row to the rule. Gives the response."""
    hops, row = servo.hops, h * HOP + t
    response, leader = float(hops.samples[row, 0]), float(hops.samples[row, servo.leader])
    response = leader + servo.error_sign * response if servo.error_sign else response
    airspeed = hops.speeds[row, 0] if servo.following.is_twin else math.nan
    watch_following(servo.following, response, leader, airspeed, hops.fresh and row == 0)
    return response


class UnfittedServo(ServoConditioner):
    """Its two channels are the response and its leader. Its lanes are only for the picture."""

    REMEMBERED: ClassVar = {"following": "following"}

    def __init__(
        self,
        manifest: Manifest,
        channels: tuple[str, ...],
        names: Sequence[str],
        units: Sequence[str],
        ratio: float,
    ) -> None:
        units = [unit or unit_of(name) for name, unit in zip(names, units, strict=True)]
        if not (found := [servo for servo in unfitted_servos(names, units) if servo.response == 0]):
            raise ValueError("it needs a response, and its command or its twin")
        super().__init__(manifest, channels, units, found[0].name, not found[0].commands)
        self.judged, self.leader, self.error_sign = (0,), 1, -found[0].is_error

    @staticmethod
    @part
    def condition(servo: "UnfittedServo") -> bool:
        hops, watch, own = servo.hops, servo.following.watch, servo.following.signals[0]
        for h in range(hops.count):
            is_whole = True
            for t in range(HOP):
                is_whole &= math.isfinite(_follow(servo, h, t) + hops.samples[h * HOP + t, 1])
                kept, lanes = servo.trace[servo.traced % _KEPT_ROWS], hops.lanes[hops.first_row + h * HOP + t]
                kept.response, kept.expected, servo.traced = own.value, watch.expected, servo.traced + 1
                scale = max((own.high - own.low) / 2, abs(watch.expected - own.value), 1e-30)
                middle = (own.high + own.low) / 2
                lanes[0] = math.asinh((watch.expected - middle) / scale)
                lanes[1] = math.asinh((own.value - middle) / scale)
                lanes[2] = math.asinh(10 * (own.value - watch.expected) / scale)
            # With a doubt the network is not asked, and a finding needs no network.
            hops.doubts[h, 0] = Doubt.AT_REST.value if is_whole else Doubt.MISSING.value
            is_sound = watch.gain != 0 and watch.fault == NO_FINDING
            hops.findings[h, 0] = (
                (Finding.NORMAL.value if is_sound else watch.fault) if is_whole else NO_FINDING
            )
        return True


class FittedServo(ServoConditioner):
    """While it is being fitted, its `record` has room for each target's scores and sums at each hop."""

    REMEMBERED: ClassVar = {
        name: name
        for name in ("following", "expectation", "departures", "lanes", "trace", "traced", "has_stirred")
    }
    expectation: Expectation
    departures: Departures
    lanes: ServoLanes
    has_stirred: bool
    heeds_rule: bool
    record: Doubles3

    def __init__(
        self,
        manifest: Manifest,
        fitted: FittedPart,
        constants: Mapping[str, NDArray],
        channels: tuple[str, ...],
    ) -> None:
        super().__init__(manifest, channels, fitted.units, fitted.name, "twin" in fitted.roles)
        self.expectation, self.departures = Expectation(constants), Departures(constants)
        self.judged, self.leader = fitted.judged, len(self.expectation.weights)
        if self.judged != tuple(range(self.leader)) or len(channels) != len(self.expectation.centres):
            raise ValueError("what it learned of a servo does not fit its channels")
        habits = self.expectation.habits
        self.lanes, self.record = ServoLanes(self.leader), np.zeros((0, 0, 0))
        self.when_foreign = "or fit it on healthy runs with travel, speeds and loads like these"
        self.names_causes = bool(habits["is_steered"])
        self.error_sign, self.heeds_rule = float(habits["error_sign"]), bool(habits["heeds_rule"])
        self.suspicion = float(np.interp(habits["looks"] * self.heeds_rule, _LOOKS, _SUSPICION))
        self.patience *= 1.0 if self.heeds_rule else _LOOSE_PATIENCE

    def trouble(self, row: int, hop: int, cause: str) -> Symptom:
        traced = self._traced(hop)
        k, has_left = int(traced["departed_effort"][-1]), bool(traced["has_left"][-1])
        c = k if cause == "friction" or (cause == ABNORMAL and not has_left) else 0
        fields = ("effort", "expected_effort") if c else ("response", "expected")
        readings, expected = (self._in_units(traced[field], c) for field in fields)
        size, unit = size_of(cause, readings, expected, self.following.dt), cause_of(cause).size_unit
        summary = ""
        if cause == ABNORMAL and traced["is_patterned"][-1]:
            size, summary = self._pattern(c, readings - expected, self._in_units(traced["expected"], 0), size)
        explains = frozenset(self.channels[: self.leader + self.following.is_twin])
        is_certain = cause in ("lag", "backlash", "friction") or (k > 0 and has_left)
        values = float(readings[-1]), float(expected[-1]), size, unit or self.units[c]
        return Symptom(self.channels[0], explains, is_certain, *values, self.channels[c], summary)

    def _in_units(self, values: NDArray, c: int) -> NDArray:
        base = self.leader if c == 0 and self.error_sign else c
        return values * self.expectation.scales[base] + self.expectation.centres[base]

    def _pattern(self, c: int, errors: NDArray, positions: NDArray, size: float) -> tuple[float, str]:
        """Its size, and a summary that says where to look."""
        where = "at the same places on each stroke"
        if (worst := bump_in(errors)) is not None:
            size = float(errors[worst])
            where = f"each time that it passes {figure(positions[worst], self.units[0])}"
        apart = f"{label_of(self.channels[c])} is {figure(abs(size), self.units[c])} from its expected value"
        return size, f"The {self.rows[0].part} runs roughly: {apart} {where}."

    @staticmethod
    @part
    def condition(servo: "FittedServo") -> bool:
        hops, of, found, lanes = servo.hops, servo.expectation, servo.departures, servo.lanes
        for h in range(hops.count):
            is_fresh, doubt = hops.fresh and h == 0, Doubt.NONE.value
            for t in range(HOP):
                _follow(servo, h, t)
                servo.has_stirred |= abs(hops.samples[h * HOP + t, 0]) > 0
            if not expect(of, hops.samples[h * HOP :], is_fresh):
                doubt = Doubt.MISSING.value
            elif not servo.has_stirred:  # a sensor that is not connected
                doubt = Doubt.CONSTANT.value
            elif of.state.strange_rows:
                doubt = Doubt.FOREIGN.value
            depart(found, of, is_fresh, doubt == Doubt.NONE.value)
            write_hop(lanes, of, found, servo.following, is_fresh, hops.lanes[hops.first_row + h * HOP :])
            _keep(servo, h, doubt == Doubt.NONE.value)
            # A fault may still show in these two cases, but health does not.
            is_unfamiliar = of.distance > _NEAR_CONTEXT or of.state.novelty > _FAMILIAR
            standing = Standing.UNFAMILIAR.value * (is_unfamiliar and not doubt)
            if standing and lanes.greatest < (SEEN if servo.heeds_rule else _QUIET):
                doubt = Doubt.FOREIGN.value
            is_at_rest = of.habits.is_steered and excitement(found, 0) < _AT_REST
            if not doubt and is_at_rest and lanes.greatest_of_late < _QUIET:
                doubt = Doubt.AT_REST.value
            is_heeded = servo.heeds_rule and (doubt == Doubt.FOREIGN.value or doubt == Doubt.CONSTANT.value)
            is_heeded |= servo.heeds_rule and servo.following.is_twin
            # Twins that have only just parted do not show which of them left the other.
            watch = servo.following.watch
            is_left = servo.following.is_twin and not (watch.swings >= 2 or watch.has_run > 0)
            standing += Standing.LEFT_ALONE.value * (is_left and watch.fault == NO_FINDING)
            standing += Standing.APART.value * (lanes.greatest > _APART)
            rings = lanes.rhythm.peak < _LOUDER * (1 + min(of.distance, 1.0)) * of.habits.ringing
            hops.doubts[h, 0], hops.standings[h, 0] = doubt, standing + Standing.IN_RANGE.value * rings
            hops.findings[h, 0] = watch.fault if is_heeded else NO_FINDING
        return True


@part
def _keep(servo: FittedServo, h: int, counts: bool) -> None:
    of, lanes, found = servo.expectation, servo.lanes, servo.departures
    since = servo.trace[(servo.traced + _KEPT_ROWS - 1) % _KEPT_ROWS].rows * (lanes.greatest > _QUIET)
    k, plain = lanes.effort, min(_QUIET, 0.99 * lanes.greatest)
    has_left = lanes.of_response > plain
    for t in range(HOP):
        kept = servo.trace[servo.traced % _KEPT_ROWS]
        kept.response, kept.expected = of.readings[t, 0], of.expected[t, 0]
        kept.effort, kept.expected_effort = of.readings[t, k], of.expected[t, k]
        kept.departed_effort, kept.has_left = k * (lanes.of_effort > plain), has_left
        kept.is_patterned = found.departures[0 if has_left else k, PATTERN] > _QUIET
        kept.rows, servo.traced = since + t + 1, servo.traced + 1
    for k in range(servo.record.shape[1]):
        record = servo.record[servo.hops.first_row // HOP + h, k]
        for j in range(len(record)):
            value = found.scores[k, j] if j < SCORES else found.latest[k, j - SCORES]
            record[j] = value if counts else math.nan
