"""Made-up piston and turbine aircraft, so that `generic` meets more than the two types it has flights of.

This is no physics. Each gauge follows the crew's doings with lags, curves and noise drawn from wide ranges
that suit its kind.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...edge.monitor.speeds import LAG_S
from ...stream.simulators.signals import turbulence
from .machine import Machine, Run, fidgeting, held, log_uniform, nameless, recorded
from .sorties import Sortie, sortie

Range = tuple[float, float]


@dataclass(frozen=True)
class Kind:
    """As shares of the reading at full power. `effects` are those of leaning, altitude, airspeed, a magneto
    check, the propeller lever, warm oil, starved oil, and a switch that the log does not show."""

    idle: Range
    lag_s: Range
    effects: tuple[float, ...] = (0,) * 8
    stopped: Range = (0, 0)
    governed: float = 0.0  # the chance that it levels off once power is up
    flare: float = 0.0  # at the start
    mismatch: Range = (0.002, 0.02)
    flick: float = 0.0  # of about a second, as the engine is started or stopped
    calmed: float = 0.15  # the chance of a dead band


_PISTON = {
    "RPM": Kind((0.2, 0.4), (0.3, 2), (0, 0, 0.06, -0.05, -1, 0, 0, 0), governed=0.65, flare=0.4),
    "MAP": Kind((0.25, 0.5), (0.2, 1.5), (0, -0.25, -0.1, 0.02, 0.3, 0, 0, 0), stopped=(0.7, 1.05)),
    "Fuel Flow": Kind((0.04, 0.15), (0.3, 4), (-0.45, -0.15, 0, 0, -0.5, 0, 0, 0.03), flare=3),
    "Fuel Press": Kind(
        (0.05, 1), (0.2, 4), (-0.2, -0.08, 0, 0, -0.3, -0.05, 0, 0.25), governed=0.4, flare=0.5
    ),
    "Oil Press": Kind((0.4, 0.95), (0.3, 3), (0, -0.02, 0, 0, -0.3, -0.25, -1, 0), governed=0.8),
    "Oil Temp": Kind((0.75, 1), (100, 600), (0.02, -0.05, -0.1, 0, 0, 0, 0, 0.03), (0.1, 0.5), governed=0.5),
    "CHT": Kind(
        (0.55, 0.85), (40, 200), (0.06, 0, -0.16, 0, -0.1, 0, 0, 0.04), (0.05, 0.25), mismatch=(0.01, 0.07)
    ),
    "EGT": Kind(
        (0.55, 0.85), (2, 12), (0.2, 0.03, 0, 0.08, -0.1, 0, 0, 0), (0.02, 0.08), 0.5, mismatch=(0.008, 0.04)
    ),
    "TIT": Kind((0.5, 0.8), (3, 15), (0.2, 0.03, 0, 0.06, -0.1, 0, 0, 0), (0.02, 0.08), 0.5),
}
_TURBINE = {
    "N2": Kind((0.48, 0.7), (0.7, 4), (0, -0.02, 0.03, 0, 0, 0, 0, 0.004), mismatch=(0.001, 0.01)),
    "N1": Kind((0.18, 0.5), (0.7, 4), (0, 0.05, 0.1, 0, 0, 0, 0, 0), mismatch=(0.001, 0.015)),
    "Prop RPM": Kind((0.3, 0.65), (0.5, 4), (0, 0, 0.03, 0, -1, 0, 0, 0), governed=1),
    "PLA": Kind(
        (0, 0.35),
        (0.05, 0.5),
        (0, 0.1, 0, 0, 0, 0, 0, 0),
        flare=0.7,
        mismatch=(0.003, 0.03),
        flick=0.5,
        calmed=0.7,
    ),
    "Torque": Kind((0.02, 0.15), (0.5, 3), (0, -0.3, -0.05, 0, 1, 0, 0, 0.01)),
    "EPR": Kind((0.55, 0.75), (0.5, 3), (0, 0.1, -0.1, 0, 0, 0, 0, 0.005), stopped=(0.55, 0.7)),
    "ITT": Kind(
        (0.55, 0.9), (1, 8), (0, 0, -0.1, 0, 0, 0, 0, 0.04), (0.01, 0.1), flare=0.5, mismatch=(0.008, 0.05)
    ),
    "Fuel Flow": Kind(
        (0.06, 0.25), (0.2, 2), (0, -0.45, 0, 0, 0, 0, 0, 0.03), flare=0.8, mismatch=(0.005, 0.04), flick=0.3
    ),
    "Oil Press": Kind(
        (0.35, 0.85), (0.5, 4), (0, -0.06, 0, 0, 0, -0.2, -0.1, 0), governed=0.4, mismatch=(0.01, 0.08)
    ),
    "Oil Temp": Kind(
        (0.6, 1), (80, 500), (0, 0.1, -0.15, 0, 0, 0, 0, 0.05), (0.02, 0.35), 0.3, mismatch=(0.005, 0.06)
    ),
}
# The seconds between samples, and the shortest and the longest flight.
_RECORDERS = (*[(1.0, 1500, 4000)] * 6, *[(0.25, 1000, 1600)] * 3, (0.5, 1200, 2400), (2.0, 2000, 6000),
              *[(6.0, 3000, 12000)] * 2, (0.1, 500, 800))  # fmt: skip


def aircraft(rng: np.random.Generator, flights: int) -> Machine:
    piston = rng.random() < 0.45
    kinds, engines = (
        (_PISTON, rng.choice((1, 1, 1, 2))) if piston else (_TURBINE, rng.choice((1, 2, 2, 2, 3, 4, 4)))
    )
    dt, shortest, longest = _RECORDERS[rng.integers(len(_RECORDERS))]
    cylinders, speed, share = rng.choice((1, 4, 4, 6, 6)), next(iter(kinds)), rng.uniform(0.55, 1)
    probes = {"CHT": cylinders, "EGT": cylinders, "TIT": rng.choice((0, 0, 1, 2))}
    words = [word for word in kinds if word == speed or rng.random() < share]
    split = rng.random() < 0.25  # the speed is in another rate group
    if split:
        oil = [word for word in kinds if word.startswith("Oil")]
        slow = oil if rng.random() < 0.5 else [w for w in words if w in oil or w[0] in "FIECT"] or oil
        words = [speed, *slow]
    gauges = {word: _gauge(rng, kinds[word], engines, probes.get(word, 1)) for word in words}
    channels = [
        f"Eng{engine + 1} {word}{probe + 1 if probes.get(word, 1) > 1 else ''}"
        for word in words
        for engine in range(engines)
        for probe in range(probes.get(word, 1))
    ]
    runs = []
    for _ in range(flights):
        flown = sortie(rng, round(rng.uniform(shortest, longest) / dt), dt, engines)
        warm = rng.random() * (rng.random() < 0.35)
        samples = np.array([row for gauge in gauges.values() for row in gauge(flown, warm)], np.float32).T
        late = np.maximum(np.arange(len(samples)) - round(LAG_S / dt + 0.4), 0)
        runs.append(Run(samples[:, engines:], samples[late, :engines]) if split else Run(samples))
    if split and len(channels) > engines:
        return Machine(tuple(channels[engines:]), dt, tuple(runs))
    if split:
        return aircraft(rng, flights)
    return Machine(nameless(len(channels)) if rng.random() < 0.07 else tuple(channels), dt, tuple(runs))


def _gauge(
    rng: np.random.Generator, kind: Kind, engines: int, probes: int
) -> Callable[[Sortie, float], list[NDArray]]:
    """One kind of gauge on this aircraft: a flight and how warm it begins, to the readings of each."""
    idle, stopped, lag_s = rng.uniform(*kind.idle), rng.uniform(*kind.stopped), log_uniform(rng, *kind.lag_s)
    curve, knee = log_uniform(rng, 0.6, 1.6), rng.uniform(0.15, 0.5) if rng.random() < kind.governed else 1
    effects = np.array(kind.effects) * rng.uniform(0, 1.5, 8)
    flare, spool_s = kind.flare * rng.random() * (rng.random() < 0.6), log_uniform(rng, 0.5, 12)
    cooling_s = max(lag_s, log_uniform(rng, 20, 300) * (stopped < 0.5))
    noise = log_uniform(rng, 0.0002, 0.012)
    step, colour = rng.choice((0, 1, 1)) * log_uniform(rng, 0.0005, 0.03), rng.choice((0.1, 0.1, 1.5, 5))
    noise /= 4 if lag_s > 20 else 1
    mismatch = log_uniform(rng, *kind.mismatch)
    size = 10 ** rng.uniform(1, 3)
    weather = log_uniform(rng, 0.002, 0.025)
    size = min(size, 300) if stopped else size
    gains = 1 + mismatch * rng.standard_t(4, (engines, probes)).clip(-3.5, 3.5)
    quirks = rng.normal(0, 1, (engines, probes, 3))  # how each differs at idle, when leaned and with airspeed
    offsets = (stopped > 0) * rng.normal(0, log_uniform(rng, 0.001, 0.015), (engines, probes))
    lags = lag_s * rng.uniform(0.75, 1.25, (engines, probes))
    idles = (probes == 1) * rng.random() * mismatch * rng.standard_normal(engines)  # each is trimmed apart
    band = (rng.random() < kind.calmed) * max(1.5 * step, log_uniform(rng, 0.001, 0.008))
    soak = (0 < stopped < 0.5) * (lag_s < 100) * rng.uniform(0, 0.5)  # heat that returns once the flow stops
    opens = (lag_s > 80) * (rng.random() < 0.4) * rng.uniform(0.1, 0.5)  # a thermostat, at this much warmth

    def read(flown: Sortie, warm: float) -> list[NDArray]:
        rows, dt, t = len(flown.altitude), flown.dt, np.arange(len(flown.altitude))

        def wander(seconds: float) -> NDArray:
            return flown.lagged(turbulence(rng, rows, seconds / dt), seconds / 10)

        day, readings = 1 + weather * wander(1500), []
        switch = flown.lagged(fidgeting(rng, dt * t, 900, 0.1) > 0.3, 1)
        of_the_flight = (flown.leaned, flown.altitude, flown.airspeed, flown.checks, flown.propeller)
        for running, lever, engine in zip(flown.running, flown.lever, range(engines), strict=True):
            on = flown.lagged(running, spool_s if kind.idle[0] else 0.3)
            oil = warm + (1 - warm) * flown.lagged(running, 400)
            power = 0.9 * np.minimum(lever / knee, 1) ** curve + 0.1 * lever
            causes = (*of_the_flight, oil, flown.starved, switch)
            level = (idle + (1 - idle) * power) * (day + effects @ np.array(causes))
            level += flare * idle * np.maximum(on - flown.lagged(on, 2 * spool_s), 0)
            level += idles[engine] * (1 - power)
            edges = np.abs(running - flown.lagged(running, log_uniform(rng, 0.2, 1.5)))
            flick = kind.flick * rng.random() * (rng.random() < 0.5) * edges / max(edges.max(), 0.3)
            rest = stopped + (stopped < 0.5) * (stopped > 0) * np.maximum(
                warm * 0.5 * idle * min(1, lag_s / 50),
                0.6 * idle * flown.lagged(running, cooling_s) * (running < 1),
            )
            since = flown.lagged(running, log_uniform(rng, 15, 60))
            rest += soak * idle * np.maximum(flown.lagged(running, 200) - since, 0) * (running < 1)
            for probe in range(probes):
                own = quirks[engine, probe] @ np.array((1 - power, flown.leaned, flown.airspeed))
                own += wander(200) * 0.4 + (probes > 2) * (1 - power) ** 4 * wander(40)
                running_level = level * (gains[engine, probe] + 0.5 * mismatch * own)
                truth = flown.lagged(rest + on * (running_level - rest), lags[engine, probe])
                if opens:
                    hidden = flown.lagged((truth < stopped + opens * (idle - stopped)) & (t < rows / 2), 30)
                    truth -= 0.85 * hidden * (truth - truth[0])
                truth += offsets[engine, probe] + flick
                reading = recorded(truth, rng, noise * np.maximum(on, 0.2 * bool(stopped)), step, colour)
                readings.append(size * held(reading, band))
        return readings

    return read
