import json
import os
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from rich.console import Console

from aeromon.edge import diagnose
from aeromon.edge.catalog import Catalog
from aeromon.edge.events import Alarm, ChannelStatus
from aeromon.edge.faults import CAUSES, FAULTS, SERVO_CAUSES
from aeromon.edge.flights import findings
from aeromon.edge.flights.flight import Flight, LoggedAlarm
from aeromon.edge.flights.replaying import flight_of
from aeromon.edge.monitor import Monitor
from aeromon.edge.replay import replay_file
from aeromon.edge.terminal.replay_summary import flight_summary
from aeromon.stream.csv_writer import write_csv
from aeromon.stream.errors import InputError
from aeromon.stream.readers.detect import read_table
from aeromon.stream.simulators.scenario import Fault, simulate
from aeromon.stream.transport.endpoints import free_endpoints
from tests.edge.made_flights import alarm as made_alarm
from tests.edge.made_flights import found, piston, without_oil_pressure
from tests.edge.processes import aeromon, assert_refused


@pytest.fixture(scope="module")
def catalog():
    return Catalog(backend="cpu")


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    path = tmp_path_factory.mktemp("logs") / "faulty.csv"
    write_csv(simulate("engine", 90, 1, [Fault("open", 70, 0.5, "t45")]).block, path)
    return path


def told(flight, width=300):
    console = Console(width=width, color_system=None)
    with console.capture() as capture:
        console.print(flight_summary(flight))
    return capture.get()


def test_json_is_one_object_a_file_and_a_bad_file_stops_no_other(faulty):
    result = aeromon("replay", "missing.csv", faulty, faulty, "--json", "--backend", "cpu")
    assert result.returncode == 2 and "missing.csv" in result.stderr and "Traceback" not in result.stderr
    first, second = map(json.loads, result.stdout.splitlines())
    assert first == second
    assert (first["file"], first["backend"], first["model"]) == (str(faulty), "cpu", "engine")
    assert first["duration_s"] == pytest.approx(90, abs=0.02)
    assert first["channels"] == list(first["checked"]) == faulty.read_text().split("\n")[0].split(",")[1:]
    assert all(0.5 < share <= 1 for share in first["checked"].values())
    (alarm,) = first["alarms"]
    assert list(alarm) == [
        "channel",
        "fault",
        "onset_s",
        "raised_s",
        "cleared_s",
        "confidence",
        "size",
        "size_unit",
        "row",
        "timestamp",
        "cause",
        "part",
        "level",
        "episode",
        "summary",
        "beyond_s",
    ]
    assert (alarm["channel"], alarm["fault"], alarm["cleared_s"]) == ("t45", "open", None)
    assert alarm["onset_s"] == pytest.approx(70, abs=2)
    line = faulty.read_text().splitlines()[alarm["row"] - 1]
    assert line.split(",")[0] == alarm["timestamp"]
    assert float(alarm["timestamp"]) == pytest.approx(alarm["onset_s"], abs=0.01)


def test_a_person_is_told_when_what_and_how_much_was_checked(faulty):
    output = aeromon("replay", faulty, check=True).stdout
    assert re.search(
        r"1 min (9|10) s +1 min 1\d s +still open +t45 +open +\+\d+ K +\d+% +\d{4} +(69|70)\.\d", output
    )
    assert FAULTS["open"].meaning in output and re.search(r"n1 +\d+%", output)


def test_channels_are_chosen_by_globs(faulty):
    flight = json.loads(aeromon("replay", faulty, "--channels", "n*,P3", "--json", check=True).stdout)
    assert (flight["channels"], flight["model"]) == (["n1", "n2", "p3"], "generic")


def too_short():
    return simulate("engine", 0.1, 1).block


def at_rest():
    return simulate("eha", 60, 1, commands=np.zeros(6000)).block


def in_millimetres():
    block = simulate("eha", 60, 1).block
    scale = [1000 if name in ("displacement", "velocity") else 1 for name in block.channels]
    return replace(block, data=(block.data * scale).astype(np.float32))


@pytest.mark.parametrize("make", [too_short, at_rest, in_millimetres])
def test_what_cannot_be_judged_is_not_checked_rather_than_healthy_or_faulty(make, catalog, tmp_path):
    write_csv(make(), tmp_path / "log.csv")
    flight = replay_file(tmp_path / "log.csv", catalog)
    assert flight.alarms == () and set(flight.to_json()["checked"].values()) == {0}
    assert f"Not checked: {flight.channels[0].reason}" in told(flight) and "No alarms" not in told(flight)


@pytest.mark.parametrize(
    ("shares", "headline"),
    [
        ((1, 0.999), "No alarms. Channels were checked 99% of the time."),
        ((1, 1, 0), "No alarms. Channels were checked 66% of the time, and 1 of 3 not at all."),
        (
            (0.001, 0.001),
            "Mostly not checked, and no alarms in the rest. Channels were checked <1% of the time (why).",
        ),
    ],
)
def test_no_alarms_comes_with_how_much_was_checked(shares, headline):
    channels = tuple(ChannelStatus(f"c{i}", "generic", "normal", s, "why") for i, s in enumerate(shares))
    assert headline in told(Flight("a.csv", "csv", 10, "cpu", channels, ()))


def test_the_first_line_says_when_only_the_sensors_of_a_machine_were_checked(catalog, tmp_path):
    block = simulate("eha", 30, 1).block
    write_csv(block, tmp_path / "known.csv")
    write_csv(replace(block, channels=tuple("abcdefgh"), units=None), tmp_path / "unknown.csv")
    known, unknown = (replay_file(tmp_path / f"{name}.csv", catalog) for name in ("known", "unknown"))
    assert [flight.to_json()["machine_checked"] for flight in (known, unknown)] == [True, False]
    assert [findings.tone(flight) for flight in (known, unknown)] == ["clear", "unchecked"]
    assert findings.headline(unknown).startswith("No alarms from the sensors.")
    assert "Only the sensors were checked, and not the machine" in told(unknown)
    assert "sensors" not in findings.headline(known)


def test_names_from_a_file_become_neither_markup_nor_control_codes():
    name = "[/b]\x1b[2J"
    alarm = LoggedAlarm(1, name, name, "bias", 3725, 3726, None, 1)
    output = told(Flight(name, "csv", 4000, "cpu", (ChannelStatus(name, "m", "bias", 1, None),), (alarm,)))
    assert output.count(r"[/b]\x1b[2J") == 4 and "\x1b" not in output and "1 h 2 min 5 s" in output


def test_every_shipped_fault_is_explained(catalog):
    assert {name for model in catalog.models for name in model.bundle.manifest.classes} <= {
        "normal",
        "unknown",
    } | {*FAULTS, *CAUSES, *SERVO_CAUSES}


@pytest.mark.parametrize(
    "content", [None, b"", b"\x89PNG\r\n\x1a\n" + bytes(range(256)), b"Dear Sir,\nhello\n"]
)
def test_a_missing_empty_or_foreign_file_is_one_message(content, tmp_path):
    path = tmp_path / "flight.csv"
    if content is not None:
        path.write_bytes(content)
    assert_refused(aeromon("replay", path), path)


@pytest.mark.parametrize("command", ["replay", "run"])
def test_a_damaged_bundle_or_a_backend_that_cannot_start_is_one_message(command, faulty, tmp_path):
    listen, publish = free_endpoints(2)
    job = (
        (faulty, faulty)
        if command == "replay"
        else ("--listen", listen, "--publish", publish, "--state", tmp_path)
    )
    damaged = tmp_path / "damaged.aeromon"
    damaged.write_bytes(b"PK\x03\x04" + bytes(100))
    assert_refused(aeromon(command, *job, "--model", damaged), damaged, "damaged")
    no_gpu = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    assert_refused(aeromon(command, *job, "--backend", "cuda", env=no_gpu), "cuda")


def test_what_no_alarms_does_not_rule_out_is_said():
    states = {"EGT1": "normal", "EGT2": "bias", "Oil": "normal"}
    channels = tuple(ChannelStatus(name, "generic", state, 1, None) for name, state in states.items())
    output = told(Flight("a.csv", "csv", 10, "cpu", channels, ()))
    assert "last window looks like bias" in output


def test_repeats_are_one_row_for_people_and_stay_apart_in_json():
    onsets = (300, 1410, 2525, 3630)
    flight = found(*(made_alarm("Oil Press", "spike", t, cleared_s=t + 60, row=t + 2) for t in onsets))
    output = told(flight)
    assert (
        "spike ×4" in output
        and len(re.findall(r"Oil Press +spike", output.partition("Confidence")[2].partition("90%")[0])) == 1
    )
    assert "It happened 4 times, about every 18 min 30 s. The worst began 5 min into the log" in output
    assert "again at 23 min 30 s (row 1412), 42 min 5 s (row 2527) and 1 h 30 s" in output
    assert [alarm["row"] for alarm in flight.to_json()["alarms"]] == [t + 2 for t in onsets]


def test_on_a_narrow_terminal_an_alarm_is_a_few_lines_and_nothing_is_split():
    flight = found(made_alarm("Manifold Press (inch Hg)", "spike", row=225, timestamp="2024-03-22 10:22:43"))
    assert (
        "Manifold Press (inch Hg)  spike\n"
        "  Began 1 min 40 s  Raised 1 min 50 s  Cleared still open  Confidence 90%\n"
        "  Row 225  Timestamp 2024-03-22 10:22:43\n"
    ) in told(flight, width=80)


def test_a_size_gets_the_unit_that_the_log_states(catalog):
    log, monitor = read_table(piston(seconds=60)), Monitor(catalog)
    monitor.feed(*log.blocks)
    given = (
        ("EGT1 (degF)", ""),
        ("EGT2 (degF)", "/s"),
        ("EGT3 (degF)", "K"),
        ("RPM", "/s"),
        ("EGT4 (degF)", None),
    )
    alarms = [Alarm(n, "table", name, "bias", n, n, None, 1, 5, unit) for n, (name, unit) in enumerate(given)]
    units = [alarm.size_unit for alarm in flight_of(log, alarms, monitor, catalog).alarms]
    assert units == ["degF", "degF/s", "K", "/s", None]


def test_a_path_a_dataframe_and_an_array_give_the_alarms_of_the_command(faulty, catalog):
    frame = pd.read_csv(faulty)
    columns = frame.drop(columns="time")
    flights = (
        diagnose(faulty),
        diagnose(frame),
        diagnose(columns.to_numpy(), rate_hz=100, names=list(columns)),
    )
    expected = replay_file(faulty, catalog).to_frame().drop(columns=["row", "timestamp"])
    assert list(expected["fault"]) == ["open"] and expected["cleared_s"].isna().all()
    for flight in flights:
        pd.testing.assert_frame_equal(flight.to_frame()[expected.columns], expected)
    assert list(found().to_frame()) == list(flights[0].to_frame()) and found().to_frame().empty
    with pytest.raises(InputError, match="rate_hz"):
        diagnose(columns)


def test_keeping_traces_for_a_report_changes_no_finding(catalog, tmp_path, monkeypatch):
    monkeypatch.setattr("aeromon.edge.flights.replaying._PIECES_AT_ONCE", 2)
    table = without_oil_pressure(piston(seconds=900)).drop(index=range(500, 520))
    table.loc[600:, "EGT3 (degF)"] = 0
    table.loc[table.index % 2 == 1, "CHT1 (degF)":] = np.nan
    table.to_csv(tmp_path / "log.csv", index=False)
    plain, drawn = (
        replay_file(tmp_path / "log.csv", catalog, illustrated=wanted) for wanted in (False, True)
    )
    assert len(plain.alarms) > 1 and plain.to_json() == drawn.to_json()
