"""Damage costs only the rows that it touches, and never becomes a reading."""

import bz2
import gzip
import lzma
import re

import numpy as np
import pytest

from aeromon.stream.errors import InputError
from aeromon.stream.log import apart
from aeromon.stream.readers import packing, source
from aeromon.stream.readers.detect import read_log
from aeromon.stream.readers.live import LiveLog
from tests.stream.logs import avidyne_rows, clock, g3x_rows, layout, read, text_of, zipped

ROWS = 600
FORMATS = {
    "csv": lambda: [["time", "a", "b"], *([i / 10, 1200.25 + 3 * i, -2.5 + i / 4] for i in range(4 * ROWS))],
    "clock": lambda: [["a", "time", "b"], *([1200.25 + 3 * i, clock(i), i / 4] for i in range(4 * ROWS))],
    "g3x": lambda: g3x_rows(range(43200, 43200 + ROWS)),
    "avidyne": lambda: avidyne_rows(range(43200, 43200 + 6 * ROWS, 6)),
}
JUNK = {
    "zeros": lambda rng: bytes(4096),
    "ones": lambda rng: b"\xff" * 4096,
    "random": lambda rng: rng.bytes(4096),
}


def lost_rows(blocks, clean):
    """Asserts that every reading is the one that the clean log has at that time."""
    (whole,) = clean.blocks
    kept = 0
    for block in apart(blocks)[0]:
        assert (block.dt, block.units) == (whole.dt, whole.units)
        true = whole.data[round(block.t0 / block.dt) :][: block.rows]
        np.testing.assert_array_equal(block.data, np.where(np.isnan(block.data), np.nan, true))
        kept += np.count_nonzero(~np.isnan(block.data).all(axis=1))
    return whole.rows - kept


def damage_note(log):
    (note,) = (note for note in log.notes if note.startswith("Damaged"))
    return note


@pytest.mark.parametrize("junk", JUNK)
@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_bad_sector_anywhere_costs_only_its_rows(tmp_path, kind, junk, encoding):
    content, rng = text_of(FORMATS[kind]()).encode(encoding), np.random.default_rng(0)
    clean = read(tmp_path, content)
    for at in rng.integers(1000, len(content) - 4096, 5) // 2 * 2:
        log = read(tmp_path, content[:at] + JUNK[junk](rng) + content[at + 4096 :])
        assert 0 < lost_rows(log.blocks, clean) <= content[at : at + 4096].count(b"\n") + 3
        assert "(after the time " in damage_note(log)


SPOILT = {
    "run together": (lambda line: line.rstrip("\n"), 2),
    "cut short": (lambda line: line[: line.rindex(".25") - 1] + "\n", 1),
    "its start is lost": (lambda line: line[line.rindex(".25") - 1 :].partition(",")[2], 1),
    "a cell too many": (lambda line: line.replace(".25", ",25"), 1),
    "a stray quote": (lambda line: line.replace(",", ',"', 1), 1),
}


@pytest.mark.parametrize("how", SPOILT)
@pytest.mark.parametrize("kind", FORMATS)
def test_a_spoilt_line_is_left_out_and_named(tmp_path, kind, how):
    lines, (spoil, lost) = text_of(FORMATS[kind]()).splitlines(keepends=True), SPOILT[how]
    clean = read(tmp_path, "".join(lines))
    lines[299] = spoil(lines[299])
    log = read(tmp_path, "".join(lines))
    assert lost_rows(log.blocks, clean) == lost
    time = re.search(r"\d\d:\d\d:\d\d|^[\d.]+(?=,[\d.]+,)", lines[298])[0]
    assert damage_note(log) == f"Damaged lines left out: 300 (after the time {time})."


@pytest.mark.parametrize("tail", [b"7\n", b"\n\x01\n"])
def test_random_bytes_that_end_a_line_within_its_last_number_leave_no_reading(tmp_path, tail):
    content = text_of(FORMATS["csv"]()).encode()
    clean, at = read(tmp_path, content), content.index(b"\n30.0,") - 3
    damaged = content[:at] + tail + b"\x02\xf0\n\x9c\x03" + content[at + 200 :]
    assert lost_rows(read(tmp_path, damaged).blocks, clean) < 15


def test_rows_that_leave_out_their_empty_cells_are_not_damage(tmp_path):
    log = read(tmp_path, [["time", "a", "b"], *([i, i, i][: 2 + (i % 3 == 0)] for i in range(90))])
    assert (layout(log), log.notes) == ([(0, 1, 90), (0, 3, 30)], ())


def test_lines_are_counted_past_a_cell_that_holds_a_line_break(tmp_path):
    rows = "".join(f"{i},2,x\n" if i != 300 else "1,2,3,4,5\n" for i in range(1, 400))
    assert "left out: 303 (after the time 299)" in damage_note(
        read(tmp_path, f'time,a,b\n0,1,"x\ny"\n{rows}')
    )


@pytest.mark.parametrize("pack", [gzip.compress, lzma.compress, lambda content: zipped({"log": content})])
def test_the_start_of_a_packed_log_that_is_cut_short_is_read(tmp_path, pack):
    content = text_of(FORMATS["csv"]()).encode()
    clean, packed = read(tmp_path, content), pack(content)
    for end in range(len(packed) // 2, len(packed) // 2 + 8):
        log = read(tmp_path, packed[:end])
        assert 0 < lost_rows(log.blocks, clean) < 3 * ROWS
        assert log.notes[0] == "The archive is cut short, so only its start was read."


def test_a_packed_log_of_which_nothing_can_be_had_is_refused(tmp_path):
    with pytest.raises(InputError, match="cut short"):
        read(tmp_path, bz2.compress(text_of(FORMATS["csv"]()).encode())[:-300])


@pytest.mark.parametrize("junk", ["ones", "random"])
def test_a_log_that_is_mostly_damage_is_refused(tmp_path, junk):
    content, rng = text_of(g3x_rows()).encode(), np.random.default_rng(0)
    with pytest.raises(InputError, match=r"most of the table is damaged.* line 4[34] holds bytes"):
        read(tmp_path, content + JUNK[junk](rng) * 4)


@pytest.mark.parametrize("junk", JUNK)
def test_a_log_that_is_sent_as_it_is_written_loses_only_its_damage(tmp_path, junk):
    content, rng = text_of([row[:8] for row in FORMATS["g3x"]()]).encode(), np.random.default_rng(0)
    clean = read(tmp_path, content)
    for at in rng.integers(10_000, len(content) - 10_000, 3):
        live = LiveLog(tmp_path, "flight.csv")
        blocks = live.feed([content[:at] + JUNK[junk](rng) + content[at + 4096 :]], 0) + live.finish()
        assert 0 < lost_rows(blocks, clean) < 85


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_log_read_in_many_pieces_is_the_same(tmp_path, monkeypatch, ending):
    rows = [["time", "a", "note", "late"]]
    rows += [
        [i / 10, "ERR" if i == 4000 else i, '"a\nb"' * (i % 7 == 0), i if i > 5000 else ""]
        for i in range(6000)
    ]
    content = text_of(rows).replace("\n", ending)
    whole = read(tmp_path, content)
    for module in (packing, source):
        monkeypatch.setattr(module, "PIECE_BYTES", 9973)
    log = read(tmp_path, content)
    assert (layout(log), log.notes, log.locate("a", 599)) == (
        [(0, 0.1, 6000)],
        whole.notes,
        whole.locate("a", 599),
    )
    np.testing.assert_array_equal(log.blocks[0].data, whole.blocks[0].data)


def test_the_reported_garmin_log_loses_its_broken_line(recordings):
    log = read_log(recordings.parent / "cases/report_garmin_corrupt_middle.csv")
    assert damage_note(log) == "Damaged lines left out: 453 (after the time 10:07:28)."
    assert (len(log.blocks), log.duration_s) == (2, 899)


@pytest.mark.parametrize("stray", ["\0", "\x1b[0m"])
def test_a_stray_byte_in_a_heading_does_not_cost_the_header(tmp_path, stray):
    log = read(tmp_path, f"time,a,b{stray}\n0,1,2\n1,1,2\n")
    assert (layout(log), log.channels[0], log.notes) == ([(0, 1, 2)], "a", ())


def test_a_last_line_without_an_ending_is_whole_if_it_is_as_long_as_the_others(tmp_path):
    assert read(tmp_path, "time,a,note\n0,1\n1,2\n2,3").blocks[0].data[:, 0].tolist() == [1, 2, 3]


def test_a_garmin_log_whose_clock_was_never_set_is_read_as_it_is_sent(tmp_path):
    rows = [row[:8] if i < 3 else ["", "", *row[2:8]] for i, row in enumerate(g3x_rows())]
    log, live = read(tmp_path, rows), LiveLog(tmp_path, "flight.csv")
    assert (layout(log), log.started) == ([(0, 1, 40)], None)
    assert lost_rows(live.feed([text_of(rows).encode()], 0) + live.finish(), log) == 0


def test_stray_quotes_on_lines_apart_do_not_swallow_the_rows_between(tmp_path):
    rows = [["time", "a", "b"], *([i + 100, i, i] for i in range(60))]
    clean = read(tmp_path, text_of(rows, "\t"))
    rows[10], rows[20], rows[40] = ['"', ""], [119, '19"', 19], ['"']
    assert lost_rows(read(tmp_path, text_of(rows, "\t")).blocks, clean) == 2
