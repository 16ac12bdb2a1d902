"""Made-up healthy machines of no known kind, with names that say little.

Time is in samples. This is the variety of lags, noises, resolutions and relations that a recorder might show.
"""

import numpy as np
from numpy.typing import NDArray

from ...stream.simulators.signals import lag, log_uniform, turbulence
from ..aircraft.machine import Machine, Run
from .machine import fidgeting, recorded

_WORDS = ("alfa", "bravo", "delta", "echo", "golf", "hotel", "india", "kilo", "lima", "mike")
_INTERVALS_S = (1.0, 1.0, 1.0, 6.0, 0.25, 0.1, 0.04, 0.01, 0.01)


def _lever(rng: np.random.Generator, rows: int) -> NDArray[np.float64]:
    return fidgeting(rng, np.arange(rows), log_uniform(rng, 20, 500), log_uniform(rng, 1.5, 60))


def _record(truth: NDArray, rng: np.random.Generator, noise: NDArray | float, step: float) -> NDArray:
    return recorded(truth, rng, noise, step, rng.choice((0.1, 0.1, 1.5)))


def _machine(names: tuple[str, ...], columns: list[NDArray], runs: int, rng: np.random.Generator) -> Machine:
    parts = np.array_split(np.column_stack(columns).astype(np.float32), runs)
    return Machine(names, float(rng.choice(_INTERVALS_S)), tuple(map(Run, parts)))


def engines(rng: np.random.Generator) -> Machine:
    """One to four engines of several gauges each, which may start, idle and stop one by one."""
    rows = int(rng.integers(500, 2500))
    count = rng.choice((1, 2, 2, 3, 4, 4))
    gauges = int(rng.integers(1, 8))
    t, lever = np.arange(rows), _lever(rng, rows)
    cold, parks = rng.random() < 0.5, rng.random() < 0.4
    stagger = rng.choice((0, log_uniform(rng, 10, 300)))
    spooling = 1 / log_uniform(rng, 1.5, 50)
    start, stop = rng.uniform(-100, 0.15 * rows), rng.uniform(0.6, 0.95) * rows
    starts = start + stagger * rng.permutation(count) if cold else np.full(count, -1)
    # With few gauges, one engine stopping cannot be told from its failing.
    stops = stop + stagger * rng.permutation(count) * (gauges > 2) if parks else np.full(count, rows)
    lever *= lag(1.0 * ((t > starts.max() + 20) & (t < stops.min() - 30)), 0.2)
    powers, running = [], []
    for engine in range(count):
        own = lever
        if gauges > 2 and rng.random() < 0.3:  # this lever is moved alone for a while
            apart = lag(1.0 * (np.abs(t - rng.uniform(0, rows)) < log_uniform(rng, 10, 300)), 0.2)
            own = lever + apart * (rng.choice((0, 0.5 * rng.random())) - lever)
        running.append(lag(1.0 * ((t >= starts[engine]) & (t < stops[engine])), spooling))
        powers.append(np.clip(own + log_uniform(rng, 0.002, 0.03) * turbulence(rng, rows, 80), 0, 1.1))
    names, columns = [], []
    for word in rng.permutation(_WORDS)[:gauges]:
        rate, curve = min(1, 1 / log_uniform(rng, 0.5, 200)), log_uniform(rng, 0.5, 2)
        idle, ambient = rng.uniform(0.1, 0.9), rng.choice((0, rng.uniform(0, 0.3)))
        flare, abrupt = rng.choice((0, 0, rng.uniform(0, 0.8))), rng.random() < 0.25
        noise, step = log_uniform(rng, 0.0003, 0.02), rng.choice((0, log_uniform(rng, 0.0005, 0.05)))
        rough = rng.random() < 0.06  # like vibration: mostly noise, in bursts, and a few coarse steps
        if rough:
            noise, step = log_uniform(rng, 0.02, 0.2), rng.choice((0, log_uniform(rng, 0.03, 0.2)))
        weather = log_uniform(rng, 0.002, 0.1) * lag(turbulence(rng, rows, 400), 0.03)
        mismatch = log_uniform(rng, 0.003, 0.06) + rough * rng.uniform(0, 0.3)
        size = 10 ** rng.uniform(-1, 3)
        for engine in range(count):
            on: NDArray = 1.0 * (running[engine] > 0.3) if abrupt else running[engine]
            level = idle + (1 - idle) * powers[engine] ** curve + weather
            level *= 1 + mismatch * (rng.normal() + 0.4 * lag(turbulence(rng, rows, 200), 0.1))
            surge = flare * np.maximum(on - lag(on, spooling / 2), 0)
            truth = ambient + lag(on * level + surge, rate * log_uniform(rng, 0.8, 1))
            names.append(f"{word}_{engine + 1}")
            shaking = np.exp(0.4 * turbulence(rng, rows, 30)) if rough else 1
            columns.append(size * _record(truth, rng, noise * shaking * np.maximum(on, bool(ambient)), step))
    return _machine(tuple(names), columns, 1, rng)


def rig(rng: np.random.Generator, runs: int) -> Machine:
    """Channels that follow a few common causes or none, sometimes numbered as if they were siblings."""
    rows, count = runs * int(rng.integers(400, 3000)), int(rng.integers(1, 9))
    t = np.arange(rows)

    def cause() -> NDArray:
        kind = rng.integers(5)
        if kind == 0:
            return np.sin(2 * np.pi * (t / log_uniform(rng, 8, 4000) + rng.random()))
        if kind == 1:
            return lag(turbulence(rng, rows, log_uniform(rng, 10, 1000)), log_uniform(rng, 0.02, 1)) / 2
        if kind == 2:
            return lag(_lever(rng, rows), log_uniform(rng, 0.01, 0.3))
        return t / rows * rng.normal() if kind == 3 else np.zeros(rows)

    causes = [cause() for _ in range(rng.integers(1, count + 1))]
    alike = rng.random() < 0.35
    level, noise = rng.choice((0, log_uniform(rng, 1, 50))), log_uniform(rng, 0.002, 0.1)
    columns = []
    for _ in range(count):
        if alike:
            truth = level + rng.normal(0, 0.04) + causes[0] * rng.normal(1, 0.03)
        else:
            truth = rng.choice((0, log_uniform(rng, 1, 50))) + causes[rng.integers(len(causes))]
            truth = (truth + rng.choice((0, 0.3)) * cause()) * rng.choice((1, 1, -1))
            noise = log_uniform(rng, 0.001, 0.1)
        readings = _record(truth, rng, noise, rng.choice((0, 0, log_uniform(rng, 0.002, 0.05))))
        columns.append(readings if alike else readings * 10 ** rng.uniform(-1, 2))
    numbered = alike or rng.random() < 0.4
    names = tuple(f"ch{c + 1}" if numbered else _WORDS[c] for c in range(count))
    return _machine(names, columns, runs, rng)
