import numpy as np
import pytest

from aeromon.edge.flights.traces import packed, samples_of, size_of
from aeromon.stream.block import Block


def blocks(rows, names=("a", "b")):
    """Noise at 100 Hz in two halves, with 200 s between them."""
    data = np.random.default_rng(0).normal(size=(2, rows // 2, len(names))).astype(np.float32)
    return [Block("rig", n * (200 + rows / 200), 0.01, names, half) for n, half in enumerate(data)]


def test_samples_that_fit_come_back_exactly_with_their_gap():
    first, second = blocks(1000)
    (samples,) = (traces.unpacked() for traces in packed(samples_of([first, second], {"a", "b"}), 1e6))
    np.testing.assert_array_equal(samples.values, np.vstack((first.data, [np.nan] * 2, second.data)))
    assert samples.times[[0, 499, 500, 501]].tolist() == [0, 4.99, 5, 205] and not samples.is_thinned


def test_a_long_trace_keeps_a_spike_of_one_sample_its_gap_and_every_sample_near_a_finding():
    first, second = blocks(200_000)
    first.data[[12_345, 12_346, 70_001], 0] = 70, -30, np.inf
    traces = packed(samples_of([first, second], {"a"}), 50_000, [500])
    major, minor = (own.unpacked() for own in traces)
    times, values = major.times, major.values[:, 0]
    assert 25_000 < size_of(traces) <= 50_000 and len(times) > 5 * len(minor.times)
    assert (np.nanmin(values), np.nanmax(values)) == (-30, 70)
    assert times[np.nanargmax(values)] == pytest.approx(123.45, abs=1)
    assert np.isnan(values[(times > 999) & (times <= 1200)]).any() and (np.diff(times) >= 0).all()
    np.testing.assert_array_equal(values[np.abs(times - 500) < 2.005], first.data[49_800:50_201, 0])
