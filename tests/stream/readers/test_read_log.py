"""Formats, the choice of channels, refusals and limits."""

import gzip
import io
import json
import lzma
import subprocess
import sys

import numpy as np
import pytest
from scipy.io import savemat

from aeromon.stream.errors import InputError
from aeromon.stream.readers import limits
from aeromon.stream.readers.detect import read_log
from aeromon.stream.readers.tables.body import Body
from aeromon.stream.readers.tables.lines import Row
from tests.stream.logs import (
    avidyne_rows,
    g3x_rows,
    g1000_rows,
    layout,
    ntsb_rows,
    plain_rows,
    read,
    save,
    text_of,
    workbook,
    zipped,
)


def mat(variables, packed=True):
    buffer = io.BytesIO()
    savemat(buffer, variables, do_compression=packed)
    return buffer.getvalue()


def retyped_mat(kind):
    """Its samples are an element of this type, which SciPy takes on trust."""
    content = mat({"N1_1": {"data": np.arange(8.0), "Rate": 4}}, packed=False)
    return content.replace(bytes([9, 0, 0, 0, 64]), bytes([kind, 0, 0, 0, 64]))


def dashlink(seconds=10):
    def parameter(rate, unit):
        return {"data": np.arange(seconds * rate)[:, None], "Rate": rate, "Units": unit}

    return mat({"OIP_1": parameter(1, "PSI"), "N1_1": parameter(4, "%RPM"), "FQTY_1": parameter(1, "")})


def test_dashlink_is_known_by_content_and_each_rate_is_a_group(tmp_path):
    log = read(tmp_path, dashlink())
    assert (log.format, layout(log), log.duration_s) == ("dashlink", [(0, 0.25, 40), (0, 1, 10)], 9.75)
    assert [(b.source, b.channels, b.units) for b in log.blocks] == [
        ("flight.csv", ("N1_1",), ("%RPM",)),
        ("flight.csv", ("OIP_1",), ("PSI",)),
    ]
    assert log.blocks[0].data.dtype == np.float32
    assert log.blocks[0].data[:, 0].tolist() == list(range(40))


def test_globs_choose_among_all_numeric_channels_in_any_case(tmp_path):
    log = read(tmp_path, g3x_rows(), ["egt*", "VOLTS ?"])
    assert log.channels == ("Volts M", "EGT1 (deg F)")
    assert log.monitored == ("EGT1 (deg F)", "Oil Press (PSI)")


def test_an_exact_name_matches_though_it_looks_like_a_glob(tmp_path):
    assert read(tmp_path, "time,x [m],x m\n0,1,2\n1,1,2\n", ["x [m]"]).channels == ("x [m]",)


def test_a_glob_that_matches_nothing_is_refused_with_the_names_there_are(tmp_path):
    with pytest.raises(InputError, match=r"flight\.csv: no channel matches 'CHT\*'; it has 'EGT"):
        read(tmp_path, plain_rows(), ["oil", "CHT*"])


def test_a_recorder_log_without_engine_samples_opens_only_by_choice(tmp_path):
    rows = [row[:6] for row in g3x_rows()]
    with pytest.raises(InputError, match="no engine channel has a sample"):
        read(tmp_path, rows)
    assert read(tmp_path, rows, ["*"]).channels == ("Volts M", "Main Fuel Qty (gal)")


REFUSED = {
    "empty": (b"", "is empty"),
    "blank": (" \n\n,,\n", "is empty"),
    "empty archive": (gzip.compress(b""), "is empty"),
    "header only": ("time,a,b\n", "no rows of data"),
    "garmin header only": (g3x_rows()[:3], "no rows of data"),
    "avidyne header only": ([["Avidyne Engine Data Log; ID: 5.0"], *avidyne_rows()[1:3]], "no rows of data"),
    "ntsb header only": (ntsb_rows()[:7], "no rows of data"),
    "garmin without its time": ([row[:1] + row[2:] for row in g1000_rows()], "names no 'Lcl Time'"),
    "one row": ("time,a\n0,1\n", "fewer than two rows"),
    "no header": ("0,1\n1,2\n", "no header has a 'time' column"),
    "no time": ("a,b\n0,1\n1,2\n", "no header has a 'time' column"),
    "no numbers": ("time,a\n0,x\n1,y\n", "no column but 'time' holds numbers"),
    "one name twice": ("time,a,a\n0,1,2\n1,1,2\n", "two columns are named 'a'"),
    "bare decimal commas": ("time,a\n0,0,1,5\n0,1,2,5\n", "line 2 has more cells than the 2"),
    "long form": ("time,sensor,value\n0,a,1\n0,b,9\n1,a,1\n1,b,9\n", "a row for each 'sensor'"),
    "pdf": (b"%PDF-1.7\n1 0 obj\n", "a PDF"),
    "two logs in a zip": (zipped({"a.csv": "time,a", "b.csv": "time,a"}), "a zip archive of 2 files"),
    "cut workbook": (workbook(plain_rows())[:-30], "damaged or cut short"),
    "damaged workbook": (zipped({"xl/workbook.xml": "<a"}), "not a workbook, or a damaged one"),
    "empty workbook": (workbook([]), "the workbook is empty"),
    "other office document": (b"\xd0\xcf\x11\xe0" + bytes(600), "not a workbook"),
    "cut parquet": (b"PAR1\x15" + bytes(50), "Parquet file is damaged or cut short"),
    "avidyne placeholders only": (avidyne_rows()[:5], "too short"),
    "binary": (np.random.default_rng(0).bytes(5000), "binary data"),
    "json": (json.dumps([{"time": i, "a": 1.5} for i in range(9)], indent=1), "not a log"),
    "json lines": ("".join(json.dumps({"time": i, "a": 1.5}) + "\n" for i in range(9)), "not a log"),
    "prose": ("Once upon a time there were\n3 pilots and 2 engines.\nThe end.\n", "not a log"),
    "other mat": (mat({"x": np.eye(3)}), "not DASHlink's"),
    "mat without a rate": (mat({"N1_1": {"data": [1, 2], "Rate": 0}}), "Rate of 'N1_1'"),
    "cut mat": (dashlink()[:-30], "damaged or cut short"),
    "mat with samples of no type": (retyped_mat(0), "type 0 is out of place"),
    "mat with a matrix for samples": (retyped_mat(14), "type 14 is out of place"),
    "cut xz": (lzma.compress(text_of(plain_rows()).encode())[:20], "damaged or cut short"),
    "damaged gzip": (b"\x1f\x8b" + bytes(50), "damaged or cut short"),
}


@pytest.mark.parametrize("what", REFUSED)
def test_what_is_not_a_readable_log_is_refused_by_name_and_cause(tmp_path, what):
    content, cause = REFUSED[what]
    with pytest.raises(InputError, match=rf"flight\.csv: .*{cause}"):
        read(tmp_path, content)


def test_a_missing_file_and_a_directory_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"gone\.csv: no such file"):
        read_log(tmp_path / "gone.csv")
    with pytest.raises(InputError, match="a directory"):
        read_log(tmp_path)


@pytest.mark.parametrize(
    "content",
    [
        b"0" * (2 << 20),
        gzip.compress(b"0" * (2 << 20)),
        dashlink(40_000),
        zipped({"a.csv": "0" * (2 << 20)}),
        zipped({"xl/workbook.xml": "0" * (2 << 20)}),
    ],
    ids=["text", "gz", "mat", "zip", "xlsx"],
)
def test_the_size_limit_holds_for_what_a_file_unpacks_to(tmp_path, monkeypatch, content):
    monkeypatch.setattr(limits, "MAX_BYTES", 1 << 20)
    monkeypatch.setattr(limits, "MAX_TEXT_BYTES", 1 << 20)
    with pytest.raises(InputError, match="limit of 1 MiB"):
        read(tmp_path, content)


def test_columns_are_read_up_to_the_limit_and_refused_beyond(tmp_path):
    def wide(columns):
        return [["time", *(f"c{i}" for i in range(1, columns))], [0] * columns, [1] * columns]

    assert len(read(tmp_path, wide(limits.MAX_COLUMNS)).channels) == limits.MAX_COLUMNS - 1
    with pytest.raises(InputError, match="4097 columns; the limit is 4096"):
        read(tmp_path, wide(limits.MAX_COLUMNS + 1))


def test_a_small_file_of_very_many_empty_cells_is_refused(tmp_path):
    with pytest.raises(InputError, match="limit of 1,000,000,000 cells"):
        read(tmp_path, "time" + ",a" * 4000 + "\n" + "1,2\n" * 260_000)


def test_a_log_cut_at_any_byte_is_read_or_refused(tmp_path):
    text = text_of(g3x_rows(range(3)))
    for end in range(0, len(text), 3):
        try:
            log = read_log(save(tmp_path, text[:end]))
        except InputError:
            continue
        egt = log.blocks[0].data[:, 0]
        assert set(egt[~np.isnan(egt)].tolist()) <= {1200.25, 1203.25, 1206.25}, text[:end]


def test_importing_the_readers_loads_no_heavy_library():
    heavy = {"pandas", "scipy", "pyarrow", "python_calamine"}
    code = f"import sys, aeromon.stream.readers.detect; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(
    "name, kind, channels, duration_s",
    [
        ("garmin-g3x/log_20240314_123311.csv.xz", "g3x", 18, 7807),
        ("garmin-g3x/log_20240617_100232.csv.xz", "g3x", 18, 2368),
        ("garmin-g3x/log_20230731_112125.csv", "g3x", 18, 326),
        ("garmin-g1000/log_210623_141501.csv.xz", "g1000", 19, 4682),
        ("garmin-g1000/log_220417_135002.csv.xz", "g1000", 19, 5013),
        ("garmin-g1000/log_220825_142831.csv.xz", "g1000", 19, 3532),
        ("ntsb/g650.csv.xz", "ntsb", 14, 35),
        ("cranfield-ema/normal.csv.xz", "csv", 2, 1944),
    ],
)
def test_a_real_log_is_one_block_of_its_true_length(recordings, name, kind, channels, duration_s):
    log = read_log(recordings / name)
    assert (log.format, len(log.blocks), len(log.channels)) == (kind, 1, channels)
    assert log.duration_s == pytest.approx(duration_s, abs=0.9)


def test_the_regional_jets_oil_pressure_drops_out_at_the_known_times(recordings):
    fast, slow = read_log(recordings / "dashlink/regional-jet.mat").blocks
    assert (fast.dt, fast.data.shape, slow.dt, slow.data.shape) == (0.25, (26240, 20), 1, (6560, 8))
    oil = slow.data[:, slow.channels.index("OIP_1")]
    assert (oil[[1417, 1430, 2522]] == 0).all() and (oil[[1416, 1431, 2521]] > 20).all()


def test_numbers_that_are_kept_as_written_stay_so_in_every_batch():
    body = Body(",", ".", Row(1, 0, ("run", "a")), 2, text=[0])
    codes, words = body.table([b"01,5\n", b"02,6\n", b"03,7\n"]).words(0)
    assert [words[code] for code in codes] == ["01", "02", "03"]
