"""The rules of docs/alarms.md, on made-up probabilities."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from aeromon.edge.bundle import load_bundle
from aeromon.edge.bundle.manifest import AlarmSettings
from aeromon.edge.catalog import Catalog
from aeromon.edge.conditioners.protocol import Doubt, Standing
from aeromon.edge.events import Alarm, Size
from aeromon.edge.monitor import Monitor
from aeromon.edge.monitor.episodes import Diagnosis, Episodes
from aeromon.edge.monitor.rules import Evidence
from aeromon.edge.monitor.sizing import measure
from aeromon.stream.simulators.scenario import Fault, simulate

CLASSES = ("normal", "bias", "drift", "open", "spike", "stuck", "abnormal", "unknown")
PLACE = {name: Diagnosis("plant", 0, 1, Size(error, "")) for name, error in (("EGT6", -900), ("CHT6", -80))}
UNSURE = {"normal": 0.5, "bias": 0.5}


def changes(*spells, standing=Standing.USUAL, probation=8):
    """Each spell is a class or probabilities by class, and a count. Four sure verdicts raise; ten clear."""
    settings = AlarmSettings((16,) * 8, 40, 4, 0.7, (0, 1.5, *[0] * 6))
    evidence = Evidence(replace(load_bundle("engine").manifest, classes=CLASSES, alarms=settings), 1)
    evidence.weigh_all(np.tile(np.float32([1, *[0] * 7]), (probation, 1, 1)), np.zeros(probation))
    rows = [{what: 1.0} if isinstance(what, str) else what for what, count in spells for _ in range(count)]
    probabilities = np.float32([[[row.get(name, 0) for name in CLASSES]] for row in rows])
    doubts = np.uint8([[Doubt.AT_REST if "rest" in row else Doubt.NONE] for row in rows])
    standings = np.full(doubts.shape, standing, np.uint8)
    standings[: spells[0][1]] = Standing.USUAL
    return evidence.weigh_all(probabilities, np.arange(len(rows), dtype=float), doubts, standings)


def diagnoses(*spells, **options):
    return [
        (change.hop, CLASSES[change.fault] if change.fault else None)
        for change in changes(*spells, **options)
    ]


def test_an_alarm_rises_on_gathered_evidence_and_never_on_one_window():
    assert diagnoses(("normal", 5), ("bias", 3), ("normal", 5), ("bias", 3)) == []
    assert diagnoses(("normal", 5), ("bias", 9)) == [(8, "bias")]


def test_weaker_evidence_takes_longer():
    assert diagnoses(({"bias": 0.9, "normal": 0.1}, 20)) == [(7, "bias")]


def test_the_onset_is_when_the_evidence_began_less_the_faults_lag():
    assert changes(("normal", 5), ("bias", 9))[0].since_s == 5
    bundle, block = load_bundle("engine"), simulate("engine", 30, 1, [Fault("bias", 20, channel="p3")]).block

    def onset_s(lag_s):
        alarms = replace(bundle.manifest.alarms, onset_lag_s=(lag_s,) * len(bundle.manifest.classes))
        catalog = Catalog([replace(bundle, manifest=replace(bundle.manifest, alarms=alarms))], "cpu")
        return Monitor(catalog, verdicts=False).feed(block)[-1].onset_s

    assert onset_s(0) - onset_s(1.5) == pytest.approx(1.5)


def test_a_model_that_can_tell_foreign_data_trusts_none_of_its_first_eight_windows():
    assert diagnoses(("bias", 20), probation=0) == [(11, "bias")]


def test_an_alarm_clears_with_hysteresis_and_one_episode_is_one_alarm():
    flicker = [("normal", 6), ("bias", 6)] * 5
    assert diagnoses(("bias", 4), *flicker, ("normal", 12)) == [(3, "bias"), (73, None)]


@pytest.mark.parametrize("unknown", [UNSURE, {"rest": 0, "normal": 1}, {"rest": 0, "bias": 1}, "unknown"])
def test_unknown_raises_nothing_and_clears_nothing(unknown):
    assert diagnoses((unknown, 500)) == []
    assert diagnoses(("bias", 4), (unknown, 500)) == [(3, "bias")]


def test_scraps_of_evidence_do_not_add_up_over_time():
    assert diagnoses(*[("bias", 2), (UNSURE, 200)] * 10) == []


def test_data_that_often_looks_foreign_is_not_diagnosed_in_between():
    assert diagnoses(*[("unknown", 5), ("bias", 10)] * 10) == []


def test_a_fault_that_cannot_be_named_is_abnormal():
    assert diagnoses(({"bias": 0.5, "drift": 0.5}, 20)) == [(7, "abnormal")]


def test_strong_evidence_replaces_a_diagnosis():
    assert diagnoses(("drift", 10), ("open", 5), ("drift", 10), ("open", 10)) == [(3, "drift"), (34, "open")]


def test_a_standing_offset_neither_renames_a_bias_nor_blames_an_abnormal_sensor():
    assert diagnoses(("bias", 5), ("abnormal", 100)) == [(3, "bias")]
    assert diagnoses(("abnormal", 5), ("bias", 100)) == [(3, "abnormal")]


def test_an_offset_does_not_clear_while_the_reading_stands_apart():
    assert diagnoses(("bias", 4), ("normal", 100), standing=Standing.APART) == [(3, "bias")]
    assert diagnoses(("open", 4), ("normal", 100), standing=Standing.APART) == [(3, "open"), (13, None)]


def test_a_stopped_engines_offsets_are_neither_raised_nor_cleared():
    assert diagnoses(("normal", 1), ("drift", 100), ("open", 4), standing=Standing.STOPPED) == [(104, "open")]
    assert diagnoses(("abnormal", 4), ("normal", 100), standing=Standing.STOPPED) == [(3, "abnormal")]


def test_a_lever_that_is_left_alone_is_not_stuck():
    assert diagnoses(("normal", 1), ("stuck", 100), ("bias", 4), standing=Standing.LEFT_ALONE) == [
        (104, "bias")
    ]


def test_a_lone_reading_within_its_range_is_not_open():
    assert diagnoses(("normal", 1), ("open", 100), ("bias", 4), standing=Standing.IN_RANGE) == [(104, "bias")]


def test_a_flickering_sensor_hides_no_lasting_fault():
    assert diagnoses(("spike", 10), ("abnormal", 4)) == [(3, "spike"), (13, "abnormal")]


@pytest.fixture
def episodes():
    return Episodes("rig", itertools.count(1))


def told(alarms):
    return [
        (alarm.id, alarm.channel, alarm.fault, alarm.onset_s, alarm.cleared_s)
        for alarm in alarms
        if isinstance(alarm, Alarm)
    ]


def test_a_changed_diagnosis_clears_one_alarm_and_raises_another_with_the_same_onset(episodes):
    episodes.diagnose("a", Diagnosis("drift", 10, 0.9), 12)
    assert told(episodes.diagnose("a", Diagnosis("open", 50, 0.9), 60)) == [
        (1, "a", "drift", 10, 60),
        (2, "a", "open", 10, None),
    ]


def test_sensors_that_depart_together_are_plant_until_each_is_healthy(episodes):
    episodes.diagnose("EGT6", Diagnosis("abnormal", 10, 0.9), 12, PLACE)
    assert told(episodes.diagnose("CHT6", Diagnosis("drift", 15, 0.9), 30, PLACE)) == [
        (2, "CHT6", "plant", 15, None),
        (1, "EGT6", "abnormal", 10, 30),
        (3, "EGT6", "plant", 10, None),
    ]
    assert told(episodes.diagnose("EGT6", None, 90, PLACE)) == [(3, "EGT6", "plant", 10, 90)]
    assert episodes.diagnose("CHT6", Diagnosis("short", 15, 0.9), 95, PLACE) == []


def test_a_partners_electrical_fault_is_no_evidence_against_the_machine(episodes):
    episodes.diagnose("EGT6", Diagnosis("spike", 10, 0.9), 12, PLACE)
    assert [a.fault for a in episodes.diagnose("CHT6", Diagnosis("bias", 15, 0.9), 30, PLACE)] == ["bias"]


@pytest.mark.parametrize(
    ("fault", "onset_s", "named"),
    [("abnormal", 100, "plant"), ("abnormal", 900, "abnormal"), ("bias", 100, "bias")],
)
def test_other_gauges_of_the_engine_count_only_if_they_leave_together_unexplained(
    episodes, fault, onset_s, named
):
    engine = dict.fromkeys(("Oil Press", "Oil Temp"), Diagnosis("plant", 0, 1))
    episodes.diagnose("Oil Temp", Diagnosis("bias", 10, 0.9), 12, engine, ["Oil Press"])
    episodes.diagnose("Oil Press", Diagnosis(fault, onset_s, 0.9), onset_s + 30, engine, ["Oil Temp"])
    assert episodes.faults["Oil Press"].fault == named


def test_a_size_is_not_given_without_samples_to_measure():
    assert measure("bias", np.ones(50), np.full(50, np.nan), 10, 1.0) is None


def test_a_plant_alarm_has_the_sensors_error_of_that_moment(episodes):
    episodes.diagnose("EGT6", Diagnosis("abnormal", 10, 0.9, Size(160, "")), 12, PLACE)
    episodes.diagnose("CHT6", Diagnosis("drift", 15, 0.9, Size(-1, "/s"), error=Size(-80, "")), 30, PLACE)
    assert [(alarm.size, alarm.size_unit) for alarm in episodes.faults.values()] == [(-80, ""), (-900, "")]
