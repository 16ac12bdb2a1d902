"""Real flights as other engines and other recorders might have had them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ...stream.block import Block
from ...stream.channels.layout import layout_of
from ...stream.channels.quantities import Quantity
from .machine import Machine, Run, nameless

_AIRBORNE_ROWS = 1200


def varied(flights: Sequence[Block], rng: np.random.Generator, count: int) -> Machine:
    """Up to `count` flights of one aircraft, all changed in the same way."""
    sizes = np.array([flight.rows for flight in flights], float) ** 0.5
    sizes /= (
        np.array([sum(other.channels == flight.channels for other in flights) for flight in flights]) ** 0.35
    )
    last = flights[rng.choice(len(flights), p=sizes / sizes.sum())]
    others = [f for f in flights if f.channels == last.channels and f is not last and f.rows > _AIRBORNE_ROWS]
    chosen = [*(others[i] for i in rng.permutation(len(others))[: count - 1]), last]
    every = rng.choice((1, 1, 1, 1, 1, 2, 3, 6, 6)) if last.rows > 2000 else 1
    layout = layout_of(last.channels)
    kept = rng.random(len(last.channels)) < rng.choice((1, 1, 1, 0.85, 0.6))
    if rng.random() < 0.25:  # four cylinders
        kept &= ~np.isin(layout.place, rng.permutation(6)[:2])
    kept[rng.integers(len(kept))] = True

    everything = np.concatenate([flight.data for flight in chosen])
    cold, top = np.fmin.reduce(everything), np.fmax.reduce(everything)
    span = top - cold + 1e-9
    family = np.where(np.array(layout.family) < 0, -1 - np.arange(len(kept)), layout.family)

    def by_family(values: NDArray) -> NDArray:
        return values[family % len(kept)]

    other_engine = rng.random() < 0.6
    gains = 1 + other_engine * rng.normal(0, 0.03, len(kept))
    curves = by_family(np.exp(other_engine * rng.normal(0, 0.2, len(kept))))
    warm = np.isin(layout.quantities, (Quantity.OIL_TEMPERATURE, Quantity.HEAD_TEMPERATURE))
    celsius = (rng.random() < 0.3) * 32.0 * warm
    offsets = celsius + other_engine * span * rng.normal(0, 0.008, len(kept)) * (family >= 0)
    steps = (rng.random() < 0.25) * by_family(np.abs(top) * 10 ** rng.uniform(-3.3, -1.7, len(kept)))
    noises = (rng.random() < 0.3) * by_family(span * 0.008 * rng.random(len(kept)) ** 2)

    def record(flight: Block) -> Run:
        samples = flight.data[rng.integers(every) :: every]
        samples = cold + span * gains * ((samples - cold) / span) ** curves - offsets
        if noises.any():
            samples += noises * rng.standard_normal(samples.shape)
        if steps.any():
            samples = np.round(samples / (steps + 1e-9)) * steps
        return Run(samples[:, kept].astype(np.float32))

    channels = tuple(name for name, keep in zip(last.channels, kept, strict=True) if keep)
    pace = rng.choice((1, 1, rng.uniform(0.5, 1.5)))
    names = nameless(len(channels)) if rng.random() < 0.1 else channels
    return Machine(names, float(last.dt * every * pace), tuple(map(record, chosen)))
