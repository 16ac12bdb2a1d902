"""Runs for the model of a servo to learn from. Each servo is first fitted, as a user's would be."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ...edge.bundle.fitted_part import FittedPart, averaging_for
from ...edge.bundle.manifest import Manifest
from ...edge.conditioners.servo.conditioner import SEEN, FittedServo
from ...edge.conditioners.servo.expectation import HOP, Habits
from ...edge.conditioners.servo.lanes import greatest_departures
from ...edge.faults import ABNORMAL
from ...stream.block import Block
from ...stream.channels.servos import servos_of
from ...stream.simulators.servo import CAUSES, SimulatedServo, run, servo_numbered
from ...stream.simulators.servo_commands import STYLES
from ...stream.simulators.signals import lag, log_uniform
from ..design import IGNORED, Example
from .fit import Refused, Rig, averaged
from .learning import Learned
from .quirks import as_recorded, companion, hunting, rattle, unnamed_departure, wear

LEFT_OUT = "pneumatic"  # the kind that it is tested on
FIRST_IN_TRAINING, _SERVOS = 1_000_000, 4000
_TROUBLES: dict[str | None, float] = {
    None: 0.3,
    **dict.fromkeys(CAUSES, 0.085),
    "backlash": 0.1,
    "friction": 0.12,
    ABNORMAL: 0.2,
}
_CYCLING = 0.2  # this many more repeat one cycle, as most test rigs do
_YOUNG_HOPS = 40
_QUIET_SHARE = 0.05  # of the healthy windows in which nothing departs; all the others are learned from
_SHAKING = {"backlash": rattle, "friction": hunting, ABNORMAL: wear}


@dataclass(frozen=True, eq=False)
class _TrainingServo:
    """`is_sound` says that the part is the twin which never has the trouble."""

    servo: SimulatedServo
    part: FittedPart
    learned: Learned
    is_companion: bool
    is_sound: bool


class ServoExamples:
    def __init__(self, manifest: Manifest) -> None:
        self._manifest, self._fitted = manifest, lru_cache(_SERVOS)(self._fit)

    def _fit(self, number: int) -> _TrainingServo | None:
        servo, rng = servo_numbered(number), np.random.default_rng((number, 1))
        if servo.kind == LEFT_OUT:
            return None
        if rng.random() < _CYCLING:
            servo = replace(servo, style="cycles")
        ratio, count = averaging_for(servo.rate_hz), int(rng.choice((1, 1, 2, 3, 5, 8, 8, 12, 20, 30)))
        seconds = log_uniform(rng, 60, 600) * max(count / 6, 1)
        rows = np.clip(seconds * servo.rate_hz / ratio, 800, max(1800 * count, 18_000)) / count
        is_companion = rng.random() < 0.07 and not servo.twins
        blocks = [run(servo, int(rng.integers(1 << 62)), int(rows + 150) * ratio).block for _ in range(count)]
        runs = [[_logged(servo, block, is_companion, rng)] for block in blocks]
        found = servos_of(blocks[0].channels, blocks[0].units)
        rig, own = Rig(self._manifest, runs, found), int(rng.integers(len(found)))
        try:
            part, learned = (
                rig.learn_companion(1, set()) if is_companion else rig.learn_servo(found[own], set())
            )
        except Refused:
            return None
        return _TrainingServo(servo, part, learned, is_companion, own > 0)

    def __call__(self, rng: np.random.Generator) -> Example:
        while not (fitted := self._fitted(FIRST_IN_TRAINING + int(rng.integers(_SERVOS)))):
            pass
        servo, part = fitted.servo, fitted.part
        odds = np.array(list(_TROUBLES.values()))
        trouble = list(_TROUBLES)[rng.choice(len(odds), p=odds / odds.sum())]
        if fitted.is_companion or (trouble == "friction" and servo.kind == "attitude"):
            trouble = trouble and ABNORMAL
        if rng.random() < 0.12:  # a test that is not quite one of those fitted
            servo = replace(
                servo, style=str(rng.choice(STYLES)), reach=min(servo.reach * rng.uniform(0.4, 1.2), 0.95)
            )
        if servo.loading and rng.random() < 0.2:
            servo = replace(servo, load=servo.load * rng.uniform(0.1, 1.4))
        if rng.random() < 0.3:  # to run more quietly is a sign neither of health nor of trouble
            quieter = rng.uniform(0.6, 1)
            servo = replace(servo, noise=quieter * servo.noise, effort_noise=quieter * servo.effort_noise)
        second = np.clip(part.rate_hz, 10, 50)
        onset = 0 if rng.random() < 0.15 else int(second * rng.uniform(1, 25))
        is_brief = trouble in CAUSES[:3] and rng.random() < 0.6
        seconds = 6 if is_brief else rng.uniform(12, 60 if trouble in CAUSES else 120 if trouble else 200)
        rows = int(onset + second * seconds) // HOP * HOP
        samples, deviations = _troubled(fitted, servo, trouble, rows, onset, rng)
        manifest = replace(self._manifest, rate_hz=part.rate_hz)
        hops = FittedServo(manifest, part, fitted.learned.constants, part.channels).process(samples)
        labels, departs = np.zeros((rows, 1), np.int8), np.repeat(greatest_departures(hops.lanes) > SEEN, HOP)
        kept = np.where(departs, 1.0, _QUIET_SHARE)
        if trouble and not fitted.is_sound:
            energy = np.max(deviations**2, axis=1)
            has_shown = (lag(np.r_[0, energy], 0.3)[1:] > 4) | (np.cumsum(energy) > 60)
            shows = departs & np.maximum.accumulate(has_shown)
            labels[onset:, 0] = np.where(shows, self._manifest.classes.index(trouble), IGNORED)[onset:]
            # The first moments matter most, and later windows are much alike.
            age = np.cumsum(shows) / HOP
            kept = np.where(age > 0, np.maximum(1 / (1 + age / _YOUNG_HOPS), 0.25), kept)
        labels[rng.random(rows) > kept] = IGNORED
        return Example(part.channels, samples, labels, 1 / part.rate_hz, hops=hops)


def _logged(servo: SimulatedServo, block: Block, is_companion: bool, rng: np.random.Generator) -> Block:
    samples, rig = block.data.astype(float), np.random.default_rng((servo.number, 2))
    if is_companion:
        samples[:, 1] = companion(samples[:, 0], rig, rng)
    measured = [c for c, name in enumerate(block.channels) if not name.endswith(("cmd", "load"))]
    load = samples[:, -1].mean() / 1000 / servo_numbered(servo.number).load if servo.loading else 0.0
    samples[:, measured[0]] /= servo.scale
    as_recorded(samples, measured, load, rig, rng)
    samples[:, measured[0]] *= servo.scale
    return replace(block, data=samples.astype(np.float32))


def _troubled(
    fitted: _TrainingServo,
    servo: SimulatedServo,
    trouble: str | None,
    rows: int,
    onset: int,
    rng: np.random.Generator,
) -> tuple[NDArray[np.float32], NDArray]:
    """The part's rows, and what the trouble did to its response and effort, in their usual errors."""
    part, errors, ratio = fitted.part, fitted.learned.errors, averaging_for(servo.rate_hz)
    is_a_screw = len(errors) > 1 and servo.kind != "speed"
    shaking = _SHAKING.get(trouble or "") if is_a_screw and rng.random() < 0.5 else None
    cause = trouble if trouble in CAUSES and not shaking else None
    skipped = int(rng.integers(100))  # so that it may begin in mid-stroke
    severity = rng.uniform(-0.4 if trouble in CAUSES[2:] else 0, 1.15)
    made = run(
        servo,
        int(rng.integers(1 << 62)),
        (skipped + rows) * ratio,
        cause,
        (skipped + onset) * ratio,
        severity,
    )
    columns = [made.block.channels.index(channel) for channel in part.channels]
    logged = _logged(servo, made.block, fitted.is_companion, rng).data
    samples, changes = (
        averaged(x[skipped * ratio :, columns], ratio) for x in (logged, made.block.data - made.sound)
    )
    constants, judged = fitted.learned.constants, len(errors)
    scales, creep = constants["scales"][:judged], Habits.over(constants["habits"])["creep"]
    response = samples[onset:, 0] / scales[0]
    way, added = np.tanh(np.gradient(lag(response, 0.3)) / creep), np.zeros((rows - onset, judged))
    if trouble == ABNORMAL and not (fitted.is_sound or shaking):
        for k in ((0,), (1,), (0, 1))[rng.choice(3, p=(0.35, 0.45, 0.2)) if judged > 1 else 0]:
            added[:, k] = unnamed_departure(response, way, k > 0, rng)
    if shaking:
        motion = (
            response * abs(scales[0]) / errors[0],
            way,
            np.abs(way) if servo.effort == "unsigned" else way,
        )
        is_worn_too = shaking is not wear and rng.random() < 0.5
        added[:] = shaking(*motion, rng) + (0.7 * wear(*motion, rng) if is_worn_too else 0)
    samples[onset:, :judged] += added * errors * np.sign(scales)
    deviations = changes[:, :judged] / errors
    deviations[onset:] += added * np.sign(scales)
    return samples, deviations
