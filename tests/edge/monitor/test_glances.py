"""At a high rate the network sees few windows, and the alarms are those that all of them would give."""

import numpy as np
import pytest

from aeromon.edge.catalog import Catalog
from aeromon.edge.events import Alarm, Verdict
from aeromon.edge.monitor import Monitor, track
from aeromon.stream.block import Block

NAMES = ("pressure", "temperature", "flow", "load")
CATALOG = Catalog(backend="cpu")


def rig(rows=3200, source="rig"):
    t = np.arange(rows)[:, None] / 1000
    noise = np.random.default_rng(0).normal(0, 0.2, (rows, len(NAMES)))
    return Block(source, 0.0, 0.001, NAMES, ((100 + np.sin(t)) * [1, 2, 3, 4] + noise).astype(np.float32))


def alarms(events):
    return [event for event in events if isinstance(event, Alarm)]


@pytest.fixture
def windows(monkeypatch):
    """How many the network is given, at each call."""
    backend, counts = CATALOG.route(NAMES, 0.001)[0][0].backend, []
    run = backend.run
    monkeypatch.setattr(
        backend, "run", lambda handles, *rest: (counts.append(len(handles)), run(handles, *rest))
    )
    return counts


def test_a_healthy_source_has_one_window_and_one_verdict_a_round(windows):
    monitor = Monitor(CATALOG)
    times = [event.t for event in monitor.feed(rig()) if isinstance(event, Verdict)]
    assert times == pytest.approx(0.063 + 0.064 * np.arange(50)) and sum(windows) < 100
    assert all(status.checked > 0.98 for status in monitor.status("rig"))


@pytest.mark.parametrize("row", range(1600, 1664, 9))
def test_a_spike_of_one_sample_is_found_wherever_it_falls_in_a_round(row, monkeypatch):
    block = rig()
    block.data[row, 1] += 60
    glanced = alarms(Monitor(CATALOG).feed(block))
    monkeypatch.setattr(track, "_FAST_S", 0)
    assert (glanced[0].channel, glanced[0].fault) == ("temperature", "spike")
    assert glanced[0] == alarms(Monitor(CATALOG).feed(block))[0]


def test_a_standing_fault_is_only_glanced_at(windows):
    block = rig(9600)
    block.data[1000:, 2] = 0
    assert [alarm.fault for alarm in alarms(Monitor(CATALOG).feed(block))] == ["short"]
    assert sum(windows) < 9600 / 4 / 4


def test_neither_cuts_nor_checkpoints_nor_slower_sources_change_the_alarms():
    block, slow = rig(), rig(source="slow")
    block.data[1500:, 2] = slow.data[1500:, 2] = 0
    slow.dt = 1.0
    monitor, found = Monitor(CATALOG), []
    for pieces in zip(block.split(50), slow.split(50), strict=True):
        found += alarms(monitor.feed(*pieces))
        saved = {name: monitor.checkpoint(name) for name in monitor.sources}
        resume = [alarm for _, standing in saved.values() for alarm in standing]
        monitor = Monitor(CATALOG, len(found) + 1, resume, memories={n: m for n, (m, _) in saved.items()})
    for whole in (block, slow):
        wanted = [(a.channel, a.fault, a.raised_s) for a in alarms(Monitor(CATALOG).feed(whole))]
        assert (
            wanted and [(a.channel, a.fault, a.raised_s) for a in found if a.source == whole.source] == wanted
        )
