"""Flights side by side."""

from dataclasses import replace
from functools import cache

import pytest

from aeromon.edge.fleet import fleet_of
from aeromon.edge.flights.operating_points import operating_points
from aeromon.edge.terminal.console import console
from aeromon.edge.terminal.fleet_summary import fleet_summary
from aeromon.edge.terminal.replay_summary import flight_summary
from aeromon.stream.channels.naming import families
from aeromon.stream.readers.detect import read_log, read_table
from tests.edge.made_flights import PISTON, actions, alarm, found, piston


def measured(log, file):
    family = dict(zip(log.channels, families(log.channels)[0], strict=True))
    siblings = {c: [o for o in family if o != c and family[o] == family[c] >= 0] for c in family}
    return found(
        channels=log.channels, file=file, started=log.started, points=operating_points(log, siblings)
    )


@cache
def flown(day, folder="N1", **settings):
    """Named so that the files' order is against the dates'. CHT1 always reads low."""
    return measured(read_table(piston(day, day=day, CHT1=-70, **settings)), f"{folder}/{99 - day}.csv")


def with_egt6(gaps):
    (aircraft,) = fleet_of([flown(day, EGT6=gap) for day, gap in reversed(list(enumerate(gaps, 1)))])
    return aircraft


def test_a_gap_is_measured_at_power_alone():
    table = piston(EGT6=100)
    table.loc[table["RPM"] < 1900, "EGT6 (degF)"] -= 500
    gaps = {gap.channel: gap.gap for gap in measured(read_table(table[:170]), "a.csv").points.gaps}
    assert gaps["EGT6 (degF)"] == pytest.approx(118, abs=10) and "RPM" not in gaps


@pytest.mark.parametrize(
    "gaps", [(0, 30, 60), (0, 10, 20, 30, 40, 50), (0, 0, 0, 0, 25, 50, 80), range(0, -100, -4)]
)
def test_a_gap_that_grows_from_flight_to_flight_stands_out(gaps):
    aircraft = with_egt6(gaps)
    ((channel, words),) = aircraft.news()
    assert channel == "EGT6 (degF)" and "moving away from its siblings" in words
    assert aircraft.findings[0].places[-1] == len(gaps) - 1 and 0 not in aircraft.findings[0].places


@pytest.mark.parametrize(
    ("gaps", "words"),
    [((0, 0, 0, 120, 120), "still wide"), ((0, 0, 120, -900), "still wide"), ((0, 0, 120, 0), "is now")],
)
def test_a_gap_that_opened_at_once_stands_out_as_that(gaps, words):
    ((_, told),) = with_egt6(gaps).news()
    assert words in told and f"first in {98 - gaps.index(120)}.csv" in told


@pytest.mark.parametrize("gaps", [(0,) * 25, (150,) * 6, (150, 120, 90, 60, 30, 0), (0, 20), (0,)])
def test_a_steady_or_closing_gap_is_no_news(gaps):
    assert with_egt6(gaps).news() == []


def test_a_run_on_the_ground_is_not_compared():
    (aircraft,) = fleet_of([flown(1), flown(2), flown(3, rpm=1400, EGT6=200), flown(4)])
    assert aircraft.news() == [] and {trend.values[2] for trend in aircraft.trends} == {None}


def test_a_pair_of_siblings_has_one_gap():
    logs = [
        read_table(piston(day, day=day, EGT2=30 * day), channels=["RPM", "EGT[12]*"]) for day in range(1, 6)
    ]
    ((channel, words),) = fleet_of([measured(log, "a.csv") for log in logs])[0].news()
    assert channel == "EGT1 (degF)" and "moving away from EGT2 (degF)" in words


def test_only_flights_of_one_aircraft_are_compared():
    files = ("N1/a.csv", "N1/2025/06/b.csv", "N1/2025-07-01/c.csv", "N2/a.csv")
    flights = [found(alarm("RPM", "spike"), file=file) for file in files]
    dead_probe, four_cylinders = PISTON[:-1], [name for name in PISTON if name[-1] not in "56"]
    flights += [found(channels=dead_probe, file="N1/d.csv"), found(channels=four_cylinders, file="N1/e.csv")]
    fleet = fleet_of(flights)
    assert [(a.folder, len(a.flights), len(a.news())) for a in fleet] == [
        ("N1", 4, 1),
        ("N1", 1, 0),
        ("N2", 1, 0),
    ]


def test_the_table_marks_what_recurs_and_what_has_widened(capsys):
    alarms = [(), (alarm("CHT2 (degF)", "spike"), alarm("RPM", "spike")), (), (alarm("CHT2 (degF)", "open"),)]
    flights = [replace(flown(day, EGT6=40 * day), alarms=these) for day, these in enumerate(alarms, 1)]
    console().print(fleet_summary(fleet_of(flights[::-1]), ["bad.csv"]))
    output = capsys.readouterr().out
    rows = [line for line in output.splitlines() if line.startswith("2025-05-")]
    assert [row.split()[2] for row in rows] == ["98.csv", "97.csv", "96.csv", "95.csv"]
    assert [row.count("!") for row in rows] == [0, 2, 1, 2] and "CHT2 (degF) spike !, RPM spike" in rows[1]
    assert "CHT2 (degF) had alarms in 2 of 4 flights (spike in 1, open in 1), last in 95.csv." in output
    assert "Not replayed: bad.csv." in output and "CHT1" not in output


def test_of_the_real_aircraft_cylinder_6_stands_out_from_the_flight_before_it_died(recordings):
    paths = sorted((recordings / "garmin-g3x").iterdir())[:8]
    (aircraft,) = fleet_of([measured(read_log(path), str(path)) for path in paths])
    wide = {each.subject: [paths[place].name[4:19] for place in each.places] for each in aircraft.findings}
    assert wide == {
        "EGT6 (deg F)": ["20240314_102156", "20240314_123311"],
        "CHT6 (deg F)": ["20240314_123311"],
    }


def test_a_silence_is_one_row_that_blames_no_probe_and_a_probe_that_stays_dead_has_its_own(capsys):
    silence = [alarm(name, "no_data", 100, 110 + (name == "RPM"), 200) for name in reversed(PISTON[:-1])]
    flight = found(alarm("CHT6", "no_data"), *silence)
    console().print(flight_summary(flight))
    assert capsys.readouterr().out.count("no_data") == 3  # two rows, and its meaning
    (probe, dead), (link, silent) = actions(flight).items()
    assert (dead, len(silent)) == (["CHT6"], 14) and "probe" in probe and "probe" not in link
    (aircraft,) = fleet_of([flight, flight, found(alarm("EGT1", "bias"))])
    assert [channel for channel, _ in aircraft.news()] == ["CHT6", "14 channels"]
