"""What real rigs have and the simulator lacks: the ways of sensors and screws, and troubles that only shake.

The ripple, the rattle and the hunting were modelled on what the odd stages of Cranfield's faults look like.
"""

import numpy as np
from numpy.typing import NDArray

from ...stream.simulators.signals import lag, log_uniform, turbulence, with_play


def as_recorded(
    samples: NDArray, columns: list[int], load: float, rig: np.random.Generator, rng: np.random.Generator
) -> None:
    """Spoil these columns in place, in ways that `rig` draws alike for every run.

    The first is the response, in half travels. `load` is the run's, as a share of the usual one.
    """
    rows, travel = len(samples), lag(samples[:, columns[0]].copy(), 0.7)
    turns, has_ripple, is_homed = log_uniform(rig, 3, 30), rig.random() < 0.4, rig.random() < 0.75
    phase = rng.normal(0, log_uniform(rig, 0.02, 0.3) if is_homed else 3)
    for c in columns:
        wander, correlation = (rig.random() < 0.3) * log_uniform(rig, 0.3, 3), log_uniform(rig, 2, 200)
        held, has_glitches = rig.integers(2, 6) if rig.random() < 0.1 else 1, rig.random() < 0.1
        ripple = has_ripple * log_uniform(rig, 0.2, 2) * (1 + rig.uniform(-0.5, 0.5) * load)
        noisier = (rig.random() < 0.3) * log_uniform(rig, 0.3, 2) * np.exp(0.15 * rng.standard_normal())
        added = wander * turbulence(rng, rows, correlation)
        added += (rig.random() < 0.4) * log_uniform(rig, 0.1, 2) * rng.standard_normal()  # the day's zero
        added += ripple * np.sin(2 * np.pi * (turns * travel + rig.random()) + phase)
        added += noisier * turbulence(rng, rows, log_uniform(rig, 0.3, 4)) * _gusts(rows, rig, rng)
        samples[:, c] += added * np.median(np.abs(np.diff(samples[: rows // 8, c], 2))) / 1.65
        samples[:, c] = samples[np.arange(rows) // held * held, c]
        if rng.random() < (0.7 if has_glitches else 0.1):
            glitches = rng.integers(rows, size=rng.integers(1, 4))
            samples[glitches, c] += rng.normal(0, 1, len(glitches)) * np.ptp(samples[: rows // 8, c])


def _gusts(rows: int, rig: np.random.Generator, rng: np.random.Generator) -> NDArray:
    """A factor on a disturbance, which comes in spells."""
    return np.exp(rig.uniform(0, 0.5) * turbulence(rng, rows, log_uniform(rig, 20, 200)))


def companion(commands: NDArray, rig: np.random.Generator, rng: np.random.Generator) -> NDArray:
    """A channel such as an acceleration, which has something to do with the commands and much else."""
    rows, moved = len(commands), (commands - commands.mean()) / (commands.std() + 1e-9)
    tied = (np.abs(moved), moved, 3 * (moved - lag(moved, 0.1)))[rig.integers(3)] * rig.uniform(0, 2)
    own = turbulence(rng, rows, log_uniform(rig, 1, 40)) * _gusts(rows, rig, rng)
    return 5 + lag(tied, rig.uniform(0.05, 1)) + own + rig.uniform(0, 0.3) * rng.standard_normal()


def unnamed_departure(
    response: NDArray, way: NDArray, is_effort: bool, rng: np.random.Generator
) -> NDArray[np.float64]:
    """What to add to a channel, in its usual errors. `way` is −1 to 1, as the servo's `response` moves."""
    rows, size = len(response), log_uniform(rng, 0.7, 12) * rng.choice((-1, 1))
    place = (response - response.min()) / (np.ptp(response) + 1e-12)
    form = rng.choice(("step", "drift", "noise", "wander", "dents", "eased", "wear"))
    if form == "step":
        return 1.5 * size * -np.expm1(-np.arange(1, rows + 1) / log_uniform(rng, 0.1, 40))
    if form == "drift":
        return 3 * size * np.linspace(0, 1, rows)
    if form == "noise":
        return size * turbulence(rng, rows, log_uniform(rng, 0.3, 3))
    if form == "wander":
        return 1.5 * size * turbulence(rng, rows, log_uniform(rng, 5, 100))
    if form == "dents":  # as in a pitted screw
        return (
            3 * size * np.exp(-(((place - rng.uniform(0.2, 0.8)) / log_uniform(rng, 0.01, 0.1)) ** 2)) * way
        )
    if form == "wear":
        return wear(response, way, way, rng)[:, 1]
    speed = lag(np.gradient(lag(response, 0.4)), 0.5)
    return abs(size) * (-way if is_effort else speed / (speed.std() + 1e-12))  # less friction, or less lag


def rattle(response: NDArray, way: NDArray, drag: NDArray, rng: np.random.Generator) -> NDArray:
    """What to add to the response and the effort of a screw that has lost its preload.

    It has a little play and less friction, and shakes even at rest. The result and `response` are in usual
    errors. `drag` is the shape that friction gives the effort.
    """
    rows, smooth = len(way), lag(response, 0.5)
    play = with_play(smooth, log_uniform(rng, 0.1, 2)) - smooth
    shaking = np.dot(
        rng.uniform(0.4, 1.4, 2), [turbulence(rng, rows, c) for c in (0.2, log_uniform(rng, 1, 6))]
    )
    effort = rng.uniform(0.4, 1.3) * turbulence(rng, rows, log_uniform(rng, 0.2, 1.5))
    return np.c_[play + shaking, effort - rng.uniform(0, 1.5) * drag]


def hunting(response: NDArray, way: NDArray, drag: NDArray, rng: np.random.Generator) -> NDArray:
    """The same for a dry screw, which sticks and slips while it moves, and may take more effort."""
    if rng.random() < 0.25:  # or it sticks each time that it turns back
        stuck = with_play(smooth := lag(response, 0.7), np.ptp(response) * log_uniform(rng, 0.004, 0.05))
        return np.c_[stuck - smooth, log_uniform(rng, 3, 25) * drag]
    slips = lag(turbulence(rng, len(way), log_uniform(rng, 1, 5)), rng.uniform(0.4, 0.8)) * np.abs(way)
    effort = (rng.random() < 0.7) * rng.uniform(0, 4) * drag - rng.uniform(0, 1.2) * slips * np.sign(
        drag * way
    )
    return np.c_[rng.uniform(0.8, 3) * slips, effort]


def wear(response: NDArray, way: NDArray, drag: NDArray, rng: np.random.Generator) -> NDArray:
    """The same for a worn nut or gear, which shows once in each turn."""
    turns = log_uniform(rng, 6, 40) * response / (np.ptp(response) + 1e-12)
    waves = np.sin(2 * np.pi * (turns[:, None] + rng.random(2))) * np.abs(way)[:, None]
    added = waves * log_uniform(rng, 0.4, 2) * (rng.random() ** 2, 1)
    added[:, 1] += rng.normal(0, 0.4) * drag
    return added
