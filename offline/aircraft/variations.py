"""Real flights as other aircraft and other recorders might have had them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..healthy import HealthyFlight
from .chance import Chance, Signal
from .installation import Flown, Installation, fitted, logged
from .machine import Machine
from .readings import Readings, readings_of
from .recorder import AIRCRAFT

# For each gauge: the reading that stays as it is, the range of the gain about it, and how its probes differ.
_GAINS = {
    "RPM": (0, 0.92, 1.08, 0.003),
    "MAP": (29, 0.85, 1.1, 0.02),
    "Fuel Flow": (0, 0.55, 1.6, 0.02),
    "Fuel Press": (0, 0.5, 1.5, 0.03),
    "Oil Press": (0, 0.75, 1.25, 0.03),
    "Oil Temp": (60, 0.8, 1.15, 0.03),
    "EGT": (60, 0.9, 1.1, 0.015),
    "TIT": (60, 0.92, 1.05, 0.01),
    "CHT": (60, 0.82, 1.15, 0.035),
    "Coolant Temp": (60, 0.9, 1.2, 0.02),
    "IAS": (0, 0.75, 1.2, 0),
}
_OTHER_GAINS = (0, 0.96, 1.04, 0.004)
_HOTTEST_F = {"CHT": 455, "EGT": 1720, "TIT": 1720, "Oil Temp": 260}  # which no gain may take a flight past
_LEAST_ROWS = 40


def varied(flights: Sequence[HealthyFlight], rng: np.random.Generator, count: int = 1) -> Machine:
    """Up to `count` flights of one aircraft, all changed in the same way. Each type is as likely."""
    chance = Chance(rng)
    kind, chosen = _drawn(flights, rng, count)
    last = chosen[-1]
    probes = {word: values.shape[1] for word, values in last.gauges.items()}
    context = {word: probes.pop(word) for word in AIRCRAFT if word in probes}
    context = {word: chance.count(1, count) for word, count in context.items() if chance(0.75)}
    engines, cylinders = len(last.gauges[next(iter(probes))]), probes.get("EGT", 1)
    if cylinders > 1:
        kept = 4 if chance(0.4) else cylinders
        probes |= {"EGT": kept, "CHT": 1 if chance(0.1) else kept}
    sources = rng.permutation(engines)[: chance.pick((1, 2, 2, 3, 4, 4, 4))]
    is_twinned = engines == 1 and chance(0.15)
    if is_twinned:
        sources = np.zeros(2, int)
    orders = np.array([rng.permutation(cylinders) for _ in sources])

    seconds = chance.pick((last.dt,) * 3 + (1,) * 7 + (2, 3, 6, 6, 6))
    every = max(1, min(round(seconds / last.dt), min(len(each.airborne) for each in chosen) // _LEAST_ROWS))
    probes = {word: n for word, n in probes.items() if last.repeated.get(word, 0) <= every * last.dt}
    gauges = fitted(chance, probes, last.instruments)
    truths: list[dict[str, Signal]] = [{} for _ in chosen]
    is_other = chance(0.7)
    for word in (*gauges, *context):
        picked = [each.gauges[word][:1] if word in context else each.gauges[word][sources] for each in chosen]
        if word in ("EGT", "CHT"):
            picked = [values[np.arange(len(sources))[:, None], orders] for values in picked]
        if is_other or is_twinned:
            picked = _on_another_bus(chance, picked) if word == "Volts" else _changed(chance, word, picked)
        for own, values in zip(truths, picked, strict=True):
            own[word] = values
    if is_twinned:
        for own, each in zip(truths, chosen, strict=True):
            rows = _out_of_step(chance, each)
            for word in gauges:
                own[word][1] = own[word][1][:, rows]

    dt = last.dt * every * (chance.size(0.7, 1.4) if chance(0.25) else 1)
    noise = chance.pick((0, 0, 0, 0.3, 1) if not is_twinned else (0.3, 1))
    flown = [
        Flown(own, each.airborne, slice(chance.count(0, every - 1), None, every))
        for own, each in zip(truths, chosen, strict=True)
    ]
    return logged(
        chance, Installation(kind, len(sources), gauges, context, last.instruments, dt, noise), flown
    )


def _drawn(
    flights: Sequence[HealthyFlight], rng: np.random.Generator, count: int
) -> tuple[str, list[Readings]]:
    """A type with less than an hour of flight is drawn less often. The others come before the one drawn."""
    kinds: dict[str, list[Readings]] = {}
    for flight in flights:
        long_enough = (each for each in readings_of(flight) if len(each.airborne) >= _LEAST_ROWS)
        kinds.setdefault(flight.kind, []).extend(long_enough)
    hours = {
        kind: np.array([len(each.airborne) * each.dt / 3600 for each in own]) for kind, own in kinds.items()
    }
    shares = np.array([min(own.sum(), 1) ** 0.75 for own in hours.values()])
    kind = list(kinds)[rng.choice(len(kinds), p=shares / shares.sum())]
    last = kinds[kind][rng.choice(len(kinds[kind]), p=hours[kind] ** 0.75 / (hours[kind] ** 0.75).sum())]
    others = [
        each
        for each in kinds[kind]
        if each is not last and each.airborne.any() and _shapes(each) == _shapes(last)
    ]
    return kind, [*(others[i] for i in rng.permutation(len(others))[: count - 1]), last]


def _shapes(readings: Readings) -> dict[str, tuple[int, ...]]:
    return {word: values.shape[:2] for word, values in readings.gauges.items()}


def _changed(chance: Chance, word: str, flights: list[Signal]) -> list[Signal]:
    """With another gain, and with other gaps between the probes."""
    pivot, low, high, mismatch = _GAINS.get(word, _OTHER_GAINS)
    gains = chance.size(low, high) * (
        1 + chance.spread(mismatch * chance.between(0, 1), *flights[0].shape[:2])
    )
    if flights[0].shape[1] > 2:
        gaps = chance.size(0.5, 1.5)
        middles = [_mean_of_probes(values) for values in flights]
        flights = [middle + gaps * (values - middle) for values, middle in zip(flights, middles, strict=True)]
    if word in _HOTTEST_F:
        top = np.fmax.reduce([np.fmax.reduce(gains * (values - pivot), None) for values in flights])
        gains *= (_HOTTEST_F[word] - pivot) / np.fmax(top, _HOTTEST_F[word] - pivot)
    return [pivot + gains * (values - pivot) for values in flights]


def _mean_of_probes(values: Signal) -> Signal:
    """Of those that are never blank, so that it does not jump."""
    whole = np.isfinite(values).mean(-1, keepdims=True) > 0.9
    return np.where(whole, values, 0).sum(1, keepdims=True) / np.maximum(whole.sum(1, keepdims=True), 1)


def _on_another_bus(chance: Chance, flights: list[Signal]) -> list[Signal]:
    usual = np.nanmedian(flights[-1][0, 0])
    volts = np.clip(usual / (2 if usual > 20 else 1) * chance.between(0.96, 1.04), 12.8, 15.2)
    gain = chance.pick((1, 2)) * volts / usual if usual > 10 else 1
    return [gain * values for values in flights]


def _out_of_step(chance: Chance, readings: Readings) -> NDArray[np.intp]:
    """The rows of a second engine, which is started, checked and stopped a while after the first."""
    rows, flying = np.arange(len(readings.airborne)), np.flatnonzero(readings.airborne)
    aloft_s, aground_s = chance.between(1, 4), chance.between(10, 45)
    late_s: Signal | float = aground_s
    if len(flying):
        first, last = readings.dt * flying[[0, -1]]
        knots = first - 200, first - 40, last + 30, last + 200
        late_s = np.interp(readings.dt * rows, knots, (aground_s, aloft_s, aloft_s, aground_s))
    return np.maximum(rows - np.rint(late_s / readings.dt).astype(int), 0)
