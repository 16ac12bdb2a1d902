"""Faults of a servo, put into the response and the efforts that a healthy one recorded.

Nothing is known of the servo but its recording. So each fault acts on the recorded motion, as if it lay
between the drive and the sensor, and its size is a share of that motion's range or of its time scale.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from .block import Block
from .channels.servos import Servo
from .injection import flight_range

Trace = NDArray[np.float64]


@dataclass(frozen=True)
class _HealthyMotion:
    """A healthy response, from the onset on. `starts` marks the first row of each run.

    The rest are of the whole recording: its ends of travel, and its speed and time scale when it moves.
    """

    position: Trace
    starts: NDArray[np.bool_]
    dt: float
    low: float
    high: float
    speed: float
    time_scale_s: float

    @property
    def span(self) -> float:
        return self.high - self.low

    @property
    def seconds(self) -> Trace:
        return np.arange(1, len(self.position) + 1, dtype=np.float64) * self.dt

    def followed(self, step: Callable[[float, float], float]) -> Trace:
        """`step` takes the last faulty position and the next healthy one. Each run starts in agreement."""
        faulty, last = [], 0.0
        for healthy, is_first in zip(self.position.tolist(), self.starts.tolist(), strict=True):
            faulty.append(last := healthy if is_first else step(last, healthy))
        return np.array(faulty)


@dataclass(frozen=True)
class _Faulty:
    """`strain` is further effort, signed as motion is, in shares of the effort's healthy range.

    `size` is for people, with `{unit}` for the response's.
    """

    position: Trace
    size: str
    strain: Trace | float = 0.0


def _between(mildest: float, worst: float, severity: float) -> float:
    return mildest * (worst / mildest) ** severity


def _jam(motion: _HealthyMotion, severity: float, rng: np.random.Generator) -> _Faulty:
    """The drive pushes towards where it should be, up to its limit."""
    held = motion.position[0]
    strain = _between(0.5, 2, severity) * np.tanh((motion.position - held) / (0.1 * motion.span))
    return _Faulty(np.full_like(motion.position, held), f"held at {held:.4g}{{unit}}", strain)


def _runaway(motion: _HealthyMotion, severity: float, rng: np.random.Generator) -> _Faulty:
    """It drives to a stop beyond its usual travel, and stalls there."""
    way, start = rng.choice((-1, 1)), motion.position[0]
    stop = max(motion.high, start) if way > 0 else min(motion.low, start)
    stop, speed = stop + way * 0.25 * motion.span, motion.speed * _between(0.3, 2, severity)
    travel = np.minimum(speed * motion.seconds, abs(stop - start))
    size = f"{speed:.3g}{{unit}} a second, to {stop:.4g}{{unit}}"
    return _Faulty(start + way * travel, size, way * 1.0 * (travel == abs(stop - start)))


def _oscillation(motion: _HealthyMotion, severity: float, rng: np.random.Generator) -> _Faulty:
    """It is faster than the servo's own motion, and a cycle has at least five samples."""
    fastest_hz = min(10.0, 0.2 / motion.dt)
    hertz = _between(min(max(0.5, 0.5 / motion.time_scale_s), fastest_hz / 2), fastest_hz, rng.random())
    amplitude = motion.span * _between(0.02, 0.15, severity)
    swing = amplitude * np.sin(2 * np.pi * hertz * motion.seconds)
    return _Faulty(motion.position + swing, f"±{amplitude:.3g}{{unit}} at {hertz:.3g} Hz")


def _lag(motion: _HealthyMotion, severity: float, rng: np.random.Generator) -> _Faulty:
    """A first-order lag, which trails a ramp by `lag_s`."""
    lag_s = max(motion.time_scale_s * _between(0.1, 0.6, severity), motion.dt * _between(1, 3, severity))
    rate = motion.dt / (motion.dt + lag_s)
    return _Faulty(motion.followed(lambda last, healthy: last + rate * (healthy - last)), f"{lag_s:.3g} s")


def _gain(motion: _HealthyMotion, severity: float, rng: np.random.Generator) -> _Faulty:
    """It loses travel about zero or, where that is far outside its range, about the middle."""
    is_about_zero = motion.low - motion.span < 0 < motion.high + motion.span
    neutral, lost = 0 if is_about_zero else motion.low + motion.span / 2, _between(0.1, 0.5, severity)
    settled = -np.expm1(-motion.seconds / (0.2 * motion.time_scale_s))
    return _Faulty(motion.position - lost * settled * (motion.position - neutral), f"{lost:.0%} less travel")


def _backlash(motion: _HealthyMotion, severity: float, rng: np.random.Generator) -> _Faulty:
    """The output rests until the drive has crossed the play."""
    play = motion.span * _between(0.03, 0.2, severity)
    position = motion.followed(lambda last, healthy: min(max(last, healthy - play / 2), healthy + play / 2))
    return _Faulty(position, f"{play:.3g}{{unit}} of play")


def _friction(motion: _HealthyMotion, severity: float, rng: np.random.Generator) -> _Faulty:
    """Coulomb friction takes more effort in motion. It sticks until the error frees it, and then slips."""
    band, force = motion.span * _between(0.01, 0.06, severity), _between(0.15, 0.8, severity)
    sliding = 0.0  # the way in which it moves, or 0 while it sticks

    def step(last: float, healthy: float) -> float:
        nonlocal sliding
        if not sliding and abs(healthy - last) > band:
            sliding = math.copysign(1, healthy - last)
        moved = healthy - sliding * band / 3
        sliding *= (moved - last) * sliding > 0
        return moved if sliding else last

    position = motion.followed(step)
    strain = force * np.clip((motion.position - position) / (band / 3), -1.2, 1.2)
    return _Faulty(position, f"sticking by {band:.3g}{{unit}}", strain)


_MAKERS = {
    "jam": _jam, "runaway": _runaway, "oscillation": _oscillation, "lag": _lag, "gain": _gain,
    "backlash": _backlash, "friction": _friction,
}  # fmt: skip
SERVO_FAULTS = tuple(_MAKERS)


def put_into_servo(
    blocks: Sequence[Block], servo: Servo, fault: str, onset_s: float, severity: float, seed: int
) -> tuple[list[Block], str]:
    """Copies of one rate group's blocks, and the fault's size in words, with `{unit}` for the response's.

    Missing samples stay missing. Raises a ValueError for a response that never moves.
    """
    data, dt = np.concatenate([block.data for block in blocks]).astype(float), blocks[0].dt
    times = np.concatenate([block.t0 + dt * np.arange(block.rows) for block in blocks]).round(9)
    starts = np.concatenate([np.arange(block.rows) == 0 for block in blocks])
    first, logged = int(np.searchsorted(times, onset_s)), _filled(data[:, servo.response])
    position, sign = logged, 1.0
    if servo.is_error and servo.commands:  # a response trails its command, which shows the error's sign
        command = _filled(data[:, servo.commands[0]])
        sign = -1.0 if _velocity(command, starts, dt) @ (logged - logged.mean()) >= 0 else 1.0
        position = command + sign * logged
    low, high = np.percentile(position, (1, 99))
    velocity = _velocity(position, starts, dt)
    if not (high > low and velocity.any()):
        raise ValueError("never moves, so it has no range to size a fault by")
    speed = float(np.percentile(np.abs(velocity[velocity != 0]), 90))
    starts[first] = True
    motion = _HealthyMotion(
        position[first:], starts[first:], dt, low, high, speed, position.std() / velocity.std()
    )
    faulty = _MAKERS[fault](motion, severity, np.random.default_rng(seed))
    data[first:, servo.response] += sign * (faulty.position - motion.position)
    moving = np.tanh(3 * velocity / speed)
    now_moving = np.tanh(3 * _velocity(np.r_[position[:first], faulty.position], starts, dt) / speed)
    for c in servo.efforts:
        if np.isfinite(data[:, c]).any():
            data[first:, c] += _further_effort(_filled(data[:, c]), moving, now_moving[first:], faulty.strain)
    pieces = np.split(data.astype(np.float32), np.cumsum([block.rows for block in blocks])[:-1])
    return [replace(block, data=piece) for block, piece in zip(blocks, pieces, strict=True)], faulty.size


def _further_effort(effort: Trace, moving: Trace, now_moving: Trace, strain: Trace | float) -> Trace:
    """By least squares, an effort either changes sign with the motion or, like a supply current, does not."""
    terms = np.c_[moving, np.abs(moving), np.ones(len(moving))]
    signed, unsigned, _ = np.linalg.lstsq(terms, effort, rcond=None)[0]
    before = moving[len(moving) - len(now_moving) :]
    change = signed * (now_moving - before) + unsigned * (np.abs(now_moving) - np.abs(before))
    if abs(signed) > abs(unsigned):
        return change + math.copysign(flight_range(effort) / 2, signed) * strain
    return change + flight_range(effort) * np.abs(strain)


def _velocity(position: Trace, starts: NDArray[np.bool_], dt: float) -> Trace:
    """Smoothed over three rows. The step from one run to the next is no motion."""
    steps = np.where(starts, 0, np.diff(position, prepend=position[0]))
    return np.convolve(steps, np.full(3, 1 / 3 / dt))[1:-1]


def _filled(values: Trace) -> Trace:
    known = np.flatnonzero(np.isfinite(values))
    return np.interp(np.arange(len(values)), known, values[known]) if len(known) else np.zeros(len(values))
