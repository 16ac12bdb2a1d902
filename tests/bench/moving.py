"""Holds a contender to the slow reference."""

import numpy as np
from numpy.testing import assert_allclose

from tests import reference
from tests.kernels.cases import random_encoder, random_network, random_width, ring_of, samples


def assert_like_the_reference(seed, start, with_network=True, batches=(2, 2, 2, 2, 1)):
    """`start(encoder, network)`, of a random size, as its rings move by whole segments and otherwise."""
    rng = np.random.default_rng(seed)
    encoder = random_encoder(rng)
    network = random_network(rng, encoder.shapes) if with_network else None
    contender, shape = start(encoder, network), (encoder.span + 50, random_width(rng, encoder))
    rings = [ring_of(samples(rng, shape)) for _ in range(2)]
    moves = 0, encoder.stride, 3 * encoder.stride, 3 * encoder.stride + 1, 0
    for move, batch in zip(moves, batches, strict=False):
        windows = [(ring, encoder.span + move) for ring in rings[:batch]]
        inputs = reference.encode(encoder, [ring.window(end, encoder.span) for ring, end in windows])
        output = contender(windows)
        if network:
            assert_allclose(output, reference.classify(network, inputs), atol=1e-4, equal_nan=False)
        else:
            for name, values in inputs.items():
                assert_allclose(output[name], values, atol=1e-5, equal_nan=False)
