"""`aeromon inject`: the flight reads back as it was, but for the fault."""

import subprocess
import sys

import numpy as np
import pytest

from aeromon.stream.errors import InputError
from aeromon.stream.injection import FAULTS
from aeromon.stream.readers.detect import read_log
from aeromon.stream.spoiling import spoil_file
from aeromon.stream.troubles import CAUSES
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


@pytest.fixture(scope="module")
def twin(tmp_path_factory):
    """Two engines of two cylinders, with a row of units. The second is started at 100 s."""
    gauges = {"RPM": ("rpm", 2400), "FFlow": ("gph", 9), "OilP": ("psi", 70), "OilT": ("deg F", 180)}
    gauges |= {f"{probe}{n}": ("deg F", f) for probe, f in (("EGT", 1350), ("CHT", 360)) for n in (1, 2)}
    columns = {f"E{e} {name}": gauge for e in (1, 2) for name, gauge in gauges.items()}
    columns |= {"IAS": ("kt", 130), "AltMSL": ("ft", 4000), "volt1": ("volts", 28)}
    rows = [["time", *columns], ["s", *(unit for unit, _ in columns.values())]]
    for t in range(400):
        share = {name: 0.05 if t < 100 and "E2" in name else 1 + 0.01 * np.sin(t / 9) for name in columns}
        rows.append([t, *(round(level * share[name], 1) for name, (_, level) in columns.items())])
    return save(tmp_path_factory.mktemp("twin"), "".join(",".join(map(str, row)) + "\n" for row in rows))


def as_replayed(path, flight=None):
    blocks = read_log(path, None, flight).with_context()
    return [(b.t0, b.dt, b.rows, b.channels, b.units, b.context) for b in blocks]


def changed(path, out, onset_s):
    (before,), (after,) = (read_log(file).with_context() for file in (path, out))
    np.testing.assert_array_equal(before.data[:onset_s], after.data[:onset_s])
    return {name for c, name in enumerate(before.channels) if (before.data[:, c] != after.data[:, c]).any()}


@pytest.mark.parametrize("cause", CAUSES)
def test_every_cause_goes_into_the_first_engine_and_the_context_and_units_are_kept(twin, tmp_path, cause):
    made = spoil_file(twin, tmp_path / "out.csv", cause, None, 150)
    names = changed(twin, tmp_path / "out.csv", 150)
    assert made.channel in names and all(name.startswith(("E1", "volt")) for name in names)
    assert as_replayed(tmp_path / "out.csv") == as_replayed(twin) and "IAS" in as_replayed(twin)[0][5]


@pytest.mark.parametrize("choice", [{"channel": "e2 cht2"}, {"channel": None, "engine": 2, "cylinder": 2}])
def test_a_channel_or_numbers_pick_the_cylinder(twin, tmp_path, choice):
    made = spoil_file(twin, tmp_path / "out.csv", "cylinder_out", onset_s=150, **choice)
    probes = {name for name in changed(twin, tmp_path / "out.csv", 150) if name[3:6] in ("EGT", "CHT")}
    assert (made.part, probes) == ("cylinder 2 of engine 2", {"E2 EGT2", "E2 CHT2"})


@pytest.mark.parametrize(
    "name, number",
    [
        ("garmin-g1000/log_220417_125002.csv.xz", None),
        ("jpi/edm930.jpi", 185),
        ("dashlink/652200111131616.mat", None),
    ],
)
def test_a_real_flight_with_a_trouble_is_replayed_as_the_original_is(recordings, tmp_path, name, number):
    spoil_file(recordings / name, tmp_path / "out.csv", "oil_loss", None, 1000, flight=number)
    assert as_replayed(tmp_path / "out.csv") == as_replayed(recordings / name, number)


@pytest.mark.parametrize(
    "options, message",
    [
        ({"engine": 2, "onset_s": 50}, "engine 2 is not running at 50 s; it first runs at 100 s"),
        ({"onset_s": 400}, "outside .*0 to 399 s"),
        ({"cylinder": 3}, "only on 'cylinder 1 of engine 1', 'cylinder 2 of engine 1'"),
        ({"channel": "E1 OilP"}, "cannot go on the part that was chosen"),
        ({"channel": "E1 EGT1", "engine": 2}, "cannot go on the part that was chosen"),
        ({"fault": "magneto", "cylinder": 1}, "no trouble of one cylinder"),
        ({"fault": "bias"}, "name its --channel"),
        ({"fault": "bias", "channel": "E1 EGT1", "engine": 1}, "no --engine or --cylinder"),
    ],
)
def test_a_trouble_that_cannot_be_put_in_is_refused(twin, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        spoil_file(
            twin, tmp_path / "out.csv", **{"fault": "mixture", "channel": None, "onset_s": 150} | options
        )
    assert not list(tmp_path.iterdir())


def test_a_log_without_the_gauges_for_a_cause_says_so(flight, tmp_path):
    with pytest.raises(InputError, match="no gauge that would show preignition; it has 'EGT1"):
        spoil_file(flight, tmp_path / "out.csv", "preignition", None, 9)
    rig = save(tmp_path, "time,force (N),stroke (mm)\n0,1,2\n1,2,3\n")
    with pytest.raises(InputError, match="oil_loss needs an engine's gauges"):
        spoil_file(rig, tmp_path / "out.csv", "oil_loss", None, 0)


def test_the_command_takes_a_cause(twin, tmp_path):
    options = "--cause spark_plug --engine 2 --cylinder 1 --onset 150 --out out.csv"
    command = [sys.executable, "-m", "aeromon.edge", "inject", twin, *options.split()]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, check=True)
    assert "out.csv has spark_plug on cylinder 1 of engine 2 from 150 s" in result.stderr
    assert "E2 EGT1" in changed(twin, tmp_path / "out.csv", 150)
