from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from aeromon.kernels.network import Branch, Conv, Dense, Network
from aeromon.kernels.shapes import check_network
from tests import reference
from tests.kernels import twins
from tests.kernels.cases import ACTIVATIONS, draw, random_network, samples


def random_case(seed, rows):
    rng = np.random.default_rng(seed)
    shapes = {
        "line": (draw(rng, 1, 9), draw(rng, 1, 40)),
        "image": (draw(rng, 1, 5), draw(rng, 1, 9), draw(rng, 1, 9)),
    }
    return random_network(rng, shapes), {name: samples(rng, (rows, *shape)) for name, shape in shapes.items()}


@pytest.mark.parametrize("seeds", np.arange(40).reshape(4, -1), ids=lambda seeds: f"from{seeds[0]}")
def test_any_network_matches_the_reference(place, seeds):
    for seed in seeds:
        network, inputs = random_case(seed, rows=1 + seed % 4)
        expected = reference.classify(network, inputs)
        assert_allclose(twins.classify(place, network, inputs), expected, rtol=1e-4, atol=1e-7, err_msg=seed)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_activations_hold_from_tiny_to_huge_values(place, activation):
    x = np.float32([0, 1e-30, 1e-3, 0.34, 0.35, 1, 5, 20, 100, 1e9])
    inputs = {"x": np.concatenate([x, -x]).reshape(-1, 1, 1)}
    dense = Dense(np.float32([[1], [0]]), np.zeros(2, np.float32), activation)
    network = Network((Branch("x", (1, 1), ()),), (dense,))
    assert_allclose(twins.classify(place, network, inputs), reference.classify(network, inputs), atol=3e-7)


@pytest.mark.parametrize("seed", range(10))
def test_a_row_gives_the_same_bits_in_a_batch_of_any_size(seed):
    network, inputs = random_case(seed, rows=53)
    whole = twins.classify("numba", network, inputs)
    for rows in (slice(0, 1), slice(52, 53), slice(3, 5), slice(7, 16), slice(20, 45)):
        part = twins.classify("numba", network, {name: x[rows] for name, x in inputs.items()})
        assert_array_equal(part, whole[rows])


CONV = Conv(np.ones((2, 3, 4), np.float32), np.ones(2, np.float32), "relu")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"weight": np.ones((2, 4, 4), np.float32)}, "for 3 inputs"),
        ({"weight": np.ones((2, 3, 4, 4), np.float32)}, "for 3 inputs"),
        ({"bias": np.ones(3, np.float32)}, "bias"),
        ({"weight": np.ones((2, 3, 11), np.float32)}, "larger than its input"),
        ({"bias": np.float32([1, np.nan])}, "not finite"),
        ({"activation": "gelu"}, "unknown activation"),
        ({"stride": 0}, "out of range"),
        ({"padding": -1}, "out of range"),
        ({"padding": 10**7}, "activations"),
    ],
)
def test_a_layer_that_does_not_fit_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        check_network(Network((Branch("x", (3, 10), (replace(CONV, **change),)),), ()))
