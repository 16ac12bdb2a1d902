"""Every real log opens as its README describes it, and every case of reading gives its right result."""

import re
from datetime import datetime
from fnmatch import fnmatch

import numpy as np
import pandas as pd
import pytest

from aeromon.edge.catalog import Catalog
from aeromon.edge.replay import replay_file
from aeromon.stream.errors import InputError
from aeromon.stream.readers.detect import read_logs

NO_LOGS = ("README.md", "labels.csv", "work_orders.csv")


def numbered(prefixes, count, suffix=""):
    return {f"{prefix}{n}{suffix}" for prefix in prefixes.split(",") for n in range(1, count + 1)}


def names(text):
    return set(text.split(","))


JET = numbered("N1_,N2_,EGT_,FF_,PLA_,OIP_,OIT_", 4)
G1000 = names("E1 FFlow,E1 OilT,E1 OilP,E1 RPM")
G3X = numbered("EGT,CHT", 6, " (deg F)") | names("RPM,Oil Temp (deg F),Oil Press (PSI),Fuel Flow (gal/hour)")
PA44 = {f"E{n} {name}" for n in (1, 2) for name in numbered("EGT", 4) | names("CHT1,MAP,RPM,OilP")}
EDM = names("MAP,RPM,FF,OILP,OILT")
EZTRENDS = numbered("E,C", 4) | EDM | {"FP"}
EDM930 = numbered("E,C", 6) | EDM | {"FP"}
AE300 = names("Boost Pressure [hPa],Propeller Speed [rpm],Engine Oil Temperature [deg C]")

# Files, their format, the hours and flights of them all, the year of each or None, the step between rows,
# some channels that are monitored, how many are in all, and one channel's unit.
REAL = [
    ("garmin-g3x/*", "g3x", 15.6, 21, (2023, 2024), 1, G3X, 18, ("EGT6 (deg F)", "deg F")),
    (
        "garmin-g1000/*",
        "g1000",
        4.5,
        4,
        (2021, 2022),
        1,
        G1000 | numbered("E1 EGT,E1 CHT", 6),
        19,
        ("E1 TIT1", "deg F"),
    ),
    (
        "cessna-172/*",
        "g1000",
        12.1,
        10,
        (2012,),
        1,
        G1000 | numbered("E1 EGT,E1 CHT", 4),
        12,
        ("E1 OilP", "psi"),
    ),
    ("piper/pa44*", "g1000", 2.3, 1, (2024,), 1, PA44, 20, ("E2 CHT1", "deg F")),
    ("piper/pa28*", "g1000", 3.0, 1, (2024,), 1, G1000 | numbered("E1 EGT", 4), 8, ("E1 EGT1", "deg F")),
    (
        "jpi/edm830.jpi",
        "jpi",
        16.3,
        20,
        (2025,),
        1,
        numbered("E,C", 4) | names("RPM,FF"),
        10,
        ("C1", "deg F"),
    ),
    ("jpi/edm930.jpi", "jpi", 5.1, 10, (2025,), 1, EDM930, 18, ("MAP", "inHg")),
    ("jpi/edm930_*", "eztrends", 0.94, 2, (2025,), 1, EDM930, 18, None),
    ("jpi/830_6cyl.jpi", "jpi", 0.2, 2, range(2013, 2026), 6, numbered("E,C", 6) | EDM, 17, ("E1", "deg F")),
    ("jpi/700_4cyl.jpi", "jpi", 1.87, 5, (2025,), 6, numbered("E,C", 4), 9, ("E1", "deg F")),
    ("ei/*", "cgr30p", 0.05, 1, (2024,), 1 / 3, numbered("EGT,CHT", 6) | names("RPM,MP"), 18, ("EGT4", "°F")),
    (
        "dynon/skyview*",
        "skyview",
        0.04,
        1,
        (2018,),
        0.25,
        {"CHT L TEMPERATURE (deg C)"},
        8,
        ("OIL PRESSURE (PSI)", "PSI"),
    ),
    (
        "dynon/d180*",
        "d180",
        1.0,
        6,
        None,
        5,
        numbered("egt ,cht ", 4) | names("rpm,oil temp"),
        14,
        ("cht 3", "°F"),
    ),
    ("austro-ae300/*", "ae300", 7.1, 4, (2024,), 1, AE300, 9, ("Rail Pressure [bar]", "bar")),
    ("dashlink/regional-jet.mat", "dashlink", 1.82, 1, None, 0.25, JET, 28, ("OIP_1", "PSI")),
    ("dashlink/652*", "dashlink", 3.4, 3, None, 0.25, JET, 28, None),
    ("dashlink/surfaces/*", "csv", 7.2, 5, None, 1, names("AIL_1,AIL_2,ELEV_1,ELEV_2"), 4, None),
    (
        "ntsb/*",
        "ntsb",
        0.01,
        1,
        None,
        0.1,
        names("Eng1 N1-LA,Eng2 TRA-RA"),
        14,
        ("Eng1 Thrust Net-LA", "lbf"),
    ),
    ("cranfield-ema/*", "csv", 7.0, 13, None, 0.04, names("position_error,current"), None, None),
    ("alfa/*", "csv", 0.8, 29, None, 0.05, names("roll,pitch"), None, None),
    ("moog-hydraulic/*", "csv", 0.06, 72, None, 0.001, names("Angle,PG_3,Internal_Temp"), 14, None),
]


def files_in(folder):
    paths = (path for path in sorted(folder.rglob("*")) if path.is_file() and path.name not in NO_LOGS)
    return {path.relative_to(folder).as_posix(): path for path in paths}


def test_every_real_log_is_described_here(recordings):
    assert [name for name in files_in(recordings) if not any(fnmatch(name, row[0]) for row in REAL)] == []


@pytest.mark.parametrize("row", REAL, ids=lambda row: row[0])
def test_real_logs_have_their_channels_units_dates_and_durations(recordings, row):
    glob, kind, hours, flights, years, dt, some, count, unit = row
    logs = [
        log for name, path in files_in(recordings).items() if fnmatch(name, glob) for log in read_logs(path)
    ]
    assert len(logs) == flights and {log.format for log in logs} == {kind}
    assert sum(log.duration_s for log in logs) / 3600 == pytest.approx(hours, abs=min(0.06, hours / 5))
    stated = dict(
        re.findall(
            r"(\d{6,8}_\d{6})†? (\d+)[;.]",
            (recordings / "README.md").read_text().partition("## Durations")[2],
        )
    )
    for log in logs:
        assert log.started.year in years if years else log.started is None
        assert log.blocks[0].dt == pytest.approx(dt, rel=0.1)
        if length := stated.get(log.path.name.removeprefix("log_").partition(".")[0]):
            assert log.duration_s == pytest.approx(int(length), abs=5)
        if log.flights_in_file == 1 or log.duration_s > 600:  # in a short run some sensors never wake
            assert some <= set(log.channels) and count in (None, len(log.channels))
            assert unit is None or log.columns[unit[0]].unit == unit[1]


# For each case: its flights' rows, their step, its monitored channels or their number, and if it is dated.
CASES = {
    "jpi_two_flights.jpi": ((250, 250), 6, numbered("E,C", 4) | EDM, True),
    "jpi_eztrends_single.csv.xz": ((1500,), 1, EZTRENDS, True),
    "jpi_eztrends_twin.csv.xz": ((600,), 6, {side + name for side in "LR" for name in EZTRENDS}, True),
    "jpi_leanfind_rate_change.csv": ((500,), 6, EZTRENDS, True),
    "dynon_skyview_two_sessions.csv.xz": ((2000, 2000), 0.5, 13, True),
    "dynon_d180.csv": (
        (300,),
        5,
        numbered("egt ,cht ", 4) | names("oil pres,man pres,oil temp,rpm,fuel flow"),
        False,
    ),
    "ei_cgr30p.csv.xz": ((2100,), 1 / 3, numbered("EGT,CHT", 4) | names("RPM,MP,FLOW,OIL P,OIL T"), True),
    "g1000_twin_phantom_cht.csv.xz": ((1800,), 1, 20, True),
    "px4_minimal.ulg": ((600,), 0.1, 4, False),
    "rig_waveform.tdms": ((500,), 0.01, 2, False),
    "px4_ulog2csv_esc_status.csv": ((600,), 0.1, 4, False),
    "ardupilot_mavlogdump_rcou.csv": ((600,), 0.1, numbered("Ch", 4), True),
    "report_garmin_corrupt_middle.csv": ((900,), 1, None, True),
    "report_g3x_two_flights_blank_rows.csv.xz": ((892, 900), 1, 11, True),
}
QUIET = ("jpi_ez", "jpi_lean", "dynon", "ei_", "report_g3x")
EXPECTED, G5 = "jpi_two_flights.flight2.expected.csv", "report_garmin_g5.csv"


@pytest.fixture(scope="module")
def cases(recordings):
    return recordings.parent / "cases"


def test_every_case_of_reading_is_described_here(cases):
    assert {name for name in files_in(cases) if not name.startswith(("healthy_", "fault_"))} == {
        *CASES,
        EXPECTED,
        G5,
    }


@pytest.mark.parametrize("name", CASES)
def test_a_case_has_its_flights_rate_and_channels(cases, name):
    rows, dt, channels, is_dated = CASES[name]
    logs = read_logs(cases / name)
    assert [log.duration_s / dt + 1 for log in logs] == pytest.approx(rows)
    for log in logs:
        assert channels in (None, len(log.channels), set(log.channels))
        assert isinstance(log.started, datetime) == is_dated


def test_the_healthy_cases_raise_no_alarm(cases):
    catalog = Catalog(backend="cpu")
    alarms = {name: replay_file(cases / name, catalog).alarms for name in CASES if name.startswith(QUIET)}
    assert {name: found for name, found in alarms.items() if found} == {}


def test_the_second_jpi_flight_has_its_expected_values(cases):
    (block,) = read_logs(cases / "jpi_two_flights.jpi")[1].blocks
    for name, values in pd.read_csv(cases / EXPECTED).iloc[:, 1:].items():
        column = block.channels.index(re.sub("GT|HT", "", name).upper())
        np.testing.assert_array_equal(block.data[:, column], values.astype(np.float32))


def test_what_a_case_leaves_out_has_a_note(cases):
    (twin,), (damaged,) = (read_logs(next(cases.glob(f"*{name}*"))) for name in ("phantom", "corrupt"))
    assert any("E1 CHT4" in note and "E1 CHT6" in note for note in twin.notes)
    assert any("453" in note for note in damaged.notes)
    assert sum(np.isfinite(block.data).any(axis=1).sum() for block in damaged.blocks) < 900
    with pytest.raises(InputError, match="no engine channel"):
        read_logs(cases / G5)
