"""LabVIEW's TDMS and .lvm files."""

import io
import struct
from datetime import datetime

import numpy as np
import pytest
from nptdms import ChannelObject, TdmsWriter

from aeromon.stream.errors import InputError
from tests.stream.logs import read, text_of
from tests.stream.readers.test_autopilot_logs import outcomes
from tests.stream.readers.test_engine_monitors import column, units
from tests.stream.readers.test_live_log import fed, lines_of, samples

START = np.datetime64("2025-06-14T10:00:00", "us")


def tdms(*segments):
    file = io.BytesIO()
    with TdmsWriter(file) as writer:
        for segment in segments:
            writer.write_segment(segment)
    return file.getvalue()


def waveform(name, values, dt=0.01, start=START, group="Rig"):
    properties = {"wf_increment": dt, "wf_start_time": start, "unit_string": "bar"}
    return ChannelObject(group, name, np.asarray(values, float), properties)


COUNTING = tdms(
    *([waveform(name, range(100 * i, 100 * i + 100)) for name in ("P1", "P2")] for i in range(10))
)
SEGMENTS = [at for at in range(len(COUNTING)) if COUNTING.startswith(b"TDSm", at)]


def lvm(x_columns="One", segments=1):
    wide = x_columns == "Multi"

    def row(first, a, b):
        return [first, a, first if wide else None, b]

    rows = [
        ["LabVIEW Measurement", ""],
        ["X_Columns", x_columns],
        ["Date", "2025/06/14"],
        ["***End_of_Header***", ""],
    ]
    for segment in range(segments):
        rows += [[""], ["Channels", 2], row("Samples", 20, 20), row("Date", "2025/06/14", "2025/06/14")]
        rows += [
            row("Time", "10:00:00,5", "10:00:00,5"),
            row("Y_Unit_Label", "bar", "A"),
            row("Delta_X", "0,25", "0,25"),
        ]
        rows += [["***End_of_Header***", ""], [*row("X_Value", "P1", "Current"), "Comment"]]
        for i in range(20 * segment, 20 * segment + 20):
            rows.append(row("" if x_columns == "No" else f"{i / 4:.6f}".replace(".", ","), f"{i},5", "2,0"))
    return text_of([[cell for cell in cells if cell is not None] for cells in rows], "\t")


def test_waveforms_keep_their_units_rates_and_starts(tmp_path):
    later = waveform("P1", range(50), 0.1, START + np.timedelta64(2, "s"), "Slow")
    notes = ChannelObject("Rig", "Notes", ["a", "b"])
    log = read(tmp_path, tdms([waveform("P1", range(500)), waveform("Altitude", range(500)), later, notes]))
    assert (log.format, log.started) == ("tdms", datetime(2025, 6, 14, 10))
    assert [(b.t0, b.dt, b.channels, b.units, b.rows) for b in log.blocks] == [
        (0, 0.01, ("Rig/P1", "Altitude"), ("bar", "bar"), 500),
        (2, 0.1, ("Slow/P1",), ("bar",), 50),
    ]


@pytest.mark.parametrize(
    ("clock", "started"),
    [
        (
            ChannelObject("Rig", "Stamp", START + np.arange(40) * np.timedelta64(250, "ms")),
            datetime(2025, 6, 14, 10),
        ),
        (ChannelObject("Rig", "Time", np.arange(40) * 250, {"unit_string": "ms"}), None),
    ],
)
def test_channels_without_waveform_timing_take_their_groups_times(tmp_path, clock, started):
    log = read(tmp_path, tdms([clock, ChannelObject("Rig", "P1", np.arange(40.0), {"unit_string": "bar"})]))
    assert (log.started, log.blocks[0].dt, units(log)) == (started, 0.25, {"P1": "bar"})


def test_a_tdms_file_without_any_timing_is_refused(tmp_path):
    with pytest.raises(InputError, match="no channel has waveform timing"):
        read(tmp_path, tdms([ChannelObject("Rig", "P1", np.arange(40.0))]))


def test_a_damaged_segment_leaves_a_gap_and_later_samples_keep_their_times(tmp_path, capfd):
    at = SEGMENTS[5] - 200
    log = read(tmp_path, COUNTING[:at] + bytes(600) + COUNTING[at + 600 :])
    assert [(b.t0, b.data[0, 0], b.rows) for b in log.blocks] == [(0, 0, 400), (6, 600, 400)]
    assert log.notes[0].startswith("Damaged bytes") and capfd.readouterr() == ("", "")


def test_a_tdms_file_that_is_cut_short_is_read_to_there(tmp_path, capfd):
    log = read(tmp_path, COUNTING[:-403])
    assert column(log, "P1").tolist() == list(range(1000)) and "cut short" in log.notes[0]
    assert capfd.readouterr() == ("", "")


def test_a_count_of_samples_that_the_file_cannot_hold_allocates_nothing(tmp_path):
    hostile = COUNTING.replace(struct.pack("<IQ", 1, 100), struct.pack("<IQ", 1, 2**55))
    with pytest.raises(InputError, match="damaged"):
        read(tmp_path, hostile)


@pytest.mark.filterwarnings("error")
def test_a_mutated_tdms_file_is_read_or_refused_in_silence(tmp_path, capfd):
    assert outcomes(tmp_path, COUNTING) == {"read", "refused"}
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("x_columns", ["One", "Multi", "No"])
@pytest.mark.parametrize("segments", [1, 3])
def test_an_lvm_file_has_its_units_rate_and_start(tmp_path, x_columns, segments):
    log = read(tmp_path, lvm(x_columns, segments))
    assert (log.format, log.notes, log.started) == ("lvm", (), datetime(2025, 6, 14, 10, 0, 0, 500_000))
    assert (units(log), [block.dt for block in log.blocks]) == ({"P1": "bar", "Current": "A"}, [0.25])
    assert column(log, "P1").tolist() == [i + 0.5 for i in range(20 * segments)]


@pytest.mark.parametrize("x_columns", ["One", "Multi", "No"])
def test_an_lvm_file_that_is_sent_gives_the_samples_of_the_finished_file(tmp_path, x_columns):
    text = lvm(x_columns, 2)
    assert samples(fed(lines_of(text))) == samples(read(tmp_path, text).blocks)
