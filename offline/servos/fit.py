"""A model of a rig's own servos: the shipped network, with what their healthy runs teach."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ...edge.bundle import Bundle, load_bundle
from ...edge.bundle.fitted_part import FittedPart, PartRole, averaging_for, stored_constants
from ...edge.bundle.manifest import Manifest
from ...edge.conditioners.servo.expectation import HOP, Habits
from ...edge.words import label_of
from ...stream.block import Block
from ...stream.channels.naming import unit_of
from ...stream.channels.servos import Servo
from ...stream.errors import InputError
from .grades import ServoGrade, grades_of
from .learning import Learned, Stretch, learn

LEAST_ROWS, LEAST_S = 200, 5.0
_MOST_ROWS = 400_000  # that one servo learns from: over two hours at 50 Hz
_MOST_EFFORTS, _MOST_COMMANDS, _MOST_CONTEXT = 4, 6, 2
_RELATED = 0.3  # of a response's variance that its commands must explain
_DRIFTING = 0.5  # the persistence of a residual beyond which it has no level to keep to


@dataclass(frozen=True, eq=False)
class FittedServos:
    """`seconds` is the running that it learned from. `left_out` says why, for each channel that is."""

    bundle: Bundle
    runs: int
    seconds: float
    grades: tuple[ServoGrade, ...]
    left_out: dict[str, str]


class Refused(Exception):
    """Its message is a clause about one channel."""


def fit_servos(
    runs: Sequence[Sequence[Block]],
    servos: Sequence[Servo],
    name: str = "fitted",
    others: Sequence[int] = (),
    base: Bundle | str = "servo",
) -> FittedServos:
    """A run is unbroken blocks, all with the same channels, units and rate.

    `others` are further columns, which are watched for any departure if they keep a level or follow the
    commands. Raises an InputError, which says why, if no servo can be learned.
    """
    base = base if isinstance(base, Bundle) else load_bundle(base)
    rig = Rig(base.manifest, runs, servos)
    found, left_out = dict[FittedPart, Learned](), dict[str, str]()
    for servo in servos:
        try:
            part, learned = rig.learn_servo(servo, {part.name for part in found})
            found[part] = learned
        except Refused as why:
            left_out[rig.channels[servo.response]] = str(why)
    if not found:
        raise InputError(f"nothing can be fitted: {'; '.join(left_out.values()) or 'no servo was found'}")
    taken = {channel for part in found for channel in part.channels[: len(part.judged)]}
    for column in dict.fromkeys(
        (*(s.response for s in servos), *(c for s in servos for c in s.efforts), *others)
    ):
        if (channel := rig.channels[column]) not in taken and column not in rig.leaders:
            try:
                part, learned = rig.learn_companion(column, {part.name for part in found})
                found[part] = learned
                left_out.pop(channel, None)
            except Refused as why:
                left_out.setdefault(channel, str(why))
    constants = stored_constants(learned.constants for learned in found.values())
    manifest = replace(base.manifest, name=name, parts=tuple(found), command="aeromon fit", scores={})
    grades = tuple(grade for part, learned in found.items() for grade in grades_of(part, learned))
    seconds = sum(block.rows * block.dt for run in runs for block in run)
    return FittedServos(
        replace(base, manifest=manifest, constants=constants), len(runs), seconds, grades, left_out
    )


def averaged(samples: NDArray[np.float32], ratio: int) -> NDArray[np.float32]:
    """As the monitor's `Averager` makes rows of them."""
    groups = samples[: len(samples) // ratio * ratio].reshape(-1, ratio, samples.shape[1])
    is_known = np.isfinite(groups)
    with np.errstate(invalid="ignore"):
        return (np.where(is_known, groups, 0).sum(axis=1, dtype=float) / is_known.sum(axis=1)).astype(
            np.float32
        )


class Rig:
    """The healthy runs, at the rate of the servos' rows."""

    def __init__(self, manifest: Manifest, runs: Sequence[Sequence[Block]], servos: Sequence[Servo]) -> None:
        first = runs[0][0]
        ratio = averaging_for(1 / first.dt)
        self._manifest, self.channels, self._rate_hz = manifest, first.channels, 1 / first.dt / ratio
        self._units = [
            (first.units[c] if first.units else "") or unit_of(n) for c, n in enumerate(self.channels)
        ]
        rows = [(k, averaged(block.data, ratio)) for k, run in enumerate(runs) for block in run]
        kept = min(_MOST_ROWS / max(sum(len(samples) for _, samples in rows), 1), 1)
        self._stretches = [Stretch(k, samples[: math.ceil(kept * len(samples))]) for k, samples in rows]
        self.leaders = list(dict.fromkeys(c for servo in servos for c in servo.commands))

    def learn_servo(self, servo: Servo, names: set[str]) -> tuple[FittedPart, Learned]:
        own, response = servo.leader, self.channels[servo.response]
        self._require_running([servo.response, own])
        if not self._moves(own):
            raise Refused(f"{self.channels[own]} never moves, so nothing shows how {response} follows it")
        if not self._moves(servo.response):
            raise Refused(f"{response} never moves, though {self.channels[own]} does")
        commands = [
            c for c in dict.fromkeys((*servo.commands, *self.leaders)) if c != own and self._serves(c)
        ]
        roles: dict[int, PartRole] = {servo.response: "error" if servo.is_error else "response"}
        roles |= dict.fromkeys([c for c in servo.efforts if self._serves(c)][:_MOST_EFFORTS], "effort")
        roles[own] = "command" if servo.commands else "twin"
        roles |= dict.fromkeys([c for c in commands if c not in roles][: _MOST_COMMANDS - 1], "command")
        context = [c for c in servo.context if c not in roles and self._is_logged(c)]
        roles |= dict.fromkeys(context[:_MOST_CONTEXT], "context")
        part, learned = self._learn(servo.name, names, roles, True)
        is_tied = servo.is_error and Habits.over(learned.constants["habits"])["is_steered"]
        if learned.explained[0] < _RELATED and not is_tied:
            share = max(learned.explained[0], 0)
            leader = self.channels[own]
            raise Refused(f"{response} does not follow {leader}, which explains {share:.0%} of its movement")
        return part, learned

    def learn_companion(self, column: int, names: set[str]) -> tuple[FittedPart, Learned]:
        """Its first command is the one that it has most to do with."""
        channel, commands = self.channels[column], [c for c in self.leaders if self._serves(c)]
        if not (commands and self._moves(column)):
            raise Refused(f"{channel} never changes" if commands else f"no command tells of {channel}")
        self._require_running([column, *commands])
        samples = np.concatenate([stretch.samples for stretch in self._stretches_of([column, *commands])])
        likeness = np.nan_to_num(np.abs(np.corrcoef(samples[np.isfinite(samples).all(axis=1)].T)[0, 1:]))
        roles: dict[int, PartRole] = {column: "response"}
        roles |= {commands[k]: "command" for k in np.argsort(-likeness)[:_MOST_COMMANDS]}
        part, learned = self._learn(label_of(channel), names, roles, False)
        if learned.persistence[0] > _DRIFTING:
            raise Refused(f"{channel} drifts in a way that the commands do not explain")
        return part, learned

    def _learn(
        self, name: str, names: set[str], roles: dict[int, PartRole], may_steer: bool
    ) -> tuple[FittedPart, Learned]:
        columns = list(roles)
        self._require_running(columns)
        channels, units = (tuple(x[c] for c in columns) for x in (self.channels, self._units))
        part = FittedPart(
            channels[0] if name in names else name, channels, units, tuple(roles.values()), self._rate_hz
        )
        return part, learn(self._manifest, part, self._stretches_of(columns), may_steer)

    def _stretches_of(self, columns: Sequence[int]) -> list[Stretch]:
        """But for those whose first column is all zeros, as from a sensor that is not connected."""
        own = (Stretch(stretch.run, stretch.samples[:, columns].copy()) for stretch in self._stretches)
        return [s for s in own if len(s.samples) >= 2 * HOP and np.nan_to_num(s.samples[:, 0]).any()]

    def _require_running(self, columns: Sequence[int]) -> None:
        stretches = (s.samples[:, columns] for s in self._stretches if len(s.samples) >= 2 * HOP)
        rows = sum(int(np.isfinite(samples).all(axis=1).sum()) for samples in stretches)
        if rows < (least := max(LEAST_ROWS, LEAST_S * self._rate_hz)):
            raise Refused(
                f"the runs are too short for {self.channels[columns[0]]}: they have "
                f"{rows / self._rate_hz:.3g} s of it, and it needs {least / self._rate_hz:.3g} s, "
                "or better a few minutes"
            )

    def _values(self, column: int) -> NDArray[np.float32]:
        values = np.concatenate([stretch.samples[:, column] for stretch in self._stretches])
        return values[np.isfinite(values)]

    def _is_logged(self, column: int) -> bool:
        return 2 * len(self._values(column)) > sum(len(stretch.samples) for stretch in self._stretches)

    def _moves(self, column: int) -> bool:
        """By more than its own jitter, within runs."""
        stretches = (
            s.samples[np.isfinite(s.samples[:, column]), column].astype(float) for s in self._stretches
        )
        own = [values for values in stretches if len(values) > 2]
        spread, jitter = (sum(np.sum(f(v) ** 2) for v in own) for f in (lambda v: v - np.median(v), np.diff))
        return bool(spread > 0.7 * jitter > 0)

    def _serves(self, column: int) -> bool:
        return self._is_logged(column) and bool(np.ptp(self._values(column)))
