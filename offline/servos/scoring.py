"""Scores the model of a servo as a user would run it: fitted on healthy runs, beside the shipped models."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...edge.bundle import Bundle
from ...edge.catalog import Catalog, Model
from ...edge.events import Alarm
from ...edge.faults import ADVISORY
from ...edge.monitor import Monitor
from ...stream.block import Block
from ...stream.channels.servos import servos_of
from ...stream.errors import InputError
from ...stream.simulators.servo import CAUSES, ServoRun, SimulatedServo, run, servo_numbered
from ..progress import counting
from .examples import FIRST_IN_TRAINING, LEFT_OUT
from .fit import fit_servos

_FITTED_RUNS, _FITTED_S = 8, 40
_RUN_S, _ONSET_S, _HEALTHY_S = 100, 30, 600
_MOST_SERVOS = 1000  # for each seed, so that none is one of those in training
_COMMANDED = 0.1  # of its travel, by which a jammed servo should have moved
_IN_TIME = {"jam": 1.0, "runaway": 1.0, "oscillation": 3.0}  # seconds, or periods


@dataclass(frozen=True)
class ServoTrial:
    """`alarms` were raised after the onset of the trouble, if it had one, and `false_alarms` before.

    `delay` is in seconds, or for an oscillation in periods.
    """

    cause: str
    alarms: tuple[Alarm, ...] = ()
    false_alarms: tuple[Alarm, ...] = ()
    delay: float = math.inf


@dataclass(frozen=True)
class CauseScore:
    """`named` counts the runs whose last alarm has the cause, and `named_first` those whose first has.

    `delay` is the median, and `in_time` counts the runs found within 1 s, or an oscillation's three periods.
    """

    runs: int
    found: int
    named: int
    named_first: int
    delay: float | None
    in_time: int | None

    @classmethod
    def of(cls, trials: Sequence[ServoTrial]) -> "CauseScore":
        found = [trial for trial in trials if trial.alarms]
        first, last = (sum(trial.alarms[k].cause == trial.cause for trial in found) for k in (0, -1))
        is_timed = all(trial.cause in _IN_TIME for trial in trials)
        in_time = sum(bool(trial.delay <= _IN_TIME[trial.cause]) for trial in found) if is_timed else None
        delays = [trial.delay for trial in found if math.isfinite(trial.delay)]
        return cls(
            len(trials), len(found), last, first, float(np.median(delays)) if delays else None, in_time
        )


@dataclass(frozen=True)
class ServoScores:
    """`false_alarms` counts episodes in `healthy_runs`, which last `healthy_hours`."""

    title: str
    overall: CauseScore
    by_cause: dict[str, CauseScore]
    healthy_runs: int
    healthy_hours: float
    false_alarms: int

    @classmethod
    def of(
        cls, title: str, trials: Sequence[ServoTrial], runs: int, hours: float, false_alarms: int
    ) -> "ServoScores":
        causes = dict.fromkeys(trial.cause for trial in trials)
        by_cause = {cause: CauseScore.of([t for t in trials if t.cause == cause]) for cause in causes}
        return cls(
            title,
            replace(CauseScore.of(trials), delay=None, in_time=None),
            by_cause,
            runs,
            hours,
            false_alarms,
        )


class Examiner:
    """Fits a model of servos, and replays with it."""

    def __init__(self, base: Bundle, backend: str = "auto") -> None:
        self._base, self._catalog, self._backend = base, Catalog([base], backend), backend
        self.catalog = self._catalog

    def fit(self, runs: Sequence[Sequence[Block]], watches_all: bool = False) -> None:
        first = runs[0][0]
        others = range(len(first.channels) if watches_all else 0)
        bundle = fit_servos(runs, servos_of(first.channels, first.units), "fitted", others, self._base).bundle
        model = Model(bundle, self._backend)
        model.backend = self._catalog.models[0].backend  # the network is the same
        self.catalog = self._catalog.offering([model, *self._catalog.models])

    def alarms(self, blocks: Sequence[Block]) -> list[Alarm]:
        """Those raised, but for advisories."""
        events = Monitor(self.catalog, verdicts=False).feed(*blocks)
        return [e for e in events if isinstance(e, Alarm) and e.cleared_s is None and e.level != ADVISORY]


def episodes(alarms: Sequence[Alarm]) -> int:
    return len({alarm.episode for alarm in alarms})


def score_simulated(
    examiner: Examiner, runs: int, hours: float, seed: int, kind: str | None = LEFT_OUT
) -> ServoScores:
    """Each of `runs` servos is fitted on eight short runs, has each trouble once, and shares the hours.

    With no `kind`, they are of every kind. A servo that cannot be fitted has all its troubles missed.
    """
    if not 0 <= seed < FIRST_IN_TRAINING // _MOST_SERVOS or runs >= _MOST_SERVOS:
        raise InputError(f"the seed and the runs must each be less than {_MOST_SERVOS}")
    trials, healthy, false_alarms = list[ServoTrial](), 0, 0
    for k in counting(range(runs), "servos scored"):
        servo = servo_numbered(seed * _MOST_SERVOS + k + 1, kind)
        rng = np.random.default_rng((servo.number, 3))
        try:
            examiner.fit([[_run(servo, rng, _FITTED_S).block] for _ in range(_FITTED_RUNS)])
        except InputError:
            trials += map(ServoTrial, CAUSES)
            continue
        trials += _troubles(examiner, servo, rng)
        while healthy * _HEALTHY_S < hours * 3600 * (k + 1) / runs:
            healthy, false_alarms = (
                healthy + 1,
                false_alarms + episodes(examiner.alarms([_run(servo, rng, _HEALTHY_S).block])),
            )
    title = (
        f"Simulated {kind} servos, a kind left out of training" if kind == LEFT_OUT else "Simulated servos"
    )
    return ServoScores.of(title, trials, healthy, healthy * _HEALTHY_S / 3600, false_alarms)


def _run(
    servo: SimulatedServo, rng: np.random.Generator, seconds: float, cause: str | None = None
) -> ServoRun:
    rows, onset = round(seconds * servo.rate_hz), round(_ONSET_S * servo.rate_hz)
    return run(servo, int(rng.integers(1 << 62)), rows, cause, onset, rng.random())


def _troubles(examiner: Examiner, servo: SimulatedServo, rng: np.random.Generator) -> Iterator[ServoTrial]:
    """An alarm on the sound twin is no find."""
    for cause in CAUSES:
        made = _run(servo, rng, _RUN_S, cause)
        alarms, response = examiner.alarms([made.block]), int(servo.twins != "alone")
        own = tuple(
            a for a in alarms if a.raised_s >= _ONSET_S and a.channel == made.block.channels[response]
        )
        start_s = float(_ONSET_S)
        if cause == "jam":
            behind = (
                np.abs(made.block.data - made.sound)[:, response] > _COMMANDED * 2 * servo.reach * servo.scale
            )
            start_s = behind.argmax() * made.block.dt if behind.any() else math.inf
        delay = (
            max(own[0].raised_s - start_s, 0) * (made.wave_hz if cause == "oscillation" else 1)
            if own
            else math.inf
        )
        yield ServoTrial(cause, own, tuple(alarm for alarm in alarms if alarm not in own), delay)
