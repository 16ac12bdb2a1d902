"""The scoring injector, the judging of its trials, and `aeromon evaluate engines`."""

import json
from dataclasses import asdict, replace

import numpy as np
import pytest

from aeromon.edge import faults
from aeromon.edge.catalog import Catalog
from aeromon.edge.events import Alarm
from aeromon.edge.monitor import Monitor
from aeromon.offline.aircraft.flights import split_flights
from aeromon.offline.healthy import HealthyFlight, read_flight
from aeromon.offline.scoring.branching import Heard, between, branch, news
from aeromon.offline.scoring.engine_troubles import engine_troubles
from aeromon.offline.scoring.engines import score_engines
from aeromon.offline.scoring.flown import GARMIN_KINDS
from aeromon.offline.scoring.judging import judge_fault, judge_trouble
from aeromon.offline.scoring.panel import Panel
from aeromon.offline.scoring.signatures import CAUSES, SIGNATURES
from aeromon.offline.scoring.tallies import TotalLosses
from aeromon.stream.block import Block
from aeromon.stream.errors import InputError
from aeromon.stream.readers.detect import read_table
from aeromon.stream.simulators.scenario import Fault
from tests.edge.made_flights import piston
from tests.edge.processes import aeromon
from tests.test_layering import TREES, imported

TIMES = np.arange(2400)
PROBES = {f"{probe}{n}": level for probe, level in (("EGT", 1350), ("CHT", 360)) for n in range(1, 5)}
PISTON = {"RPM": 2400, "Fuel Flow": 10, "Oil Press": 70, "Oil Temp": 180, "Volts": 14, "IAS": 120} | PROBES
JET = {"N1": 85, "N2": 92, "EGT": 520, "FF": 2000, "OIP": 80, "PLA": 70, "CAS": 250}


def flown(levels, celsius=False, without=()):
    """In the air from 200 to 2100 s, with an idle glide from 700 to 1000 s."""
    flying = (TIMES >= 200) & (TIMES < 2100)
    at_power, columns = flying & ((TIMES < 700) | (TIMES >= 1000)), {}
    for name, level in levels.items():
        share = flying if name in ("IAS", "CAS") else 1 if name == "Volts" else np.where(at_power, 1, 0.6)
        values = level * share * (1 + 0.001 * np.sin(TIMES / 7))
        columns[name] = (values - 32) / 1.8 if celsius and name in (*PROBES, "Oil Temp") else values
    names = tuple(name for name in columns if name not in without)
    return Block(
        "flight", 0.0, 1.0, names, np.column_stack([columns[name] for name in names]).astype(np.float32)
    )


def troubles_on(block, runs, *causes):
    return list(engine_troubles([Panel([block])], runs, 0, causes or CAUSES))


def changes(block, trouble, after_s):
    row = int(trouble.onset_s + after_s)
    return dict(zip(block.channels, (trouble.put_on(block).data - block.data)[row].tolist(), strict=True))


def test_the_two_injectors_share_nothing_and_only_finished_models_meet_the_scoring_one():
    own = {("offline", "scoring", name) for name in ("signatures", "engine_troubles", "judging", "engines")}
    users = {module for module in TREES if own & set(imported(module))} - own
    assert all(
        module[:2] == ("offline", "scoring") or module[-1] in ("evaluate", "making") for module in users
    )
    assert not any(("stream", "troubles") in imported(module) for module in own)
    assert set(CAUSES) == set(faults.CAUSES)


@pytest.mark.parametrize("without", [(), ("IAS",)])
def test_troubles_begin_in_the_air_with_ten_minutes_left_and_some_only_at_power(without):
    troubles = troubles_on(flown(PISTON, without=without), 30)
    assert {t.signature for t in troubles} == {s for s in SIGNATURES if s.on_pistons}
    assert 200 <= min(t.onset_s for t in troubles) < 230 and 1470 < max(t.onset_s for t in troubles) < 1500
    in_the_glide = {t.signature.cause for t in troubles if 700 <= t.onset_s < 1000}
    anywhere = {"power_loss", "cylinder_out", "overheating", "oil_loss", "charging"}
    assert in_the_glide == (set() if without else anywhere)


def test_a_cause_is_left_out_where_its_gauge_is_missing_or_blank():
    block = flown(PISTON, without=("Volts", "CHT1", "CHT2", "CHT3", "CHT4"))
    block.data[:, block.channels.index("Oil Press")] = np.nan
    missing = set(CAUSES) - {trouble.signature.cause for trouble in troubles_on(block, 2)}
    assert missing == {"charging", "preignition", "overheating", "oil_loss"}


def test_every_trouble_leaves_the_past_alone_and_changes_the_gauge_that_shows_it():
    for block in (flown(PISTON), flown(JET)):
        for trouble in troubles_on(block, 6):
            onset, faulty = int(trouble.onset_s), trouble.put_on(block).data
            moved = {block.channels[c] for c in np.flatnonzero((faulty != block.data).any(axis=0))}
            assert (faulty[:onset] == block.data[:onset]).all() and np.isfinite(faulty).all()
            assert moved & trouble.part_channels and not moved & {"IAS", "CAS", "PLA"}


@pytest.mark.parametrize("celsius", [False, True])
def test_a_lost_spark_warms_one_exhaust_by_the_same_degrees_fahrenheit_in_any_unit(celsius):
    block = flown(PISTON, celsius)
    for trouble in (t for t in troubles_on(block, 8, "spark_plug") if t.signature.shape == "step"):
        moved, n = {k: v for k, v in changes(block, trouble, 120).items() if v}, trouble.scene.cylinder.number
        assert moved.pop(f"EGT{n}") * (1.8 if celsius else 1) == pytest.approx(trouble.scene.size, abs=1)
        assert 50 <= trouble.scene.size <= 125 and moved.pop(f"CHT{n}", 0) <= 0 and not moved


def test_a_dead_engine_goes_cold_and_keeps_its_oil_pressure_only_while_it_windmills():
    block = flown(PISTON)
    for trouble in (t for t in troubles_on(block, 12, "power_loss") if t.signature.is_total):
        after = dict(zip(block.channels, trouble.put_on(block).data[int(trouble.onset_s) + 120], strict=True))
        assert max(after[f"EGT{n}"] for n in range(1, 5)) < 300
        assert (after["RPM"] > 500) == (after["Oil Press"] > 25) == ("windmilling" in trouble.signature.shape)


def heard(channel, fault, at_s, cause=None, until_s=None, episode=1, level="caution"):
    at_s = np.float64(at_s)  # as compiled code may give it
    alarm = Alarm(
        at_s, "flight", channel, fault, at_s, at_s, until_s, 1, cause=cause, level=level, episode=episode
    )
    return Heard(alarm, at_s)


@pytest.mark.parametrize(
    ("alarms", "expected"),
    [
        ([heard("CHT2", "plant", 20, "mixture")], (20, True, True, False, False)),
        ([heard("EGT3", "plant", 20, "mixture")], (20, False, False, False, False)),
        (
            [heard("EGT2", "plant", 20, "spark_plug", 50), heard("EGT2", "plant", 50, "mixture")],
            (20, True, False, False, False),
        ),
        (
            [heard("EGT2", "plant", 20, "mixture", 50), heard("EGT2", "bias", 50)],
            (20, False, True, True, True),
        ),
        (
            [heard("EGT2", "bias", 20, None, 50), heard("EGT2", "abnormal", 50, "mixture")],
            (50, True, False, True, False),
        ),
        (
            [heard("EGT1", "plant", 9, "magneto"), heard("EGT2", "plant", 20, "mixture", episode=2)],
            (9, False, False, False, False),
        ),
        (
            [heard("CHT2", "limit", 9), heard("EGT2", "plant", 20, "mixture", episode=2)],
            (9, True, True, False, False),
        ),
        (
            [heard("CHT2", "limit", 9, level="advisory"), heard("Volts", "plant", 20, "charging")],
            (None, False, False, False, False),
        ),
    ],
)
def test_a_trouble_is_named_by_the_cause_that_its_episode_is_left_with_on_the_right_part(alarms, expected):
    trouble = next(t for t in troubles_on(flown(PISTON), 20, "mixture") if t.scene.cylinder.number == 2)
    run = judge_trouble("flight", "type", replace(trouble, onset_s=0), alarms)
    assert (run.delay_s, run.named, run.named_first, run.mistaken, run.left_mistaken) == expected
    assert json.dumps([asdict(run), asdict(TotalLosses.of([replace(run, is_total=True)]))])


@pytest.mark.parametrize(
    ("alarms", "expected"),
    [
        ([heard("CHT2", "limit", 3, "overheating"), heard("CHT2", "open", 9, episode=2)], (9, True, False)),
        ([heard("CHT2", "limit", 3)], (None, False, False)),
        ([heard("CHT2", "abnormal", 9)], (9, False, False)),
        ([heard("CHT2", "abnormal", 9, "preignition")], (9, False, True)),
        ([heard("CHT1", "bias", 5), heard("CHT2", "open", 9, episode=2)], (9, False, False)),
    ],
)
def test_a_limit_beside_a_sensor_fault_counts_neither_for_it_nor_against_it(alarms, expected):
    run = judge_fault("flight", "type", Fault("open", 0, 0.5, "CHT2"), alarms)
    assert (run.delay_s, run.named_first, run.mistaken) == expected


def test_an_alarm_that_the_healthy_flight_had_too_finds_nothing():
    usual = [heard("EGT1", "abnormal", 130), heard("EGT2", "abnormal", 10, until_s=50)]
    usual.append(heard("CHT1", "limit", 120, level="advisory"))
    new = [heard("EGT2", "abnormal", 140), heard("CHT1", "limit", 150)]
    assert news([heard("EGT1", "abnormal", 125), *new, heard("EGT3", "plant", 701)], usual, 100) == new


@pytest.fixture(scope="module")
def catalog():
    return Catalog(backend="cpu")


@pytest.mark.parametrize("name", ["garmin-g1000/log_220417_125002.csv.xz", "dashlink/652200111131616.mat"])
def test_a_trial_from_a_checkpoint_raises_what_a_replay_of_the_whole_flight_does(recordings, catalog, name):
    blocks = read_flight(recordings / name).joined
    troubles = list(engine_troubles([Panel(blocks)], 2, 0, ("oil_loss", "overheating", "cylinder_out")))
    trials = [(trouble.onset_s, list(map(trouble.put_on, blocks))) for trouble in troubles]
    usual, branches = branch(catalog, blocks, trials)
    for (onset_s, faulty), found in zip(trials, branches, strict=True):
        events = Monitor(catalog, verdicts=False).feed(*between(faulty, 0, onset_s + 600))
        whole = [Heard(e, e.raised_s) for e in events if isinstance(e, Alarm) and e.cleared_s is None]
        raised = {(h.alarm.channel, h.alarm.fault, h.alarm.cause, h.alarm.raised_s) for h in found}
        expected = {
            (h.alarm.channel, h.alarm.fault, h.alarm.cause, h.at_s) for h in news(whole, usual, onset_s)
        }
        assert expected <= raised <= {(h.alarm.channel, h.alarm.fault, h.alarm.cause, h.at_s) for h in whole}
    assert sum(map(len, branches)) >= 3


def test_a_folder_of_ones_own_logs_is_scored_as_it_is_with_every_miss_and_false_episode(tmp_path):
    (logs := tmp_path / "logs").mkdir()
    for day in (1, 2):
        table = piston(day, 1500, day)
        table.loc[700:, "CHT4 (degF)"] *= day == 1
        table.to_csv(logs / f"{day}.csv", index=False)
    result = aeromon(
        "evaluate", "engines", "--flights", logs, "--runs", 2, "--out", tmp_path / "out", check=True
    )
    scores = json.loads((tmp_path / "out" / "scores.json").read_text())
    troubles, quiet = scores["monitor"]["troubles"], scores["monitor"]["quiet"]
    assert set(troubles["by_kind"]) == set(CAUSES) - {"charging"} and troubles["overall"]["runs"] == 18
    assert f"{troubles['overall']['found'] / 18:.1%} of 18" in result.stdout
    (shorted,) = (e for e in scores["false_episodes"] if "on CHT4" in e["alarms"][0] and e["raised_s"] >= 700)
    assert shorted["flight"].endswith("2.csv") and shorted["alarms"][0] in result.stdout
    assert quiet["episodes"] == len(scores["false_episodes"])
    assert quiet["hours"] == scores["limits"]["quiet"]["hours"] == pytest.approx(3000 / 3600)
    unnamed = [miss for miss in scores["misses"] if miss["shape"] and not miss["named"]]
    assert len(unnamed) == 18 - troubles["overall"]["named"]


def test_with_fitting_each_flight_is_scored_on_a_model_of_the_others(catalog):
    flights = [HealthyFlight.of(read_table(piston(n, 1500), source=f"{n}.csv")) for n in range(2)]
    scores = score_engines(catalog, flights[:1], flights[1:], 1, causes=["oil_loss"], fitting=True)
    assert scores.flights == ("0.csv",) and scores.monitor.troubles.by_kind["oil_loss"].found == 1
    with pytest.raises(InputError, match="needs two flights of the same aircraft"):
        score_engines(catalog, flights[:1], fitting=True)


def test_generic_is_still_scored_on_its_nine_garmin_flights(recordings, catalog, tmp_path):
    for path in recordings.glob("garmin-*/*"):
        (tmp_path / path.name).symlink_to(path)
    tested, seen = split_flights(tmp_path, catalog.models[0].bundle.manifest, None, GARMIN_KINDS)
    assert (len(tested), len(seen)) == (9, 16)


def test_a_model_of_parts_is_scored_on_its_own_causes(tmp_path):
    piston(1, 1500).to_csv(tmp_path / "1.csv", index=False)
    result = aeromon("evaluate", "cylinder", "--flights", tmp_path, "--runs", 1, "--json", check=True)
    scores = json.loads(result.stdout)
    causes = scores["monitor"]["troubles"]["by_kind"]
    assert set(causes) == {name for name, cause in faults.CAUSES.items() if cause.of_cylinder}
    assert causes["cylinder_out"]["named"] == 1 and scores["limits"] is None


def test_with_fitting_a_flight_whose_fellows_are_too_short_to_fit_is_skipped(catalog):
    tables = piston(0, 1500), piston(1, 200)
    flights = [HealthyFlight.of(read_table(table, source=f"{n}.csv")) for n, table in enumerate(tables)]
    assert score_engines(catalog, flights, runs=1, causes=["oil_loss"], fitting=True).flights == ("1.csv",)
