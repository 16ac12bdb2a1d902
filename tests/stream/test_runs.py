"""Runs in one file, with a clock that restarts for each."""

import numpy as np
import pytest

from aeromon.edge.catalog import Catalog
from aeromon.edge.events import Verdict
from aeromon.edge.monitor import Monitor
from aeromon.stream.csv_writer import write_csv
from aeromon.stream.readers.detect import read_log, read_table
from tests.stream.logs import read, text_of, timed
from tests.stream.readers.test_live_log import fed, lines_of

THREE_RUNS = np.r_[np.arange(40), np.arange(25), np.arange(30)] / 10


def begun(blocks):
    return [round(block.t0, 6) for block in blocks if block.after_gap]


@pytest.mark.parametrize(
    ("times", "runs"),
    [
        (THREE_RUNS, [4, 6.5]),
        (THREE_RUNS + 500, [4, 6.5]),
        (np.r_[np.arange(40), 0, np.arange(41, 80)] / 10, []),  # a stray stamp
        (np.r_[np.arange(60), np.arange(40, 80)] / 10, []),  # the clock was put back
    ],
)
def test_a_file_and_its_rows_as_they_come_have_the_same_runs(tmp_path, times, runs):
    blocks = read(tmp_path, timed(times)).with_context()
    assert (begun(blocks), sum(block.rows for block in blocks)) == (runs, len(times))
    assert begun(fed(lines_of(text_of(timed(times))))) == runs


def test_runs_outlast_being_written(tmp_path):
    write_csv(read(tmp_path, timed(THREE_RUNS)).with_context(), tmp_path / "again.csv")
    assert read_log(tmp_path / "again.csv").restarts == (4, 6.5)


def test_no_window_reaches_from_one_run_into_the_next():
    def judged_s(times):
        table = np.c_[times, np.random.default_rng(0).normal(50, 0.2, (1200, 2))]
        events = Monitor(Catalog()).feed(*read_table(table, names=["time", "a", "b"]).with_context())
        return [e.t for e in events if isinstance(e, Verdict) and "normal" in e.classes and 600 <= e.t < 620]

    assert judged_s(np.arange(1200))
    assert not judged_s(np.arange(1200) % 600)
