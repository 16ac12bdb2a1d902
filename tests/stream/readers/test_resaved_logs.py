"""Recorders' logs that a spreadsheet has rearranged or spelled anew."""

import re
from datetime import datetime, timedelta

import numpy as np
import pytest

from aeromon.stream.errors import InputError
from tests.stream.logs import avidyne_rows, clock, g3x_rows, g1000_rows, layout, read, text_of, timed
from tests.stream.readers.test_engine_monitors import JOINED, JUNE, STEADY, column, d180, skyview
from tests.stream.readers.test_labview_logs import lvm
from tests.stream.readers.test_live_log import fed, lines_of, samples

D180 = d180((STEADY, 70, 1400))
SKYVIEW = skyview(JUNE, fixed_at=20)


def result(log):
    readings = {name: np.nan_to_num(column(log, name), nan=-1).tolist() for name in log.channels}
    return log.format, log.started, layout(log), readings, {channel.name for channel in log.unread}


def rearranged(text, delimiter, change):
    rows = [line.split(delimiter) for line in text.splitlines()]
    width = max(map(len, rows))
    return text_of([change(row + [""] * (width - len(row))) for row in rows], delimiter)


def serial(found):
    days = (datetime.fromisoformat(found[0]) - datetime(1899, 12, 30)) / timedelta(days=1)
    return f"{days:.10f}".rstrip("0").rstrip(".")


def with_serial_dates(text):
    return re.sub(r"\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d)?", serial, text)


@pytest.mark.parametrize("change", [lambda row: row[::-1], lambda row: row[1:] + row[:1]])
@pytest.mark.parametrize(
    "text, delimiter",
    [(D180, ";"), (SKYVIEW, ","), (SKYVIEW.replace("+54.2", "55"), ","), (JOINED, ",")],
    ids=["d180", "skyview", "skyview with copies of as many digits", "ae300"],
)
def test_columns_may_come_in_any_order(tmp_path, text, delimiter, change):
    assert result(read(tmp_path, rearranged(text, delimiter, change))) == result(read(tmp_path, text))


def test_a_d180_whose_columns_were_moved_without_their_labels_is_refused(tmp_path):
    above, label, below = D180.partition('"Bit Label"')
    with pytest.raises(InputError, match="another order on line 4 than their labels on line 3"):
        read(tmp_path, above + rearranged(label + below, ";", lambda row: row[::-1]))


def test_a_skyview_without_its_gps_times_loses_only_its_date(tmp_path):
    kind, started, *rest = result(read(tmp_path, rearranged(SKYVIEW, ",", lambda row: row[:1] + row[2:])))
    assert (kind, started, *rest) == ("skyview", None, *result(read(tmp_path, SKYVIEW))[2:])


@pytest.mark.parametrize("point", ",.")
@pytest.mark.parametrize("group", ",.")
def test_a_d180_has_no_fractions_in_its_speed_and_temperatures(tmp_path, point, group):
    text = re.sub(r"\b(\d)(\d{3})\b", rf"\1{group}\2", D180.replace("24,5", f"24{point}125"))
    text = text.replace(f"24{point}125", f"24{point}5", 20)
    clean = read(tmp_path, D180.replace("24,5", "24,125").replace("24,125", "24,5", 20))
    assert result(read(tmp_path, text)) == result(clean)
    assert samples(fed(lines_of(text))) == samples(clean.blocks)


def test_a_d180_column_with_three_decimals_is_not_in_thousands(tmp_path):
    assert set(column(read(tmp_path, D180.replace(";-2040;70;", ";-2040;70,000;")), "cht 1")) == {70}


DATED = {
    "g3x": text_of(g3x_rows()),
    "g1000": text_of(g1000_rows()),
    "ae300": JOINED,
    "avidyne": text_of(avidyne_rows(start="2012-03-04 11:59:58")),
    "a pause of a day": text_of(
        [["Date", "Time", "a"], *([f"2024-03-0{4 + i // 20}", clock(i), i] for i in range(40))]
    ),
    "days": text_of(timed([JUNE + timedelta(seconds=i) for i in range(40)], "time (days)")),
}


@pytest.mark.parametrize("kind", DATED)
def test_dates_may_be_serial_numbers(tmp_path, kind):
    clean = read(tmp_path, DATED[kind])
    assert clean.started is not None
    assert result(read(tmp_path, with_serial_dates(DATED[kind]))) == result(clean)


def test_an_ae300_export_with_serial_dates_can_be_sent(tmp_path):
    assert samples(fed(lines_of(with_serial_dates(JOINED)))) == samples(read(tmp_path, JOINED).with_context())


def test_seconds_since_midnight_are_no_serial_date(tmp_path):
    assert read(tmp_path, timed([45000.5 + i for i in range(99)])).started is None


@pytest.mark.parametrize("group", ",.")
def test_a_number_in_millions_shows_which_mark_groups_thousands(tmp_path, group):
    rows = [[f"{20_000_000 + 100_000 * i:,}", f"{6000 + i:,}"] for i in range(30)]
    log = read(tmp_path, text_of([["timestamp", "esc[0].esc_rpm"], *rows], ";").replace(",", group))
    assert (log.format, layout(log)) == ("ulog2csv", [(0, 0.1, 30)])
    assert column(log, "esc[0].esc_rpm").tolist() == list(range(6000, 6030))


def test_a_network_address_is_no_number_in_millions(tmp_path):
    log = read(tmp_path, "time\ta\thost\n0\t1.250\t192.168.100.200\n1\t1.500\t192.168.100.200\n")
    assert column(log, "a").tolist() == [1.25, 1.5]


@pytest.mark.parametrize("x_columns", ["One", "Multi", "No"])
@pytest.mark.parametrize("segments", [1, 2])
def test_an_lvm_file_needs_no_final_newline(tmp_path, x_columns, segments):
    text = lvm(x_columns, segments)
    assert result(read(tmp_path, text[:-1])) == result(read(tmp_path, text))


@pytest.mark.parametrize("x_columns", ["One", "Multi", "No"])
def test_an_emptied_channel_of_an_lvm_file_is_a_blank_probe(tmp_path, x_columns):
    log = read(tmp_path, lvm(x_columns).replace("\t2,0\n", "\t\n"))
    assert (log.channels, [channel.name for channel in log.unread]) == (("P1",), ["Current"])
    assert layout(log) == [(0, 0.25, 20)]


def test_an_lvm_file_whose_times_were_emptied_goes_by_its_stated_step(tmp_path):
    assert result(read(tmp_path, re.sub(r"(?m)^\d,\d{6}", "", lvm()))) == result(read(tmp_path, lvm()))


def test_an_lvm_file_needs_a_heading_over_its_times(tmp_path):
    assert layout(read(tmp_path, lvm().replace("X_Value", "time"))) == [(0, 0.25, 20)]
    above, label, below = lvm().partition("Samples")
    with pytest.raises(InputError, match="LabVIEW measurement file, but no row names the 'X_Value'"):
        read(tmp_path, above + re.sub(r"(?m)^[^\t\n]+", "", label + below))


def test_the_comments_of_an_lvm_file_are_no_probe_however_their_heading_is_typed(tmp_path):
    assert not read(tmp_path, lvm().replace("Comment", "Ｃomment.")).unread


@pytest.mark.parametrize("title, delimiter", [("", ";"), ("Flight 12\n\n", ",")])
def test_a_g5_is_known_under_a_title_and_with_another_delimiter(tmp_path, title, delimiter):
    rows = [
        ["UTC Date (yyyy-mm-dd)", "UTC Time (hh:mm:ss)", "Pitch (deg)"],
        ["UTC Date", "UTC Time", "Pitch"],
    ]
    rows += [["2025-06-14", clock(43200 + i), i] for i in range(30)]
    log = read(tmp_path, f'{title}#info,log_version="1.00"\n{text_of(rows, delimiter)}', ["*"])
    assert (log.format, log.channels, log.started) == ("g5", ("Pitch (deg)",), JUNE)


@pytest.mark.parametrize(
    "names, row",
    [
        (["timestamp", "esc[0].esc_rpm", "esc[1].esc_rpm"], lambda i: [10**7 + 2000 * i, 6000 + i, ""]),
        (["timestamp", "TimeUS", "C1", "C2"], lambda i: [1.75e9 + i / 10, 10**5 * i, 1500 + i, ""]),
    ],
)
def test_an_emptied_column_of_an_autopilots_export_is_a_blank_probe(tmp_path, names, row):
    log = read(tmp_path, [names, *map(row, range(30))])
    assert [channel.name for channel in log.unread] == names[-1:]


def test_text_in_the_first_time_cell_does_not_cost_the_date(tmp_path):
    rows = g3x_rows()
    rows.insert(3, ["", "checked"])
    assert read(tmp_path, rows).started == datetime(2024, 3, 4, 12)
