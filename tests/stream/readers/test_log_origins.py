"""A sample can be found again in its file, and a flight has a date."""

import pickle
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest

from aeromon.stream.log import Log, Origin
from tests.stream.logs import avidyne_rows, clock, g3x_rows, g1000_rows, ntsb_rows, read, text_of, timed
from tests.stream.readers.test_read_log import dashlink

CLOCKS = {
    "steady": np.arange(300),
    "steps back": np.r_[np.arange(100), np.arange(200) + 40],
    "gap": np.r_[np.arange(100), np.arange(200) + 500],
    "lost rows": np.delete(np.arange(300), [7, 50, 51, 200]),
    "newest first": np.arange(300)[::-1],
}


@pytest.mark.parametrize("kind", CLOCKS)
def test_every_sample_is_located_on_its_own_line(tmp_path, kind):
    lines = [["A title"], [], ["time", "probe"]]
    for i, tick in enumerate(CLOCKS[kind]):
        lines += [[]] * (i % 37 == 5)
        lines.append([f"{1000 + tick / 10:.3f}", len(lines) + 1])
    log = pickle.loads(pickle.dumps(read(tmp_path, lines)))
    found = [
        (log.locate("probe", block.t0 + (i + 0.3) * block.dt), int(line))
        for block in log.blocks
        for i, line in enumerate(block.data[:, 0])
        if not np.isnan(line)
    ]
    assert len(found) == len(CLOCKS[kind])
    assert all(origin == Origin(line, lines[line - 1][0]) for origin, line in found)


def test_a_time_within_a_gap_or_outside_the_log_gives_the_nearest_sample(tmp_path):
    log = read(tmp_path, timed([*range(20), *range(100, 120)]))
    assert [log.locate(None, t).timestamp for t in (-5, 50, 70, 999)] == ["0", "19", "100", "119"]


def test_a_garmin_gives_its_own_clock_though_that_stepped_back(tmp_path):
    log = read(tmp_path, g3x_rows([*range(1000, 1030), *range(844, 1100)]))
    assert log.locate("EGT1 (deg F)", 30) == Origin(34, f"2024-03-04 {clock(844)}")


def test_the_time_is_given_as_written(tmp_path):
    assert read(tmp_path, "time;a\n0,10;1,5\n0,20;2,5\n").locate("a", 0.1) == Origin(3, "0,20")
    times = [1_760_000_000_000_000_001 + i * 10**7 for i in range(9)]
    assert read(tmp_path, timed(times)).locate("probe", 0.02) == Origin(4, str(times[2]))


def test_lines_within_a_quoted_cell_are_counted(tmp_path):
    log = read(tmp_path, 'time,a,note\n0,1,"two\nlines"\n1,2,\n2,3,\n')
    assert [log.locate("a", t) for t in (0, 1)] == [Origin(2, "0"), Origin(4, "1")]


def test_a_mat_file_counts_each_channels_samples(tmp_path):
    log = read(tmp_path, dashlink())
    assert (log.locate("N1_1", 2), log.locate("OIP_1", 2)) == (Origin(9, None), Origin(3, None))


def test_a_log_without_origins_says_so():
    assert Log(Path("a"), "csv", ()).locate("a", 1) == Origin(None, None)


def test_a_steady_log_keeps_no_row_numbers_but_its_first_and_last(tmp_path):
    (trail,) = read(tmp_path, timed(np.arange(5000) / 100)).origins.trails
    assert trail.rows.tolist() == [2, 5001]


@pytest.mark.parametrize(
    "date, day",
    [
        ("2024-03-04T", (2024, 3, 4)),
        ("23/06/2021 ", (2021, 6, 23)),
        ("6/23/21 ", (2021, 6, 23)),
        ("03/03/2024 ", (2024, 3, 3)),
        ("04.03.2024 ", (2024, 3, 4)),
        ("4 Mar 2024 ", (2024, 3, 4)),
        ("04/03/2024 ", None),
        ("1970-01-01 ", None),
        ("", None),
    ],
)
def test_the_start_is_given_only_where_the_date_leaves_no_doubt(tmp_path, date, day):
    log = read(tmp_path, timed(f"{date}12:30:0{i}+02:00" for i in range(5, 9)))
    assert log.started == (day and datetime(*day, 12, 30, 5))


def test_each_format_gives_its_start(tmp_path):
    booting = g3x_rows(range(100, 200))
    for row in booting[3:8]:
        row[:3] = ["", "", ""]
    for rows, started in (
        (g1000_rows(), datetime(2022, 4, 7)),
        (booting, datetime(2024, 3, 4, 0, 1, 40)),
        (avidyne_rows(), datetime(2012, 3, 4, 12)),
        (timed([1_700_000_000_000, 1_700_000_001_000]), datetime(2023, 11, 14, 22, 13, 20)),
        (timed(range(10**9, 10**9 + 9000, 1000), "time (us)"), None),
        (
            [["Date", "Time", "a"], *(["x", f"2024-02-02 00:00:0{i}", i] for i in range(3))],
            datetime(2024, 2, 2),
        ),
        (ntsb_rows(), None),  # the accident's date need not be this flight's
    ):
        assert read(tmp_path, text_of(rows)).started == started
