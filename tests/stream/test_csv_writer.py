import subprocess
import sys

import numpy as np
import pytest

from aeromon.stream.block import Block
from aeromon.stream.csv_writer import CSV, write_csv
from aeromon.stream.errors import InputError
from aeromon.stream.overwriting import require_writable
from aeromon.stream.readers.detect import read_log

SMALL = Block("a", 0.0, 0.1, ("x", "y"), np.float32([[0.1, np.nan], [2, 3], [4, 5], [6, 7]]))
SMALL_TEXT = "time,x,y\n0.0,0.1,\n0.1,2.0,3.0\n0.2,4.0,5.0\n0.3,6.0,7.0\n"


def test_the_file_is_a_plain_table_with_short_numbers(tmp_path):
    write_csv(SMALL, tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text() == SMALL_TEXT
    assert list(tmp_path.iterdir()) == [tmp_path / "a.csv"]


@pytest.mark.parametrize("t0, dt", [(0, 0.01), (1.76e9, 0.01), (0, 1 / 3), (0, 60)])
def test_any_float32_reads_back_exactly(tmp_path, t0, dt):
    data = np.random.default_rng(0).integers(0, 2**32, (30_000, 4), np.uint32).view(np.float32)
    data[np.isnan(data)] = np.nan
    data[5], data[6, :2], data[-1] = np.nan, (np.inf, -np.inf), np.nan
    names = ("Probe (°C)", 'a, "b"', "T", "x;y")
    write_csv(Block("a", t0, dt, names, data), tmp_path / "a.csv")
    require_writable(tmp_path / "a.csv", CSV)
    (block,) = read_log(tmp_path / "a.csv").blocks
    assert (block.channels, block.dt) == (names, dt)
    np.testing.assert_array_equal(block.data, data)


def test_rates_share_a_sparse_table_and_a_gap_has_no_rows(tmp_path):
    def block(t0, dt, name, *values):
        return Block("a", t0, dt, (name,), np.float32(values)[:, None])

    blocks = [block(0, 0.1, "x", 1, 2, 3, 4), block(0, 0.3, "y", 5, 6), block(9, 0.1, "x", 7)]
    write_csv(blocks, tmp_path / "a.csv")
    assert (
        tmp_path / "a.csv"
    ).read_text() == "time,x,y\n0.0,1.0,5.0\n0.1,2.0,\n0.2,3.0,\n0.3,4.0,6.0\n9.0,7.0,\n"


def test_names_like_formulas_stay_text_in_a_spreadsheet_and_read_back(tmp_path):
    names = ("=1+1", "+5V", "-5V", "@x", "'=quoted", "'plain")
    write_csv(Block("a", 0.0, 1.0, names, np.ones((3, 6), np.float32)), tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text().startswith("time,'=1+1,'+5V,'-5V,'@x,''=quoted,'plain\n")
    assert read_log(tmp_path / "a.csv").channels == names


def test_a_file_that_is_replaced_keeps_its_permissions(tmp_path):
    (tmp_path / "a.csv").touch(0o600)
    write_csv(SMALL, tmp_path / "a.csv")
    assert (tmp_path / "a.csv").stat().st_mode & 0o777 == 0o600


def test_a_path_that_cannot_be_written_is_refused_by_name(tmp_path):
    with pytest.raises(InputError, match=r"a\.csv: cannot write the CSV \(No such file"):
        write_csv(SMALL, tmp_path / "missing" / "a.csv")
    with pytest.raises(InputError, match="Is a directory"):
        write_csv(SMALL, tmp_path)


def test_a_link_is_written_through(tmp_path):
    (tmp_path / "link.csv").symlink_to(tmp_path / "a.csv")
    write_csv(SMALL, tmp_path / "link.csv")
    assert (tmp_path / "a.csv").read_text() == SMALL_TEXT


def test_a_write_that_fails_halfway_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("old")
    code = """
import resource, sys, numpy as np
from aeromon.stream.block import Block
from aeromon.stream.csv_writer import write_csv
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
write_csv(Block("a", 0.0, 1.0, ("x",), np.ones((5000, 1), np.float32)), sys.argv[1])
"""
    result = subprocess.run([sys.executable, "-c", code, path], capture_output=True, text=True)
    assert "InputError" in result.stderr and "File too large" in result.stderr
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


@pytest.mark.parametrize(
    "content",
    [
        b"#airframe_info,log_version=1\nDate,Time,RPM\n",
        b"time,RPM\n0,2400\n1,2410\n",
        b"time,RPM\n0.00,2400.50\n",
        b"time,RPM\n2025-05-01 10:00:00,2400.5\n",
        b"time,RPM,note\n0.0,2400.5,\n1.0,2400.5,rough\n",
        b"\xfd7zXZ\x00",
    ],
)
def test_a_file_that_we_did_not_write_is_not_to_be_replaced(tmp_path, content):
    (tmp_path / "a.csv").write_bytes(content)
    with pytest.raises(InputError, match=r"a\.csv: holds something else.*--force"):
        write_csv(SMALL, tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_bytes() == content
