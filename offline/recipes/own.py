"""A model of a user's labelled runs: a small convolutional network that averages over its window."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ...edge.bundle.encoders import Encoder, Gadf, PgseMap
from ...edge.bundle.manifest import AlarmSettings, Manifest, OwnRuns
from ...edge.conditioners.learned import GADF_LANES, pgse_lanes
from ..design import IGNORED, Architecture, BranchDesign, ConvDesign, Example, Recipe, Schedule
from ..labelled.constants import fit_constants
from ..labelled.run import Run

_HOPS = 12  # in a window
_IMAGE_REACH = 3.0  # the GADF's fixed range, in healthy standard deviations
_ROWS_PER_WINDOW = 150  # shown in training, for each window's worth of samples
_FEWEST_ROWS, _MOST_ROWS = 8000, 200_000
_MOST_VALUES = 200e6  # held in one round, at two bytes each
_ENDS = 8  # windows from each drawn stretch
_GAIN, _OFFSET = 0.02, 0.03  # spread of a drawn run's calibration; the offset is in standard deviations


def recipe(
    name: str,
    training: Sequence[Run],
    classes: tuple[str, ...],
    window: int,
    method: str,
    own_runs: OwnRuns,
    seed: int,
) -> Recipe:
    """With `pgse`, each channel gets a verdict if the faults name their channels; else they are pooled."""
    block = training[0].block
    count = len(block.channels)
    encoder, hop, architecture = _gadf(window, count) if method == "gadf" else _pgse(window, count)
    manifest = Manifest(
        name=name,
        channels=block.channels,
        units=block.units or ("",) * count,
        rate_hz=round(1 / block.dt, 9),
        hop=hop,
        warmup=encoder.window,
        conditioner="learned",
        encoder=encoder,
        classes=classes,
        alarms=AlarmSettings(  # until the validation runs have set them
            raise_at=(24,) * len(classes),
            clear_at=60,
            step=2,
            min_confidence=0.7,
            onset_lag_s=(round(encoder.window * block.dt / 2, 6),) * len(classes),
        ),
        seed=seed,
        pooled=method == "pgse" and not any(run.channel for run in training),
        own_runs=own_runs,
    )
    constants = fit_constants(manifest, training)
    by_class = [[run for run in training if run.label == label] for label in classes]
    draw = partial(_draw, manifest, by_class, constants["scales"][:, :2].T)
    return Recipe(manifest, constants, architecture, _schedule(manifest, training), draw)


def _gadf(window: int, channels: int) -> tuple[Encoder, int, Architecture]:
    reach = (_IMAGE_REACH,) * channels
    encoder = Gadf(window, GADF_LANES * channels, 16, tuple(-r for r in reach), reach)
    stride = -(-window // 200)  # the energy lanes keep what a stride steps over
    signal = (
        ConvDesign(32, 2 * stride + 3, stride=stride),
        ConvDesign(48, 5, padding=2),
        ConvDesign(64, 5, padding=2),
        ConvDesign(96, 3, padding=1, pool=1),
    )
    branches = (
        BranchDesign("signal", signal, average=True),
        BranchDesign("image", (ConvDesign(8, 3), ConvDesign(16, 3, pool=1)), average=True),
    )
    return encoder, max(1, window // _HOPS), Architecture(branches, hidden=(), dropout=0.1)


def _pgse(window: int, channels: int) -> tuple[Encoder, int, Architecture]:
    segment = max(1, window // 36)
    encoder = PgseMap(segment, window // segment, 5, pgse_lanes(channels))
    trend = (ConvDesign(32, 3, padding=1), ConvDesign(48, 3, padding=1), ConvDesign(64, 3, padding=1, pool=1))
    image = (ConvDesign(16, 3, padding=1), ConvDesign(32, 3, padding=1, pool=1))
    branches = (BranchDesign("map", image, average=True), BranchDesign("trend", trend, average=True))
    return encoder, segment * max(1, encoder.segments // _HOPS), Architecture(branches, hidden=(64,))


def _schedule(manifest: Manifest, training: Sequence[Run]) -> Schedule:
    windows = sum(run.block.rows for run in training) / manifest.encoder.window
    rows = 1 if isinstance(manifest.encoder, Gadf) else len(manifest.channels)
    total = min(max(_ROWS_PER_WINDOW * windows * rows, _FEWEST_ROWS), _MOST_ROWS * min(rows, 1.5))
    values = sum(map(math.prod, manifest.encoder.shapes.values()))
    rounds = max(min(20, round(total / 2000)), math.ceil(total * values / _MOST_VALUES))
    by_channel = rows > 1 and not manifest.pooled  # then most rows are healthy
    runs = max(1, round(total / rounds / _ENDS / rows))
    return Schedule(rounds, runs, _ENDS, 1, min(1, 3 / rows) if by_channel else 1, 64, 4e-3)


def example(manifest: Manifest, run: Run, start: int = 0, stop: int | None = None) -> Example:
    """Those rows of the run. A window that has only just reached a fault may not show it, and is ignored."""
    samples = run.block.data[start:stop]
    rows = 1 if isinstance(manifest.encoder, Gadf) else len(manifest.channels)
    labels = np.zeros((len(samples), rows), np.int8)
    at_fault = labels[:, manifest.channels.index(run.channel), None] if run.channel and rows > 1 else labels
    if run.onset:
        at_fault[max(0, run.onset - start) :] = IGNORED
    settled = run.onset + manifest.encoder.window // 2 if run.onset else 0
    at_fault[max(0, settled - start) :] = manifest.classes.index(run.label)
    return Example(manifest.channels, samples, labels)


def _draw(
    manifest: Manifest, by_class: list[list[Run]], scales: NDArray, rng: np.random.Generator
) -> Example:
    """Classes come equally often. A stretch starts at any sample, and its sensors are calibrated afresh."""
    runs = by_class[rng.integers(len(by_class))]
    run = runs[rng.integers(len(runs))]
    window = manifest.encoder.window
    length = min(2 * window, run.block.rows - manifest.hop + 1)
    start = int(rng.integers(run.block.rows - length + 1))
    if run.onset and rng.random() < 0.6:
        last = run.block.rows - length
        start = int(rng.integers(min(max(0, run.onset - window), last), last + 1))
    drawn = example(manifest, run, start, start + length)
    centre, spread = scales
    gain, offset = rng.normal(1, _GAIN, len(centre)), rng.normal(0, _OFFSET, len(centre)) * spread
    samples = (drawn.samples - centre) * gain + centre + offset
    return Example(drawn.channels, samples.astype(np.float32), drawn.labels)
