import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests import reference
from tests.kernels import twins
from tests.kernels.cases import SAMPLES, draw, samples
from tests.kernels.tools import need


@pytest.mark.parametrize("kind", SAMPLES)
def test_the_curve_and_its_drawing_match_the_reference(place, kind):
    rng = np.random.default_rng(list(SAMPLES).index(kind))
    for length in (1, 2, 7, draw(rng, 8, 60), draw(rng, 129, 200)):
        series, scales, size = samples(rng, (2, length), kind), draw(rng, 1, 20), draw(rng, 1, 20)
        curves, images = twins.curves_and_images(place, series, scales, size)
        assert_allclose(curves, [reference.pgse_curve(x, scales) for x in series], atol=1e-5, equal_nan=False)
        assert_allclose(images, [reference.draw_curve(c, size) for c in curves], atol=2e-5, equal_nan=False)


def test_gain_offset_and_sign_leave_the_curve_unchanged(place):
    x = samples(np.random.default_rng(0), (300,), "walk")
    curves, _ = twins.curves_and_images(place, np.stack([x, 5 - 3 * x]), 25, 8)
    assert_allclose(curves[0], curves[1], atol=1e-4)


def test_a_step_has_a_flat_spectrum_and_so_the_largest_entropy(place):
    x = np.zeros((1, 101), np.float32)
    x[0, 50:] = 7
    curves, images = twins.curves_and_images(place, x, 20, 16)
    assert_allclose(curves[0], np.log(np.arange(1, 21)), atol=1e-5)
    assert_allclose([images[0, -1, 0], images[0, 0, -1], images[0, 0, 0]], [1, 1, 0], atol=1e-4)


def test_the_curve_matches_scipys_morphology():
    ndimage, stats = need("scipy.ndimage"), need("scipy.stats")
    x = samples(np.random.default_rng(0), (1000,), "walk")
    z = stats.zscore(x.astype(np.float64))
    sums = [ndimage.morphological_gradient(z, size=2 * r + 1, mode="nearest").sum() for r in range(26)]
    expected = [stats.entropy(np.diff(sums)[:scale]) for scale in range(1, 26)]
    assert_allclose(twins.curves_and_images("numba", x[None], 25, 8)[0][0], expected, atol=1e-5)
