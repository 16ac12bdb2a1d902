"""A log that is read as it is written gives the samples of the finished file."""

import gzip
import math
import tracemalloc
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest

from aeromon.stream.readers.arriving import NEW_FILE, followed
from aeromon.stream.readers.live import LiveLog
from aeromon.stream.readers.recording import Unreadable
from tests.stream.logs import (
    avidyne_rows,
    clock,
    g3x_rows,
    g1000_rows,
    ntsb_rows,
    plain_rows,
    read,
    text_of,
    timed,
)

PLAIN = text_of(plain_rows())
NOON = 43200
MIDNIGHT = [datetime(2024, 2, 1, 23, 59, 50) + timedelta(seconds=i) for i in range(30)]


def samples(blocks):
    """For each channel that has any: its unit, its rate, and its samples by time."""
    found = {}
    for block in blocks:
        for column, name in enumerate(block.channels):
            times = np.round(block.t0 + block.dt * np.arange(block.rows), 6)
            rows = zip(times.tolist(), block.data[:, column].tolist(), strict=True)
            if known := [row for row in rows if not math.isnan(row[1])]:
                found.setdefault((name, block.units[column] if block.units else "", block.dt), []).extend(
                    known
                )
    return found


def fed(pieces, apart_s=0.2, **options):
    live = LiveLog(Path("log"), "rig", **options)
    return [b for i, piece in enumerate(pieces) for b in live.feed([piece], i * apart_s)] + live.finish()


def lines_of(text):
    return text.encode().splitlines(keepends=True)


def sparse(*columns):
    """Each column is filled in every so many rows, from some row on."""
    rows = ([i / 10, *(i if i % every == start else "" for every, start in columns)] for i in range(60))
    return text_of([["time", *(f"c{i}" for i in range(len(columns)))], *rows])


LOGS = {
    "plain": PLAIN,
    "no last ending": PLAIN.rstrip(),
    "cut last line": PLAIN + "4.0,13",
    "decimal comma": text_of(plain_rows(), ";").replace(".", ","),
    "spaces": text_of(timed(range(20)), "   "),
    "titles and units": "Rig 4\nDate,2024-03-04\n\ntime,a\nms,V\n" + text_of([10 * i, i] for i in range(20)),
    "quoted": 'time,"a\nb",note\n' + "".join(f'{i},"{i}","one,\ntwo"\n' for i in range(20)),
    "repeated header": PLAIN.replace("\n2.0,", "\ntime,EGT (°C),oil\n2.0,"),
    "midnight": text_of(timed(f"{moment:%d/%m/%Y %H:%M:%S}" for moment in MIDNIGHT)),
    "date column": text_of(
        [["Date", "Time", "a"], *([f"0{1 + i // 9}/02/2024", clock(NOON + i), i] for i in range(18))]
    ),
    "hhmmss": text_of(timed(clock(NOON + 45 + i).replace(":", "") for i in range(30))),
    "epoch ms": text_of(timed(1_760_000_000_000 + 10 * i for i in range(20))),
    "skips and a gap": text_of(timed([*range(10), *range(12, 22), *range(50, 60)])),
    "stray stamp and restart": text_of(timed([*range(10), 900, *range(11, 50), *range(10)])),
    "late column": "time,a,b,state\n" + text_of([i, i, i if i > 20 else "", "ok"] for i in range(30)),
    "slow column": sparse((1, 0), (5, 0)),
    "slow columns in turn": sparse((1, 0), (4, 0), (4, 1), (4, 2)),
    "g3x": text_of(
        g3x_rows(
            [*range(NOON, NOON + 10), NOON + 15, *range(NOON + 11, NOON + 20), *range(NOON + 90, NOON + 99)]
        )
    ),
    "g1000": text_of(g1000_rows()),
    "avidyne": text_of(
        avidyne_rows(range(NOON, NOON + 60, 6))
        + avidyne_rows(range(NOON + 600, NOON + 660, 6), "3/4/12 12:09:54")
    ),
    "ntsb": text_of(ntsb_rows()),
}


@pytest.mark.parametrize("name", LOGS)
def test_line_by_line_or_at_once_it_gives_the_samples_of_the_file(tmp_path, name):
    wanted = samples(read(tmp_path, LOGS[name]).with_context())
    assert samples(fed(lines_of(LOGS[name]))) == samples(fed([LOGS[name].encode()])) == wanted


@pytest.mark.parametrize(
    "encoding, ending", [("utf-16", "\r\n"), ("utf-16-be", "\n"), ("utf-8-sig", "\r"), ("cp1252", "\r\n")]
)
def test_pieces_may_end_anywhere_in_any_encoding(tmp_path, encoding, ending):
    content = PLAIN.replace("\n", ending).encode(encoding)
    live = LiveLog(Path("log"), "rig")
    blocks = [b for at in range(0, len(content), 13) for b in live.feed([content[at : at + 13]], at)]
    assert samples(blocks) == samples(read(tmp_path, PLAIN).blocks)


def test_after_three_even_rows_each_goes_at_once():
    live = LiveLog(Path("log"), "rig")
    lines = lines_of(PLAIN)
    assert live.feed(lines[:4], 0) == []
    assert [block.rows for block in live.feed([], 0.5)] == [3]
    assert [[block.rows for block in live.feed([line], 0.5)] for line in lines[4:]] == [[1]] * 37


def test_a_row_after_a_jump_waits_two_seconds_at_most():
    live = LiveLog(Path("log"), "rig")
    live.feed([text_of(timed(range(200))).encode()], 0)
    assert [block.rows for block in live.feed([], 1)] == [200]
    assert live.feed([b"300,1\n"], 10) == live.feed([], 11.9) == []
    assert [(block.t0, block.rows) for block in live.feed([], 12)] == [(300, 1)]


def test_a_jittered_clock_gives_the_clean_rate_and_every_row():
    stamps = 1.8e9 + np.arange(3000) / 100 + np.random.default_rng(0).uniform(-0.02, 0.02, 3000)
    lines = lines_of(text_of(timed(stamps)))
    blocks = fed([b"".join(lines[at : at + 50]) for at in range(0, 3001, 50)], 0.5)
    assert np.concatenate([block.data for block in blocks]).ravel().tolist() == list(range(3000))
    assert blocks[-1].dt == 0.01 and blocks[-1].end_s == pytest.approx(30, abs=0.1)


def test_a_slow_column_that_begins_late_gets_its_own_rate():
    text = "time,a,b\n" + text_of([i / 10, i, i if i >= 30 and not i % 5 else ""] for i in range(70))
    found = samples(fed(lines_of(text)))
    assert found["b", "", 0.1] + found["b", "", 0.5] == [(i / 10, i) for i in range(30, 70, 5)]


@pytest.mark.parametrize("at", [2, 20])
@pytest.mark.parametrize(
    "bad",
    [b"sensor timeout", b"1.95,1,2,3,4", b'1.95,"1,2', b"\xff\x81\xfe,\x90", b"1.9.5,1,2", b"9" * 2**21],
    ids=range(6),
)
def test_a_bad_line_costs_only_itself_and_is_reported(tmp_path, caplog, bad, at):
    text = PLAIN.replace("°", "")
    lines = lines_of(text)
    lines.insert(at, bad + b"\n")
    for pieces in (lines, [b"".join(lines)]):
        caplog.clear()
        assert samples(fed(pieces)) == samples(read(tmp_path, text).blocks)
        assert f"line {at + 1} is left out" in caplog.text and "left out: 1" in caplog.text


def test_a_new_header_brings_its_own_columns_and_time_runs_on():
    first, second = (
        text_of(timed(range(5))),
        "Run 2\nb;probe;time\n" + text_of(([-i, i, i] for i in range(5, 9)), ";"),
    )
    found = samples(fed([first.encode(), NEW_FILE, *lines_of(second)]))
    assert found == {
        ("probe", "", 1): [(i, i) for i in range(9)],
        ("b", "", 1): [(i, -i) for i in range(5, 9)],
    }


def test_a_line_that_a_rotation_cuts_gives_no_wrong_number():
    found = samples(fed([b"time,a,b,c\n0,1,1,1\n1,1,1,1\n2,1,1,1\n3,1,2", NEW_FILE, b"2,1\n4,1,1,1\n"], 1))
    assert found["a", "", 1] == [(i, 1) for i in range(5)]
    assert found["b", "", 1] == [(i, 1) for i in (0, 1, 2, 4)]


@pytest.mark.parametrize(
    "content", [gzip.compress(PLAIN.encode()), text_of(timed(range(200, 0, -1))).encode()], ids=range(2)
)
def test_what_must_be_read_whole_is_piped_but_not_followed(tmp_path, content):
    assert samples(fed([content[:50], content[50:]])) == samples(read(tmp_path, content).blocks)
    with pytest.raises(Unreadable, match="cannot be followed"):
        fed([content], is_endless=True)


def test_a_stream_without_a_header_is_refused_before_its_end():
    with pytest.raises(Unreadable, match="no header has a 'time' column"):
        LiveLog(Path("log"), "rig").feed([b"1,2,3\n" * 1000], 0)


def test_a_row_for_each_sensor_is_refused_as_in_a_file():
    rows = ([i // 2, "ab"[i % 2], i] for i in range(400))
    with pytest.raises(Unreadable, match="pivot"):
        fed([text_of([["time", "sensor", "value"], *rows]).encode()])


def test_the_hole_that_a_truncation_leaves_is_passed_over(tmp_path):
    blocks = fed([bytes(100_000), PLAIN.encode()], is_endless=True)
    assert samples(blocks) == samples(read(tmp_path, PLAIN).blocks)


def test_memory_does_not_grow_with_the_rows():
    live, sizes = LiveLog(Path("log"), "rig"), []
    live.feed([b"time,a,blank\n" + text_of([i, i, ""] for i in range(1000)).encode()], 0)
    tracemalloc.start()
    for start in range(1000, 21_000, 1000):
        live.feed([text_of([i, i, ""] for i in range(start, start + 1000)).encode()], 1)
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[-1] - sizes[4] < 4 * 15_000


def test_a_file_is_followed_through_rename_and_truncation(tmp_path):
    path = tmp_path / "rig.csv"
    path.write_bytes(b"one\n")
    pieces = followed(path)
    assert next(pieces) == b"one\n"
    with path.rename(tmp_path / "rig.1").open("ab", buffering=0) as old:
        path.touch()
        old.write(b"two\n")
        assert next(pieces) == b"two\n"
        old.write(b"three\n")
    path.write_bytes(b"four\n")
    assert [next(pieces) for _ in range(3)] == [b"three\n", NEW_FILE, b"four\n"]
    path.write_bytes(b"five, which is longer\n")
    assert [next(pieces) for _ in range(2)] == [NEW_FILE, b"five, which is longer\n"]
    pieces.close()
