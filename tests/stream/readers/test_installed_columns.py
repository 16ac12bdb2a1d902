"""A column that an installer named, or left unnamed, is monitored if it may be a sensor."""

import numpy as np
import pytest

from tests.stream.logs import clock, read, text_of
from tests.stream.readers.test_engine_monitors import NOON, STEADY, column, d180
from tests.stream.readers.test_live_log import fed, lines_of


def skyview(columns, rows=40):
    """Each column is a function of the second."""
    cells = [
        [30 + i, 1, "2025-06-04 " + clock(NOON + i), *(f(i) for f in columns.values())] for i in range(rows)
    ]
    return text_of([["Session Time", "GPS Fix Quality", "GPS Date & Time", *columns], *cells])


@pytest.mark.parametrize(
    ("heading", "start", "kind", "sensors", "others"),
    [
        (
            "Session Time,GPS Date & Time", "{i},2025-06-04 {clock}", "skyview",
            "Thermocouple 1 (deg C),EGT1 TEMPERATURE (deg C),AIRBOX TEMPERATURE (deg C)",
            "GPS Fix Quality,Pitch (deg),COWL POSITION (%),BATT2 VOLTS (V)",
        ),
        ("INDEX,DATE,TIME", "{i},6/4/2025,{clock}", "eztrends", "E1,C1,TIT-L,CRB,HYDP,OILP2", "BAT,HP,FF2"),
        ("INDEX,DATE,TIME", "{i},6/4/2025,{clock}", "eztrends", "E1,E2", "BAT,MARK"),
        ("TIME", "{clock}", "cgr30p", "EGT1;*F,M.P.;InHg,CARB;*F,HYD P;PSI", "VOLTS;V,FUEL L;GAL,OAT;*C"),
        (
            "Timestamp", "2025-06-04 {clock}", "ae300",
            "Boost Pressure [hPa],Rail Pressure [bar],Propeller Speed [rpm],Turbo Speed [rpm]",
            "Power Lever Position [%],Battery Voltage [V]",
        ),
    ],
)  # fmt: skip
def test_only_what_is_known_to_be_no_sensor_is_left_out(tmp_path, heading, start, kind, sensors, others):
    names = f"{sensors},{others}".split(",")
    rows = [
        [*start.format(i=i, clock=clock(NOON + i)).split(","), *(10 * c + i % 2 for c in range(len(names)))]
        for i in range(40)
    ]
    log = read(tmp_path, text_of([[*heading.split(","), *names], *rows]))
    assert (log.format, list(log.channels)) == (kind, [name.split(";")[0] for name in sensors.split(",")])


def test_a_skyviews_unused_and_repeated_inputs_are_neither_monitored_nor_listed(tmp_path):
    columns = {
        "Thermocouple 1 (deg C)": lambda i: 600 + i,
        "Thermocouple 2 (deg C)": lambda i: 100 + i,
        "Thermocouple 3 (deg C)": lambda i: "",
        "Thermocouple 4 (deg C)": lambda i: 0,
        "CHT 1 (deg C)": lambda i: 100.3 + i,
        "CHT 2 (deg C)": lambda i: "",
    }
    log = read(tmp_path, skyview(columns))
    assert list(log.channels) == ["Thermocouple 1 (deg C)", "CHT 1 (deg C)"]
    assert [channel.name for channel in log.unread] == ["CHT 2 (deg C)"]
    sent = {name for block in fed(lines_of(skyview(columns))) for name in block.channels}
    assert "Thermocouple 1 (deg C)" in sent and "Thermocouple 3 (deg C)" not in sent


@pytest.mark.parametrize(("dead", "other"), [("RPM L", "RPM R"), ("RPM R", "RPM L")])
def test_a_pickup_that_is_silent_for_longer_than_a_magneto_check_is_not_hidden(tmp_path, dead, other):
    columns = {dead: lambda i: 0 if 20 <= i < 30 or i >= 100 else 2400, other: lambda i: 2390}
    log = read(tmp_path, skyview(columns, 200))
    assert column(log, dead)[[0, 25, 99, 100, 199]].tolist() == [2400, 2390, 2400, 0, 0]
    assert np.all(column(log, other) == 2390)


def test_a_pickup_that_is_not_wired_takes_the_others_reading(tmp_path):
    log = read(tmp_path, skyview({"RPM L": lambda i: 0, "RPM R": lambda i: 2390}, 200))
    assert list(log.channels) == ["RPM L"] and np.all(column(log, "RPM L") == 2390)


@pytest.mark.parametrize(("first", "is_monitored"), [(120, True), (2050, False)])
def test_a_d180s_spare_thermocouple_is_monitored_if_it_has_a_probe(tmp_path, first, is_monitored):
    log = read(
        tmp_path, d180((STEADY, 80, first)).replace("cht 5", "gp t-couple").replace("man pres", "boost")
    )
    assert "boost" in log.channels and ("gp t-couple" in log.channels) == is_monitored
    assert "gp t-couple" not in [channel.name for channel in log.unread]
