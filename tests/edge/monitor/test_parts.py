"""The tracks of the models of parts, beside the sensors' tracks, on a real flight with troubles put in."""

from dataclasses import replace

import numpy as np
import pytest

from aeromon.edge.bundle import load_bundle
from aeromon.edge.catalog import Catalog, Model
from aeromon.edge.events import Alarm, Exhibit, Notice, Scores, Update, Verdict
from aeromon.edge.monitor import Monitor
from aeromon.stream.block import Block
from aeromon.stream.readers.detect import read_log
from aeromon.stream.troubles import Trouble, put_in
from tests.edge.monitor.test_continuity import biased, numbered, piston, rows
from tests.edge.monitor.test_monitor import cut, only
from tests.edge.test_config import config_of

DEAD = Trouble("cylinder_out", 1200, 0.8, cylinder=2)


@pytest.fixture(scope="module")
def catalog():
    return Catalog(backend="cpu")


@pytest.fixture(scope="module")
def healthy(recordings):
    (block,) = read_log(recordings / "garmin-g3x/log_20240610_103539.csv.xz").with_context()
    return rows(replace(block, source="rig"), 0, 2000)


@pytest.fixture(scope="module")
def troubled(healthy):
    """A cylinder dies and comes back, and then the oil is lost."""
    return put_in(put_in([healthy], replace(DEAD, end_s=1450)), Trouble("oil_loss", 1600, 0.9))[0]


def at_rate(block, dt):
    data = block.data[:: round(dt)] if dt >= 1 else block.data.repeat(round(1 / dt), 0)
    return replace(block, dt=dt, data=data)


def told(events):
    return only(Alarm | Update, events)


def raised(events):
    return [alarm for alarm in only(Alarm, events) if alarm.state == "raised"]


def test_a_dead_cylinder_is_one_episode_on_both_probes_with_its_worst_size(catalog, healthy):
    monitor = Monitor(catalog, scores=True, exhibits=True)
    events = monitor.feed(*put_in([healthy], DEAD))
    standing = [alarm for alarm in monitor.checkpoint("rig")[1] if alarm.channel[:4] in ("EGT2", "CHT2")]
    assert [(a.fault, a.cause, a.part, a.level) for a in standing] == 2 * [
        ("plant", "cylinder_out", "cylinder 2", "warning")
    ]
    assert {alarm.episode for alarm in standing} == {next(a.id for a in raised(events) if a.raised_s > 1200)}
    own = min(standing, key=lambda alarm: alarm.id)
    first = next(alarm for alarm in raised(events) if alarm.id == own.id)
    assert own.size <= first.size < 0 and own.size < -600
    assert (
        own.summary.startswith("Cylinder 2 stopped firing: its exhaust fell from 1,") and "°F" in own.summary
    )
    assert {a.id for a in standing} <= {exhibit.alarm_id for exhibit in only(Exhibit, events)}
    assert {scores.model for scores in only(Scores, events)} == {"generic", "cylinder", "powerplant"}
    assert {v.model for v in only(Verdict, events)} == {s.model for s in monitor.status("rig")} == {"generic"}
    parts = {(status.part, status.aspect): status for status in monitor.part_status("rig")}
    assert parts["cylinder 2", "cylinder"].state == "cylinder_out" and parts["engine", "oil"].checked > 0.7


@pytest.mark.parametrize("dt", [0.25, 1.0, 4.0, 6.0, 10.0])
def test_parts_give_the_same_alarms_at_any_rate_however_the_samples_are_cut(catalog, troubled, dt):
    block, monitor = at_rate(troubled, dt), Monitor(catalog, verdicts=False)
    whole = told(Monitor(catalog, verdicts=False).feed(block))
    assert told(e for piece in cut(block, np.random.default_rng(0), 9) for e in monitor.feed(piece)) == whole
    assert {"cylinder_out", "oil_loss"} <= {alarm.cause for alarm in raised(whole)}


@pytest.mark.parametrize(
    ("dt", "times"), [(0.25, [5, 11]), (1.01, [5.05, 11.11]), (4, [4, 8]), (5.95, [0, 5.95])]
)
def test_rows_are_picked_or_repeated_with_no_delay(catalog, dt, times):
    events = Monitor(catalog, scores=True).feed(replace(piston(round(600 / dt)), dt=dt))
    judged = np.concatenate([scores.times for scores in only(Scores, events) if scores.model == "cylinder"])
    hops = np.arange(2) + np.arange(60)[:, None] * 2
    every = (np.array(times) + hops // 2 * (12 if dt in (0.25, 4) else 2 * (times[1] - times[0]))).ravel()
    np.testing.assert_allclose(judged, every[(every > judged[0] - 0.1) & (every < judged[-1] + 0.1)])


def test_a_part_is_given_only_the_causes_of_its_aspect(catalog, troubled):
    scores = [
        s for s in only(Scores, Monitor(catalog, scores=True).feed(troubled)) if s.model == "powerplant"
    ]
    answers, classes = (
        np.concatenate([s.probabilities for s in scores]),
        load_bundle("powerplant").manifest.classes,
    )
    oil, heat = (scores[0].channels.index(f"engine/{aspect}") for aspect in ("oil", "heat"))
    assert answers[-9:, oil, classes.index("oil_loss")].min() > 0.5
    assert not answers[-9:, heat, classes.index("oil_loss")].any()


def test_names_that_tell_of_cylinders_only_beside_a_column_of_no_use_to_them_have_none(catalog):
    monitor = Monitor(catalog)
    monitor.feed(Block("rig", 0.0, 2.0, ("RE1", "E1", "BAT", "RE2", "E1 OilP"), piston(50).data[:, :5]))
    assert {status.model for status in monitor.part_status("rig")} == {"powerplant"}


def test_rows_too_far_apart_and_channels_of_no_engine_have_no_parts(catalog):
    monitor = Monitor(catalog)
    monitor.feed(replace(piston(50), dt=30.0), Block("other", 0.0, 1.0, ("a", "b"), piston(50).data[:, :2]))
    assert monitor.part_status("rig") == monitor.part_status("other") == ()


@pytest.mark.parametrize(
    ("dt", "at_s"), [(1.0, 1225), (1.0, 1400), (1.0, 1590), (4.0, 1404), (0.25, 1700.25)]
)
def test_an_exact_memory_goes_on_with_parts_and_episodes_exactly(catalog, troubled, dt, at_s):
    block, first = at_rate(troubled, dt), Monitor(catalog)
    before, after = rows(block, 0, round(at_s / dt)), rows(block, round(at_s / dt))
    count, (memory, standing) = len(raised(first.feed(before))), first.checkpoint("rig")
    second = Monitor(catalog, count + 1, standing, memories={"rig": memory})
    expected = told(first.feed(after))
    assert told(second.feed(after)) == expected != []


@pytest.mark.parametrize("how", ["daemon", "sender", "columns"])
def test_a_parts_alarm_stands_through_a_restart_and_no_probe_is_blamed(catalog, healthy, how):
    (block,), monitor = put_in([healthy], DEAD), Monitor(catalog)
    monitor.feed(*numbered(rows(block, 0, 1500), 50))
    later, standing = rows(block, 1500), monitor.checkpoint("rig")[1]
    if how == "daemon":
        monitor = Monitor(catalog, 100, standing, memories={"rig": monitor.remember("rig")})
    elif how == "sender":
        monitor.finish("rig")
    else:
        later = later.only([name for name in later.channels if "Oil Temp" not in name])
    events = monitor.feed(*numbered(replace(later, t0=0.0), 50))
    assert "cylinder_out" in {alarm.cause for alarm in standing}
    assert [alarm for alarm in only(Alarm, events) if alarm.channel[:3] in ("EGT", "CHT")] == []


def test_findings_keep_their_order_across_a_clock_that_restarts_within_one_feed(catalog, troubled):
    sent = [*numbered(rows(troubled, 0, 1350), 10), *numbered(replace(rows(troubled, 1350), t0=0.0), 10)]
    monitor = Monitor(catalog)
    assert told(Monitor(catalog).feed(*sent)) == told(e for piece in sent for e in monitor.feed(piece)) != []


def test_a_loss_of_power_explains_its_engines_channels_in_another_rate_group(catalog, recordings):
    blocks = read_log(recordings / "dashlink/652200111141225.mat").with_context()
    blocks = put_in(
        [rows(block, 0, round(2200 / block.dt)) for block in blocks], Trouble("power_loss", 1900, 1, engine=3)
    )
    monitor = Monitor(catalog, verdicts=False)
    monitor.feed(*blocks)
    standing = [
        a for a in monitor.checkpoint(blocks[0].source)[1] if a.level != "advisory" and a.fault != "limit"
    ]
    assert [(alarm.cause, alarm.part) for alarm in standing] == [("power_loss", "engine 3")]


def test_a_config_names_a_channel_for_the_parts_and_gives_its_unit(healthy, tmp_path):
    (block,) = put_in([healthy], DEAD)
    names = tuple("TC9" if name.startswith("EGT2") else name for name in block.channels)
    config = config_of("[channels]\nTC9 = {name = 'EGT2', unit = 'degF'}", tmp_path)
    events = Monitor(Catalog((), "cpu", config)).feed(replace(block, channels=names, units=None))
    assert ("TC9", "cylinder_out", "degF") in {(a.channel, a.cause, a.size_unit) for a in raised(events)}


@pytest.mark.parametrize("exactly", [False, True])
def test_a_successor_takes_over_the_memory_of_the_model_that_it_succeeds(exactly):
    old, block = load_bundle("generic"), biased(piston(1800), "OilT", 1200, by=40)
    first = Monitor(Catalog([old], "cpu"))
    first.feed(rows(block, 0, 1400))
    memory, standing = first.remember("rig", exactly), first.checkpoint("rig")[1]

    def is_used(succeeds):
        new = replace(old, manifest=replace(old.manifest, succeeds=succeeds), constants={"new": np.ones(1)})
        events = Monitor(Catalog([new], "cpu"), 9, standing, memories={"rig": memory}).feed(rows(block, 1400))
        return not only(Alarm, events) and not any("not used" in n.text for n in only(Notice, events))

    assert standing and is_used((Model(old, "cpu").fingerprint,)) and not is_used(())
