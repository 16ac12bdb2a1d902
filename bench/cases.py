"""What is timed: the shipped models, and the actuator paper's full network."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..edge.backends.selftest import read_network
from ..edge.bundle import SHIPPED, Bundle, load_bundle
from ..edge.encoders import Encoder, Gadf
from ..kernels.network import Activation, Branch, Conv, Dense, Network
from ..kernels.shapes import features
from ..stream.errors import InputError

CASES = (*SHIPPED, "paper-fcnn")
GENERIC_CHANNELS = 16  # a six-cylinder engine's EGT and CHT, and four more


@dataclass(frozen=True, eq=False)
class Case:
    """Every source plays `samples`, ring rows, round and round from a start of its own."""

    name: str
    encoder: Encoder
    network: Network
    hop: int
    samples: NDArray[np.float32]


def load_case(name: str) -> Case:
    if name not in CASES:
        raise InputError(f"unknown case {name!r}; choose from {', '.join(CASES)}")
    return case_of(load_bundle(name)) if name in SHIPPED else paper_fcnn()


def case_of(bundle: Bundle) -> Case:
    """The model on the rows of its own self-test."""
    manifest, encoder = bundle.manifest, bundle.manifest.encoder
    samples = np.concatenate(list(bundle.probe))
    if not isinstance(encoder, Gadf):
        by_channel = samples.reshape(len(samples), encoder.lanes, -1)
        channels = np.arange(len(manifest.channels) or GENERIC_CHANNELS) % by_channel.shape[2]
        samples = by_channel[:, :, channels].reshape(len(samples), -1)
    return Case(manifest.name, encoder, read_network(bundle), manifest.hop, samples)


def paper_fcnn() -> Case:
    """The paper's layers, its scaling and its stride of 4, with random weights: 2.7 million of them."""
    rng = np.random.default_rng(0)

    def layer(activation: Activation, *shape: int) -> tuple[NDArray, NDArray, Activation]:
        weight = rng.standard_normal(shape, np.float32) * np.float32(np.sqrt(2 / np.prod(shape[1:])))
        return weight, 0.1 * rng.standard_normal(shape[0], np.float32), activation

    encoder = Gadf(window=576, lanes=6, size=64, low=(0.0,) * 6, high=(1.0,) * 6, scaling="window")
    line = tuple(Conv(*layer("sigmoid", *shape)) for shape in ((18, 6, 11), (26, 18, 7)))
    image = tuple(Conv(*layer("relu", *shape)) for shape in ((22, 6, 3, 3), (28, 22, 3, 3), (40, 28, 2, 2)))
    branches = (
        Branch("signal", encoder.shapes["signal"], line),
        Branch("image", encoder.shapes["image"], image),
    )
    head = Dense(*layer("sigmoid", 482, sum(map(features, branches)))), Dense(*layer("none", 7, 482))
    phases = np.arange(4096)[:, None] * rng.uniform(0.005, 0.05, 6)
    samples = np.sin(phases) + 0.05 * rng.standard_normal(phases.shape)
    return Case("paper-fcnn", encoder, Network(branches, head), 4, samples.astype(np.float32))
