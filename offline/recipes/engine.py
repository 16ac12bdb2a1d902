"""The engine sensors' model: the PGSE map and one network for all nine, trained on the simulator."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...edge.bundle.encoders import PgseMap
from ...edge.bundle.manifest import AlarmSettings, Manifest
from ...edge.conditioners.engine import LANES
from ...edge.events import NORMAL
from ...stream.simulators.scenario import FAULTS, Fault, simulate
from ...stream.simulators.signals import RATE_HZ
from ...stream.simulators.turbofan import CHANNELS, draw_throttle
from ..design import IGNORED, Architecture, BranchDesign, ConvDesign, Example, Recipe, Schedule
from ..regressions import fit_regressions
from ..search.hyperparameters import apply, load_hyperparameters
from ..seeds import training_seed

CLASSES = (NORMAL, *FAULTS["engine"])
_NAMES = tuple(channel.name for channel in CHANNELS)
_LOW, _HIGH, _NOISE = np.array([(c.low, c.high, c.noise) for c in CHANNELS]).T
_ENCODER = PgseMap(segment=25, segments=40, scales=8, lanes=LANES)
# Logarithms are taken from absolute zero, or just below it; for the lever, from so far off as to be linear.
_ORIGINS = np.array([-200.0, 0, -10, -10, -10, -1, 0, 0, 0])

_ARCHITECTURE = Architecture(
    branches=(
        BranchDesign("map", (ConvDesign(16, 3, padding=1), ConvDesign(16, 3, padding=1))),
        BranchDesign("trend", (ConvDesign(32, 5, padding=2), ConvDesign(32, 5, padding=2))),
    ),
    hidden=(96, 48),
)


def recipe(seed: int) -> Recipe:
    manifest = Manifest(
        name="engine",
        channels=_NAMES,
        units=tuple(channel.unit for channel in CHANNELS),
        rate_hz=RATE_HZ,
        hop=25,
        warmup=500,
        conditioner="engine",
        encoder=_ENCODER,
        classes=CLASSES,
        alarms=AlarmSettings(
            raise_at=(16, 12, 12, 32, 24, 32, 24),
            clear_at=140,
            step=4,
            min_confidence=0.9,
            onset_lag_s=(0,) * 7,
        ),
        seed=seed,
    )
    rng = np.random.default_rng(seed)
    healthy = (
        _roughen(simulate("engine", 30, training_seed(rng), (), _throttle(rng, 3000)).block.data, rng)
        for _ in range(400)
    )
    constants = fit_regressions(CHANNELS, _ORIGINS, healthy, manifest.hop)
    schedule = Schedule(rounds=9, runs=1500, ends=24, epochs=2, healthy_share=0.12)
    found = load_hyperparameters(Path(__file__).with_suffix(".json"))
    return apply(found, Recipe(manifest, constants, _ARCHITECTURE, schedule, _draw))


def _throttle(rng: np.random.Generator, rows: int) -> NDArray[np.float64]:
    """The simulator's own restless lever or, as often happens in flight, one left alone."""
    return draw_throttle(rng, rows) if rng.random() < 0.85 else np.full(rows, rng.random())


def _roughen(samples: NDArray[np.float32], rng: np.random.Generator) -> NDArray[np.float32]:
    """Up to 1.5 times the noise, and up to 2σ of calibration error in all."""
    extra = rng.uniform(0, 1.1, len(CHANNELS)) * (rng.random() < 0.5)
    errors = rng.uniform(-1, 1, len(CHANNELS)) + extra * rng.standard_normal(samples.shape, np.float32)
    return np.clip(samples + _NOISE * errors, _LOW, _HIGH).astype(np.float32)


def _draw(rng: np.random.Generator) -> Example:
    seconds = rng.choice((50, 200), p=(0.95, 0.05))
    faults = [
        Fault(
            str(rng.choice(FAULTS["engine"], p=(0.05, 0.05, 0.35, 0.12, 0.32, 0.11))),
            rng.choice((0, rng.uniform(0, 30)), p=(0.15, 0.85)),
            rng.random() ** 1.5,  # the mild ones are the hard ones
        )
        for _ in range(rng.choice((0, 1, 2), p=(0.1, 0.55, 0.35)))
    ]
    seed, throttle = training_seed(rng), _throttle(rng, round(seconds * RATE_HZ))
    run = simulate("engine", seconds, seed, faults, throttle)
    healthy = simulate("engine", seconds, seed, (), throttle).block.data
    errors = np.abs(run.block.data - healthy) / _NOISE
    labels = np.zeros(errors.shape, np.int8)
    for fault in run.faults:
        c = _NAMES.index(str(fault.channel))
        rows = np.arange(len(errors))
        shown = errors[:, c] > 2
        if fault.name == "spike":
            since = rows - np.maximum.accumulate(np.where(shown, rows, -len(rows)))
            visible = since < _ENCODER.window - 25
        else:
            visible = np.cumsum(shown) > 10
        if fault.name not in ("open", "short"):  # a drift that has reached the rail is one of those
            visible &= (run.block.data[:, c] > _LOW[c]) & (run.block.data[:, c] < _HIGH[c])
        labels[fault.row :, c] = np.where(visible, CLASSES.index(fault.name), IGNORED)[fault.row :]
        if rng.random() < 0.12:  # the fault ends, and is let go of once that has left the window
            stop = fault.row + int(rng.integers(100, 1500))
            run.block.data[stop:, c], labels[stop:, c] = healthy[stop:, c], IGNORED
            labels[stop + _ENCODER.span :, c] = 0
    start = rng.choice((0, int(rng.integers(800))))  # a stream may begin in the middle of a move
    return Example(_NAMES, _roughen(run.block.data[start:], rng), labels[start:])
