"""What an owner is told of the engine itself, on real flights and on the made-up cases beside them."""

import re
from dataclasses import replace

import numpy as np
import pytest

from aeromon.edge.catalog import Catalog
from aeromon.edge.events import Alarm
from aeromon.edge.faults import CAUSES
from aeromon.edge.monitor import Monitor
from aeromon.edge.replay import diagnose, replay_file
from aeromon.stream.injection import FAULTS
from aeromon.stream.readers.detect import read_log
from aeromon.stream.troubles import CYLINDER_CAUSES, Trouble, put_in
from tests.edge.made_flights import actions

HEALTHY_CASES = (
    "carburetted_egt_reshuffle.csv.xz",
    "idle_glide.csv.xz",
    "map_ripple.csv.xz",
    "fixed_pitch_rpm_swings.csv",
    "jpi_held_tit.csv.xz",
    "jpi_held_fuel_pressure.csv",
    "one_head_always_hotter.csv",
    "ecu_startup_placeholder.csv",
)


@pytest.fixture(scope="module")
def catalog():
    return Catalog(backend="cpu")


@pytest.fixture(scope="module")
def alarms_of(catalog, recordings):
    return lambda name, **options: replay_file(recordings / name, catalog, **options).alarms


@pytest.fixture(scope="module")
def cruise(recordings):
    """A turbocharged single, which is cruising from before 2,000 s until after 2,600."""
    return read_log(recordings / "garmin-g1000/log_220417_135002.csv.xz").with_context()


def raised(catalog, blocks, from_s, to_s, every=1):
    kept = (replace(b, dt=b.dt * every, data=b.data[: round((to_s - b.t0) / b.dt) : every]) for b in blocks)
    events = Monitor(catalog, verdicts=False).feed(*kept)
    alarms = (event for event in events if isinstance(event, Alarm) and event.cleared_s is None)
    return [alarm for alarm in alarms if alarm.raised_s >= from_s and alarm.level != "advisory"]


@pytest.mark.parametrize("name", HEALTHY_CASES)
def test_a_healthy_case_raises_nothing(alarms_of, name):
    assert alarms_of(f"../cases/healthy_{name}") == ()


def test_a_cylinder_that_is_out_for_90_s_is_found_at_a_row_in_6_s(alarms_of):
    first, *others = alarms_of("../cases/fault_cylinder_out_90s_at_6s_rows.csv")
    assert (first.fault, first.cause, first.part, first.level) == (
        "plant",
        "cylinder_out",
        "cylinder 2",
        "warning",
    )
    assert abs(first.onset_s - 1990) < 20 and first.size < -700
    assert {(alarm.episode, alarm.cause) for alarm in others} <= {(first.episode, first.cause)}


def test_a_plug_that_drops_out_is_blamed_on_its_cylinder_and_clears(alarms_of):
    first, *others = alarms_of("../cases/fault_one_plug_drops_out.csv")
    assert (first.fault, first.cause, first.part, first.level) == (
        "plant",
        "spark_plug",
        "cylinder 1",
        "caution",
    )
    assert abs(first.onset_s - 1200) < 20 and 1410 < first.cleared_s < 1600
    assert {(alarm.episode, alarm.cause) for alarm in others} <= {(first.episode, first.cause)}


@pytest.mark.parametrize(("name", "onset_s"), [("20240314_123311", 737), ("20240322_101902", 594)])
def test_both_real_dead_cylinders_are_cylinder_6_out(alarms_of, name, onset_s):
    alarms = alarms_of(f"garmin-g3x/log_{name}.csv.xz")
    first = next(alarm for alarm in alarms if alarm.level == "warning")
    assert (first.cause, first.part) == ("cylinder_out", "cylinder 6") and first.raised_s < onset_s + 200
    assert {alarm.part for alarm in alarms if alarm.cause} == {"cylinder 6"}


def test_a_dead_cylinder_is_told_to_have_fallen_from_a_reading_that_it_had(alarms_of, recordings):
    name = "garmin-g3x/log_20240314_123311.csv.xz"
    alarm = next(alarm for alarm in alarms_of(name) if alarm.cause == "cylinder_out")
    (block,) = read_log(recordings / name, channels=["EGT6*"]).blocks
    before = int(re.search(r"from ([\d,]+)", alarm.summary)[1].replace(",", ""))
    assert 1200 < before <= np.nanmax(block.data[: round(alarm.raised_s)])


@pytest.mark.parametrize(("flight", "peak"), [(2, 577), (4, 571)])
def test_the_overheated_flights_raise_warnings(alarms_of, flight, peak):
    warnings = [alarm for alarm in alarms_of("dynon/d180.csv.xz", flight=flight) if alarm.level == "warning"]
    assert ("cht 3", "limit", peak) in {(alarm.channel, alarm.fault, alarm.size) for alarm in warnings}
    assert {alarm.cause for alarm in warnings} <= {None, "overheating", "preignition"}


def test_a_cold_exhaust_beside_a_head_that_warms_is_the_probe(alarms_of):
    alarms = alarms_of("ei/cgr30p.csv.xz")
    assert {alarm.channel for alarm in alarms} == {"EGT4"}
    assert all(alarm.cause is None and alarm.fault != "plant" for alarm in alarms)


@pytest.mark.parametrize("every", [1, 6])
@pytest.mark.parametrize("cause", CAUSES)
def test_each_cause_is_named_on_its_part_and_no_probe_is_blamed(catalog, cruise, cause, every):
    alarms = raised(catalog, put_in(cruise, Trouble(cause, 2000, 0.7, cylinder=3)), 2000, 2600, every)
    named = [alarm for alarm in alarms if alarm.cause == cause]
    assert named and not {alarm.fault for alarm in alarms} & set(FAULTS)
    assert {alarm.episode for alarm in alarms if alarm.cause and cause != "charging"} <= {named[0].episode}
    assert named[0].part == "cylinder 3" or cause not in CYLINDER_CAUSES


@pytest.mark.parametrize("seed", range(6))
def test_an_engine_that_quits_is_a_warning_within_30_s(catalog, cruise, seed):
    first, *_ = raised(catalog, put_in(cruise, Trouble("power_loss", 2000, 1, seed)), 2000, 2030)
    assert (first.cause, first.level) == ("power_loss", "warning")


@pytest.mark.parametrize(
    ("cause", "severity"), [("power_loss", 1), ("power_loss", 0.4), ("overheating", 0.7), ("oil_loss", 0.7)]
)
def test_a_turbines_trouble_is_named_on_its_own_engine(catalog, recordings, cause, severity):
    blocks = read_log(recordings / "dashlink/regional-jet.mat").with_context()
    alarms = raised(catalog, put_in(blocks, Trouble(cause, 2000, severity, 1, engine=2)), 2000, 2600)
    assert {(alarm.cause, alarm.part) for alarm in alarms if alarm.cause} == {(cause, "engine 2")}


def test_oil_that_is_lost_over_many_minutes_is_not_learned_as_normal(catalog, cruise):
    (block,) = cruise
    data = block.data.copy()
    data[1500:, block.channels.index("E1 OilP")] -= np.arange(len(data) - 1500) * 0.5 / 60
    assert "oil_loss" in {alarm.cause for alarm in raised(catalog, [replace(block, data=data)], 1500, 3300)}


def test_an_open_alarm_does_not_mask_a_worse_one(catalog, cruise):
    blocks = put_in(cruise, Trouble("magneto", 2000, 0.8))
    blocks = put_in(put_in(blocks, Trouble("oil_loss", 2200, 0.9, 1)), Trouble("power_loss", 2500, 1))
    causes = [alarm.cause for alarm in raised(catalog, blocks, 2000, 2600) if alarm.cause]
    assert list(dict.fromkeys(causes)) == ["magneto", "oil_loss", "power_loss"]


def test_speed_pressures_and_fuel_flow_that_fall_to_zero_in_cruise_are_no_shutdown(catalog, cruise):
    """With no exhaust and no airspeed it takes longer than 30 s, as docs/accuracy.md says."""
    (block,) = (block.only(["E1 RPM", "E1 FFlow", "E1 OilP", "E1 OilT"]) for block in cruise)
    data = block.data.copy()
    data[2000:, [c for c, name in enumerate(block.channels) if name != "E1 OilT"]] *= np.exp(
        -np.arange(len(data) - 2000) / 4
    )[:, None]
    assert "power_loss" in {alarm.cause for alarm in raised(catalog, [replace(block, data=data)], 2000, 2120)}


def test_every_head_at_499_is_a_warning_even_if_they_jump_there(catalog, cruise):
    (block,) = cruise
    data = block.data.copy()
    data[2000:, ["CHT" in name for name in block.channels]] = 499
    assert "warning" in {alarm.level for alarm in raised(catalog, [replace(block, data=data)], 2000, 2030)}


def test_an_overheating_is_told_from_what_the_head_read_before_to_its_hottest(catalog, cruise):
    (block,) = put_in(cruise, Trouble("overheating", 2000, 0.5))
    monitor, heads = Monitor(catalog), block.data[:, ["CHT" in name for name in block.channels]]
    monitor.feed(replace(block, data=block.data[:2600]))
    (alarm,) = (alarm for alarm in monitor.checkpoint(block.source)[1] if alarm.cause)
    before, worst = map(int, re.findall(r"\d+", alarm.summary))
    assert abs(before - heads[1990].max()) < 20 and abs(worst - heads[2000:2600].max()) < 10


def test_a_dead_alternator_is_one_episode_on_both_buses(catalog, cruise):
    alarms = raised(catalog, put_in(cruise, Trouble("charging", 2000, 0.9, 1)), 2000, 2600)
    assert {alarm.channel for alarm in alarms} == {"volt1", "volt2"} and len({a.episode for a in alarms}) == 1


def test_the_advice_for_a_head_past_its_limit_comes_before_that_for_a_lesser_cause(catalog, recordings):
    first, *_ = actions(replay_file(recordings / "dynon/d180.csv.xz", catalog, flight=4))
    assert "open the cowl flaps" in first


def test_an_owners_limit_finds_its_channel_without_the_engines_number_or_says_that_it_has_none(
    recordings, tmp_path
):
    (tmp_path / "aircraft.toml").write_text(
        '[limits.channels]\nCHT5 = { max = "360 F" }\nCHT9 = { max = "360 F" }'
    )
    flight = diagnose(recordings / "garmin-g1000/log_220417_135002.csv.xz", config=tmp_path / "aircraft.toml")
    assert {(alarm.channel, alarm.fault) for alarm in flight.alarms} == {("E1 CHT5", "limit")}
    assert len(flight.peaks.unapplied) == 1 and "CHT9" in flight.peaks.unapplied[0]
