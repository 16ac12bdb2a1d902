"""Rows are placed in time whatever the clock did."""

from datetime import datetime, timedelta

import numpy as np
import pytest

from aeromon.stream.errors import InputError
from tests.stream.logs import clock, g3x_rows, layout, read, timed

EPOCH = 1_760_000_000
NOON = 43200


def rows_of(log):
    return np.concatenate([block.data[:, 0] for block in log.blocks])


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("rows", [200, 6000])
@pytest.mark.parametrize("noise", ["uniform", "normal", "late"])
def test_jittered_epoch_times_give_the_clean_rate_and_rows_in_file_order(tmp_path, seed, rows, noise):
    rng = np.random.default_rng(seed)
    jitter = {
        "uniform": rng.uniform(-0.02, 0.02, rows),
        "normal": rng.normal(0, 0.01, rows),
        "late": rng.exponential(0.002, rows),
    }[noise]
    log = read(tmp_path, timed(EPOCH + np.arange(rows) * 0.01 + jitter))
    assert layout(log) == [(0, 0.01, rows)]
    np.testing.assert_array_equal(rows_of(log), np.arange(rows))


@pytest.mark.parametrize("rate, digits", [(30, 2), (64, 2), (80, 2), (128, 3), (3, 1), (10, 0), (100, 0)])
def test_rounded_times_give_the_true_rate(tmp_path, rate, digits):
    assert layout(read(tmp_path, timed(np.round(np.arange(3000) / rate, digits)))) == [(0, 1 / rate, 3000)]


def test_times_kept_in_single_precision_give_the_true_rate(tmp_path):
    times = (50_000 + np.arange(3000) * 0.01).astype(np.float32)
    assert layout(read(tmp_path, timed(times))) == [(0, 0.01, 3000)]


@pytest.mark.parametrize("jitter_s", [0, 0.02])
def test_a_real_gap_starts_a_new_block(tmp_path, jitter_s):
    times = np.r_[np.arange(1000), np.arange(1500, 2500)] * 0.01
    first, second = read(
        tmp_path, timed(times + np.random.default_rng(0).uniform(-1, 1, 2000) * jitter_s)
    ).blocks
    assert (first.t0, first.dt, first.rows, second.dt, second.rows) == (0, 0.01, 1000, 0.01, 1000)
    assert second.t0 == pytest.approx(15, abs=0.011)


@pytest.mark.parametrize("jitter_s", [0, 0.003])
def test_rows_missing_here_and_there_become_nan_rows(tmp_path, jitter_s):
    rng = np.random.default_rng(0)
    kept = rng.random(2000) > 0.08
    kept[[0, -1]] = True
    log = read(tmp_path, timed(np.flatnonzero(kept) / 50 + rng.uniform(-1, 1, kept.sum()) * jitter_s))
    assert layout(log) == [(0, 0.02, 2000)]
    np.testing.assert_array_equal(~np.isnan(rows_of(log)), kept)


def test_a_logger_that_sleeps_between_rows_gives_one_block_of_the_true_length(tmp_path):
    steps = 0.01 + np.random.default_rng(0).exponential(0.002, 20_000)
    (block,) = read(tmp_path, timed(steps.cumsum())).blocks
    assert block.end_s == pytest.approx(steps.sum(), rel=0.005)
    assert np.count_nonzero(~np.isnan(block.data)) == len(steps) > 0.98 * block.rows


def test_a_clock_that_is_set_after_starting_in_1970_leaves_no_gap(tmp_path):
    assert layout(read(tmp_path, timed([0, 1, 2, *range(EPOCH, EPOCH + 50)]))) == [(0, 1, 53)]


def test_time_runs_on_across_a_clock_that_restarts(tmp_path):
    assert layout(read(tmp_path, timed(np.tile(np.arange(20) * 0.04, 10)))) == [(0, 0.04, 200)]


@pytest.mark.parametrize("stray", [0, 1e6])
def test_one_stray_stamp_moves_nothing(tmp_path, stray):
    times = 100 + np.arange(200) / 10
    times[70] = stray
    assert layout(read(tmp_path, timed(times))) == [(0, 0.1, 200)]


def test_a_table_sorted_newest_first_is_read_oldest_first(tmp_path):
    assert rows_of(read(tmp_path, timed([4, 3, 2, 1]))).tolist() == [3, 2, 1, 0]


@pytest.mark.parametrize(
    "heading, start, step",
    [
        ("time (ms)", 0, 10),
        ("Time_ms", 0, 10),
        ("timeMs", 0, 10),
        ("millis", 5, 10),
        ("t [µs]", 0, 10**4),
        ("time_ns", 0, 10**7),
        ("Time (min)", 0, 0.01 / 60),
        ("time (days)", 45000, 0.01 / 86400),
        ("timestamp", EPOCH * 10**3, 10),
        ("time", EPOCH * 10**6, 10**4),
        ("time", EPOCH * 10**9, 10**7),
    ],
)
def test_time_in_other_units_is_converted(tmp_path, heading, start, step):
    assert layout(read(tmp_path, timed([start + i * step for i in range(50)], heading))) == [(0, 0.01, 50)]


def test_a_units_row_gives_the_unit_of_time(tmp_path):
    assert layout(read(tmp_path, "time,a\nms,V\n0,1\n10,2\n20,3\n")) == [(0, 0.01, 3)]


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%dT%H:%M:%S",
        "%Y-%m-%d %H:%M:%S.%fZ",
        "%Y-%m-%dT%H:%M:%S-03:30",
        "%d/%m/%Y %H:%M:%S",
        "%m/%d/%y %I:%M:%S %p",
        "%d.%m.%y %H.%M.%S",
        "%d %b %Y %H:%M:%S",
        "%a %b %d %H:%M:%S %Y",
        "%H:%M:%S",
        "%I:%M:%S %p",
        "%M:%S.0",
    ],
)
def test_dates_and_clock_times_run_through_midnight(tmp_path, spelling):
    start = datetime(2024, 2, 1, 23, 59, 30)
    times = [(start + timedelta(seconds=2 * i)).strftime(spelling) for i in range(40)]
    assert layout(read(tmp_path, timed(times))) == [(0, 2, 40)]


def test_a_clock_written_without_colons_has_no_gap_each_minute(tmp_path):
    assert layout(read(tmp_path, timed([clock(i).replace(":", "") for i in range(-100, 100)]))) == [
        (0, 1, 200)
    ]


def test_a_date_column_shows_a_pause_of_a_whole_day(tmp_path):
    rows = [[f"0{1 + i // 20}/02/2024", clock(NOON + i), i] for i in range(40)]
    log = read(tmp_path, [["Date", "Time", "a"], *rows])
    assert (log.channels, layout(log)) == (("a",), [(0, 1, 20), (86420, 1, 20)])


def test_a_change_of_time_zone_is_no_gap(tmp_path):
    times = [f"2024-03-31T01:59:{s}+01:00" for s in (58, 59)] + ["2024-03-31T03:00:00+02:00"]
    assert layout(read(tmp_path, timed(times))) == [(0, 1, 3)]


@pytest.mark.parametrize(
    "times, cause",
    [
        (range(0, 500, 10), r"steps by 10 and has no unit.*'time \(ms\)'"),
        (45000 + np.arange(50) / 86400, "has no unit"),
        (0.5 + np.arange(50) * 6 / 86400, "has no unit"),
        ([5] * 50, "never advances"),
        (
            [f"12:{i:02}" for i in range(50)],
            "line 2: '12:00' may be hours and minutes or minutes and seconds",
        ),
        ([*range(40), *["soon"] * 10], "line 42: 'soon' in 'time' is not a time"),
        (np.random.default_rng(0).permutation(2000) / 100, "not evenly spaced"),
        (np.geomspace(0.01, 100, 500), "not evenly spaced"),
    ],
)
def test_times_that_cannot_be_trusted_are_refused_by_cause(tmp_path, times, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, timed(times))


def test_columns_filled_at_their_own_rate_are_their_own_group(tmp_path):
    rows = [
        [i / 10, i, i if i % 5 == 0 else "", i if i % 5 == 2 else "", i if i % 10 == 3 else ""]
        for i in range(100)
    ]
    rows[20][2] = ""
    log = read(tmp_path, [["time", "fast", "a", "b", "slow"], *rows])
    assert layout(log) == [(0, 0.1, 100), (0, 0.5, 20), (0.3, 1, 10)]
    assert [block.channels for block in log.blocks] == [("fast",), ("a", "b"), ("slow",)]
    expected = np.c_[np.arange(0.0, 100, 5), np.arange(2, 100, 5)]
    expected[4, 0] = np.nan
    np.testing.assert_array_equal(log.blocks[1].data, expected)


@pytest.mark.parametrize("fast, slow", [(10, 4), (10, 8), (16, 1), (5, 3)])
def test_two_rates_merged_on_their_joint_times_come_apart(tmp_path, fast, slow):
    a, b = ({round(i / rate, 4): i for i in range(30 * rate)} for rate in (fast, slow))
    log = read(tmp_path, [["time", "a", "b"], *([t, a.get(t, ""), b.get(t, "")] for t in sorted(a | b))])
    assert layout(log) == [(0, 1 / fast, 30 * fast), (0, 1 / slow, 30 * slow)]
    assert rows_of(log).tolist() == [*a.values(), *b.values()]


def test_a_rate_that_does_not_divide_the_grid_is_its_own_group(tmp_path):
    ticks = {round(i * 2.5 + 0.01): i for i in range(120)}
    log = read(tmp_path, [["time", "a", "b"], *([i / 10, i, ticks.get(i, "")] for i in range(300))])
    assert layout(log) == [(0, 0.1, 300), (0, 0.25, 120)]


def test_rows_of_a_slow_channel_between_the_ticks_of_a_fast_one_are_not_the_fast_ones(tmp_path):
    rows = sorted([[i / 50, i, ""] for i in range(1000)] + [[i + 0.01, "", i] for i in range(20)])
    log = read(tmp_path, [["time", "fast", "slow"], *rows])
    assert layout(log) == [(0, 0.02, 1000), (0.01, 1, 20)]
    assert rows_of(log).tolist() == [*range(1000), *range(20)]


def test_midnight_written_as_a_date_alone_is_a_time(tmp_path):
    log = read(tmp_path, timed(["2024-02-01 23:59:59", "2024-02-02", "2024-02-02 00:00:01"]))
    assert rows_of(log).tolist() == [0, 1, 2]


def test_a_channel_that_drops_out_or_dies_keeps_its_rate(tmp_path):
    lost = np.random.default_rng(0).random(300) < 0.7
    rows = [[i / 10, i, "" if lost[i] else i, i if i < 30 else ""] for i in range(300)]
    assert layout(read(tmp_path, [["time", "a", "flaky", "dead"], *rows])) == [(0, 0.1, 300)]


@pytest.mark.parametrize(
    "steps",
    [
        {50: 0, 51: 2, 90: 2, 120: 0},
        {30: -186},
        {100: -7, 102: 9},
        {100: 0, 101: 0, 102: 0, 103: 0, 104: 0, 105: 0, 106: 7},
    ],
    ids=["repeats and skips", "steps back", "steps back and returns", "stalls and catches up"],
)
@pytest.mark.parametrize("start", [NOON, 86400 - 80], ids=["noon", "midnight"])
def test_garmin_time_counts_rows(tmp_path, steps, start):
    seconds = start + np.cumsum([steps.get(i, 1) for i in range(300)])
    assert layout(read(tmp_path, g3x_rows(seconds))) == [(0, 1, 300)]


def test_a_garmin_log_breaks_where_the_recorder_paused(tmp_path):
    log = read(tmp_path, g3x_rows([*range(100), *range(160, 260)]))
    assert (layout(log), log.duration_s, log.gaps(1)) == ([(0, 1, 100), (160, 1, 100)], 259, [(100, 160)])


def test_a_garmin_that_changes_time_zone_has_no_gap(tmp_path):
    rows = g3x_rows([*range(100), *range(3700, 3800)])
    for row in rows[103:]:
        row[2] = "+02:00"
    assert layout(read(tmp_path, rows)) == [(0, 1, 200)]


def test_a_garmin_that_writes_slower_than_its_clock_keeps_true_time(tmp_path):
    assert layout(read(tmp_path, g3x_rows(np.arange(1000) * 1.1))) == [(0, 1.1, 1000)]


def test_garmin_rows_before_the_clock_is_set_count_if_they_have_engine_readings(tmp_path):
    rows = g3x_rows()
    for row in rows[3:8]:
        row[:3] = ["", "", ""]
    rows[3][6:8] = ["", ""]
    assert layout(read(tmp_path, rows)) == [(0, 1, 39)]


def test_a_slow_garmin_shows_a_gap_where_it_was_keeping_up(tmp_path):
    steps = np.ones(1500, int)
    steps[300::8], steps[150] = 2, 9
    before, after = read(tmp_path, g3x_rows(43200 + steps.cumsum())).blocks
    assert (before.rows, after.rows) == (150, 1350)
    assert after.t0 - 149 * before.dt == pytest.approx(9, abs=0.6)
