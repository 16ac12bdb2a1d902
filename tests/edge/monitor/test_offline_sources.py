"""Sources that are away: forgotten, or known from before a restart."""

from dataclasses import replace

import numpy as np
import pytest

from aeromon.edge.catalog import Catalog
from aeromon.edge.daemon.liveness import Liveness
from aeromon.edge.events import Alarm
from aeromon.edge.monitor import Monitor, capacity
from aeromon.stream.block import Block
from tests.edge.daemon.test_liveness import silent_at
from tests.edge.monitor.test_monitor import only


@pytest.fixture(scope="module")
def catalog():
    return Catalog((), "cpu")


def brief(source):
    return Block(source, 0.0, 2.0, ("a", "b"), np.ones((5, 2), np.float32))


def test_a_forgotten_source_gets_back_what_was_learned(catalog):
    """A monitor that had forgotten the healthy minutes would learn this bias as normal, and clear it."""
    noise = np.random.default_rng(0).normal(0, 2, (2000, 4))
    data = 1300 + 20 * np.sin(np.arange(2000) / 90)[:, None] + noise
    data[900:, 1] += 120
    before, after = Block("rig", 0.0, 1.0, ("EGT1", "EGT2", "EGT3", "EGT4"), data.astype("f4")).split(1000)
    monitor = Monitor(catalog)
    (raised,) = only(Alarm, monitor.feed(before))
    assert len(monitor.forget("rig")) == 4 and monitor.sources == ()
    assert {alarm.fault for alarm in only(Alarm, monitor.feed(after))} == {"no_data"}
    assert monitor.checkpoint("rig")[1] == [raised]


@pytest.mark.parametrize("model", ["the same", "another"])
def test_a_source_that_is_only_remembered_can_fall_silent_and_return(catalog, model, monkeypatch):
    earlier = Monitor(catalog)
    earlier.feed(brief("rig"))
    monitor = Monitor(catalog, memories={"rig": earlier.remember("rig"), "damaged": b"\xc1"})
    if model == "another":
        monkeypatch.setattr(catalog.models[-1], "fingerprint", 0)
    assert [(group.source, group.channels, group.dt) for group in monitor.offline.expected()] == [
        ("rig", ("a", "b"), 2)
    ]
    raised = only(Alarm, monitor.silence("rig"))
    assert [(a.channel, a.fault, a.onset_s) for a in raised] == [("a", "no_data", 10), ("b", "no_data", 10)]
    assert not only(Alarm, monitor.forget("damaged"))
    cleared = only(Alarm, monitor.feed(brief("rig")))
    assert [(a.id, a.state) for a in cleared] == [(a.id, "cleared") for a in raised]


@pytest.mark.parametrize(("limit", "value"), [("MAX_MEMORIES", 3), ("MAX_OFFLINE_ALARMS", 5)])
def test_absent_sources_do_not_pile_up_and_a_diagnosis_is_given_up_last(catalog, monkeypatch, limit, value):
    monkeypatch.setattr(capacity, limit, value)
    monitor = Monitor(catalog, 2, [Alarm(1, "faulty", "a", "bias", 0, 1, None, 1.0)])
    latest = {}
    for name in map(str, range(10)):
        events = [*monitor.feed(brief(name)), *monitor.forget(name)]
        while surplus := monitor.offline.surplus():
            events += monitor.offline.retire(surplus)
        latest |= {alarm.id: alarm for alarm in only(Alarm, events)}
    assert {alarm.source for alarm in latest.values() if alarm.state == "raised"} == {"8", "9"}
    assert [group.source for group in monitor.offline.expected()] == ["8", "9"] and monitor.checkpoint(
        "faulty"
    )[1]


def test_nor_do_the_alarms_of_channels_that_a_source_has_renamed(catalog, monkeypatch):
    monkeypatch.setattr(capacity, "MAX_SOURCE_ALARMS", 3)
    monitor = Monitor(catalog)
    events = monitor.feed(*(replace(brief("rig"), channels=("a", f"b{n}")) for n in range(9)))
    assert [alarm.channel for alarm in monitor.checkpoint("rig")[1]] == ["b5", "b6", "b7"]
    assert sum(alarm.state == "cleared" for alarm in only(Alarm, events)) == 5


def test_an_expected_source_is_silent_after_three_rows_and_then_keeps_its_own_pace():
    liveness = Liveness()
    for name in ("gone", "slow"):
        liveness.expect(brief(name), 0)
    liveness.heard(Block("slow", 500.0, 2.0, ("a", "b"), np.ones((30, 2), np.float32)), 1)
    silent = [silent_at(liveness, now) for now in (5.9, 6, 180, 181)]
    assert silent == [[], ["gone"], [], ["slow"]]
