"""A Garmin log of several power-ups is several flights, and a clock that only jumps splits none."""

import numpy as np
import pytest

from aeromon.stream.errors import InputError
from aeromon.stream.readers.detect import LogFile, read_log, read_logs
from aeromon.stream.readers.recording import Recordings, Unreadable
from aeromon.stream.readers.registry import Format
from tests.stream.logs import cells_of, g3x_rows, layout, save

NOON = 43200


def two_runs(jump_s, blank=0, header=False, cooled=False, date="2024-03-04"):
    """Two runs of 100 rows, with the clock shifted between them."""
    rows = g3x_rows([*range(NOON, NOON + 100), *range(NOON + 100 + jump_s, NOON + 200 + jump_s)])
    for i, row in enumerate(rows[103:]):
        row[0] = date
        row[6:8] = ["", ""] if i < blank else rows[3 + i][6:8] if cooled else row[6:8]
    return rows[:103] + rows[:3] * header + rows[103:]


@pytest.mark.parametrize(
    "rows",
    [
        two_runs(300, blank=12),
        two_runs(-3000, blank=12),
        two_runs(300, header=True),
        two_runs(7200, cooled=True),
        two_runs(0, cooled=True, date="2024-03-11"),
    ],
)
def test_a_jump_of_the_clock_after_which_the_readings_begin_anew_is_another_flight(tmp_path, rows):
    first, second = read_logs(path := save(tmp_path, rows))
    assert layout(first) == layout(second) == [(0, 1, 100)] and (first.flight, second.flight) == (1, 2)
    assert f"{second.started:%Y-%m-%d,%H:%M:%S}" == ",".join(rows[-100][:2])
    assert second.locate(None, 99).row == len(rows)
    assert read_log(path, flight=2).started == second.started


@pytest.mark.parametrize(
    "rows",
    [
        two_runs(7200),
        two_runs(-186),
        two_runs(0, blank=12),
        two_runs(0, header=True),
        two_runs(300, cooled=True),
        two_runs(0, date="2024-03-11"),
    ],
)
def test_a_jump_alone_or_lost_readings_alone_split_nothing(tmp_path, rows):
    assert len(read_logs(save(tmp_path, rows))) == 1


def test_without_a_flight_the_whole_file_is_one_log_with_a_gap(tmp_path):
    log = read_log(path := save(tmp_path, two_runs(300, blank=12)))
    assert layout(log) == [(0, 1, 100), (400, 1, 100)]
    assert [log.locate(None, t).row for t in (99, 400)] == [103, 104]
    with pytest.raises(InputError, match="no flight 3, only 1, 2"):
        read_log(path, flight=3)


def test_a_probe_that_is_blank_on_one_flight_is_unread_on_that_one(tmp_path):
    rows = two_runs(300, blank=12)
    for row in rows[103:]:
        row[7] = ""
    unread = [{channel.name for channel in log.unread} for log in read_logs(save(tmp_path, rows))]
    assert unread[1] - unread[0] == {"Oil Press (PSI)"}


def test_a_flight_is_decoded_only_when_asked_for_and_a_bad_one_costs_no_other(tmp_path, monkeypatch, caplog):
    path, decoded = save(tmp_path, g3x_rows()), []
    (recording,) = LogFile.open(path)._flights

    def decode(place):
        decoded.append(place)
        if place == 1:
            raise Unreadable("damaged")
        return recording

    lazy = Format("lazy", lambda _: True, lambda _: Recordings((7, 8, 9), decode))
    monkeypatch.setattr("aeromon.stream.readers.detect.FORMATS", (lazy,))
    assert read_log(path, flight=9).flight == 9 and decoded == [2]
    assert [log.flight for log in read_logs(path)] == [7, 9] and "flight 8: damaged" in caplog.text
    with pytest.raises(InputError, match="flight 8: damaged"):
        read_log(path, flight=8)


def test_a_g5_has_no_engine_channel(tmp_path):
    rows = cells_of(
        '#info,log_version="1.00"',
        "UTC Date (yyyy-mm-dd),UTC Time (hh:mm:ss),GPS Sats,Pitch (deg)",
        "UTC Date,UTC Time,GPS Sats,Pitch",
        *(f"2025-06-14,10:00:{i:02},9,{i}" for i in range(20)),
    )
    with pytest.raises(InputError, match="no engine channel has a sample"):
        read_log(path := save(tmp_path, rows))
    assert np.array_equal(read_log(path, ["Pitch*"]).blocks[0].data[:, 0], range(20))
