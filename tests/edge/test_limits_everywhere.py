"""Limits in a replay, in the daemon and in its recording, on made-up and on real flights."""

import re
from dataclasses import astuple

import numpy as np
import pytest

from aeromon.edge.aircraft_file import load_aircraft
from aeromon.edge.catalog import Catalog
from aeromon.edge.config import load_config
from aeromon.edge.flights.replaying import replay_path
from aeromon.edge.monitor.peaks import peaks_of
from aeromon.edge.store import read_alarms
from aeromon.stream.readers.detect import read_log
from tests.edge.processes import aeromon, daemon_in
from tests.edge.recordings import replayed
from tests.stream.jpi_files import EDM930
from tests.test_project import ROOT

CATALOG = Catalog(backend="cpu")


def limits_in(flight):
    return {(a.channel, a.level, a.size, a.beyond_s) for a in flight.alarms if a.fault == "limit"}


def test_a_jpis_levels_and_the_owners_give_the_same_alarms_everywhere(tmp_path):
    """The monitor alarms above 450 °F and below 12 V. The owner adds a limit for the oil."""
    steady = {**dict.fromkeys(range(4), 1350), **dict.fromkeys(range(8, 12), 380), 17: 70, 41: 2400}
    late = {9: 455, 15: 225, 20: 118}
    rows = [{**steady, 15: 200, 20: 140, 0: 1350 + k % 2, **(late if k >= 40 else {})} for k in range(60)]
    (path := tmp_path / "plane.jpi").write_bytes(EDM930.download(EDM930.flight(7, rows)))
    (config := tmp_path / "aircraft.toml").write_text('[limits]\noil_temperature = "220 F"')
    wanted = {("C2", "advisory", 455, 120), ("OILT", "warning", 225, 120), ("BAT", "advisory", 11.8, 120)}
    assert limits_in(*replay_path(path, CATALOG, None, False, None)) == wanted
    with daemon_in(tmp_path / "state", "--config", config) as daemon:
        assert aeromon("send", path, "--to", daemon.listen).returncode == 0
        daemon.until("alarm/plane.jpi", lambda alarm: alarm["fault"] == "limit")
        daemon.until_health(lambda _: any(stored.ended_utc for stored in read_alarms(daemon.state)))
        daemon.process.terminate()
        daemon.process.wait(60)
    (flight,) = replayed(*(tmp_path / "state").rglob("*.mcap"), config=load_config(config))
    assert limits_in(flight) == wanted and not [note for note in flight.notes if "other alarms" in note]


def test_the_manuals_example_is_an_aircraft_file(tmp_path):
    example = re.search(r"```toml\n(.*?)```", (ROOT / "docs" / "limits.md").read_text("utf-8"), re.DOTALL)[1]
    (tmp_path / "aircraft.toml").write_text(example)
    assert load_aircraft(tmp_path / "aircraft.toml").limit_of(["cht3"], "cht").max.value == 440


@pytest.mark.parametrize(("flight", "head", "oil"), [(2, 577, 288), (4, 571, 285)])
def test_both_of_the_d180s_flights_raise_warnings(recordings, flight, head, oil):
    (found,) = replay_path(recordings / "dynon" / "d180.csv.xz", CATALOG, None, False, flight)
    assert {("cht 3", "warning", head), ("oil temp", "warning", oil)} <= {a[:3] for a in limits_in(found)}


@pytest.mark.parametrize(
    ("file", "flight"),
    [
        ("jpi/edm830.jpi", 1214),
        ("garmin-g3x/log_20240618_112332.csv.xz", None),
        ("dashlink/652200111131616.mat", None),
    ],
    ids=["a head at 448", "aerobatics and a bad oil probe", "dropouts and a shutdown"],
)
def test_a_real_flight_within_its_limits_raises_none(recordings, file, flight):
    assert not limits_in(*replay_path(recordings / file, CATALOG, None, False, flight))


@pytest.mark.parametrize(
    ("day", "cylinder", "hottest", "t_s"),
    [("20230830_185701", 3, 415, 1958), ("20240322_101902", 5, 406, 1300)],
)
def test_a_real_flights_hottest_head_and_its_time_above_400(recordings, day, cylinder, hottest, t_s):
    log = read_log(recordings / "garmin-g3x" / f"log_{day}.csv.xz")
    (engine,) = peaks_of(log).engines
    assert astuple(engine.hottest_head) == (f"CHT{cylinder} (deg F)", hottest, "°F", t_s)
    heads = np.vstack([block.only([f"CHT{n} (deg F)" for n in range(1, 7)]).data for block in log.blocks])
    assert engine.above_400f_s == (heads > 400).any(axis=1).sum()
