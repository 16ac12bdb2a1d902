"""What is timed: the shipped models, the actuator paper's full network, and the encoders alone."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from ..edge.backends.selftest import read_network
from ..edge.bundle import SHIPPED, Bundle, load_bundle
from ..edge.bundle.encoders import Encoder, Gadf, PgseMap
from ..kernels.network import Activation, Branch, Conv, Dense, Network
from ..kernels.shapes import features
from ..stream.errors import InputError

MODELS = (*SHIPPED, "paper-fcnn")
PART_ROWS = {"cylinder": 6, "powerplant": 4, "servo": 1}  # of a six-cylinder engine with one bus, or a servo
STREAMED = tuple(name for name in SHIPPED if name not in PART_ROWS)  # the others run beside `generic`
ENCODERS = ("gadf", "pgse-curve", "pgse-map")
CASES = (*MODELS, *ENCODERS)
BATCHES = (1, 8, 64)
COLD = "-cold"
GENERIC_CHANNELS = 16  # a six-cylinder engine's EGT and CHT, and four more

_PAPERS_GADF = Gadf(window=576, lanes=6, size=64, low=(0.0,) * 6, high=(1.0,) * 6, scaling="window")


@dataclass(frozen=True)
class PgseCurve:
    """The engine paper's encoder, which no shipped model uses: one curve for each column of a window."""

    span: int
    scales: int
    stride: ClassVar[int] = 1


@dataclass(frozen=True, eq=False)
class Case:
    """Every source plays `samples`, ring rows, round and round from a start of its own.

    Without a `network` the encoder is timed alone.
    """

    name: str
    encoder: Encoder | PgseCurve
    network: Network | None
    hop: int
    samples: NDArray[np.float32]
    batches: tuple[int, ...] = BATCHES


def load_case(name: str) -> Case:
    """One of CASES, or a model's file."""
    if name == "paper-fcnn":
        return paper_fcnn()
    if name == "gadf":
        return Case(name, _PAPERS_GADF, None, 4, _waves(6), (1,))
    if name == "pgse-curve":
        return Case(name, PgseCurve(1000, 25), None, 25, _waves(9), (1,))
    if name == "pgse-map":
        return replace(load_case("engine"), name=name, network=None, batches=(1,))
    if name not in SHIPPED and not Path(name).is_file():
        raise InputError(f"unknown case {name!r}; give a model's file, or one of {', '.join(CASES)}")
    return replace(case_of(load_bundle(name)), name=name)


def with_cold(case: Case) -> list[Case]:
    """The case and, if windows that overlap share work in it, the same with windows that do not overlap."""
    encoder = case.encoder
    if case.network is None and not isinstance(encoder, PgseMap):
        return [case]
    hop = encoder.span + -encoder.span % encoder.stride
    return [case, replace(case, name=case.name + COLD, hop=hop, batches=(1,))]


def case_of(bundle: Bundle) -> Case:
    """The model on the rows of its own self-test."""
    manifest, encoder = bundle.manifest, bundle.manifest.encoder
    samples = np.concatenate(list(bundle.probe))
    if not isinstance(encoder, Gadf):
        by_channel = samples.reshape(len(samples), encoder.lanes, -1)
        rows = len(manifest.channels) or PART_ROWS.get(manifest.conditioner, GENERIC_CHANNELS)
        channels = np.arange(rows) % by_channel.shape[2]
        samples = by_channel[:, :, channels].reshape(len(samples), -1)
    return Case(manifest.name, encoder, read_network(bundle), manifest.hop, samples)


def paper_fcnn() -> Case:
    """The paper's layers, its scaling and its stride of 4, with random weights: 2.7 million of them."""
    rng = np.random.default_rng(0)

    def layer(activation: Activation, *shape: int) -> tuple[NDArray, NDArray, Activation]:
        weight = rng.standard_normal(shape, np.float32) * np.float32(np.sqrt(2 / np.prod(shape[1:])))
        return weight, 0.1 * rng.standard_normal(shape[0], np.float32), activation

    encoder = _PAPERS_GADF
    line = tuple(Conv(*layer("sigmoid", *shape)) for shape in ((18, 6, 11), (26, 18, 7)))
    image = tuple(Conv(*layer("relu", *shape)) for shape in ((22, 6, 3, 3), (28, 22, 3, 3), (40, 28, 2, 2)))
    branches = (
        Branch("signal", encoder.shapes["signal"], line),
        Branch("image", encoder.shapes["image"], image),
    )
    head = Dense(*layer("sigmoid", 482, sum(map(features, branches)))), Dense(*layer("none", 7, 482))
    return Case("paper-fcnn", encoder, Network(branches, head), 4, _waves(6))


def _waves(channels: int) -> NDArray[np.float32]:
    rng = np.random.default_rng(0)
    phases = np.arange(4096)[:, None] * rng.uniform(0.005, 0.05, channels)
    return (np.sin(phases) + 0.05 * rng.standard_normal(phases.shape)).astype(np.float32)
