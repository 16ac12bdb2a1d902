"""`aeromon inject`: the flight reads back as it was, but for the fault."""

import subprocess
import sys

import numpy as np
import pytest

from aeromon.stream.errors import InputError
from aeromon.stream.injection import FAULTS
from aeromon.stream.readers.detect import read_log
from aeromon.stream.spoiling import spoil_file
from tests.stream.readers.test_read_log import dashlink

from .logs import avidyne_rows, g3x_rows, layout, plain_rows, save


@pytest.fixture
def flight(tmp_path):
    rows = g3x_rows([*range(100), *range(160, 260)])
    rows[3 + 50][6] = rows[3 + 120][6] = ""
    return save(tmp_path, rows)


def changes(path, out, channel, onset_s):
    """Times and sizes of the changes to `channel`, once everything else is seen to be the same."""
    before, after = read_log(path), read_log(out)
    assert (layout(after), after.channels) == (layout(before), before.channels)
    found = {}
    for old, new in zip(before.blocks, after.blocks, strict=True):
        np.testing.assert_array_equal(np.isnan(old.data), np.isnan(new.data))
        for row, column in np.argwhere((old.data != new.data) & ~np.isnan(old.data)):
            assert old.channels[column] == channel and old.t0 + row * old.dt >= onset_s
            found[old.t0 + row * old.dt] = new.data[row, column] - old.data[row, column]
    assert found
    return found


@pytest.mark.parametrize("fault", FAULTS)
def test_only_the_channel_changes_from_the_onset_and_missing_samples_stay_missing(flight, tmp_path, fault):
    made = spoil_file(flight, tmp_path / "out.csv", fault, "egt1", 49.5)
    found = changes(flight, tmp_path / "out.csv", "EGT1 (deg F)", 51)
    assert (made.channel, made.onset_s, made.changed) == ("EGT1 (deg F)", 51, len(found))


def test_a_drift_runs_on_through_a_gap_and_is_sized_by_the_whole_flight(flight, tmp_path):
    spoil_file(flight, tmp_path / "out.csv", "drift", "EGT1 (deg F)", 10, severity=1)
    found = changes(flight, tmp_path / "out.csv", "EGT1 (deg F)", 10)
    span = 0.98 * 3 * 199
    assert np.abs([found[70], found[250]]) == pytest.approx(0.5 * span * np.array([60, 240]) / 300, rel=0.01)


@pytest.mark.parametrize(
    "content, channel",
    [(dashlink(60), "OIP_1"), (dashlink(60), "N1_1"), (avidyne_rows(), "E1")],
    ids=range(3),
)
def test_other_formats_keep_their_rate_groups(tmp_path, content, channel):
    spoil_file(path := save(tmp_path, content), tmp_path / "out.csv", "bias", channel, 30)
    assert min(changes(path, tmp_path / "out.csv", channel, 30)) == 30


@pytest.mark.parametrize(
    "name, channel",
    [
        ("garmin-g1000/log_210623_141501.csv.xz", "E1 OilP"),
        ("garmin-g3x/log_20230731_112125.csv", "Oil Press (PSI)"),
        ("ntsb/g650.csv.xz", "Eng1 N1-LA"),
    ],
)
def test_a_real_flight_reads_back(recordings, tmp_path, name, channel):
    spoil_file(recordings / name, tmp_path / "out.csv", "bias", channel.split(" (")[0].lower(), 20)
    changes(recordings / name, tmp_path / "out.csv", channel, 20)


def test_a_channel_that_is_not_monitored_is_written_too(flight, tmp_path):
    spoil_file(flight, tmp_path / "out.csv", "short", "volts m", 1)
    assert (tmp_path / "out.csv").read_text().splitlines()[:3] == [
        "time,Volts M,EGT1 (deg F),Oil Press (PSI)",
        "0.0,13.8,1200.25,-2.5",
        "1.0,0.0,1203.25,-2.25",
    ]


def test_the_seed_decides_the_fault(flight, tmp_path):
    def written(seed):
        spoil_file(flight, tmp_path / "out.csv", "periodic", "EGT1", 10, seed=seed, force=True)
        return (tmp_path / "out.csv").read_text()

    assert written(1) == written(1) != written(2)


@pytest.mark.parametrize(
    "options, cause",
    [
        ({"fault": "rust"}, "no sensor fault is called 'rust'; choose among open"),
        ({"channel": "CHT"}, r"no channel is named 'CHT'; it has 'EGT1 \(deg F\)'"),
        ({"channel": "EGT1 (deg C)"}, "no channel is named"),
        ({"onset_s": 260}, "outside .*0 to 259 s"),
        ({"onset_s": -1}, "outside"),
        ({"onset_s": np.nan}, "outside"),
        ({"severity": 1.5}, "from 0 to 1"),
        ({"seed": -1}, "0 or more"),
        ({"channel": "Volts M"}, "is constant"),
        ({"channel": "Volts M", "fault": "stuck"}, "is constant"),
        ({"fault": "stuck", "onset_s": 259}, "would change no sample"),
    ],
)
def test_what_cannot_be_done_is_refused_and_nothing_is_written(flight, tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        spoil_file(
            flight, tmp_path / "out.csv", **{"fault": "bias", "channel": "EGT1", "onset_s": 9} | options
        )
    assert list(tmp_path.iterdir()) == [flight]


def test_a_name_that_fits_two_channels_is_refused(tmp_path):
    path = save(tmp_path, "time,oil (psi),oil (°C)\n0,1,2\n1,2,3\n")
    with pytest.raises(InputError, match="'oil' may be any of"):
        spoil_file(path, tmp_path / "out.csv", "bias", "oil", 0)


def test_the_input_is_never_overwritten_even_through_a_link(flight, tmp_path):
    before = flight.read_bytes()
    (tmp_path / "link.csv").symlink_to(flight)
    with pytest.raises(InputError, match="an input, which the CSV would replace"):
        spoil_file(flight, tmp_path / "link.csv", "bias", "EGT1", 9)
    assert flight.read_bytes() == before


def test_the_command_says_what_it_did(tmp_path):
    path, options = save(tmp_path, plain_rows()), "--fault short --channel egt --onset 2 --out out.csv"
    command = [sys.executable, "-m", "aeromon.edge", "inject", path, *options.split()]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert (result.returncode, result.stdout) == (0, "")
    assert "out.csv has short on EGT (°C) from 2 s, severity 0.5: 20 samples changed" in result.stderr
    assert min(changes(path, tmp_path / "out.csv", "EGT (°C)", 2)) == 2
