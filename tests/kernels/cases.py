"""Seeded random encoders, samples and networks, awkward ones included."""

import numpy as np

from aeromon.edge.bundle import Bundle
from aeromon.edge.bundle.encoders import Gadf, PgseMap
from aeromon.edge.bundle.manifest import AlarmSettings, Manifest
from aeromon.edge.bundle.onnx_graph import to_onnx
from aeromon.kernels.network import Branch, Conv, Dense, Network
from aeromon.kernels.shapes import classes, features, pooled
from aeromon.stream.ring import Ring
from tests import reference

ACTIVATIONS = tuple(reference.ACTIVATIONS)
SAMPLES = {
    "noise": lambda rng, shape: rng.normal(size=shape),
    "walk": lambda rng, shape: rng.normal(size=shape).cumsum(axis=0),
    "quantised": lambda rng, shape: np.round(0.2 * rng.normal(size=shape).cumsum(axis=0)),
    "constant": lambda rng, shape: np.full(shape, rng.normal()),
    "gaps": lambda rng, shape: np.where(rng.random(shape) < 0.2, np.nan, rng.normal(size=shape)),
    "nan": lambda rng, shape: np.full(shape, np.nan),
    "infinite": lambda rng, shape: rng.choice([np.inf, -np.inf, 1.0], shape),
    "huge": lambda rng, shape: rng.uniform(-3e38, 3e38, shape),
    "tiny": lambda rng, shape: 1e-30 * rng.normal(size=shape),
}


def draw(rng, low, high):
    return int(rng.integers(low, high + 1))


def samples(rng, shape, kind="noise"):
    return SAMPLES[kind](rng, shape).astype(np.float32)


def random_gadf(rng):
    window, lanes = draw(rng, 1, 90), draw(rng, 1, 20)
    low = rng.uniform(-2, 0, draw(rng, 1, lanes))
    high = low + rng.uniform(0.1, 4, len(low))
    scaling = str(rng.choice(["fixed", "window"]))
    return Gadf(window, lanes, draw(rng, 1, min(window, 19)), tuple(low), tuple(high), scaling)


def random_pgse_map(rng):
    return PgseMap(draw(rng, 1, 9), draw(rng, 1, 20), draw(rng, 1, 6), draw(rng, 2, 6))


def random_encoder(rng):
    return random_gadf(rng) if rng.random() < 0.5 else random_pgse_map(rng)


def random_width(rng, encoder):
    return encoder.lanes * (1 if isinstance(encoder, Gadf) else draw(rng, 1, 11))


def _weights(rng, *shape):
    weight = rng.normal(size=shape) * np.sqrt(1.5 / np.prod(shape[1:]))
    return weight.astype(np.float32), samples(rng, shape[:1]) / 4, str(rng.choice(ACTIVATIONS))


def _random_branch(rng, name, shape):
    convs, current = [], shape
    for _ in range(draw(rng, 0, 3)):
        padding = draw(rng, 0, 2)
        kernel = [draw(rng, 1, min(4, size + 2 * padding)) for size in current[1:]]
        weights = _weights(rng, draw(rng, 1, 52), current[0], *kernel)
        convs.append(Conv(*weights, stride=draw(rng, 1, 3), padding=padding, pool=draw(rng, 1, 3)))
        current = pooled(current, convs[-1])
    return Branch(name, shape, tuple(convs), average=bool(rng.random() < 0.3))


def random_network(rng, shapes):
    """One to three branches over any of the inputs, and no to three dense layers."""
    names = [str(name) for name in rng.choice(list(shapes), draw(rng, 1, 3))]
    branches = tuple(_random_branch(rng, name, shapes[name]) for name in names)
    head, width = [], sum(map(features, branches))
    for _ in range(draw(rng, 0 if 1 < width < 200 else 1, 3)):
        head.append(Dense(*_weights(rng, draw(rng, 2, 150), width)))
        width = len(head[-1].weight)
    return Network(branches, tuple(head))


def ring_of(rows):
    ring = Ring(*rows.shape)
    ring.write(rows)
    return ring


def bundle_of(rng, encoder, network):
    """A bundle whose self-test comes from the reference."""
    names = ("normal", *(f"fault{i}" for i in range(1, classes(network))))
    alarms = AlarmSettings((1.0,) * len(names), 1.0, 1.0, 0.5, (0.0,) * len(names))
    manifest = Manifest("random", (), (), None, encoder.stride, 1, "generic", encoder, names, alarms)
    probe = samples(rng, (2, encoder.span, random_width(rng, encoder)))
    expected = reference.classify(network, reference.encode(encoder, probe)).astype(np.float32)
    return Bundle(manifest, to_onnx(network), {}, probe, expected)


def random_bundle(seed, make_encoder=random_encoder):
    rng = np.random.default_rng(seed)
    encoder = make_encoder(rng)
    return bundle_of(rng, encoder, random_network(rng, encoder.shapes))
