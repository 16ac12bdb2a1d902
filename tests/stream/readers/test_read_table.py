"""DataFrames, arrays and Parquet files."""

from datetime import datetime

import numpy as np
import pandas as pd
import pytest

from aeromon.offline.labelled.takes import Keys, read_takes
from aeromon.stream.errors import InputError
from aeromon.stream.log import Origin
from aeromon.stream.readers import limits
from aeromon.stream.readers.detect import read_log, read_table
from tests.stream.logs import EGT, OIL, ROWS, layout

SECONDS = np.arange(ROWS) / 10
DATES = pd.date_range("2024-02-01 23:59:59", periods=ROWS, freq="100ms")


def frame():
    return pd.DataFrame({"EGT (°C)": EGT, "oil": OIL})


TIMED = {
    "seconds": lambda: frame().assign(time=SECONDS),
    "milliseconds": lambda: frame().assign(time_ms=np.arange(ROWS) * 100),
    "epoch nanoseconds": lambda: frame().assign(timestamp=DATES.as_unit("ns").astype("int64")),
    "text": lambda: frame().assign(time=DATES.strftime("%d/%m/%Y %H:%M:%S.%f")),
    "dates under any name": lambda: frame().assign(when=DATES),
    "date and time objects": lambda: frame().assign(date=DATES.date, time=DATES.time),
    "index of dates": lambda: frame().set_axis(DATES.tz_localize("+01:00")),
    "index of durations": lambda: frame().set_axis(DATES - DATES[0]),
    "named index": lambda: frame().set_axis(pd.Index(SECONDS, name="t")),
    "index and column": lambda: frame().assign(time=SECONDS).set_index("time", drop=False),
    "one level of an index": lambda: frame().assign(run="a", time=SECONDS).set_index(["run", "time"]),
    "newest first": lambda: frame().assign(time=SECONDS)[::-1],
    "nullable": lambda: frame().assign(time=SECONDS).convert_dtypes(),
    "arrow": lambda: frame().assign(time=DATES).convert_dtypes(dtype_backend="pyarrow"),
    "numbers as text": lambda: frame().assign(time=SECONDS).astype(str),
    "other columns": lambda: frame().assign(time=SECONDS, phase="climb", tags=[[1, 2]] * ROWS, none=None),
}


@pytest.mark.parametrize("how", TIMED)
def test_a_dataframe_and_its_parquet_file_give_the_same_block(tmp_path, how):
    table = TIMED[how]()
    table.to_parquet(tmp_path / "flight.csv")
    for log, kind in ((read_table(table), "table"), (read_log(tmp_path / "flight.csv"), "parquet")):
        assert (log.format, layout(log), log.channels) == (kind, [(0, 0.1, ROWS)], ("EGT (°C)", "oil"))
        np.testing.assert_array_equal(log.blocks[0].data, np.c_[EGT, OIL])
        assert log.locate("oil", 0.2).row == (ROWS - 2 if how == "newest first" else 3)
    pd.testing.assert_frame_equal(table, TIMED[how]())


def test_a_table_of_dates_gives_its_start_and_timestamps_on_its_own_clock():
    log = read_table(TIMED["index of dates"](), source="bench", channels=["egt*"])
    assert (log.started, log.blocks[0].source) == (datetime(2024, 2, 1, 23, 59, 59), "bench")
    assert (log.channels, log.locate(None, 1)) == (("EGT (°C)",), Origin(11, "2024-02-02 00:00:00"))


def test_a_table_is_cleaned_like_a_file():
    table = pd.DataFrame({"time": [*range(20), *range(50, 70)], "a": pd.array(range(40), "Int64")})
    table["b"], table["slow"] = [1.5, "ERR", *[2.5] * 38], [1, None] * 20
    table.loc[3, "a"] = pd.NA
    log = read_table(table)
    assert layout(log) == [(0, 1, 20), (0, 2, 10), (50, 1, 20), (50, 2, 10)]
    np.testing.assert_array_equal(log.blocks[0].data[:4], [[0, 1.5], [1, np.nan], [2, 2.5], [np.nan, 2.5]])


def test_an_array_is_timed_by_its_rate_and_shares_no_memory():
    array = np.c_[EGT, OIL].astype(np.float32)
    log = read_table(array, rate_hz=4, names=["T", "oil (psi)"])
    assert (layout(log), log.channels, log.blocks[0].units) == (
        [(0, 0.25, ROWS)],
        ("T", "oil (psi)"),
        ("", "psi"),
    )
    assert log.locate("T", 1) == Origin(5, None)
    assert (log.blocks[0].data == array).all() and not np.shares_memory(log.blocks[0].data, array)


def test_a_column_of_an_array_filled_at_its_own_rate_is_its_own_group():
    array = np.c_[EGT, np.where(np.arange(ROWS) % 4, np.nan, OIL)]
    assert layout(read_table(array, rate_hz=4)) == [(0, 0.25, ROWS), (0, 1, 10)]


@pytest.mark.parametrize("table", [EGT, list(EGT), pd.Series(EGT), np.ma.masked_array(EGT)])
def test_one_series_is_one_channel(table):
    (block,) = read_table(table, rate_hz=1).blocks
    assert (block.channels, block.data[:, 0].tolist()) == (("channel 1",), EGT.tolist())


@pytest.mark.parametrize(
    "table, options, cause",
    [
        (EGT, {}, "no column is a time.*rate_hz"),
        (frame(), {"rate_hz": 0}, "not a positive number"),
        (frame(), {"rate_hz": np.nan}, "not a positive number"),
        (frame(), {"rate_hz": 1, "names": ["a"]}, "1 names for 2 columns"),
        (frame(), {"rate_hz": 1, "names": ["a", "a"]}, "two columns are named 'a'"),
        (frame().assign(time=SECONDS), {"rate_hz": 1}, "rate_hz is 1, but its time gives 10 Hz"),
        (frame().assign(time=[*range(30), *["soon"] * 10]), {}, "row 31: 'soon'"),
        (np.zeros((2, 2, 2)), {"rate_hz": 1}, "3 dimensions"),
        (np.zeros((3, 5000)), {"rate_hz": 1}, "each column is a channel"),
        ([[1, 2], [3]], {"rate_hz": 1}, "not a DataFrame, nor an array"),
        (None, {"rate_hz": 1}, "not a DataFrame, nor an array"),
        (pd.DataFrame(), {}, "fewer than two rows"),
        (["a", "b"], {"rate_hz": 1}, "no column holds numbers"),
    ],
)
def test_what_is_not_a_log_is_refused_by_cause(table, options, cause):
    with pytest.raises(InputError, match=f"^table: .*{cause}"):
        read_table(table, **options)


def test_a_small_parquet_file_of_too_many_cells_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_TABLE_CELLS", 1000)
    pd.DataFrame({"time": range(600), "a": 0}).to_parquet(tmp_path / "a")
    with pytest.raises(InputError, match="limit of 1,000 cells"):
        read_log(tmp_path / "a")


def test_labelled_runs_come_apart_in_parquet_as_in_csv(tmp_path):
    table = frame().assign(time=np.tile(SECONDS[:20], 2), run=np.repeat([1, 2], 20))
    table.assign(label=np.repeat(["normal", "air"], 20)).to_parquet(tmp_path / "runs")
    takes = read_takes(tmp_path / "runs", Keys(labelled=True)).takes
    assert [(take.run, take.labels) for take in takes] == [
        ({"run": "1"}, ((0, "normal"),)),
        ({"run": "2"}, ((0, "air"),)),
    ]
