"""A recorder's log and the same columns saved as a plain table, from the file to the alarms."""

import numpy as np
import pandas as pd
import pytest

from aeromon.edge.replay import diagnose
from aeromon.stream.errors import InputError
from aeromon.stream.readers.detect import read_log, read_table
from tests.edge.made_flights import piston


def alarms(log):
    return [(alarm.channel, alarm.fault, alarm.raised_s) for alarm in diagnose(log, backend="cpu").alarms]


def saved_plain(path, folder, flight=None):
    (block,) = read_log(path, ["*"], flight).blocks
    table = pd.DataFrame(block.data, columns=block.channels)
    table.insert(0, "time (s)", block.dt * np.arange(block.rows))
    table.to_csv(folder / "plain.csv", index=False)
    return folder / "plain.csv"


@pytest.mark.parametrize(
    "name",
    [
        "garmin-g3x/log_20240322_101902.csv.xz",
        "garmin-g1000/log_220417_125002.csv.xz",
        "jpi/edm930_Flt185.csv.xz",
        "austro-ae300/20240818.csv.xz",
        "ei/cgr30p.csv.xz",
        "ntsb/g650.csv.xz",
    ],
)
def test_a_log_saved_as_a_plain_table_has_the_same_channels_and_alarms(name, recordings, tmp_path):
    path, plain = recordings / name, saved_plain(recordings / name, tmp_path)
    assert read_log(plain).format == "csv" and read_log(plain).channels == read_log(path).channels
    assert alarms(plain) == alarms(path)


def test_context_is_kept_beside_the_monitored_channels():
    log = read_table(piston().assign(IAS=90.0, Hobbs=12.5))
    assert "IAS" not in log.channels and [block.channels for block in log.context] == [("IAS",)]
    with pytest.raises(InputError, match="context"):
        read_table(piston()[["time"]].assign(IAS=90.0, AltMSL=1200.0))


def test_phantom_heads_are_listed_as_not_checked(recordings):
    flight = diagnose(recordings.parent / "cases/g1000_twin_phantom_cht.csv.xz", backend="cpu")
    assert flight.unread == ("E1 CHT4", "E1 CHT5", "E1 CHT6") and not flight.alarms
    assert any("only placeholders: E1 CHT4" in note for note in flight.notes)


def test_a_placeholder_at_power_up_raises_no_alarm(recordings):
    assert alarms(recordings.parent / "cases/healthy_ecu_startup_placeholder.csv") == []


@pytest.mark.parametrize(("rail", "fault"), [(12000, "open"), (-2040, "short")])
def test_a_probe_that_fails_to_its_rail_in_flight_raises_an_alarm(rail, fault):
    table = piston()
    table.loc[250:, "CHT3 (degF)"] = rail
    assert ("CHT3 (degF)", fault) in [alarm[:2] for alarm in alarms(table)]
