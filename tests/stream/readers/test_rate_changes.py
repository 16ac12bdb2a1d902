"""A rate that changes in mid-flight is ordinary."""

import numpy as np
import pytest

from aeromon.stream.errors import InputError
from tests.stream.logs import layout, read


def stepping(tmp_path, *stretches):
    """A table whose one channel is the row's own time."""
    times = np.r_[0, np.concatenate([np.full(rows, step) for step, rows in stretches]).cumsum()].round(3)
    return read(tmp_path, [["time (s)", "a"], *zip(times, times, strict=True)])


def error_s(block):
    return np.abs(block.data[:, 0] - block.t0 - np.arange(block.rows) * block.dt).max()


@pytest.mark.parametrize("fast_rows", [6, 61, 108, 280])
@pytest.mark.parametrize("step", [2, 6])
def test_a_faster_stretch_is_thinned_to_the_main_rate(tmp_path, step, fast_rows):
    log = stepping(tmp_path, (step, 150), (1, fast_rows), (step, 150))
    (block,) = log.blocks
    assert block.dt == step and error_s(block) <= step / 2
    assert log.notes[0].startswith(f"Rows come faster from {150 * step} s to {150 * step + fast_rows} s;")


def test_a_stretch_that_holds_most_of_the_rows_keeps_its_rate(tmp_path):
    log = stepping(tmp_path, (0.01, 500), (1, 299))
    assert layout(log) == [(0, 0.01, 500), (5, 1, 300)]
    assert log.notes == ("Rows come every 0.01 s from 0 s to 5 s, and are read so.",)


def test_a_long_slower_stretch_is_not_a_row_of_gaps(tmp_path):
    log = stepping(tmp_path, (1, 2000), (6, 60), (1, 999))
    assert layout(log) == [(0, 1, 2000), (2000, 6, 60), (2360, 1, 1000)]
    assert log.locate("a", 2012).timestamp == "2012"


def test_rows_that_come_early_now_and_then_keep_their_time(tmp_path):
    steps = np.random.default_rng(0).choice([5, 4, 3, 2, 1], 600, p=[0.72, 0.07, 0.07, 0.07, 0.07])
    (block,) = stepping(tmp_path, *((step, 1) for step in steps)).blocks
    assert block.dt == 5 and error_s(block) <= 2.5


def test_rows_that_were_held_up_and_come_in_a_burst_are_all_kept(tmp_path):
    log = stepping(tmp_path, (1, 200), (3.6, 1), (0.35, 4), (1, 200))
    assert (np.count_nonzero(~np.isnan(log.blocks[0].data)), log.notes) == (406, ())


def test_rows_at_random_times_are_refused(tmp_path):
    with pytest.raises(InputError, match="not evenly spaced"):
        stepping(tmp_path, *((step, 1) for step in np.random.default_rng(0).lognormal(0, 2, 2000)))
