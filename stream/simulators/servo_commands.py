"""What simulated servos are asked to do. Time is in strokes: the time that is allowed for one movement."""

import numpy as np
from numpy.typing import NDArray

from .signals import lag, log_uniform, turbulence

STYLES = ("steps", "sweeps", "trapezoids", "sines", "pilot", "autopilot", "cycles", "mixed")


def draw_commands(
    style: str, rng: np.random.Generator, rig: np.random.Generator, rows: int, stroke_rows: float
) -> NDArray[np.float64]:
    """From −1 to 1. `rig` draws what is the same in every run, and `rng` the rest."""
    if style == "mixed":
        spells: list[NDArray] = []
        while sum(map(len, spells)) < rows:
            length = int(stroke_rows * rng.uniform(8, 20)) + 8
            spells.append(draw_commands(STYLES[rng.integers(5)], rng, rng, length, stroke_rows))
        return np.concatenate(spells)[:rows]
    t = np.arange(rows) / stroke_rows
    if style == "cycles":  # an endurance test
        period, corners = rig.uniform(6, 16), rig.uniform(1, 2)
        wave = 2 * np.pi * (t / period + rng.random())
        return np.sin(wave) if rig.random() < 0.4 else np.clip(corners * np.arcsin(np.sin(wave)), -1, 1)
    if style == "sweeps":
        period = rig.uniform(25, 60)
        cycles = 0.04 * 8 ** ((t / period + rng.random()) % 1)
        return np.sin(2 * np.pi * np.cumsum(cycles) / stroke_rows) * rng.uniform(0.85, 1)
    if style == "sines":
        waves = [np.sin(2 * np.pi * (t * log_uniform(rng, 0.03, 0.25) + rng.random())) for _ in range(3)]
        return np.dot((0.5, 0.3, 0.2), waves)
    if style == "pilot":
        hand = lag(turbulence(rng, rows, 2 * stroke_rows), min(2 / stroke_rows, 1.0))
        return np.tanh(0.5 * hand * np.exp(0.4 * turbulence(rng, rows, 15 * stroke_rows)))
    count = int(t[-1] / 1.5) + 3
    times = np.cumsum(rng.uniform(1.5, 6, count) * (3 if style == "autopilot" else 1)) - 1.5
    levels = rng.uniform(-1, 1, count + 1)
    if style == "trapezoids":
        return np.interp(t, times, np.repeat(levels, 2)[:count])
    return levels[np.searchsorted(times, t)]
