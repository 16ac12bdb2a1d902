"""What is particular to each recorder, and to workbooks."""

import io
from datetime import datetime, time, timedelta

import numpy as np
import openpyxl
import pytest

from aeromon.stream.errors import InputError
from aeromon.stream.log import Origin
from tests.stream.logs import (
    ROWS,
    avidyne_rows,
    cells_of,
    clock,
    g3x_rows,
    layout,
    ntsb_rows,
    plain_rows,
    read,
    text_of,
    timed,
    workbook,
    zipped,
)


def test_avidyne_monitors_the_engine_alone_and_its_placeholders_are_not_samples(tmp_path):
    names = [
        "TIME",
        "LAT",
        "LON",
        "PALT",
        "DALT",
        "E1",
        "E6",
        "C1",
        "C6",
        "OILT",
        "OILP",
        "RPM",
        "OAT",
        "MAP",
        "FF",
        "USED",
        "AMP1",
        "AMPB",
        "MBUS",
        "TIT",
        "DIN",
    ]
    rows = [[clock(6 * i), *[f"{i or -40:5}"] * 19, '"0001000"'] for i in range(30)]
    log = read(tmp_path, [*avidyne_rows()[:2], [f'"{name}"' for name in names], *rows])
    assert log.channels == ("E1", "E6", "C1", "C6", "OILT", "OILP", "RPM", "MAP", "FF", "TIT")
    assert (log.blocks[0].data == np.arange(1, 30)[:, None]).all()
    assert log.locate("E1", 0) == Origin(5, "00:00:06")


@pytest.mark.parametrize("stamp", ["00:00:00", "--:--:--", ""])
def test_avidyne_placeholders_cost_no_sample_whatever_their_time(tmp_path, stamp):
    rows = avidyne_rows()
    rows[3][0] = stamp
    log = read(tmp_path, rows)
    assert (layout(log), log.blocks[0].units, log.blocks[0].data[0, 0]) == ([(0, 6, ROWS)], None, 1200.25)


def test_a_row_of_units_is_not_taken_for_avidynes_placeholders(tmp_path):
    rows = avidyne_rows()
    assert layout(read(tmp_path, [*rows[:3], ["hh:mm:ss", "deg", "deg", "°F"], *rows[3:]])) == [(0, 6, ROWS)]


def test_avidyne_is_known_without_its_titles(tmp_path):
    log = read(
        tmp_path, [["TIME", "E1", "C1", "OILT", "OAT"], *([clock(6 * i), i, i, i, i] for i in range(9))]
    )
    assert (log.format, log.channels, log.started) == ("avidyne", ("E1", "C1", "OILT"), None)


def test_avidyne_time_runs_through_midnight_a_correction_and_a_lost_row(tmp_path):
    steps = {4: -78, 50: 12}
    seconds = 86400 + np.cumsum([steps.get(i, 6) for i in range(100)])
    log = read(tmp_path, avidyne_rows(seconds, "12/31/11 23:59:58"))
    assert (layout(log), log.started) == ([(0, 6, 101)], datetime(2012, 1, 1, 0, 0, 6))
    assert np.flatnonzero(np.isnan(log.blocks[0].data[:, 0])).tolist() == [50]


@pytest.mark.parametrize("make, head", [(avidyne_rows, 3), (g3x_rows, 3), (ntsb_rows, 7)])
def test_a_recorder_log_sorted_newest_first_reads_the_same(tmp_path, make, head):
    rows = make()
    (expected,), (block,) = (
        read(tmp_path, rows).blocks,
        read(tmp_path, rows[:head] + rows[head:][::-1]).blocks,
    )
    assert block.dt == expected.dt
    np.testing.assert_array_equal(block.data, expected.data)


def test_a_g1000_twin_turboprop_has_both_engines_monitored(tmp_path):
    engine = [f"E{n} {what}" for n in (1, 2) for what in ["FFlow", "OilT", "OilP", "Torq", "NP", "NG", "ITT"]]
    names = ["OAT", "FQtyL", "E1 %Pwr", *engine]
    rows = cells_of("#airframe_info", ", ".join(["Lcl Date", "Lcl Time", "UTCOfst", *names]))
    log = read(tmp_path, rows + [["2022-04-07", clock(i), "+00:00", *[i] * len(names)] for i in range(9)])
    assert (log.format, list(log.channels)) == ("g1000", engine)


def test_ntsb_engine_channels_are_known_under_each_dockets_names(tmp_path):
    engine = [
        "Eng1 N1",
        "Eng 1 EGT",
        "N1 L",
        "Left Engine Oil Press",
        "Engine 2 Fuel Flow",
        "EGT Eng 2",
        "ENG1_OIL_TEMP",
        "N2-R",
        "Eng1 N1 Actual",
        "Oil Pressure #2",
        "L ITT",
        "Torque Right",
        "Eng2 Throttle Resolver Angle",
        "EPR",
        "Prop RPM-L",
    ]
    others = [
        "APU EGT",
        "Eng1 N1 Cmd",
        "Eng1 Oil Press Low",
        "Eng2 Thrust Rev Deployed",
        "Flap Torque",
        "Hyd Oil Press-L",
        "Alt Tgt",
        "Eng1 Fire",
        "Fuel Qty-L",
        "Wheel RPM",
        "Eng2 Oil Press",
    ]
    types = ["", *["NUMBER"] * (len(engine + others) - 1), '"%N(0:0=""Low"")"']
    rows = [["Time", *engine, *others], types, *([i] * len(types) for i in range(9))]
    log = read(tmp_path, rows)
    assert (log.format, list(log.channels), log.blocks[0].units) == ("ntsb", engine, None)


@pytest.mark.parametrize(
    "save", [lambda rows: text_of(rows).encode("latin-1"), workbook], ids=["csv", "xlsx"]
)
@pytest.mark.parametrize("empty_rows", [True, False])
def test_a_sparse_docket_without_a_data_line_keeps_each_rate(tmp_path, save, empty_rows):
    slots = {"Accel Vert": (8, 1), "Eng1 N1": (64, 5), "Eng2 N1": (64, 37), "Eng1 EGT": (256, 70)}
    body = [
        [
            f"{40000 + i / 64:.4f}",
            *(i if i % step == slot else "" for step, slot in slots.values()),
            2011 if i == 700 else "",
            "Open" if i % 64 == 9 else "",
        ]
        for i in range(1, 64 * 20)
    ]
    rows = [
        *ntsb_rows()[:3],
        ["Time", *slots, "Year", "Door"],
        ["(sec)", "(g)", "(%)", "(%)", "(°C)", "()", "()"],
        ["", *["NUMBER"] * 5, "%N(0:0=Open)"],
        *(row for row in body if empty_rows or any(row[1:])),
    ]
    log = read(tmp_path, save(rows))
    fast, slow = log.blocks
    assert (fast.dt, fast.channels, slow.dt, slow.units) == (1, ("Eng1 N1", "Eng2 N1"), 4, ("°C",))
    np.testing.assert_array_equal(fast.data, 64 * np.arange(20)[:, None] + [5, 37])
    assert slow.data[:, 0].tolist() == list(range(70, 1280, 256))
    for column, channel in ((2, "Eng1 N1"), (3, "Eng2 N1")):
        assert rows[log.locate(channel, fast.t0 + 7).row - 1][column] == fast.data[7, column - 2]


@pytest.mark.parametrize(
    "first, kind, written",
    [
        (datetime(2024, 2, 1, 23, 59, 59), lambda cell: cell, "2024-02-01 23:59:59.100"),
        (datetime(2024, 2, 1, 23, 59, 59), datetime.time, "23:59:59.100"),
        (timedelta(hours=23, minutes=59, seconds=59), lambda cell: cell, "23:59:59.100"),
    ],
    ids=["dates", "times", "durations"],
)
def test_a_workbooks_own_time_cells_pass_midnight(tmp_path, first, kind, written):
    log = read(
        tmp_path, workbook([[], [], *timed(kind(first + timedelta(seconds=i / 10)) for i in range(40))])
    )
    assert (layout(log), log.locate("probe", 0.1)) == ([(0, 0.1, 40)], Origin(5, written))
    assert log.blocks[0].data[:, 0].tolist() == list(range(40))


def test_of_several_sheets_the_largest_log_is_read_and_the_others_are_named(tmp_path):
    log = read(tmp_path, workbook([["Time", time(12)], ["Pilot", "none"]], plain_rows(), [["a note"]]))
    assert (layout(log), log.notes) == (
        [(0, 0.1, ROWS)],
        ("Only the sheet Sheet2 was read, not: Sheet1, Sheet3.",),
    )


def test_an_opendocument_sheet_is_read(tmp_path):
    def cell(value):
        kind = (
            f'"string" office:string-value="{value}"'
            if isinstance(value, str)
            else f'"float" office:value="{value}"'
        )
        return f"<table:table-cell office:value-type={kind}/>"

    rows = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in timed(range(3)))
    parts = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest:manifest/>",
        "content.xml": f'<office:body><table:table table:name="log">{rows}</table:table></office:body>',
    }
    assert read(tmp_path, zipped(parts)).blocks[0].data[:, 0].tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    "far, cause", [("XFD9", "16384 columns; the limit"), ("ZZ1048576", "limit of 100,000,000")]
)
def test_a_workbook_with_one_far_cell_is_refused_unless_it_is_only_formatted(tmp_path, far, cause):
    def saved():
        book.save(content := io.BytesIO())
        return content.getvalue()

    book = openpyxl.load_workbook(io.BytesIO(workbook(plain_rows())))
    book.active[far].number_format = "0.0"
    assert layout(read(tmp_path, saved())) == [(0, 0.1, ROWS)]
    book.active[far] = 1
    with pytest.raises(InputError, match=cause):
        read(tmp_path, saved())
