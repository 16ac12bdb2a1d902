"""What a crew does with its engines in one made-up flight."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...stream.simulators.signals import lag, turbulence
from .machine import fidgeting, log_uniform


@dataclass(frozen=True, eq=False)
class Sortie:
    """Each from 0 to 1, by row; `running` and `lever` by engine first. `checks` is a magneto switched off,
    `propeller` is how far its speed is pulled back, and `starved` is oil thrown about in aerobatics."""

    dt: float
    running: NDArray[np.float64]
    lever: NDArray[np.float64]
    leaned: NDArray[np.float64]
    altitude: NDArray[np.float64]
    airspeed: NDArray[np.float64]
    checks: NDArray[np.float64]
    propeller: NDArray[np.float64]
    starved: NDArray[np.float64]

    def lagged(self, values: NDArray, seconds: float) -> NDArray[np.float64]:
        return lag(np.asarray(values, float), 1 - np.exp(-self.dt / seconds))


def sortie(rng: np.random.Generator, rows: int, dt: float, engines: int) -> Sortie:
    t, length = dt * np.arange(rows), rows * dt
    start, takeoff, level, descent, landing, stop = (
        length * np.cumsum(rng.dirichlet((1.5, 6, 4, 14, 6, 3, 1)))[:6]
    )

    def eased(values: NDArray, seconds: float) -> NDArray:
        return lag(np.asarray(values, float), 1 - np.exp(-dt / seconds))

    def during(begin: float, seconds: float) -> NDArray:
        return (t >= begin) & (t < begin + seconds)

    def pulses(count: int | np.integer, begin: float, end: float, seconds: float) -> NDArray:
        each = (during(at, seconds * rng.uniform(0.4, 1.6)) for at in rng.uniform(begin, end, count))
        return sum(each, 0 * t) > 0

    def hand(pause: float) -> NDArray:
        return fidgeting(rng, t, pause, log_uniform(rng, 1, 15))

    airborne, run_up = (t >= takeoff) & (t < landing), rng.uniform(0.5 * (start + takeoff), takeoff)
    lever = np.select(
        (
            during(takeoff, rng.uniform(20, 150)),
            during(takeoff, level - takeoff),
            during(level, descent - level),
            airborne,
        ),
        (
            1,
            rng.uniform(0.8, 1),
            rng.uniform(0.55, 0.8) + rng.uniform(0, 0.2) * hand(600),
            rng.uniform(0.3, 0.8) * hand(100),
        ),
        rng.uniform(0.05, 0.3) * hand(60) ** 2,
    )
    lever[during(run_up, min(60, takeoff - run_up)) & (rng.random() < 0.7)] = rng.uniform(0.2, 0.6)
    lever[during(landing, 12) & (rng.random() < 0.3)] = rng.uniform(0.3, 0.8)  # reverse thrust
    busy = during(rng.uniform(level, descent), rng.choice((0, rng.uniform(0, length / 2)))) & airborne
    lever = eased(np.where(busy, hand(log_uniform(rng, 15, 150)), lever), log_uniform(rng, 0.3, 6))

    stagger = (
        (engines > 1) * rng.choice((0, 1, 1, 1)) * min(log_uniform(rng, 15, 150), (takeoff - start) / engines)
    )
    starts = start + stagger * rng.permutation(engines)
    stops = np.where(rng.random(engines) < 0.3 * (engines > 1), rng.uniform(landing, stop), stop)
    stops += rng.uniform(0, 40, engines) * (stagger > 0)
    levers = []
    for begin, end in zip(starts, stops, strict=True):
        own = lever + (engines > 1) * log_uniform(rng, 0.002, 0.025) * eased(
            turbulence(rng, rows, 200 / dt), 10
        )
        for _ in range(rng.poisson(0.6) * (engines > 1)):  # this lever is moved alone for a while
            apart = eased(during(rng.uniform(0, length), log_uniform(rng, 8, 400)), log_uniform(rng, 0.3, 5))
            own = own + apart * (rng.choice((0, 0.8 * rng.random())) - own)
        levers.append(np.clip(own, 0, 1.05) * eased((t > begin + 15) & (t < end - 10), 2))

    leaning = during(rng.uniform(takeoff, level) + 30, length) & (t < rng.uniform(descent, landing)) & ~busy
    leaned = leaning * rng.uniform(0.2, 1) * (
        1 - rng.uniform(0, 0.7) * hand(500)
    ) + ~airborne * rng.random() * hand(300)
    climb = np.interp(t, (takeoff, level, descent, landing), (0, 1, rng.uniform(0.6, 1.2), 0))
    pulled = (t > takeoff + 60) * rng.uniform(0, 0.15) * (1 + hand(800)) * (t < landing - 60) / 2
    return Sortie(
        dt,
        running=np.array([(t >= begin) & (t < end) for begin, end in zip(starts, stops, strict=True)], float),
        lever=np.array(levers),
        leaned=eased(leaned, log_uniform(rng, 1, 25)),
        altitude=rng.uniform(0.1, 1) * climb * (1 + busy * 0.1 * eased(turbulence(rng, rows, 30 / dt), 8)),
        airspeed=eased(airborne * np.where(t < level, 0.6, 0.7 + 0.3 * hand(200)), 20),
        checks=eased(
            pulses(rng.integers(4), run_up, run_up + 50, 6) | pulses(rng.poisson(0.1), level, descent, 20),
            0.7,
        ),
        propeller=eased(pulled + 0.3 * pulses(rng.integers(3), run_up, run_up + 50, 2), 1.5),
        starved=eased(busy * pulses(rng.choice((0, 25)), level, landing, 3) * rng.uniform(0.1, 0.6), 1),
    )
