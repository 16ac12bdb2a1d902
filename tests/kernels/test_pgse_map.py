from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from aeromon.edge.backends.encode import encode
from aeromon.edge.bundle.encoders import PgseMap
from tests import reference
from tests.kernels import twins
from tests.kernels.cases import SAMPLES, random_pgse_map, random_width, samples
from tests.kernels.tools import need


@pytest.mark.parametrize("kind", SAMPLES)
def test_matches_the_reference_at_any_size(place, kind):
    rng = np.random.default_rng(list(SAMPLES).index(kind))
    for _ in range(6):
        encoder = random_pgse_map(rng)
        windows = samples(rng, (2, encoder.span, random_width(rng, encoder)), kind)
        got, expected = twins.encode(place, encoder, windows), reference.encode(encoder, windows)
        assert_allclose(got["map"], expected["map"], atol=1e-5, equal_nan=False, err_msg=str(encoder))
        assert np.isfinite(got["trend"]).all()
        if kind not in ("infinite", "huge"):  # where a float32 mean of ±1e9 is only good to a hundred
            assert_allclose(got["trend"], expected["trend"], atol=1e-5, err_msg=str(encoder))


@pytest.mark.parametrize("encoder", [PgseMap(25, 40, 8, 3), PgseMap(3, 150, 10, 2)], ids=["engine", "long"])
def test_a_level_of_thousands_of_noise_units_costs_only_its_own_rounding(place, encoder):
    windows = 2000 + samples(np.random.default_rng(0), (1, encoder.span, 2 * encoder.lanes))
    got, expected = twins.encode(place, encoder, windows), reference.encode(encoder, windows)
    assert_allclose(got["map"], expected["map"], atol=1e-5)
    assert_allclose(got["trend"], expected["trend"], atol=1.1 * np.spacing(np.float32(2000)))


def test_the_spectrum_matches_scipys_morphology():
    ndimage = need("scipy.ndimage")
    encoder = PgseMap(5, 12, 6, 2)
    window = samples(np.random.default_rng(0), (encoder.span, 2), "walk")
    u = window[:, 0].astype(np.float64)
    means = []
    for reach in 2 ** np.arange(encoder.scales + 1):
        causal = {"size": reach, "origin": (reach - 1) // 2}
        gradient = ndimage.maximum_filter1d(u, **causal) - ndimage.minimum_filter1d(u, **causal)
        means.append(gradient[-encoder.window :].reshape(12, 5).mean(axis=1))
    got = twins.encode("numba", encoder, window[None])["map"][0, 0]
    assert_allclose(np.sinh(got), np.diff(means, axis=0), atol=1e-5)


@pytest.mark.parametrize("seed", range(12))
def test_shared_columns_give_the_bits_of_a_window_encoded_alone(seed):
    rng = np.random.default_rng(seed)
    encoder = random_pgse_map(rng)
    steps = rng.choice([0, 1, 2, 7, -1, -3], 80) * encoder.segment + (rng.random(80) < 0.1)
    ends = encoder.span + steps.cumsum() - steps.cumsum().min()
    rows = samples(rng, (ends.max(), random_width(rng, encoder)), "walk")
    together = encode(encoder, rows, ends)
    alone = [encode(encoder, rows[end - encoder.span : end], np.array([encoder.span])) for end in ends]
    for name in encoder.shapes:
        assert_array_equal(together[name], np.concatenate([inputs[name] for inputs in alone]))


@pytest.mark.parametrize("channels", [2, 7, 9, 16, 17, 35])
def test_channels_that_share_vectors_across_lanes_give_the_bits_of_each_encoded_alone(channels):
    encoder = PgseMap(5, 6, 4, 5)
    rows, ends = samples(np.random.default_rng(0), (60, 5 * channels), "walk"), np.array([50, 55])
    together = encode(encoder, rows, ends)
    for channel in range(channels):
        for name, alone in encode(encoder, rows[:, channel::channels], ends).items():
            assert_array_equal(together[name][channel::channels], alone)


def test_threads_may_encode_different_streams_at_once():
    encoder, ends = PgseMap(25, 40, 8, 2), 1255 + 300 * np.arange(20)
    streams = [samples(np.random.default_rng(seed), (ends[-1], 18)) for seed in range(8)]
    expected = [encode(encoder, rows, ends)["map"] for rows in streams]
    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(list(pool.map(lambda rows: encode(encoder, rows, ends)["map"], streams)), expected)


@pytest.mark.parametrize(("width", "end"), [(4, 10), (4, 31), (5, 20)])
def test_a_window_outside_the_rows_or_a_partial_channel_is_refused(width, end):
    with pytest.raises(ValueError):
        encode(PgseMap(2, 4, 2, 2), np.zeros((30, width), np.float32), np.array([end]))
