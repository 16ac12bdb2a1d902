import json
import os
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from aeromon.edge.bundle.encoders import Gadf
from aeromon.kernels.gadf import GadfEncoder
from tests import reference
from tests.kernels import twins
from tests.kernels.cases import SAMPLES, random_gadf, samples
from tests.kernels.tools import need


@pytest.mark.parametrize("kind", SAMPLES)
def test_matches_the_reference_at_any_size(place, kind):
    rng = np.random.default_rng(list(SAMPLES).index(kind))
    for _ in range(8):
        encoder = random_gadf(rng)
        windows = samples(rng, (2, encoder.span, encoder.lanes), kind)
        got, expected = twins.encode(place, encoder, windows), reference.encode(encoder, windows)
        assert_array_equal(got["signal"], expected["signal"])
        assert_allclose(got["image"], expected["image"], atol=3e-6, equal_nan=False, err_msg=str(encoder))


def test_an_image_may_be_wider_than_a_block_of_threads(place):
    encoder = Gadf(577, 2, 150, (-1.0, 0.0), (1.0, 2.0), "window")
    windows = samples(np.random.default_rng(0), (1, 577, 2), "walk")
    got = twins.encode(place, encoder, windows)["image"]
    assert_allclose(got, reference.encode(encoder, windows)["image"], atol=3e-6)


@pytest.mark.parametrize("scaling", ["fixed", "window"])
@pytest.mark.parametrize("value", [0.0, 0.3, 1.0, 1e-42, 3e38, np.nan])
def test_a_constant_window_gives_a_blank_image(place, scaling, value):
    encoder = Gadf(48, 1, 6, (0.0,), (1.0,), scaling)
    image = twins.encode(place, encoder, np.full((1, 48, 1), value, np.float32))["image"]
    assert_allclose(image, 0, atol=1e-7)


def test_a_lane_just_below_the_top_of_its_range_keeps_its_precision(place):
    encoder = Gadf(64, 1, 8, (0.0,), (1.0,))
    windows = (1 - 3e-7 * np.random.default_rng(0).random((1, 64, 1))).astype(np.float32)
    windows[0, :8] = 0
    got = twins.encode(place, encoder, windows)["image"]
    assert_allclose(got, reference.encode(encoder, windows)["image"], atol=1e-6)


def test_only_fixed_scaling_sees_a_change_of_gain(place):
    window = samples(np.random.default_rng(0), (1, 60, 1), "walk")

    def change(scaling):
        encoder = Gadf(60, 1, 10, (-20.0,), (20.0,), scaling)
        images = twins.encode(place, encoder, np.concatenate([window, 0.6 * window]))["image"]
        return np.abs(images[0] - images[1]).max()

    assert change("window") < 1e-5 < 1e-2 < change("fixed")


PYTS = """
import json, sys
import numpy as np
from pyts.approximation import PiecewiseAggregateApproximation as Paa
from pyts.image import GramianAngularField
from pyts.preprocessing import MinMaxScaler

images = []
for series, size in json.load(sys.stdin):
    scaled = MinMaxScaler().transform(np.array(series))  # left to itself, pyts scales after averaging
    points = Paa(window_size=None, output_size=size, overlapping=False).transform(scaled).clip(0, 1)
    images.append(GramianAngularField(sample_range=None, method="difference").transform(points).tolist())
json.dump(images, sys.stdout)
"""


def test_matches_pyts():
    need("pyts")
    rng = np.random.default_rng(0)
    cases = [(samples(rng, (3, n), "walk"), size) for n, size in [(576, 64), (576, 24), (100, 7), (16, 16)]]
    # Importing pyts compiles all of it, for most of a minute, unless Numba is off in that process.
    answer = subprocess.check_output(
        [sys.executable, "-c", PYTS],
        input=json.dumps([(series.tolist(), size) for series, size in cases]).encode(),
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
    )
    for (series, size), expected in zip(cases, json.loads(answer), strict=True):
        encoder = Gadf(series.shape[1], 3, size, (0.0,) * 3, (1.0,) * 3, "window")
        assert_allclose(
            twins.encode("numba", encoder, series.T[None].copy())["image"][0], expected, atol=3e-6
        )


def test_a_window_of_the_wrong_shape_is_refused():
    encoder = GadfEncoder(20, 3, 4, (0.0,), (1.0,))
    with pytest.raises(ValueError, match="do not fit 3 lanes"):
        encoder.groups(4)
    with pytest.raises(ValueError, match="does not fit"):
        encoder.write_out(
            np.zeros((19, 3), "f4"), 20, *encoder.groups(3), np.zeros(encoder.size, "f4"), 0, {}
        )
