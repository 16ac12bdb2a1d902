"""Identifies the reference servo: the delay, lags and limits with which a command best gives a response."""

import math

import numpy as np
from numpy.typing import NDArray

from ...edge.conditioners.servo.expectation import MOST_DELAY, Reference, follow
from ...kernels.jit import kernel, part
from ...kernels.structs import Bools1, Doubles1

_DELAY, _GAIN, _TOP_SPEED, _AGILITY, _LOW, _HIGH, _INTEGRAL = range(len(Reference.FIELDS))
_NO_LIMIT = 1e3
_WORTH_HAVING = 0.95  # of the misfit without a limit, or without the integrator


def identify(commands: NDArray, responses: NDArray, starts: NDArray) -> tuple[NDArray, NDArray]:
    """Its fields and its positions, by a pattern search. Each row that `starts` follows a break."""
    positions = np.zeros(len(commands))

    def misfit(fields: NDArray) -> float:
        return _misfit(Reference.over(fields[None]), commands, responses, starts, positions)

    def refined(fields: NDArray, free: tuple[int, ...]) -> NDArray:
        least = misfit(fields)
        for step in (0.5, 0.25, 0.12, 0.05):
            for k in (*free, *free):
                for way in (step, -step):
                    while (tried := misfit(moved := _moved(fields, k, way))) < 0.999 * least:
                        fields, least = moved, tried
        return fields

    grid = [
        np.array((delay, gain, _NO_LIMIT, min(4 * gain, 1), -_NO_LIMIT, _NO_LIMIT, 0))
        for delay in (0, 2, 8, 25)
        for gain in (1, 0.3, 0.1, 0.03, 0.01)
    ]
    free: tuple[int, ...] = (_GAIN, _DELAY, _AGILITY)
    best = refined(min(grid, key=misfit), free)
    integrating = [np.r_[fields[:_INTEGRAL], fields[_GAIN] / 5] for fields in (*grid[1:10], best)]
    found = refined(min(integrating, key=misfit), (*free, _INTEGRAL))
    if misfit(found) < _WORTH_HAVING * misfit(best):
        best, free = found, (*free, _INTEGRAL)
    misfit(best)
    fastest, low, high = np.abs(np.diff(positions)[~starts[1:]]).max(), positions.min(), positions.max()
    for k, values in (
        (_TOP_SPEED, fastest * np.array((1, 0.6, 0.3))),
        (_LOW, low + (high - low) * np.array((0.05, 0.15))),
        (_HIGH, high - (high - low) * np.array((0.05, 0.15))),
    ):
        tried = [np.where(np.arange(len(best)) == k, value, best) for value in values]
        if k == _TOP_SPEED:  # a limit on the speed has passed for a lag
            tried = [refined(_moved(_moved(tried[1], _GAIN, 0.7), _AGILITY, 0.7), (k, *free))]
        if misfit(limited := min(tried, key=misfit)) < _WORTH_HAVING * misfit(best):
            best = limited if k == _TOP_SPEED else refined(limited, (k, _GAIN, _DELAY))
    misfit(best)
    return best, positions


def _moved(fields: NDArray, k: int, step: float) -> NDArray:
    moved = fields.copy()
    if k == _DELAY:
        moved[k] = min(max(moved[k] + step * (1 + moved[k]), 0), MOST_DELAY)
    elif k in (_LOW, _HIGH):
        moved[k] += 0.2 * step
    else:
        moved[k] = min(max(moved[k] * math.exp(step), 1e-4), _NO_LIMIT if k == _TOP_SPEED else 1)
    return moved


@part
def _move(reference: Reference, commands: Doubles1, starts: Bools1, positions: Doubles1) -> None:
    delay, first, position, speed, summed = int(reference.delay), 0, 0.0, 0.0, 0.0
    for t in range(len(commands)):
        if starts[t]:
            first, position = t, min(max(commands[t], reference.low), reference.high)
            speed = summed = 0.0
        later, earlier = commands[max(t - delay, first)], commands[max(t - delay - 1, first)]
        delayed = later + (reference.delay - delay) * (earlier - later)
        speed, summed = follow(reference, position, speed, summed, delayed)
        position = positions[t] = position + speed


@kernel
def _misfit(
    reference: NDArray, commands: Doubles1, responses: Doubles1, starts: Bools1, positions: Doubles1
) -> float:
    """The share of the response's variance that no straight line through the positions explains."""
    _move(reference[0], commands, starts, positions)
    n, x, y, xx, xy, yy = len(commands), 0.0, 0.0, 0.0, 0.0, 0.0
    for t in range(n):
        a, b = positions[t], responses[t]
        x, y, xx, xy, yy = x + a, y + b, xx + a * a, xy + a * b, yy + b * b
    return 1 - (xy - x * y / n) ** 2 / ((xx - x * x / n) * (yy - y * y / n) + 1e-30) + 1e-9
