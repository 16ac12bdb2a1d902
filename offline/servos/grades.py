"""How well a fitted servo can be checked."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from ...edge.bundle.fitted_part import FittedPart
from ...edge.conditioners.servo.departures import ALLOWANCE, AVERAGES, COUNT, SIGNATURES
from ...edge.conditioners.servo.expectation import Habits
from ...edge.events import Size
from ...edge.faults import ABNORMAL
from .learning import Learned

_VISIBLE = 8.0  # healthy spreads, at which the network finds most troubles


@dataclass(frozen=True)
class ServoGrade:
    """One response or effort, on held-out running. `follows` are the channels that it is predicted from.

    `explained` is the share of its variance, and `error` the root mean square of what is left, in its `unit`.
    `smallest` estimates, for each cause that it can show, the least size that running like the fitted would.
    """

    part: str
    channel: str
    role: str
    follows: tuple[str, ...]
    explained: float
    error: float
    unit: str
    smallest: dict[str, Size]


def grades_of(part: FittedPart, learned: Learned) -> Iterator[ServoGrade]:
    for k in part.judged:
        explained, error = max(float(learned.explained[k]), 0.0), float(learned.errors[k])
        follows, smallest = part.channels[len(part.judged) :], _smallest(part, learned, k)
        yield ServoGrade(
            part.name, part.channels[k], part.roles[k], follows, explained, error, part.units[k], smallest
        )


def _smallest(part: FittedPart, learned: Learned, k: int) -> dict[str, Size]:
    constants, unit = learned.constants, part.units[k]
    usual, spreads, scale = constants["usual"][k], constants["score_spreads"][k], abs(constants["scales"][k])

    def least(signature: str) -> float:
        """The multiple of it whose score in the long memory is visible."""
        j = SIGNATURES.index(signature)
        return _VISIBLE * math.sqrt((2.1 * spreads[COUNT + j] ** 2 + usual[ALLOWANCE]) / usual[COUNT + j])

    if not Habits.over(constants["habits"])["is_steered"]:
        return {ABNORMAL: Size(least("offset") * scale, unit)}
    if k:
        return {"friction": Size(min(least("way"), least("moving")) * scale, unit)}
    sudden = _VISIBLE * math.sqrt((spreads[AVERAGES] ** 2 + usual[ALLOWANCE]) / usual[COUNT]) * scale
    sizes = {
        "jam": Size(sudden, unit),
        "runaway": Size(sudden, unit),
        "oscillation": Size(0.6 * sudden, unit),
        "lag": Size(least("speed") / part.rate_hz, "s"),
        "gain": Size(100 * least("position"), "%"),
        "backlash": Size(2 * least("play") * scale, unit),
    }
    return {cause: size for cause, size in sizes.items() if cause != "gain" or not constants["periods"][0]}
