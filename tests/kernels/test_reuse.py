"""Each way in which the `cpu` backend does less work, against doing all of it."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from aeromon.edge.backends.cpu import CpuBackend
from aeromon.edge.backends.encode import encode
from aeromon.edge.bundle.encoders import Gadf, PgseMap
from aeromon.kernels.network import Branch, Conv, Dense, Network
from aeromon.kernels.program import MAX_KEPT_BYTES
from aeromon.kernels.shapes import features
from tests import reference
from tests.kernels import twins
from tests.kernels.cases import random_encoder, random_network, random_width, ring_of, samples


def network_of(rng, name, shape, *convs):
    """One branch of (filters, kernel, stride, padding, pool), then three classes."""

    def weights(*shape):
        return samples(rng, shape) / np.float32(np.sqrt(np.prod(shape[1:]))), samples(rng, shape[:1])

    layers, channels = [], shape[0]
    for filters, kernel, *rest in convs:
        layers.append(Conv(*weights(filters, channels, *[kernel] * (len(shape) - 1)), "tanh", *rest))
        channels = filters
    branch = Branch(name, shape, tuple(layers))
    return Network((branch,), (Dense(*weights(3, features(branch)), "none"),))


def alone(backend, encoder, rows, end):
    return backend.classify([(ring_of(rows[end - encoder.span : end]), encoder.span)])


@pytest.mark.parametrize("seed", range(60))
def test_kept_columns_give_the_bits_of_a_window_classified_alone(seed):
    rng = np.random.default_rng(seed)
    encoder = random_encoder(rng)
    backend = CpuBackend(encoder, random_network(rng, encoder.shapes))
    steps = rng.choice([1, 1, 1, 2, 3, 0, -1, 40], 30) * encoder.stride + (rng.random(30) < 0.1)
    ends = (encoder.span + steps.cumsum() - steps.cumsum().min()).tolist()
    width = random_width(rng, encoder) * (3 if isinstance(encoder, PgseMap) else 1)  # up to three groups
    rows = samples(rng, (max(ends), width), "walk")
    ring = ring_of(rows)
    expected = np.concatenate([alone(backend, encoder, rows, end) for end in ends])
    assert_array_equal(backend.classify([(ring, end) for end in ends]), expected)


@pytest.mark.parametrize("hop", [1, 2, 3, 5])
def test_the_middle_of_a_window_is_not_convolved_again_at_any_pooling_phase(hop):
    rng = np.random.default_rng(0)
    encoder = Gadf(120, 2, 4, (0.0,), (1.0,))
    backend = CpuBackend(encoder, network_of(rng, "signal", (2, 120), (5, 3, 1, 1, 2), (4, 3, 1, 1, 2)))
    rows = samples(rng, (120 + hop, 2))
    ring = ring_of(rows)
    backend.classify([(ring, 120)])
    ring.window(ring.count, ring.count)[40:80] = 7  # no stream does this; it shows what is read
    assert_array_equal(backend.classify([(ring, 120 + hop)]), alone(backend, encoder, rows, 120 + hop))


def test_a_channel_gives_the_same_bits_beside_any_others():
    rng = np.random.default_rng(0)
    encoder = PgseMap(2, 12, 3, 4)
    backend = CpuBackend(encoder, network_of(rng, "trend", (4, 12), (20, 3, 1, 1, 2)))
    lanes = samples(rng, (encoder.span, 4, 37), "walk")
    together = alone(backend, encoder, lanes.reshape(encoder.span, -1), encoder.span)
    for channel in range(37):
        assert_array_equal(alone(backend, encoder, lanes[:, :, channel], encoder.span)[0], together[channel])


@pytest.mark.parametrize("conv", [(22, 3, 1, 0, 2), (50, 5, 2, 2, 3), (3, 1, 3, 2, 1), (16, 2, 1, 1, 2)])
def test_the_rank_two_convolution_matches_that_of_the_image(conv):
    rng = np.random.default_rng(0)
    encoder = Gadf(90, 4, 17, (-3.0,) * 3, (3.0,) * 3, "window")
    network, rows = network_of(rng, "image", (3, 17, 17), conv), samples(rng, (90, 4), "walk")
    plain = twins.classify("numba", network, encode(encoder, rows, np.array([90])))
    assert_allclose(alone(CpuBackend(encoder, network), encoder, rows, 90), plain, atol=2e-6)


def test_a_dense_layer_taken_in_parts_matches_the_reference(place):
    rng = np.random.default_rng(0)
    network, inputs = network_of(rng, "x", (7, 500)), {"x": samples(rng, (40, 7, 500))}
    assert_allclose(twins.classify(place, network, inputs), reference.classify(network, inputs), atol=1e-5)


def test_what_is_kept_for_a_ring_is_bounded_however_large_the_network():
    rng = np.random.default_rng(0)
    encoder = Gadf(2000, 1, 4, (0.0,), (1.0,))
    backend = CpuBackend(encoder, network_of(rng, "signal", (1, 2000), *[(64, 3, 1, 1, 2)] * 3))
    first, second = (ring_of(samples(rng, (2000, 1))) for _ in range(2))
    backend.classify([(first, 2000)])
    tracemalloc.start()
    backend.classify([(second, 2000)])
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert MAX_KEPT_BYTES / 2 < held < 1.1 * MAX_KEPT_BYTES


def test_a_trend_is_not_convolved_again_if_its_centred_lane_has_no_weight():
    rng = np.random.default_rng(0)
    encoder = PgseMap(2, 24, 3, 4)
    network = network_of(rng, "trend", (4, 24), (20, 1, 1, 0, 1), (5, 3, 1, 1, 2))
    network.branches[0].convs[0].weight[:, 0] = 0
    backend, rows = CpuBackend(encoder, network), samples(rng, (encoder.span + 3, 8), "walk")
    ring, end = ring_of(rows), encoder.span + 3
    backend.classify([(ring, end - 2)])
    backend._streams[ring]._groups[0].kept[:] += 1  # it shows what is read
    assert not np.array_equal(backend.classify([(ring, end)]), alone(backend, encoder, rows, end))
