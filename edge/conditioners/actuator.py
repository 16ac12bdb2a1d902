"""The actuator's conditioner: its eight signals, and running estimates of what its faults change.

One window seldom shows friction apart from load, or a small leak apart from a sensor's offset. So
each physical balance of the actuator has a small Kalman filter, which regresses the imbalance on
its possible causes and lets the coefficients wander. The network reads them beside the signals.

The network knows one actuator, the reference. A fitted model scales another's signals until they look like
the reference's, and without the motor's current and voltage the reference's motor stands in for them.
"""

import math
from typing import Annotated, ClassVar

import numpy as np
from numpy.typing import NDArray

from ...kernels.jit import kernel, part
from ...kernels.structs import Doubles1, Doubles2, Record
from ..bundle.manifest import Manifest
from ..events import Size
from . import actuator_survey
from .actuator_survey import OF_THE_MOTOR, TESTED, WIDE, Survey
from .kalman import Filters, restart, update
from .protocol import BRIDGED_ROWS, FINEST_STEP, Conditioner, Doubt, Standing

SIGNALS, LANES = 8, 20  # the signals' lanes come first, and then the estimates
HYDRAULIC_SIGNALS = 6  # the paper's; the motor's current and voltage follow them
REACH = 1.6  # full scales; a reversal at speed draws 1.5 times full current
HEALTHY_LEAK = 0.0264  # L/min/MPa, of the reference's pump and of its piston
MIN_TRAVEL_M = 0.02  # with less in a window, only leaks can be seen

# Each balance's filter, and how long its four coefficients take to forget, in seconds. Coefficients are
# scaled so that 1 is a mild fault or an ordinary spread; the last of each is the constant term.
_MEMORY_S = (
    (100, 1e4, 1e4, 1e4),  # the position sensor's gain
    (300, 1000, 1e4, 1e4),  # the winding
    (60, 1000, 1e4, 1e4),  # the pump
    (60, 60, 1000, 1e4),  # the piston
    (200, 1e4, 1e4, 3e4),  # air
    (100, 3000, 3000, 90),  # friction
    (1000, 3000, 3000, 90),  # friction, more slowly
    (300, 3000, 3000, 1e4),  # the motor's torque
)
# The lane that measures each fault, and what 1 of it is: the regressor's scale in `_estimate`.
_GAUGES = {
    "sensor_gain": (8, 15.0, "%"),
    "winding": (9, 1.5, "ohm"),
    "pump_leak": (10, 1.0, "L/min/MPa"),
    "cylinder_leak": (11, 1.0, "L/min/MPa"),
    "air": (13, 3.0, "%"),
    "friction": (14, 120.0, "N"),
}
_SMOOTHING = 0.25  # each of two lags; a balance is linear, so it holds between smoothed signals too
_CHAMBER_ML, _GAS_ML, _BULK_MPA = 500.0, 100.0, 1400.0
RECOVERY = 0.44  # mL/s for each MPa, that the pump's leak gives back to the accumulator
_AIR_SHARES = (0.001, 0.03)  # of healthy oil, and of the aerated oil that it is compared with
_NOISIEST_ACCUMULATOR = 4.0  # times the reference's noise, beyond which air is lost in it
_FLEX_LANE, _FLEX_BEYOND_AIR = 12, 0.2  # air by the oil's give counts only as far as the accumulator agrees
_NOTHING = (0.0, 1.0, 0.0, 0.0, 0.0, 0.0)  # for a filter that is not used
_TORQUE_LANE, _USUAL_TORQUE_LANE = 17, 1.5  # the second is its mean on the healthy reference


class _Signals(Record):
    x: float  # displacement
    v: float
    pressure: float  # across the piston
    accumulator: float
    flow: float
    rpm: float
    current: float
    voltage: float


class Nominal(Record):
    """The healthy actuator, in SI units but for the precharge, which is in MPa."""

    area: float
    pump: float
    resistance: float
    constant: float
    inertia: float
    motor_drag: float
    mass: float
    drag: float
    friction: float
    stiffness: float
    precharge: float


class _Fitted(Record):
    """What is left to tell a scaled actuator from the reference."""

    pump_leak: float  # this and the next are beyond the reference's, in L/min/MPa
    piston_leak: float
    torque: float  # that a pressure puts on the motor, as a multiple of the reference's
    load: float  # its own MPa for each scaled one
    accumulator: float  # that signal's scale
    accumulator_noise: float  # once scaled, as a multiple of the reference's
    recovery: float


class _Motion(Record):
    settled: float  # this and the next five count samples
    steady_way: float
    since_travel: float
    since_missing: float
    since_foreign: float
    missing_run: float
    lowest: float  # the rod's reach since it last travelled
    highest: float
    jolt: float  # how little the balances can be trusted
    way: float
    first_accumulator: float
    rough_grip: float  # the sign of friction, after one lag and after two
    grip: float
    jitter: float


class _Balances(Record):
    """A figure of each filter."""

    gain: float
    winding: float
    pump: float
    piston: float
    air: float
    friction: float
    slow_friction: float
    torque: float


class _Oil(Record):
    drawn: float  # from the accumulator
    low: float  # the low chamber's pressure


class ActuatorConditioner(Conditioner):
    """Constants: the `full_scale` of each channel, `nominal`, and the survey's `tolerances` if it has one.

    A fitted model adds each channel's `zero`, its `scale` and the `reach` of the result, its two `leaks` and
    the noise and recovery of its accumulator's `sag`. The motor's scales are 0 if it was fitted without them.
    """

    REMEMBERED: ClassVar = {
        "_held": "held", "_smooth": "smooth", "_mean": "filters.means", "_covariance": "filters.covariances",
        "_clock": "motion", "_chambers": "oils", "survey": "survey",
    }  # fmt: skip
    ADDED: ClassVar = ("survey",)
    dt: float
    repeats: float  # of each of the source's samples
    noise: float  # of the smoothed signals, as a multiple of what it is with no repeats
    has_motor: bool
    is_reference: bool  # unfitted, with its own motor's signals, and at the network's rate
    full_scale: Doubles1
    zero: Doubles1
    scale: Doubles1
    reach: Doubles1
    fitted: _Fitted
    survey: Survey
    nominal: Nominal
    held: Doubles1  # each signal's last good sample
    smooth: Doubles2  # and after one lag, and after two
    rates: Doubles1
    aligned: Doubles1  # delayed as far as the rates are by repeated samples
    raw: _Signals  # this and the next three are those rows, by name
    lagging: _Signals
    now: _Signals
    change: _Signals
    motion: _Motion
    oils: Annotated[NDArray, _Oil, 1]  # were it healthy, and were it aerated
    filters: Filters
    coefficients: Annotated[NDArray, _Balances, 1]
    variances: _Balances  # of their first coefficients

    def __init__(self, manifest: Manifest, constants: dict[str, NDArray], channels: tuple[str, ...]) -> None:
        if not HYDRAULIC_SIGNALS <= len(channels) <= SIGNALS:
            raise ValueError(f"an actuator has {HYDRAULIC_SIGNALS} to {SIGNALS} channels")
        super().__init__(manifest, channels, LANES)
        self.dt, self.repeats, self.noise = 1 / manifest.fixed_rate_hz, 1, 1
        self._take_constants(constants)
        self.is_reference = self.has_motor and "scale" not in constants
        if not self.has_motor:
            motor = " and ".join(manifest.channels[HYDRAULIC_SIGNALS:])
            self.unseen["winding"] = (
                f"it needs {motor}" if self.scale[-1] else f"it was fitted without {motor}"
            )
        if self.fitted["accumulator_noise"] > _NOISIEST_ACCUMULATOR:
            self.unseen["air"] = "the accumulator's pressure does not follow the load"
        if "tolerances" in constants:
            self.when_foreign = "if it is another actuator, run `aeromon fit` on its healthy runs"
        never_still = np.isin(_Signals.FIELDS[: len(channels)], ("x", "accumulator"))
        self.abrupt_shares[never_still] = FINEST_STEP
        signals = np.zeros((5, SIGNALS))
        self.held, self.smooth, self.aligned, self.rates = signals[0], signals[1:3], signals[3], signals[4]
        self.raw, self.lagging, _, self.now, self.change = map(_Signals.over, signals)
        self.motion, self.oils = _Motion.zeros(), _Oil.zeros(len(_AIR_SHARES))
        self.filters = Filters(np.exp(-self.dt / np.array(_MEMORY_S)))
        self.coefficients = _Balances.over(self.filters.mean)
        self.variances = _Balances.over(self.filters.covariance[0, 0])

    def _take_constants(self, constants: dict[str, NDArray]) -> None:
        self.full_scale = constants["full_scale"].reshape(SIGNALS)
        self.nominal = Nominal.over(constants["nominal"].reshape(len(Nominal.FIELDS)))
        unfitted = {"zero": np.zeros(SIGNALS), "scale": np.ones(SIGNALS), "reach": REACH * self.full_scale}
        self.zero, self.scale, self.reach = (
            constants.get(k, v).reshape(SIGNALS) for k, v in unfitted.items()
        )
        self.has_motor = len(self.channels) == SIGNALS and bool(self.scale[-1])
        _, _, pressure, accumulator, flow, _, current, voltage = self.scale
        leaks, sag = constants.get("leaks", np.zeros(2)), constants.get("sag", np.array([1, RECOVERY]))
        torque = current * voltage / (pressure * flow) or 1.0
        self.fitted = _Fitted.over(
            np.array([*leaks.reshape(2), torque, 1 / pressure, accumulator, *sag.reshape(2)])
        )
        tolerances = constants.get("tolerances", np.full(len(TESTED), np.inf)).reshape(len(TESTED))
        tolerances = np.where(np.isin(TESTED, () if self.has_motor else OF_THE_MOTOR), np.inf, tolerances)
        self.survey = Survey(tolerances, self.dt)

    def expect_repeated(self, ratio: float) -> None:
        self.repeats, self.noise, self.is_reference = 1 / ratio, ratio**-0.5, False
        self.patience *= self.noise

    @staticmethod
    @part
    def condition(actuator: "ActuatorConditioner") -> bool:
        hops, motion, window, survey = actuator.hops, actuator.motion, actuator.window, actuator.survey
        if hops.fresh:
            _resume(motion, window)
        for h in range(hops.count):
            for t in range(h * actuator.hop, (h + 1) * actuator.hop):
                _condition(actuator, hops.samples[t], hops.lanes[hops.first_row + t])
            if not survey.is_over and motion.settled:
                precharge = (
                    actuator.now.accumulator / actuator.fitted.accumulator / actuator.nominal.precharge
                )
                travelled_s = actuator.hop * actuator.dt * (motion.since_travel < window)
                found = actuator.coefficients[0]
                actuator_survey.conclude(
                    survey, precharge - 1, travelled_s, (found.winding, found.friction, found.air)
                )
            hops.standings[h, 0] = 0 if survey.is_confirmed else Standing.UNCONFIRMED.value
            if motion.since_foreign < window or survey.has_failed:
                hops.doubts[h, 0] = Doubt.FOREIGN.value
            elif motion.since_missing < window:
                hops.doubts[h, 0] = Doubt.MISSING.value
            elif motion.since_travel < window:
                hops.doubts[h, 0] = Doubt.NONE.value
            else:
                is_dead = _moves_unseen(actuator, hops.samples[h * actuator.hop : (h + 1) * actuator.hop])
                hops.doubts[h, 0] = Doubt.FROZEN.value if is_dead else Doubt.AT_REST.value
        return True

    def healthy_sag(self, samples: NDArray[np.float32]) -> NDArray[np.float64]:
        """How the accumulator's pressure would change in healthy oil, under the load of these whole rows."""
        scaled, sag = (samples[:, :3] - self.zero[:3]) * self.scale[:3], np.empty(len(samples))
        _follow_healthy_oil(self, np.ascontiguousarray(scaled), sag)
        return sag

    def size(self, fault: str, lanes: NDArray[np.float32]) -> Size | None:
        """The estimate's departure from nominal, over the later half of the rows."""
        if fault not in _GAUGES:
            return None
        lane, scale, unit = _GAUGES[fault]
        _, v, pressure, _, flow, _, current, voltage = self.scale.tolist()
        own = {"ohm": current / (voltage or 1), "L/min/MPa": pressure / flow, "N": v / (flow * pressure)}
        return Size(own.get(unit, 1) * scale * math.sinh(np.median(lanes[len(lanes) // 2 :, lane])), unit)


@part
def _moves_unseen(actuator: ActuatorConditioner, samples: NDArray[np.float32]) -> bool:
    """Whether the velocity shows travel in these rows that the position does not."""
    travel = 0.0
    for row in range(1, len(samples)):
        travel += actuator.dt * samples[row, 1]
    return abs(travel) > max(0.5 * MIN_TRAVEL_M / actuator.scale[1], 5 * abs(samples[-1, 0] - samples[0, 0]))


@part
def _resume(motion: _Motion, window: int) -> None:
    motion.settled = motion.steady_way = motion.missing_run = motion.lowest = motion.highest = 0
    motion.jolt = motion.way = motion.first_accumulator = motion.rough_grip = motion.grip = motion.jitter = 0
    motion.since_travel = motion.since_missing = motion.since_foreign = window


@part
def _condition(
    actuator: ActuatorConditioner, sample: NDArray[np.float32], lanes: NDArray[np.float32]
) -> None:
    held, smooth, rates, full_scale = actuator.held, actuator.smooth, actuator.rates, actuator.full_scale
    raw, motion, dt = actuator.raw, actuator.motion, actuator.dt
    missing, foreign, before = False, False, raw.x
    for c in range(SIGNALS if actuator.has_motor else HYDRAULIC_SIGNALS):
        value = (sample[c] - actuator.zero[c]) * actuator.scale[c]
        if not math.isfinite(value):
            missing = True
        elif abs(value) > actuator.reach[c]:
            foreign = True
        else:
            held[c] = value
    # In a smaller unit, the noise of a rod at rest would pass for travel.
    motion.jitter += 0.02 * (abs(raw.x - before - dt * raw.v) - motion.jitter)
    foreign |= motion.jitter > 0.6 * MIN_TRAVEL_M
    motion.missing_run = motion.missing_run + 1 if missing else 0
    motion.since_missing = 0 if motion.missing_run > BRIDGED_ROWS else motion.since_missing + 1
    motion.since_foreign = 0 if foreign else motion.since_foreign + 1
    if foreign or motion.missing_run > BRIDGED_ROWS:
        motion.settled = 0
        for lane in range(LANES):
            lanes[lane] = 0
        return
    if not actuator.has_motor:
        _stand_in_for_motor(actuator)
    if motion.settled == 0:
        _start(actuator)
    motion.settled += 1
    delay_s = 0.5 * dt * (actuator.repeats - 1)
    for c in range(SIGNALS):
        smooth[0, c] += _SMOOTHING * (held[c] - smooth[0, c])
        rates[c] = _SMOOTHING * (smooth[0, c] - smooth[1, c]) / dt
        smooth[1, c] += rates[c] * dt
        actuator.aligned[c] = smooth[1, c] - delay_s * rates[c]
        lanes[c] = held[c] / full_scale[c]
    lanes[3] = (
        10 * (raw.accumulator - motion.first_accumulator) / full_scale[3]
    )  # magnified, as it moves little
    motion.rough_grip += _SMOOTHING * (math.tanh(raw.v / 0.005) - motion.rough_grip)
    motion.grip += _SMOOTHING * (motion.rough_grip - motion.grip)
    # A step of command rings faster than we sample, so the balances do not hold just after one.
    motion.jolt = max(0.85 * motion.jolt, abs(raw.current - actuator.lagging.current) / 8 + 3 * missing)
    _estimate(actuator, lanes)
    _follow_travel(actuator.now.x, motion)


@part
def _stand_in_for_motor(actuator: ActuatorConditioner) -> None:
    """The current and voltage that the nominal motor would need for this speed and load."""
    raw, nominal = actuator.raw, actuator.nominal
    gained = _SMOOTHING * (raw.rpm - actuator.lagging.rpm) / actuator.dt if actuator.motion.settled else 0.0
    torque = (nominal.inertia * gained + nominal.motor_drag * raw.rpm) * math.pi / 30
    raw.current = (torque + 1e6 * nominal.pump * raw.pressure) / nominal.constant
    raw.voltage = nominal.resistance * raw.current + nominal.constant * raw.rpm * math.pi / 30


@part
def _start(actuator: ActuatorConditioner) -> None:
    motion = actuator.motion
    for c in range(SIGNALS):
        actuator.smooth[0, c] = actuator.smooth[1, c] = actuator.held[c]
    for oil in range(len(_AIR_SHARES)):
        actuator.oils[oil].drawn, actuator.oils[oil].low = -math.inf, actuator.nominal.precharge
    restart(actuator.filters)
    actuator_survey.begin(actuator.survey)
    motion.lowest = motion.highest = actuator.raw.x
    motion.first_accumulator = actuator.raw.accumulator
    motion.jolt = 30  # until the lags have caught up with a moving actuator


@part
def _follow_travel(x: float, motion: _Motion) -> None:
    motion.lowest, motion.highest = min(motion.lowest, x), max(motion.highest, x)
    motion.since_travel += 1
    if motion.highest - motion.lowest > MIN_TRAVEL_M:
        motion.lowest = motion.highest = x
        motion.since_travel = 0


@part
def _follow_oil(actuator: ActuatorConditioner, oil: _Oil, air: float) -> tuple[float, float]:
    """What oil with this share of air would do under the measured load. In mL and MPa.

    Squeezing the oil draws more from the accumulator, through check valves, and only the pump's leak
    gives it back. The result is the change in the accumulator's pressure, and the oil that the high
    chamber takes for each MPa.
    """
    now, fitted = actuator.now, actuator.fitted
    area, precharge = actuator.nominal.area, actuator.nominal.precharge
    load = abs(now.pressure) * fitted.load
    swept = 1e6 * area * math.copysign(1.0, now.pressure) * min(max(now.x, -0.25), 0.25)
    high_ml, low_ml = _CHAMBER_ML + swept, _CHAMBER_ML - swept
    gas, least, low = 0.1 * air, precharge - 0.03, oil.low  # the valves open at 0.03 MPa

    def squeezed(volume: float, p: float) -> float:
        return volume * ((p - precharge) / _BULK_MPA + gas / precharge - gas / p)

    floor = squeezed(high_ml, least + load) + squeezed(low_ml, least)
    oil.drawn = max(oil.drawn - actuator.dt * fitted.recovery * (2 * (low - precharge) + load), floor)
    high_give = high_ml * (1 / _BULK_MPA + gas / (low + load) ** 2)
    low_give = low_ml * (1 / _BULK_MPA + gas / low**2)
    # One Newton step a sample keeps up with the pressure at which the chambers hold that oil.
    excess = squeezed(high_ml, low + load) + squeezed(low_ml, low) - oil.drawn
    oil.low = max(low - excess / (high_give + low_give), least)
    give = high_give if oil.drawn == floor else high_give * low_give / (high_give + low_give)
    return -precharge * oil.drawn / _GAS_ML, give * fitted.load


@kernel
def _follow_healthy_oil(
    actuator: ActuatorConditioner, scaled: NDArray[np.float64], sag: NDArray[np.float64]
) -> None:
    now, oil, lagging = actuator.now, actuator.oils[0], scaled[0, 2]
    now.pressure, oil.drawn, oil.low = lagging, -math.inf, actuator.nominal.precharge
    for row in range(len(sag)):
        lagging += _SMOOTHING * (scaled[row, 2] - lagging)
        now.x, now.pressure = scaled[row, 0], now.pressure + _SMOOTHING * (lagging - now.pressure)
        sag[row] = _follow_oil(actuator, oil, _AIR_SHARES[0])[0]


@part
def _estimate(actuator: ActuatorConditioner, lanes: NDArray[np.float32]) -> None:
    """One step of every filter. Each is given an imbalance, its noise and its four regressors."""
    now, change, nominal, motion = actuator.now, actuator.change, actuator.nominal, actuator.motion
    x, v, p, q, current, speed = now.x, now.v, now.pressure, now.flow, now.current, now.rpm * math.pi / 30
    sag, give = _follow_oil(actuator, actuator.oils[0], _AIR_SHARES[0])
    aerated_sag, aerated_give = _follow_oil(actuator, actuator.oils[1], _AIR_SHARES[1])
    # A regressor that is only noise would drag its coefficient, so it counts from about 3 sigma.
    # Motion is judged by the flow: picking samples by the velocity's own noise would read as low gain.
    # So would its offset, below 0.025 m/s.
    moving = v if abs(q) > 2.25 and abs(v) > 0.004 else 0.0
    loaded = p if abs(p) > 0.08 else 0.0
    driven = current if abs(current) > 0.8 else 0.0
    flexing = change.pressure if abs(change.pressure) > 1.0 else 0.0
    trust, fitted = actuator.noise * math.sqrt(1 + motion.jolt**2), actuator.fitted
    volts = now.voltage - nominal.resistance * current - nominal.constant * speed
    pump_loss = 60_000 * nominal.pump * speed - q - fitted.pump_leak * p
    piston_loss = q - 60_000 * nominal.area * v - 0.06 * give * flexing - fitted.piston_leak * p
    torque = nominal.constant * current - nominal.inertia * change.rpm * math.pi / 30
    torque = torque - nominal.motor_drag * speed - 1e6 * fitted.torque * nominal.pump * p
    drawn = now.accumulator - motion.first_accumulator - sag
    drawn_noise = 0.008 * fitted.accumulator_noise * actuator.noise

    # Coulomb friction is known only once the rod has kept moving one way for a while.
    way = math.copysign(1.0, v) if abs(v) > 0.009 else 0.0
    motion.steady_way = motion.steady_way + 1 if way and way == motion.way else 0
    motion.way = way
    force = 1e6 * nominal.area * p - nominal.mass * change.v - nominal.drag * v - nominal.stiffness * x
    force_noise = 90 * trust if motion.steady_way > 8 else 1e6
    force, aerated_flex = force - nominal.friction * motion.grip, 0.06 * (aerated_give - give) * flexing
    friction = (force, force_noise, 120 * motion.grip, 8000 * x, 3 * change.v, 1000.0)

    update(
        actuator.filters,
        (
            (change.x - v, 0.015 * trust, 0.15 * moving, 0.0, 0.0, 0.001),
            (volts, 3 * trust, 1.5 * driven, 0.005 * speed, 0.0, 0.3),
            (pump_loss, 0.7 * trust, loaded, 0.01 * q, 0.0, 0.1),
            (piston_loss, 0.7 * trust, loaded, aerated_flex, 0.5 * v, 0.1),
            (drawn, drawn_noise, aerated_sag - sag, 0.0, 0.0, 0.03),
            friction,
            friction,
            (torque, 0.3 * trust, 0.1 * loaded, 4e-6 * change.rpm, 1e-4 * speed, 0.03),
        ),
    )
    if not actuator.survey.is_over:
        imbalances = volts, pump_loss, piston_loss, torque, force, drawn
        _survey(actuator, imbalances, (driven, loaded, aerated_flex, aerated_sag - sag, sag), drawn_noise)
    first, second, third = actuator.coefficients[0], actuator.coefficients[1], actuator.coefficients[2]
    estimates = (
        first.gain, first.winding, first.pump, first.piston, second.piston, first.air, first.friction,
        first.slow_friction, actuator.variances.friction,
        # No fault moves these, so they tell data in other units from a fault.
        math.hypot(first.torque, second.torque) / 3, math.hypot(second.winding, second.pump) / 3,
        third.piston / 3,
    )  # fmt: skip
    for k in range(len(estimates)):
        lanes[SIGNALS + k] = math.asinh(estimates[k])
    if not actuator.is_reference:
        # These two depend on how ripple and ringing are sampled, and the network knows only the reference's.
        lanes[_TORQUE_LANE] = _USUAL_TORQUE_LANE
        lanes[_FLEX_LANE] = min(lanes[_FLEX_LANE], lanes[_FLEX_LANE + 1] + _FLEX_BEYOND_AIR)


@part
def _survey(
    actuator: ActuatorConditioner,
    imbalances: tuple[float, ...],
    causes: tuple[float, ...],
    drawn_noise: float,
) -> None:
    """The same balances, each with a constant left free as its second term."""
    now, change, nominal, motion = actuator.now, actuator.change, actuator.nominal, actuator.motion
    volts, pump_loss, piston_loss, torque, force, drawn = imbalances
    driven, loaded, aerated_flex, aerated_sag, sag = causes
    speed, leaking, resisted = now.rpm * math.pi / 30, WIDE * loaded, WIDE * nominal.resistance * driven
    induced = nominal.constant * speed * (abs(speed) > 15)
    # The mean of two flows has no noise in common with their difference.
    pumped, swept = now.flow + pump_loss / 2, now.flow - piston_loss / 2
    pumped, swept = pumped * (abs(pumped) > 1), swept * (abs(swept) > 1)
    torque -= 0.5 * actuator.dt * nominal.constant * change.current  # a rate is that of half a sample ago
    speeding = torque + nominal.inertia * change.rpm * math.pi / 30  # by the current, which has less noise
    speeding *= abs(speeding) > 0.25
    # These estimates never forget, so a jolt must count for even less.
    trust = actuator.noise * (1 + (3 * motion.jolt) ** 2)
    force_noise, grip = 90 * trust if motion.steady_way > 8 else 1e6, nominal.friction * motion.grip
    actuator_survey.observe(
        actuator.survey,
        (
            (volts, 3 * trust, resisted, induced, 0.0, 0.3),
            (pump_loss, 0.7 * trust + 0.2 * abs(pump_loss), leaking, pumped, 0.0, 0.1),
            (piston_loss, 0.7 * trust + 0.2 * abs(piston_loss), leaking, swept, 2 * aerated_flex, 0.1),
            (torque, 0.3 * trust, loaded, speeding, nominal.motor_drag * speed, 0.03),
            (force, force_noise, grip, 1000 * now.v, 20_000 * now.x, 1000.0),
            (drawn, drawn_noise, aerated_sag, sag, 0.0, 0.03),
            _NOTHING,
            _NOTHING,
        ),
    )
