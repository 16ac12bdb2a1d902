"""A rig with no command, on made-up loops whose seeds no setting was chosen on."""

import numpy as np
import pytest

from aeromon.edge.catalog import Catalog
from aeromon.edge.events import Alarm
from aeromon.edge.flights import findings
from aeromon.edge.flights.advice import advice_on
from aeromon.edge.flights.series import episodes_of
from aeromon.edge.monitor import Monitor
from aeromon.edge.replay import replay_file
from aeromon.offline.fitting.machines import fit_machine
from aeromon.offline.fitting.rig import fit_rig
from aeromon.stream.errors import InputError
from aeromon.stream.readers.detect import read_table
from tests.offline.pump_loops import END, NAMES, ONSET, alarms_after_a_fit, loop, score

FLOW = "Volume Flow RateRMS"


@pytest.fixture(scope="module")
def catalog():
    return Catalog(backend="cpu")


def steady(rows=1200):
    table = loop(0, rows=rows)
    table[list(NAMES)] = np.random.default_rng(5).normal(1, 0.01, (rows, 8)) * (1, 1, 2, 3, 40, 20, 230, 32)
    return table


def found(table, catalog):
    return [(alarm.channel, alarm.fault) for alarm in alarms_after_a_fit(table, catalog)]


def test_faults_are_found_and_warming_up_is_none():
    scores = score(range(2000, 2020))
    assert scores["found"] >= 17 and scores["found, and called plant"] >= 12
    assert scores["hours with a false alarm of the rig"] <= 2


def test_a_benchmarks_file_is_fitted_on_400_rows_and_a_closed_valve_is_one_episode_of_plant(tmp_path):
    table = steady().assign(anomaly=0.0, changepoint=0.0).drop(range(7, 1200, 23))
    table.loc[ONSET:END, [FLOW, "Pressure", "anomaly"]] *= 0.9
    table[:400].to_csv(tmp_path / "healthy.csv", sep=";", index=False)
    table.to_csv(tmp_path / "run.csv", sep=";", index=False)
    fitted = fit_machine([tmp_path / "healthy.csv"])
    assert (fitted.kind, [c["channel"] for c in fitted.facts["channels"]]) == ("rig", list(NAMES))
    flight = replay_file(tmp_path / "run.csv", Catalog([fitted.bundle], "cpu"))
    (alarm,) = flight.alarms
    assert (alarm.fault, alarm.cause, alarm.part) == ("plant", None, "rig")
    assert ONSET < alarm.raised_s < ONSET + 25 and END < alarm.cleared_s < END + 60
    assert FLOW in alarm.summary and "Pressure" in alarm.summary
    assert "before the machine runs again" in advice_on(episodes_of(flight.alarms)[0], NAMES)
    assert "The rig was checked 9" in findings.headline(flight) and flight.machine_checked


def test_one_sensor_alone_is_never_plant_and_the_stated_step_is_seen(catalog):
    step = fit_rig(read_table(steady()[:400]).with_context()).channels[-1].smallest_step
    for times, alarms in ((0.4, []), (1.3, [(FLOW, "abnormal")]), (6, [(FLOW, "abnormal")])):
        table = steady()
        table.loc[ONSET:, FLOW] -= times * step
        assert sorted(set(found(table, catalog)) - {(FLOW, "bias")}) == alarms


def test_a_quiet_gauge_far_from_its_zero_shows_a_small_change(catalog):
    table = steady()
    table.loc[ONSET:, [FLOW, "Pressure"]] *= 0.85
    table[[FLOW, "Pressure"]] += 1000
    assert "plant" in dict(found(table, catalog)).values()


def test_sensors_are_still_checked_and_a_lost_one_does_not_stop_the_rigs_check(catalog):
    table = steady()
    table.loc[500:, "Voltage"] = np.nan
    table.loc[700:, [FLOW, "Pressure"]] *= 0.9
    (lost, (_, fault)) = found(table, catalog)
    assert (lost, fault) == (("Voltage", "no_data"), "plant")


def test_a_cold_start_is_no_fault_of_a_rig_that_was_fitted_warm():
    cold = steady()
    cold["Temperature"] -= 25 * np.exp(-np.arange(1200) / 150)
    catalog = Catalog([fit_rig(read_table(steady()).with_context()).bundle], "cpu")
    events = Monitor(catalog).feed(*read_table(cold).with_context())
    assert not [event for event in events if isinstance(event, Alarm) and event.part]


def test_a_load_explains_what_follows_it_and_is_never_blamed(catalog):
    table, load = steady(), 50 + 20 * np.sin(np.arange(1200) / 25) * np.where(np.arange(1200) < 600, 1, 1.5)
    table["load"], table["Current"] = load, table["Current"] + 0.05 * load
    assert found(table, catalog) == []
    table.loc[800:, "Current"] += 0.5
    assert {channel for channel, _ in found(table, catalog)} == {"Current"}


def test_rows_that_are_too_few_or_never_change_are_refused():
    with pytest.raises(InputError, match="too short: a rig needs 300 rows"):
        fit_rig(read_table(steady(200)).with_context())
    with pytest.raises(InputError, match="no sensor moves"):
        fit_rig(read_table(np.ones((500, 3)), rate_hz=1, names=["a", "b", "c"]).with_context())
