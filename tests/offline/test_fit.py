"""`fit`, and `evaluate` on flights: on made-up flights, and on the real ones."""

import json
import sys
from dataclasses import replace

import numpy as np
import pytest

from aeromon.edge.bundle import load_bundle, save_bundle
from aeromon.edge.catalog import Catalog
from aeromon.edge.events import Alarm
from aeromon.edge.monitor import Monitor
from aeromon.edge.replay import replay_file
from aeromon.offline.fitting.fit import fit
from aeromon.offline.healthy import read_flight, read_flights
from aeromon.offline.scoring.injections import in_flight
from aeromon.offline.scoring.limits import tune
from aeromon.stream.errors import InputError
from aeromon.stream.troubles import Trouble, put_in
from tests.edge.made_flights import piston
from tests.edge.processes import aeromon, assert_refused, running

WITHOUT_TORCH = "import sys; sys.modules['torch'] = None; from aeromon.edge.cli import main; main()"


def saved(table, path):
    table.to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def hangar(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hangar")
    for seed in range(4):
        saved(piston(seed, 1500, day=1 + seed), folder / f"{seed}.csv")
    return folder


@pytest.fixture(scope="module")
def flights(hangar):
    return list(read_flights([str(hangar)]))


@pytest.fixture(scope="module")
def fitted(flights):
    return fit(flights)


def alarms(table, bundle, tmp_path):
    flight = replay_file(saved(table, tmp_path / "flight.csv"), Catalog([bundle], "cpu"))
    return {alarm.channel for alarm in flight.alarms}


def test_fit_needs_no_pytorch_grades_each_channel_and_writes_a_model_that_replay_uses(hangar, tmp_path):
    out = tmp_path / "mine.aeromon"
    command = (sys.executable, "-c", WITHOUT_TORCH)
    with running("fit", hangar, "--out", out, "--json", command=command, stdout=-1) as process:
        told = json.loads(process.stdout.read())
    assert told["flights"] == 4 and not told["unlike"]
    assert {c["channel"]: c["grade"] for c in told["channels"]}["EGT3 (degF)"] == "well"
    flight = json.loads(aeromon("replay", hangar / "0.csv", "--model", out, "--json").stdout)
    assert (flight["model"], flight["alarms"]) == ("mine", [])


def test_a_gap_that_is_there_from_the_first_sample_shows_only_after_a_fit(fitted, tmp_path):
    hot = piston(9, 1500)
    hot["CHT4 (degF)"] += 20  # 22% of its range
    assert alarms(hot, "generic", tmp_path) == set()
    assert alarms(hot, fitted.bundle, tmp_path) == {"CHT4 (degF)"}
    assert alarms(piston(9, 1500), fitted.bundle, tmp_path) == set()


def test_a_gauge_that_stands_far_longer_than_it_ever_did_is_stuck_and_one_at_its_rail_stays_open(tmp_path):
    def coarse(seed):
        table = piston(seed, 1500)
        heads = [name for name in table if "CHT" in name]
        swing = 5 * np.sin(np.arange(1500) / 45)[:, None]
        table[heads] = 2 * ((table[heads].rolling(30, min_periods=1).mean() + swing) / 2).round()
        return table

    bundle = fit(read_flight(saved(coarse(seed), tmp_path / f"{seed}.csv")) for seed in range(3)).bundle
    table = coarse(9)
    table.loc[600:, ["CHT2 (degF)", "EGT5 (degF)"]] = table["CHT2 (degF)"][600], 3000
    found = replay_file(saved(table[:1150], tmp_path / "flight.csv"), Catalog([bundle], "cpu")).alarms
    assert {(a.channel, a.fault) for a in found} == {("CHT2 (degF)", "stuck"), ("EGT5 (degF)", "open")}


def test_a_short_fault_in_a_flight_is_named_and_not_learned(flights, fitted, tmp_path):
    spoiled = piston(3, 1500)
    spoiled.loc[600:700, "EGT2 (degF)"] = 4000
    misled = fit([*flights[:3], read_flight(saved(spoiled, tmp_path / "spoiled.csv"))])
    assert {(alarm.channel, alarm.fault) for _, alarm in misled.faults} == {("EGT2 (degF)", "open")}
    for name in ("habits_0", "gap_mean_0"):
        learned, clean = misled.bundle.constants[name], fitted.bundle.constants[name]
        np.testing.assert_allclose(learned[3].ravel()[:2], clean[3].ravel()[:2], rtol=0.02, atol=2)


def test_an_engine_trouble_in_a_flight_is_named_and_none_of_its_gauges_learn_it(flights, fitted):
    dead = put_in(flights[3].blocks, Trouble("cylinder_out", 600, 1, cylinder=2))
    misled = fit([*flights[:3], replace(flights[3], blocks=tuple(dead))])
    assert "cylinder_out" in {alarm.cause for _, alarm in misled.faults}
    learned, clean = misled.bundle.constants["gap_mean_0"], fitted.bundle.constants["gap_mean_0"]
    np.testing.assert_allclose(learned, clean, atol=2)


def test_after_a_fit_an_offset_too_small_to_matter_raises_nothing(recordings):
    *earlier, later = (read_flight(path) for path in sorted(recordings.glob("dashlink/652*")))
    block = max(later.blocks, key=lambda block: block.data.size)
    offsets = [{"EGT_1": 7, "EGT_3": -6}.get(name, 0) for name in block.channels]
    monitor = Monitor(Catalog([fit(earlier).bundle], "cpu"), verdicts=False)
    events = monitor.feed(replace(block, data=block.data + np.float32(offsets)))
    assert [event for event in events if isinstance(event, Alarm)] == []


def test_a_flight_unlike_the_rest_is_named(flights, tmp_path):
    odd = read_flight(saved(piston(7, 1500, EGT5=250), tmp_path / "odd.csv"))
    other = read_flight(
        saved(piston(8, 1500).add_prefix("x").rename(columns={"xtime": "time"}), tmp_path / "x.csv")
    )
    unlike = fit([*flights, odd, other]).unlike
    assert set(unlike) == {odd.name, other.name} and "EGT5" in unlike[odd.name]


def test_a_fitted_model_is_stored_whole_and_takes_its_channels_in_any_order(fitted, tmp_path):
    save_bundle(fitted.bundle, tmp_path / "m")
    again = load_bundle(tmp_path / "m")
    assert again.manifest == fitted.bundle.manifest
    table = piston(9, 1500, EGT5=250)
    assert alarms(table[table.columns[::-1]].drop(columns="CHT2 (degF)"), again, tmp_path) == {"EGT5 (degF)"}


def test_a_fitted_model_refuses_another_aircraft_or_rate_by_name(fitted, tmp_path):
    with pytest.raises(InputError, match=r"fitted at 1 Hz, not 0\.1667 Hz"):
        alarms(piston(9, 1500)[::6], fitted.bundle, tmp_path)
    with pytest.raises(InputError, match="another aircraft"):
        alarms(piston(9).add_prefix("x").rename(columns={"xtime": "time"}), fitted.bundle, tmp_path)


def test_a_flight_too_short_to_learn_from_is_refused(tmp_path):
    short = saved(piston(0, 100), tmp_path / "short.csv")
    result = aeromon("fit", short, "--out", tmp_path / "m")
    assert_refused(result, "short.csv", "too short")
    assert not (tmp_path / "m").exists()


def test_a_copy_of_a_flight_is_read_once(hangar, tmp_path):
    copy = tmp_path / "copy.parquet"
    piston(0, 1500).to_parquet(copy)
    assert len(list(read_flights([str(hangar), str(copy)]))) == 4


def test_the_limit_checker_is_tuned_to_be_quiet_and_still_finds_gross_faults(flights, tmp_path):
    more = [read_flight(saved(piston(seed, 1500), tmp_path / f"{seed}.csv")) for seed in range(10, 19)]
    checker = tune([*flights[:3], *more], list(in_flight(flights[:3], 1, 0)), 0.5)
    (block,) = flights[3].blocks
    data = block.data.copy()
    data[700:, 4] += 400
    assert checker.alarms([block]) == tune(flights[:1], [], 0.5).alarms(flights[0].blocks) == ()
    assert [alarm.channel for alarm in checker.alarms([replace(block, data=data)])] == [block.channels[4]]


def test_evaluate_scores_only_flights_that_the_model_has_not_learned(hangar, fitted, tmp_path):
    save_bundle(fitted.bundle, tmp_path / "m")
    result = aeromon("evaluate", tmp_path / "m", "--flights", hangar, "--runs", 1)
    assert result.returncode == 2 and "no flight that the model has not learned from" in result.stderr
    scores = json.loads(aeromon("evaluate", "generic", "--flights", hangar, "--runs", 1, "--json").stdout)
    for card in (scores["flights"]["model"], scores["flights"]["limits"]):
        assert card["quiet"]["hours"] == pytest.approx(4 * 1500 / 3600) and card["injected"]["runs"] == 7
        assert card["by_fault"]["open"]["missed"] == 0


def test_fitted_on_2023_it_flags_egt6_on_the_flight_before_the_cylinder_died(recordings):
    logs = recordings / "garmin-g3x"
    bundle = fit(read_flights([str(path) for path in sorted(logs.glob("log_2023*"))])).bundle
    flight = replay_file(next(logs.glob("log_20240314_102156*")), Catalog([bundle], "cpu"))
    assert any(a.channel == "EGT6 (deg F)" and 1100 < a.raised_s < 2600 for a in flight.alarms)
    assert {a.channel for a in flight.alarms} <= {"EGT6 (deg F)", "CHT6 (deg F)"}
