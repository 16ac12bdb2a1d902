"""What real rigs have and the simulator lacks: the ways of sensors, and departures that have no name."""

import numpy as np
from numpy.typing import NDArray

from ...stream.simulators.signals import lag, log_uniform, turbulence, with_play


def as_recorded(
    samples: NDArray, columns: list[int], rig: np.random.Generator, rng: np.random.Generator
) -> None:
    """Spoil these columns in place, in ways that `rig` draws alike for every run."""
    rows = len(samples)
    for c in columns:
        wander, correlation = (rig.random() < 0.3) * log_uniform(rig, 0.3, 3), log_uniform(rig, 2, 200)
        held, has_glitches = rig.integers(2, 6) if rig.random() < 0.1 else 1, rig.random() < 0.1
        jitter = np.median(np.abs(np.diff(samples[: rows // 8, c], 2))) / 1.65
        samples[:, c] += wander * jitter * turbulence(rng, rows, correlation)
        samples[:, c] = samples[np.arange(rows) // held * held, c]
        if rng.random() < (0.7 if has_glitches else 0.1):
            glitches = rng.integers(rows, size=rng.integers(1, 4))
            samples[glitches, c] += rng.normal(0, 1, len(glitches)) * np.ptp(samples[: rows // 8, c])


def companion(commands: NDArray, rig: np.random.Generator, rng: np.random.Generator) -> NDArray:
    """A channel such as an acceleration, which has something to do with the commands and much else."""
    rows, moved = len(commands), (commands - commands.mean()) / (commands.std() + 1e-9)
    tied = (np.abs(moved), moved, 3 * (moved - lag(moved, 0.1)))[rig.integers(3)] * rig.uniform(0, 2)
    gusts = np.exp(rig.uniform(0, 0.5) * turbulence(rng, rows, 150))
    own = turbulence(rng, rows, log_uniform(rig, 1, 40)) * gusts
    return 5 + lag(tied, rig.uniform(0.05, 1)) + own + rig.uniform(0, 0.3) * rng.standard_normal()


def unnamed_departure(
    response: NDArray, usual_error: float, is_effort: bool, rng: np.random.Generator
) -> NDArray:
    """What to add to a channel. `response` is the servo's, for a departure that goes with its movement."""
    rows, size = len(response), usual_error * log_uniform(rng, 0.7, 12) * rng.choice((-1, 1))
    speed = lag(np.gradient(lag(response, 0.4)), 0.5)
    way = np.tanh(speed / (0.3 * np.abs(speed).mean() + 1e-12))
    form = rng.choice(
        ("step", "drift", "noise", "wander", "dents", "eased", "eased" if is_effort else "step")
    )
    if form == "step":
        return 1.5 * size * -np.expm1(-np.arange(1, rows + 1) / log_uniform(rng, 0.1, 40))
    if form == "drift":
        return 3 * size * np.linspace(0, 1, rows)
    if form == "noise":
        return (
            size
            * turbulence(rng, rows, log_uniform(rng, 0.3, 3))
            * (np.abs(way) if rng.random() < 0.5 else 1)
        )
    if form == "wander":
        return 1.5 * size * turbulence(rng, rows, log_uniform(rng, 5, 100))
    if form == "dents":  # as in a pitted screw
        place = (response - np.quantile(response, rng.uniform(0.2, 0.8))) / (np.ptp(response) + 1e-12)
        return 3 * size * np.exp(-((place / rng.uniform(0.02, 0.1)) ** 2)) * way
    return (
        -abs(size) * way if is_effort else abs(size) * speed / (speed.std() + 1e-12)
    )  # less friction, or less lag


def rattle(response: NDArray, usual_error: float, rng: np.random.Generator) -> NDArray:
    """What to add to the response of a screw that has lost its preload: a little play, and shaking."""
    play = usual_error * log_uniform(rng, 0.1, 2)
    shaking = usual_error * rng.uniform(0.5, 2) * turbulence(rng, len(response), log_uniform(rng, 0.3, 4))
    return with_play(smooth := lag(response, 0.5), play) - smooth + shaking
