"""A broad family of servos, each known by its number, and their seven troubles."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..block import Block
from .servo_commands import STYLES, draw_commands
from .servo_drives import KINDS, Damage, Drive, move
from .signals import lag, log_uniform, spread, turbulence, with_play

CAUSES = ("jam", "runaway", "oscillation", "lag", "gain", "backlash", "friction")
_RATES_HZ = (4, 8, 10, 16, 20, 25, 25, 40, 50, 50, 50, 100, 100, 100, 200, 250, 500, 1000)


@dataclass(frozen=True)
class SimulatedServo:
    """One servo on its rig. `noise`, `quantum` and `reach` are shares of its half travel, which is `scale`.

    `effort` is "signed", "unsigned" or "". `loading` is "steady", "varying" or "" for a load that is not
    logged. `twins` is "commanded", "alone" for a pair with no command in the log, or "".
    `wander` is how much it differs from day to day, where 1 is usual.
    """

    number: int
    drive: Drive
    rate_hz: float
    style: str
    reach: float
    scale: float
    zero: float
    noise: float
    quantum: float
    effort: str
    effort_noise: float
    load: float
    loading: str
    twins: str
    wander: float

    @property
    def kind(self) -> str:
        return KINDS[self.drive.kind]

    @property
    def stroke_s(self) -> float:
        return 2 / self.drive.bandwidth + 0.7 * self.reach / self.drive.top_speed + self.drive.delay_s

    @property
    def channels(self) -> dict[str, str]:
        """With their units. The faulty twin is the left one."""
        name, unit = {"speed": ("speed", "rpm"), "attitude": ("roll", "deg")}.get(
            self.kind, ("position", "mm")
        )
        effort = {"current": "A"} if self.kind in ("electric", "geared", "speed") else {"pressure": "bar"}
        if self.twins:
            names = ("aileron_cmd", "left_aileron", "right_aileron")
            return dict.fromkeys(names[self.twins == "alone" :], "deg")
        extras = (effort if self.effort else {}) | ({"load": "N"} if self.loading else {})
        return {f"{name}_cmd": unit, name: unit} | extras


@dataclass(frozen=True)
class ServoRun:
    """`size` is that of its trouble, in the unit of that cause's alarms where the trouble sets one.

    `sound` is the block's samples as they would have been without it, for the same commands.
    """

    block: Block
    sound: NDArray[np.float32]
    size: float = math.nan
    wave_hz: float = math.nan


def servo_numbered(number: int, kind: str | None = None) -> SimulatedServo:
    """Number 0 is a plain electric actuator. The others are drawn, of any kind unless one is given."""
    if number == 0:
        drive = Drive(0, 18.0, 0.8, 2.0, 0.01, 0.0, 10.0, 0.15, 0.0, 0.08, 0.08, 0.1)
        return SimulatedServo(
            0, drive, 100, "mixed", 0.8, 50, 0, 2e-3, 0, "signed", 0.01, 0.2, "varying", "", 1
        )
    rng = np.random.default_rng((number, 14))

    def sometimes(chance: float, low: float, high: float) -> float:
        return (rng.random() < chance) * log_uniform(rng, low, high)

    drawn = str(rng.choice(KINDS, p=(0.3, 0.2, 0.15, 0.08, 0.15, 0.12)))
    kind, rate_hz = kind or drawn, float(rng.choice(_RATES_HZ))
    fastest = min(1.5 * rate_hz, 6 if kind == "attitude" else 70)
    bandwidth = log_uniform(rng, min(fastest / 4, 4), fastest)
    damping, stiffness = rng.uniform(0.5, 1.1), log_uniform(rng, 3, 20)
    top_speed = bandwidth * min(
        log_uniform(rng, 0.08, 1), 2 * damping / stiffness if kind == "electric" else 1
    )
    drive = Drive(
        KINDS.index(kind), bandwidth, damping, top_speed, sometimes(0.7, 0.1, 1) / bandwidth,
        sometimes(0.3, 5e-4, 5e-3), stiffness, sometimes(0.7, 0.05, 0.3), sometimes(0.2, 0.5, 1),
        log_uniform(rng, 0.02, 0.15), log_uniform(rng, 0.02, 0.15), sometimes(0.5, 0.03, 0.25),
    )  # fmt: skip
    is_a_surface = kind not in ("speed", "attitude")
    twins = str(rng.choice(("", "commanded", "alone"), p=(0.85, 0.04, 0.11))) * is_a_surface
    effort = str(rng.choice(("signed", "unsigned", ""), p=(0.45, 0.2, 0.35))) * (kind != "attitude")
    loading = str(rng.choice(("steady", "varying", ""), p=(0.2, 0.2, 0.6))) * (kind != "attitude")
    return SimulatedServo(
        number, drive, rate_hz, str(rng.choice(STYLES)), rng.uniform(0.3, 0.9), rng.uniform(15, 60),
        sometimes(0.3, 0.3, 1.5), sometimes(0.95, 3e-4, 1e-2), sometimes(0.3, 5e-4, 8e-3),
        effort * (not twins), log_uniform(rng, 0.003, 0.04), log_uniform(rng, 0.03, 0.25),
        loading * (not twins), twins, log_uniform(rng, 0.2, 1.5),
    )  # fmt: skip


def run(
    servo: SimulatedServo,
    seed: int | np.random.SeedSequence,
    rows: int,
    cause: str | None = None,
    onset_row: int = 0,
    severity: float = 0.5,
) -> ServoRun:
    """A seed fixes the day, the commands, the load and the noise, and which form the trouble takes."""
    rng, dt = np.random.default_rng(seed), 1 / servo.rate_hz
    stroke_rows = max(servo.stroke_s / dt, 2.0)
    rig = np.random.default_rng(servo.number)
    pace = log_uniform(rig, 0.7, max(2.5, 1.5 / servo.stroke_s))  # a quick servo is seldom hurried
    asked = servo.reach * draw_commands(servo.style, rng, rig, rows, pace * stroke_rows)
    logged = servo.load * (servo.number % 3 - 1.0) + np.zeros(rows)
    if servo.loading == "steady":
        logged[:] = servo.load * rng.choice((-1, 0.5, 1))
    elif servo.loading:
        logged = servo.load * np.tanh(lag(turbulence(rng, rows, 10 * stroke_rows), 0.3 / stroke_rows))
    gusts = (0.25 if servo.kind == "attitude" else 0.04 * servo.wander) * servo.load
    loads = logged * (servo.kind != "attitude") + gusts * turbulence(rng, rows, 2 * stroke_rows)
    drive, other = (_on_the_day(servo, rng) for _ in range(2))
    calibration = 1 + 3e-3 * servo.wander * rng.uniform(-1, 1), 1e-3 * servo.wander * rng.uniform(-1, 1)
    noise = rng.standard_normal((4, rows))

    trouble = _Trouble(servo, cause, onset_row if cause else rows, severity, rng)
    steering = 0.15 / servo.stroke_s * (servo.style == "autopilot")
    moved = move(drive, trouble.damage, asked, loads, steering, dt)
    commands, whole = moved[:, 0].copy(), Damage(rows)
    sound = move(drive, whole, commands, loads, 0.0, dt) if cause else moved
    twin = -move(other, whole, commands, loads, 0.0, dt)[:, 1] if servo.twins else commands

    def read(travel: NDArray, jitter: NDArray) -> NDArray:
        noisy = travel + servo.noise * jitter
        return servo.scale * (
            servo.zero + (np.round(noisy / servo.quantum) * servo.quantum if servo.quantum else noisy)
        )

    def log(response: NDArray, effort: NDArray) -> NDArray[np.float32]:
        effort = (abs(effort) if servo.effort == "unsigned" else effort) + servo.effort_noise * noise[2]
        columns = (
            (servo.twins != "alone", servo.scale * (servo.zero + commands)),
            (True, read(calibration[0] * response + calibration[1], noise[0])),
            (servo.twins, read(twin, noise[1])),
            (servo.effort, 10 * effort),
            (servo.loading, 1000 * (logged + 0.01 * servo.load * noise[3] * (servo.loading == "varying"))),
        )
        return np.column_stack([values for is_logged, values in columns if is_logged]).astype(np.float32)

    names, units = tuple(servo.channels), tuple(servo.channels.values())
    block = Block("servo", 0.0, dt, names, log(trouble.beyond_the_drive(moved[:, 1]), moved[:, 2]), units)
    return ServoRun(
        block, log(sound[:, 1], sound[:, 2]) if cause else block.data, trouble.size, trouble.wave_hz
    )


def _on_the_day(servo: SimulatedServo, rng: np.random.Generator) -> Drive:
    drive, wander = servo.drive, servo.wander
    return drive._replace(
        bandwidth=drive.bandwidth * spread(rng, 0.03 * wander),
        top_speed=drive.top_speed * spread(rng, 0.02 * wander),
        friction=drive.friction * spread(rng, 0.08 * wander),
        drag=drive.drag * spread(rng, 0.08 * wander),
    )


class _Trouble:
    """Most causes have two forms: one within the drive's loop, and one in the linkage beyond it."""

    def __init__(
        self, servo: SimulatedServo, cause: str | None, row: int, severity: float, rng: np.random.Generator
    ) -> None:
        def sized(low: float, high: float) -> float:
            return float(low * (high / low) ** severity)

        drive, damage, form, sign = servo.drive, Damage(row), rng.random(), float(rng.choice((-1, 1)))
        travel, within = 2 * servo.reach, form < 0.6
        self.size = self.wave_hz = math.nan
        self._servo, self._row, self._form, self._amount = servo, row, form, 0.0
        if cause == "jam":
            damage = damage._replace(is_jammed=within)
        elif cause == "runaway":
            self._amount = sign * travel * sized(0.15, 2) / max(servo.stroke_s, 0.7)
            damage = damage._replace(runaway=self._amount * within)
        elif cause == "oscillation":
            highest = min(10, servo.rate_hz / 4)
            self.wave_hz, self._amount = (
                log_uniform(rng, min(0.7, highest / 3), highest),
                travel * sized(0.02, 0.15),
            )
            beyond = 2 * math.pi * self.wave_hz / drive.bandwidth
            within &= beyond < 1.5 and beyond * self._amount < 0.7 * drive.top_speed / drive.bandwidth
            wave = self._amount * math.hypot(1, beyond / 0.6) * within
            damage = damage._replace(wave=wave, wave_hz=self.wave_hz, is_solid=within and form < 0.15)
            self.size = math.nan if within else self._amount * servo.scale
        elif cause == "lag":
            self._amount = max(1 / drive.bandwidth, 0.1 * servo.stroke_s, 1.5 / servo.rate_hz, 0.03) * sized(
                0.6, 5
            )
            is_slowed = form < 0.3
            damage = damage._replace(
                slowing=1 / sized(1.5, 4) if is_slowed else 1.0,
                delay_s=self._amount * (within and not is_slowed),
            )
            self.size = math.nan if is_slowed else self._amount
        elif cause == "gain":
            self._amount, within = sized(0.1, 0.5) * (-1 if form < 0.75 or servo.twins else 0.8), False
            self.size = 100 * self._amount
        elif cause == "backlash":
            self._amount, within = (
                travel * sized(0.025, 0.12),
                within and servo.kind not in ("speed", "attitude"),
            )
            damage = damage._replace(play=self._amount * within, is_play_in_loop=form < 0.12)
            self.size = self._amount * servo.scale
        elif cause == "friction":
            added = sized(0.08, 0.4) if servo.effort else sized(0.25, 0.5)
            damage, within = (
                damage._replace(friction=added * (0.4 + 0.6 * (form < 0.8)), drag=added * (form > 0.6)),
                True,
            )
        self.damage, self._beyond = damage, None if within else cause

    def beyond_the_drive(self, response: NDArray) -> NDArray:
        response, amount, dt = response.copy(), self._amount, 1 / self._servo.rate_hz
        rows = np.arange(len(response))
        after, t = response[self._row :], rows[: len(response) - self._row] * dt
        if self._beyond == "jam":
            after[:] = after[0]
        elif self._beyond == "runaway":
            after[:] = np.clip((after if self._form > 0.9 else after[0]) + amount * t, -1.3, 1.3)
        elif self._beyond == "oscillation":
            after += amount * np.sin(2 * np.pi * self.wave_hz * t)
        elif self._beyond == "lag" and self._form < 0.8:
            after[:] = np.interp(np.maximum(rows[self._row :] - amount / dt, self._row), rows, response)
        elif self._beyond == "lag":
            after[:] = lag(after.copy(), dt / (dt + amount))
        elif self._beyond == "gain":
            after += amount * (after + self._servo.zero * (self._form % 0.25 < 0.1))
        elif self._beyond == "backlash":
            after[:] = with_play(after.copy(), amount)
        return response
