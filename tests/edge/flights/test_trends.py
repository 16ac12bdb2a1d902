"""Every quantity from flight to flight, at like conditions."""

import json
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest

from aeromon.edge.aircraft_file import Work
from aeromon.edge.fleet import fleet_of
from aeromon.edge.flights import findings
from aeromon.edge.flights.trends import trends_of
from aeromon.stream.readers.detect import read_log, read_logs, read_table
from tests.edge.flights.trend_scores import is_found, points_of
from tests.edge.made_fleet import OIL, engine_table, flight_on, flights_with
from tests.edge.processes import aeromon

SINKING = [0.95**n for n in range(7)]


@pytest.mark.parametrize("steady", [0, 8])
def test_oil_pressure_that_sinks_by_a_twentieth_a_flight_is_a_caution_from_its_first_flight(steady):
    (aircraft,) = fleet_of(flights_with("oil", [1] * steady + SINKING))
    (finding,) = aircraft.findings
    assert (finding.subject, finding.level, finding.state) == (OIL, "caution", "still there")
    assert finding.places == tuple(range(steady + 1, steady + 7))
    assert finding.words.startswith("fell flight by flight from 7") and "RPM 2,5" in finding.words


@pytest.mark.parametrize(
    ("setting", "usual", "moved", "subject"),
    [("oil", 1, 0.88, OIL), ("heads", 0, 55, "Head temperature"), ("volts", 14.1, 13.5, "Volts (V)")],
)
def test_a_step_is_mentioned_with_the_flight_on_which_it_was_gone(setting, usual, moved, subject):
    (aircraft,) = fleet_of(flights_with(setting, [usual] * 4 + [moved] * 2 + [usual] * 2))
    (finding,) = aircraft.findings
    assert (finding.subject, finding.places, finding.cleared) == (subject, (4, 5), (6, 7))
    assert "flight by flight" not in finding.words
    assert [findings.tone(flight) for flight in aircraft.flights[3:7]] == [
        "clear",
        "caution",
        "caution",
        "clear",
    ]


@pytest.mark.parametrize(
    ("setting", "values"),
    [
        ("air_c", [-10, -10, -5, 5, 15, 30, 35, 35]),
        ("rpm", [2550] * 4 + [2150] * 4),
        ("oil", [1, 1, 1, 0.93, 1, 1]),
    ],
)
def test_the_seasons_another_power_or_one_odd_flight_make_no_trend(setting, values):
    (aircraft,) = fleet_of(flights_with(setting, values))
    assert aircraft.findings == [] and len(aircraft.compared) == len(values)


def test_hotter_oil_is_the_finding_and_not_the_pressure_that_it_costs():
    (aircraft,) = fleet_of(flights_with("oil_f", [185] * 4 + [215] * 4))
    assert [finding.subject for finding in aircraft.findings] == ["Oil Temp (degF)"]


def test_a_mixture_that_rearranges_every_gap_blames_no_cylinder():
    lean = {"CHT1": -45, "CHT2": -35, "CHT3": -30, "CHT4": 30, "CHT5": 35, "CHT6": 45}
    (aircraft,) = fleet_of([flight_on(day, **(lean if day > 4 else {})) for day in range(1, 10)])
    assert aircraft.findings == []


def test_one_aircrafts_trend_is_not_anothers_and_does_not_outlive_its_fleet():
    other = [replace(f, file=f.file.replace("N1", "N2")) for f in flights_with("oil", [0.7] * 3)]
    sinking, steady = fleet_of([*flights_with("oil", SINKING), *other])
    assert (len(sinking.news()), steady.news()) == (1, [])
    assert [len(aircraft.flights[-1].remarks) for aircraft in fleet_of(sinking.flights)] == [1]
    assert fleet_of(sinking.flights[-1:])[0].flights[0].remarks == ()


def rig_run(seed, drag=1.0, play=1.0, way=1):
    rng, t = np.random.default_rng(seed), np.arange(800) / 100
    table = {
        "drag": drag * rng.normal(3, 0.03) + 0.2 * np.sin(t),
        "slip": play * np.sin(9 * t),
        "arm": way * t,
    }
    return points_of(read_table(pd.DataFrame(table) + rng.normal(0, 0.01, (800, 3)), rate_hz=100))


@pytest.mark.parametrize(
    ("setting", "values", "moved"),
    [
        ("drag", SINKING, [("drag", False)]),
        ("drag", [1] * 5 + [1.3] * 2, [("drag", False)]),
        ("play", [1] * 5 + [1.6] * 2, [("slip", True)]),
        ("way", [1, -1, -1, 1, 1, 1, 1, -1, -1], []),
    ],
)
def test_a_rigs_unknown_channels_are_followed_in_level_and_swing(setting, values, moved):
    trends = trends_of([rig_run(seed, **{setting: value}) for seed, value in enumerate(values)])
    assert [(t.followed.subject, t.followed.is_swing) for t in trends if t.moves] == moved


def test_a_real_year_has_only_its_bad_cylinder_until_its_oil_pressure_is_made_to_sink(recordings):
    flights = [points_of(read_log(path)) for path in sorted((recordings / "garmin-g3x").iterdir())]
    moved = {trend.followed.subject: trend.moves for trend in trends_of(flights) if trend.moves}
    assert set(moved) == {"EGT6 (deg F)", "CHT6 (deg F)"}
    assert [(move.places, move.over) for move in moved["EGT6 (deg F)"]] == [((6, 7, 8, 10, 11), 12)]
    assert is_found(flights, ("Oil Press (PSI)",), np.subtract(SINKING[1:], 1))


@pytest.mark.parametrize("name", ["edm830.jpi", "700_4cyl.jpi"])
def test_a_healthy_download_is_quiet_whether_or_not_it_has_an_engine_speed(recordings, name):
    trends = trends_of([points_of(log) for log in read_logs(recordings / "jpi" / name)])
    assert len(trends) > 10 and not any(trend.moves for trend in trends)


def test_work_has_its_before_and_after_and_a_flight_on_its_day_is_neither():
    work = Work(date(2025, 5, 7), "New relief valve"), Work(date(2025, 6, 1), "Annual")
    (aircraft,) = fleet_of(flights_with("oil", [1, 1, 1, 0.8, 0.8, 0.8, 0.5, 1], work=work))
    valve, annual = aircraft.work_effects
    ((trend, before, after),) = valve.notable
    assert (trend.followed.subject, valve.at) == (OIL, 6) and before / after == pytest.approx(0.8, abs=0.03)
    assert "no flights both before and after" in annual.words
    labels = [milestone.label for milestone in aircraft.findings[0].milestones]
    assert labels == ["Began", "Last seen", "Work", "Gone by"]


def test_the_terminal_the_json_and_the_page_say_the_same(tmp_path):
    logs, page = tmp_path / "N1", tmp_path / "fleet.html"
    logs.mkdir()
    for day, oil in enumerate(SINKING[:5], 1):
        engine_table(day, oil).to_csv(logs / f"{day}.csv", index=False)
    (logs / "aircraft.toml").write_text('[[work]]\ndate = 2025-05-02\nnote = "Oil change"\n')
    terminal = aeromon("replay", logs, "--jobs", 1, "--fleet", "--report", page).stdout
    aircraft = json.loads(aeromon("replay", logs, "--jobs", 1, "--fleet", "--json").stdout)
    (finding,) = (finding for finding in aircraft["findings"] if finding["trend"])
    assert finding["flights"] == [1, 2, 3, 4] and aircraft["work"][0]["note"] == "Oil change"
    said = [aircraft["summary"], finding["summary"], finding["advice"], aircraft["work"][0]["summary"]]
    for words in (*said, *(milestone["summary"] for milestone in finding["milestones"])):
        assert words in terminal and words.replace("'", "&#39;") in page.read_text()


def test_a_servos_run_at_another_load_is_not_compared():
    def run(load):
        command = 50 * np.sin(np.arange(800) / 30)
        table = {"set_point": command, "position": np.roll(command, 2), "current": load / 20, "load": load}
        return points_of(read_table(pd.DataFrame(table), rate_hz=100))

    trends = trends_of([run(load) for load in [20] * 6 + [60] * 3])
    current = next(trend for trend in trends if trend.followed.subject == "current")
    assert current.values == (1,) * 6 + (None,) * 3 and not current.moves
