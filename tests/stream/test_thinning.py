import numpy as np
import pytest

from aeromon.stream.thinning import Envelope


@pytest.mark.parametrize("rows", [1, 15, 16, 17, 1000])
def test_runs_keep_every_extreme_whatever_the_clock_does(rows):
    rng = np.random.default_rng(rows)
    times, values = rng.permutation(rows).astype(float), rng.normal(size=(rows, 3)).astype(np.float32)
    values[:, 2] = np.nan
    runs = Envelope.of_samples(times, values).in_runs(16)
    parts = np.split(values, [list(times).index(t) for t in runs.t[1:]])
    assert len(parts) == min(rows, 16) and np.ptp([len(part) for part in parts]) <= 1
    np.testing.assert_array_equal(runs.low, [part.min(axis=0) for part in parts])
    np.testing.assert_array_equal(runs.high, [part.max(axis=0) for part in parts])


def test_columns_pass_over_a_missing_sample_and_lift_the_pen_only_at_a_long_pause():
    times = np.array([0, 0.5, 1, 1.5, 4, 4.5, 9])
    drawn = Envelope.of_samples(times, np.float32([1, np.nan, 7, -7, 2, 3, 4])).in_columns(1, 3)
    assert (drawn.t.tolist(), drawn.end.tolist()) == ([0, 1, 4, 9, 9], [0.5, 1.5, 4.5, 9, 9])
    np.testing.assert_array_equal((drawn.low, drawn.high), ([1, -7, 2, np.nan, 4], [1, 7, 3, np.nan, 4]))


def test_a_column_stays_as_it_is_while_the_trace_moves_on():
    times, values = np.arange(100) * 0.25, np.random.default_rng(0).normal(size=100).astype(np.float32)
    whole, later = (Envelope.of_samples(times[n:], values[n:]).in_columns(2, 1) for n in (0, 3))
    np.testing.assert_array_equal(whole.high[1:], later.high[1:])


def test_a_line_follows_a_slope_through_every_extreme_and_a_lone_sample_is_one_point():
    times, values = np.float64([0, 1, 2, 3, 4, 5, 20]), np.float32([1, 2, 8, 9, 5, 4, 7])
    t, y = Envelope.of_samples(times, values).in_columns(2, 3).as_line()
    assert t.tolist() == [0, 1, 2, 3, 4, 5, 20, 20]
    np.testing.assert_array_equal(y, [1, 2, 8, 9, 5, 4, np.nan, 7])
