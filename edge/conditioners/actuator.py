"""The actuator's conditioner: its eight signals, and running estimates of what its faults change.

One window seldom shows friction apart from load, or a small leak apart from a sensor's offset. So
each physical balance of the actuator has a small Kalman filter, which regresses the imbalance on
its possible causes and lets the coefficients wander. The network reads them beside the signals.
"""

import math

import numpy as np
from numpy.typing import NDArray

from ...kernels.jit import routine, subroutine
from ..bundle.manifest import Manifest
from ..events import Size
from .protocol import BRIDGED_ROWS, Conditioned, Doubt

LANES = 20
MIN_TRAVEL_M = 0.02  # with less in a window, only leaks can be seen

# Displacement, velocity, pressure difference, accumulator, flow, motor speed, current, voltage.
_X, _V, _P, _PA, _Q, _W, _I, _U = range(8)
_GAIN, _WINDING, _PUMP, _PISTON, _AIR, _FRICTION, _FRICTION_SLOW, _TORQUE = range(8)

# How long each filter's four coefficients take to forget, in seconds. Coefficients are scaled so
# that 1 is a mild fault or an ordinary spread; the last of each row is the constant term.
_MEMORY_S = np.array(
    [
        [100, 1e4, 1e4, 1e4],
        [300, 1000, 1e4, 1e4],
        [60, 1000, 1e4, 1e4],
        [60, 60, 1000, 1e4],
        [200, 1e4, 1e4, 3e4],
        [100, 3000, 3000, 90],
        [1000, 3000, 3000, 90],
        [300, 3000, 3000, 1e4],
    ]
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
_SETTLED, _STEADY_WAY, _SINCE_TRAVEL, _SINCE_MISSING, _SINCE_FOREIGN, _MISSING_RUN = range(6)
_LOWEST, _HIGHEST, _JOLT, _WAY, _FIRST_PA, _ROUGH_GRIP, _GRIP, _JITTER = range(6, 14)
_CHAMBER_ML, _GAS_ML, _BULK_MPA, _PUMP_LEAK = 500.0, 100.0, 1400.0, 0.44  # the last in mL/s for each MPa
_AIR_SHARES = (0.001, 0.03)  # of healthy oil, and of the aerated oil that it is compared with


class ActuatorConditioner:
    """Constants: `full_scale` of each channel, and `nominal`, as `_condition` unpacks it."""

    width = LANES

    REMEMBERED = ("_held", "_smooth", "_mean", "_covariance", "_clock", "_chambers")

    def __init__(self, manifest: Manifest, constants: dict[str, NDArray], channels: tuple[str, ...]) -> None:
        self._hop, self._window, self._dt = manifest.hop, manifest.encoder.window, 1 / manifest.fixed_rate_hz
        self._full_scale, self._nominal = constants["full_scale"].reshape(8), constants["nominal"].reshape(11)
        self._keep = np.exp(-self._dt / _MEMORY_S)
        self._held = np.zeros(8)
        self._smooth = np.zeros((2, 8))
        self._mean = np.zeros((8, 4))
        self._covariance = np.zeros((8, 4, 4))
        self._clock = np.zeros(14)
        self._chambers = np.zeros((2, 2))
        self.resume()

    def resume(self) -> None:
        self._clock[:] = 0
        self._clock[[_SINCE_TRAVEL, _SINCE_MISSING, _SINCE_FOREIGN]] = self._window

    def process(self, samples: NDArray[np.float32]) -> Conditioned:
        lanes = np.zeros((len(samples), LANES), np.float32)
        doubts = np.empty((len(samples) // self._hop, 1), np.uint8)
        _condition(
            samples, self._hop, self._window, self._dt, self._full_scale, self._nominal, self._keep,
            self._held, self._smooth, self._mean, self._covariance, self._clock, self._chambers, lanes,
            doubts,
        )  # fmt: skip
        return Conditioned(lanes, doubts)

    def size(self, fault: str, lanes: NDArray[np.float32]) -> Size | None:
        """The estimate's departure from nominal, over the later half of the rows."""
        if fault not in _GAUGES:
            return None
        lane, scale, unit = _GAUGES[fault]
        return Size(scale * math.sinh(np.median(lanes[len(lanes) // 2 :, lane])), unit)


@routine
def _condition(
    samples: NDArray[np.float32],
    hop: int,
    window: int,
    dt: float,
    full_scale: NDArray,
    nominal: NDArray,
    keep: NDArray,
    held: NDArray,
    smooth: NDArray,
    mean: NDArray,
    covariance: NDArray,
    clock: NDArray,
    chambers: NDArray,
    lanes: NDArray[np.float32],
    doubts: NDArray[np.uint8],
) -> None:
    rates = np.zeros(8)
    for t in range(len(samples)):
        missing, foreign, before = False, False, held[_X]
        for c in range(8):
            value = samples[t, c]
            if not math.isfinite(value):
                missing = True
            elif abs(value) > 1.6 * full_scale[c]:  # a reversal at speed draws 1.5 times full current
                foreign = True
            else:
                held[c] = value
        # In a smaller unit, the noise of a rod at rest would pass for travel.
        clock[_JITTER] += 0.02 * (abs(held[_X] - before - dt * held[_V]) - clock[_JITTER])
        foreign |= clock[_JITTER] > 0.6 * MIN_TRAVEL_M
        clock[_MISSING_RUN] = clock[_MISSING_RUN] + 1 if missing else 0
        clock[_SINCE_MISSING] = 0 if clock[_MISSING_RUN] > BRIDGED_ROWS else clock[_SINCE_MISSING] + 1
        clock[_SINCE_FOREIGN] = 0 if foreign else clock[_SINCE_FOREIGN] + 1
        if foreign or clock[_MISSING_RUN] > BRIDGED_ROWS:
            clock[_SETTLED] = 0
        else:
            if clock[_SETTLED] == 0:
                _start(held, smooth, mean, covariance, clock)
                chambers[:, 0], chambers[:, 1] = -math.inf, nominal[10]
            clock[_SETTLED] += 1
            for c in range(8):
                smooth[0, c] += _SMOOTHING * (held[c] - smooth[0, c])
                rates[c] = _SMOOTHING * (smooth[0, c] - smooth[1, c]) / dt
                smooth[1, c] += rates[c] * dt
            clock[_ROUGH_GRIP] += _SMOOTHING * (math.tanh(held[_V] / 0.005) - clock[_ROUGH_GRIP])
            clock[_GRIP] += _SMOOTHING * (clock[_ROUGH_GRIP] - clock[_GRIP])
            # A step of command rings faster than we sample, so the balances do not hold just after one.
            clock[_JOLT] = max(0.85 * clock[_JOLT], abs(held[_I] - smooth[0, _I]) / 8 + 3 * missing)
            healthy = _follow_oil(chambers[0], _AIR_SHARES[0], smooth[1], nominal, dt)
            aerated = _follow_oil(chambers[1], _AIR_SHARES[1], smooth[1], nominal, dt)
            _estimate(smooth[1], rates, healthy, aerated, nominal, keep, mean, covariance, clock, lanes[t])
            _follow_travel(smooth[1, _X], clock)
            for c in range(8):
                lanes[t, c] = held[c] / full_scale[c]
            lanes[t, _PA] = 10 * (held[_PA] - clock[_FIRST_PA]) / full_scale[_PA]
        if (t + 1) % hop == 0:
            if clock[_SINCE_FOREIGN] < window:
                doubts[t // hop, 0] = Doubt.FOREIGN
            elif clock[_SINCE_MISSING] < window:
                doubts[t // hop, 0] = Doubt.MISSING
            elif clock[_SINCE_TRAVEL] >= window:
                doubts[t // hop, 0] = Doubt.AT_REST
            else:
                doubts[t // hop, 0] = Doubt.NONE


@subroutine
def _start(held: NDArray, smooth: NDArray, mean: NDArray, covariance: NDArray, clock: NDArray) -> None:
    for c in range(8):
        smooth[0, c] = smooth[1, c] = held[c]
        for i in range(4):
            mean[c, i] = 0
            for j in range(4):
                covariance[c, i, j] = i == j
    clock[_LOWEST] = clock[_HIGHEST] = held[_X]
    clock[_FIRST_PA] = held[_PA]
    clock[_JOLT] = 30  # until the lags have caught up with a moving actuator


@subroutine
def _follow_travel(x: float, clock: NDArray) -> None:
    clock[_LOWEST], clock[_HIGHEST] = min(clock[_LOWEST], x), max(clock[_HIGHEST], x)
    clock[_SINCE_TRAVEL] += 1
    if clock[_HIGHEST] - clock[_LOWEST] > MIN_TRAVEL_M:
        clock[_LOWEST] = clock[_HIGHEST] = x
        clock[_SINCE_TRAVEL] = 0


@subroutine
def _follow_oil(state: NDArray, air: float, now: NDArray, nominal: NDArray, dt: float) -> tuple[float, float]:
    """What oil with this share of air would do under the measured load. In mL and MPa.

    Squeezing the oil draws more from the accumulator, through check valves, and only the pump's leak
    gives it back. The state is the oil drawn and the low chamber's pressure; the result is the change in
    the accumulator's pressure, and the oil that the high chamber takes for each MPa.
    """
    area, precharge, load = nominal[0], nominal[10], abs(now[_P])
    swept = 1e6 * area * math.copysign(1.0, now[_P]) * min(max(now[_X], -0.25), 0.25)
    high_ml, low_ml = _CHAMBER_ML + swept, _CHAMBER_ML - swept
    gas, least, low = 0.1 * air, precharge - 0.03, state[1]  # the valves open at 0.03 MPa

    def squeezed(volume: float, p: float) -> float:
        return volume * ((p - precharge) / _BULK_MPA + gas / precharge - gas / p)

    floor = squeezed(high_ml, least + load) + squeezed(low_ml, least)
    state[0] = max(state[0] - dt * _PUMP_LEAK * (2 * (low - precharge) + load), floor)
    high_give = high_ml * (1 / _BULK_MPA + gas / (low + load) ** 2)
    low_give = low_ml * (1 / _BULK_MPA + gas / low**2)
    # One Newton step a sample keeps up with the pressure at which the chambers hold that oil.
    excess = squeezed(high_ml, low + load) + squeezed(low_ml, low) - state[0]
    state[1] = max(low - excess / (high_give + low_give), least)
    give = high_give if state[0] == floor else high_give * low_give / (high_give + low_give)
    return -precharge * state[0] / _GAS_ML, give


@subroutine
def _estimate(
    now: NDArray,
    rates: NDArray,
    healthy: tuple[float, float],
    aerated: tuple[float, float],
    nominal: NDArray,
    keep: NDArray,
    mean: NDArray,
    covariance: NDArray,
    clock: NDArray,
    lane: NDArray[np.float32],
) -> None:
    """One step of every filter. Each call gives an imbalance, its noise and its four regressors."""
    area, pump, resistance, constant, inertia, motor_drag, mass, drag, friction, stiffness, _ = nominal
    x, v, p, pa, q, rpm, current, voltage = now
    speed = rpm * math.pi / 30
    # A regressor that is only noise would drag its coefficient, so it counts from about 3 sigma.
    # Motion is judged by the flow: picking samples by the velocity's own noise would read as low gain.
    # So would its offset, below 0.025 m/s.
    moving = v if abs(q) > 2.25 and abs(v) > 0.004 else 0.0
    loaded = p if abs(p) > 0.08 else 0.0
    driven = current if abs(current) > 0.8 else 0.0
    flexing = rates[_P] if abs(rates[_P]) > 1.0 else 0.0
    trust = math.sqrt(1 + clock[_JOLT] ** 2)
    volts = voltage - resistance * current - constant * speed
    pump_loss = 60_000 * pump * speed - q
    piston_loss = q - 60_000 * area * v
    torque = constant * current - inertia * rates[_W] * math.pi / 30 - motor_drag * speed - 1e6 * pump * p
    piston_loss -= 0.06 * healthy[1] * flexing
    give = 0.06 * (aerated[1] - healthy[1]) * flexing

    # Coulomb friction is known only once the rod has kept moving one way for a while.
    way = math.copysign(1.0, v) if abs(v) > 0.009 else 0.0
    clock[_STEADY_WAY] = clock[_STEADY_WAY] + 1 if way and way == clock[_WAY] else 0
    clock[_WAY] = way
    grip, force_noise = clock[_GRIP], 90 * trust if clock[_STEADY_WAY] > 8 else 1e6
    force = 1e6 * area * p - mass * rates[_V] - drag * v - stiffness * x - friction * grip
    causes = (120 * grip, 8000 * x, 3 * rates[_V], 1000.0)

    for balance, imbalance, noise, regressors in (
        (_GAIN, rates[_X] - v, 0.015 * trust, (0.15 * moving, 0.0, 0.0, 0.001)),
        (_WINDING, volts, 3 * trust, (1.5 * driven, 0.005 * speed, 0.0, 0.3)),
        (_PUMP, pump_loss, 0.7 * trust, (loaded, 0.01 * q, 0.0, 0.1)),
        (_PISTON, piston_loss, 0.7 * trust, (loaded, give, 0.5 * v, 0.1)),
        (_AIR, pa - clock[_FIRST_PA] - healthy[0], 0.008, (aerated[0] - healthy[0], 0.0, 0.0, 0.03)),
        (_FRICTION, force, force_noise, causes),
        (_FRICTION_SLOW, force, force_noise, causes),
        (_TORQUE, torque, 0.3 * trust, (0.1 * loaded, 4e-6 * rates[_W], 1e-4 * speed, 0.03)),
    ):
        _track(mean[balance], covariance[balance], keep[balance], imbalance, noise, regressors)
    for index, estimate in enumerate(
        (
            mean[_GAIN, 0], mean[_WINDING, 0], mean[_PUMP, 0], mean[_PISTON, 0], mean[_PISTON, 1],
            mean[_AIR, 0], mean[_FRICTION, 0], mean[_FRICTION_SLOW, 0], covariance[_FRICTION, 0, 0],
            # No fault moves these, so they tell data in other units from a fault.
            math.hypot(mean[_TORQUE, 0], mean[_TORQUE, 1]) / 3,
            math.hypot(mean[_WINDING, 1], mean[_PUMP, 1]) / 3,
            mean[_PISTON, 2] / 3,
        )
    ):  # fmt: skip
        lane[8 + index] = math.asinh(estimate)


@subroutine
def _track(
    mean: NDArray, covariance: NDArray, keep: NDArray, measured: float, noise: float, h: tuple[float, ...]
) -> None:
    """A Kalman step for measured = h · θ + noise, where θ ← keep θ + a draw that holds its variance at 1."""
    for i in range(4):
        mean[i] *= keep[i]
        for j in range(4):
            covariance[i, j] *= keep[i] * keep[j]
        covariance[i, i] += 1 - keep[i] ** 2
    spread = (_dot(covariance[0], h), _dot(covariance[1], h), _dot(covariance[2], h), _dot(covariance[3], h))
    variance = noise**2 + spread[0] * h[0] + spread[1] * h[1] + spread[2] * h[2] + spread[3] * h[3]
    surprise = (measured - _dot(mean, h)) / variance
    for i in range(4):
        mean[i] += spread[i] * surprise
        for j in range(4):
            covariance[i, j] -= spread[i] * spread[j] / variance


@subroutine
def _dot(row: NDArray, h: tuple[float, ...]) -> float:
    return row[0] * h[0] + row[1] * h[1] + row[2] * h[2] + row[3] * h[3]
