import numpy as np
import pandas as pd
import pytest

from aeromon.stream.readers.detect import read_log
from aeromon.stream.readers.live import LiveLog

ROWS = np.arange(600)


@pytest.fixture
def path(tmp_path):
    """The command has every fifth row, and none from row 300 to 399. The load has every tenth."""
    is_commanded = (ROWS % 5 == 0) & (ROWS // 100 != 3)
    columns = {
        "time": ROWS / 50,
        "pos_cmd": np.where(is_commanded, ROWS, np.nan),
        "pos": ROWS + 0.5,
        "load": np.where(ROWS % 10 == 0, -ROWS, np.nan),
    }
    pd.DataFrame(columns).to_csv(tmp_path / "rig.csv", index=False)
    return tmp_path / "rig.csv"


def test_a_command_and_a_load_keep_their_last_reading_until_it_is_stale(path):
    log = read_log(path)
    (block,) = log.with_context()
    assert block.channels == ("pos", "pos_cmd", "load") and block.context == ("pos_cmd", "load")
    assert (block.data[:300, 1] == ROWS[:300] // 5 * 5).all() and np.isnan(block.data[320:400, 1]).all()
    assert (block.data[:, 2] == -(ROWS // 10 * 10)).all()
    assert "'pos_cmd', 'load'" in log.notes[-1]


def test_a_command_that_is_read_alone_keeps_its_own_rate(path):
    assert read_log(path, ["pos_cmd"]).blocks[0].dt == pytest.approx(0.1)


def test_a_growing_file_is_held_in_the_same_way(path):
    live, lines = LiveLog(path, "rig"), path.read_bytes().splitlines(keepends=True)[:301]
    blocks = [b for k in range(0, 301, 7) for b in live.feed(lines[k : k + 7], k / 50)] + live.finish()
    assert len(blocks) > 10 and {block.channels for block in blocks} == {("pos", "pos_cmd", "load")}
    (whole,) = read_log(path).with_context()
    np.testing.assert_array_equal(np.vstack([block.data for block in blocks]), whole.data[:300])
