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
from .quirks import as_recorded, companion, rattle, unnamed_departure

LEFT_OUT = "pneumatic"  # the kind that it is tested on
FIRST_IN_TRAINING, _SERVOS = 1_000_000, 2000
_TROUBLES: dict[str | None, float] = {
    None: 0.2,
    **dict.fromkeys(CAUSES, 0.085),
    "backlash": 0.1,
    "friction": 0.11,
    ABNORMAL: 0.13,
}
_YOUNG_HOPS = 40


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
        ratio, count = averaging_for(servo.rate_hz), int(rng.choice((1, 1, 2, 3, 5, 8, 12)))
        rows = np.clip(log_uniform(rng, 60, 600) * servo.rate_hz / ratio, 800, 9000) / count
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
        trouble = list(_TROUBLES)[
            rng.choice(len(_TROUBLES), p=np.divide(p := list(_TROUBLES.values()), sum(p)))
        ]
        if fitted.is_companion or (trouble == "friction" and servo.kind == "attitude"):
            trouble = trouble and ABNORMAL
        if rng.random() < 0.15:  # a test that is not quite one of those fitted
            servo = replace(
                servo, style=str(rng.choice(STYLES)), reach=min(servo.reach * rng.uniform(0.4, 1.2), 0.95)
            )
        second = np.clip(part.rate_hz, 10, 50)
        onset = 0 if rng.random() < 0.15 else int(second * rng.uniform(1, 25))
        is_brief = trouble in CAUSES[:3] and rng.random() < 0.6
        rows = int(onset + second * (6 if is_brief else rng.uniform(12, 50))) // HOP * HOP
        samples, deviations = _troubled(fitted, servo, trouble, rows, onset, rng)
        labels = np.zeros((rows, 1), np.int8)
        if trouble and not fitted.is_sound:
            shows = self._showing(fitted, samples, deviations)
            labels[onset:, 0] = np.where(shows, self._manifest.classes.index(trouble), IGNORED)[onset:]
            # The first moments matter most, and later windows are much alike.
            age = np.cumsum(shows) / HOP
            labels[rng.random(rows) > np.where(age > 0, 1 / (1 + age / _YOUNG_HOPS), 0.15)] = IGNORED
        fit = part, fitted.learned.stored_as(0)
        return Example(part.channels, samples, labels, 1 / part.rate_hz, fitted=fit)

    def _showing(self, fitted: _TrainingServo, samples: NDArray, deviations: NDArray) -> NDArray[np.bool_]:
        """The rows at which the trouble has changed the readings, and the conditioner sees a departure."""
        manifest, part = replace(self._manifest, rate_hz=fitted.part.rate_hz), fitted.part
        lanes = FittedServo(manifest, part, fitted.learned.constants, part.channels).process(samples).lanes
        energy = np.max(deviations**2, axis=1)
        has_shown = np.maximum.accumulate((lag(np.r_[0, energy], 0.3)[1:] > 4) | (np.cumsum(energy) > 60))
        return has_shown & np.repeat(greatest_departures(lanes) > SEEN, HOP)


def _logged(servo: SimulatedServo, block: Block, is_companion: bool, rng: np.random.Generator) -> Block:
    samples, rig = block.data.astype(float), np.random.default_rng((servo.number, 2))
    if is_companion:
        samples[:, 1] = companion(samples[:, 0], rig, rng)
    measured = [c for c, name in enumerate(block.channels) if not name.endswith(("cmd", "load"))]
    as_recorded(samples, measured, rig, rng)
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
    is_unloaded = trouble == "backlash" and len(errors) > 1 and servo.kind != "speed" and rng.random() < 0.3
    cause = trouble if trouble in CAUSES and not is_unloaded else None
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
    added, response = np.zeros((rows - onset, len(columns))), samples[onset:, 0].astype(float)
    scales = fitted.learned.constants["scales"]
    if trouble == ABNORMAL and not fitted.is_sound:
        for k in ((0,), (1,), (0, 1))[rng.choice(3, p=(0.4, 0.45, 0.15)) if len(errors) > 1 else 0]:
            departure = unnamed_departure(response * np.sign(scales[0]), errors[k], k > 0, rng)
            added[:, k] = departure * np.sign(scales[k])
    if is_unloaded:
        way = np.tanh(
            np.gradient(lag(response, 0.3))
            / scales[0]
            / Habits.over(fitted.learned.constants["habits"])["creep"]
        )
        added[:, 0] = rattle(response, errors[0], rng)
        added[:, 1] = -errors[1] * rng.uniform(0, 1.5) * (np.abs(way) if servo.effort == "unsigned" else way)
        added[:, 1] *= np.sign(scales[1])
        added[:, 1] += errors[1] * rng.uniform(0, 0.8) * rng.standard_normal(rows - onset)
    samples[onset:] += added
    changes[onset:] += added
    return samples, changes[:, : len(errors)] / errors
