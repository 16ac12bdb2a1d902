"""The model for any channels: the PGSE map, trained on real piston flights and made-up machines."""

from functools import partial
from pathlib import Path

import numpy as np

from ...edge.conditioners.generic import LANES
from ...edge.encoders import PgseMap
from ...edge.manifest import AlarmSettings, Manifest
from ...stream.block import Block
from ...stream.simulators.scenario import simulate
from .. import machines
from ..design import Architecture, BranchDesign, ConvDesign, Example, Recipe, Schedule
from ..flights import healthy_flights
from ..seeds import training_seed
from ..spoiling import CLASSES, spoil

_ENCODER = PgseMap(segment=4, segments=32, scales=5, lanes=LANES)

_ARCHITECTURE = Architecture(
    branches=(
        BranchDesign("map", (ConvDesign(16, 3, padding=1), ConvDesign(24, 3, padding=1, pool=4))),
        BranchDesign(
            "trend",
            (ConvDesign(32, 3, padding=1), ConvDesign(48, 3, padding=1), ConvDesign(48, 3, padding=1)),
        ),
    ),
    hidden=(96, 48),
)


def recipe(seed: int, flights: Path) -> Recipe:
    manifest = Manifest(
        name="generic",
        channels=(),
        units=(),
        rate_hz=None,
        hop=4,
        warmup=32,
        conditioner="generic",
        encoder=_ENCODER,
        classes=CLASSES,
        alarms=AlarmSettings(
            raise_at=(24, 16, 16, 24, 12, 32, 24, 32, 32),
            clear_at=120,
            step=4,
            min_confidence=0.7,
            onset_lag_s=(0,) * 9,
        ),
        seed=seed,
    )
    schedule = Schedule(rounds=10, runs=1400, ends=36, epochs=2, healthy_share=0.1)
    return Recipe(manifest, {}, _ARCHITECTURE, schedule, partial(draw, healthy_flights(flights, "train")))


def draw(flights: list[Block], rng: np.random.Generator) -> Example:
    kind = rng.random()
    if kind < 0.5:
        channels, samples = _vary(flights[rng.integers(len(flights))], rng)
    elif kind < 0.78:
        channels, samples = machines.engines(rng)
    elif kind < 0.93:
        channels, samples = machines.rig(rng)
    else:
        plant, every = [("eha", 2), ("eha", 1), ("engine", 1), ("engine", 4), ("engine", 10)][rng.integers(5)]
        block = simulate(plant, 10 * every, training_seed(rng)).block
        kept = np.sort(rng.choice(len(block.channels), rng.integers(2, 9), replace=False))
        channels, samples = tuple(block.channels[c] for c in kept), block.data[::every, kept]
    if rng.random() < 0.1:
        samples[rng.random(samples.shape) < 0.02] = np.nan
    return spoil(channels, samples, _ENCODER.window, rng)


def _vary(flight: Block, rng: np.random.Generator) -> machines.Machine:
    """The flight as another recorder might have it: slower, shorter, coarser, with fewer gauges."""
    every = rng.choice((1, 1, 1, 1, 2, 3, 6)) if flight.rows > 2000 else 1
    start = rng.integers(flight.rows * 2 // 3) if rng.random() < 0.4 else rng.integers(every)
    kept = np.flatnonzero(rng.random(len(flight.channels)) < rng.choice((1, 1, 0.8, 0.5)))
    kept = kept if len(kept) else np.arange(len(flight.channels))
    samples = flight.data[start::every, kept]
    if rng.random() < 0.5:  # another engine's cylinders: each a little hotter or cooler
        cold = np.nanmin(samples, axis=0)
        samples = cold + (samples - cold) * rng.normal(1, 0.03, len(kept))
    if rng.random() < 0.25:
        step = np.nanmax(np.abs(samples), axis=0) * 10 ** rng.uniform(-3.3, -1.6) + 1e-9
        samples = np.round(samples / step) * step
    if rng.random() < 0.25:
        samples = samples + np.nanstd(samples, axis=0) * 0.02 * rng.random() * rng.standard_normal(
            samples.shape
        )
    channels = tuple(flight.channels[c] for c in kept)
    if rng.random() < 0.08:  # names that give no sibling away
        channels = tuple("x" * (c + 1) for c in range(len(kept)))
    return channels, samples.astype(np.float32)
