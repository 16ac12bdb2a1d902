"""The order of what is published, when the disk is held up or fails."""

import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from aeromon.edge.daemon import outbox as outbox_module
from aeromon.edge.daemon.outbox import Outbox
from aeromon.edge.daemon.store_writer import StoreWriter
from aeromon.edge.handling import acknowledge
from aeromon.edge.store import read_alarms
from aeromon.edge.store.alarm_list import AlarmList
from aeromon.edge.store.database import open_store
from tests.edge.processes import PATIENCE_S
from tests.edge.store.test_store import LEAK, cleared, execute


@pytest.fixture
def published():
    return []


@pytest.fixture
def outbox(tmp_path, published):
    with open_store(tmp_path) as store, StoreWriter(store) as writer:
        yield Outbox(SimpleNamespace(send=lambda frames: published.append(frames[0])), writer, ())


def release_until(outbox, done):
    deadline = time.monotonic() + PATIENCE_S
    while not done():
        assert time.monotonic() < deadline
        time.sleep(0.001)
        outbox.release()


def announce(outbox, *records):
    outbox.announce([(record.alarm, datetime.now(UTC)) for record in records], {})


def test_an_alarm_waits_for_the_disk_and_only_its_own_source_waits_behind_it(
    outbox, published, tmp_path, monkeypatch
):
    monkeypatch.setattr(outbox_module, "DISK_PATIENCE_S", PATIENCE_S)
    with closing(sqlite3.connect(tmp_path / "alarms.sqlite")) as other:
        other.execute("BEGIN IMMEDIATE")
        announce(outbox, LEAK)
        outbox.send_verdict([b"verdict/eha"], "eha", 0)
        outbox.send_health([b"health"])
        outbox.send_verdict([b"verdict/other"], "other", 0)
        outbox.release()
        assert published == [b"verdict/other"]
    release_until(outbox, lambda: not outbox.is_waiting)
    assert published[1:] == [b"alarm/eha", b"verdict/eha", b"health"] and read_alarms(tmp_path)
    assert outbox.has_alarm("eha") and outbox.open_by_state["raised"] == 1


def test_a_slow_disk_is_reported_and_silences_no_alarm(outbox, published, tmp_path, monkeypatch):
    monkeypatch.setattr(outbox_module, "DISK_PATIENCE_S", 0.05)
    with closing(sqlite3.connect(tmp_path / "alarms.sqlite")) as other:
        other.execute("BEGIN IMMEDIATE")
        announce(outbox, LEAK)
        release_until(outbox, lambda: published and outbox.store_error)
    release_until(outbox, lambda: read_alarms(tmp_path) and not outbox.store_error)
    assert published == [b"alarm/eha"]


def test_an_alarm_that_cannot_be_written_is_published_and_written_later(outbox, published, tmp_path):
    execute(tmp_path, "CREATE TRIGGER full BEFORE INSERT ON alarms BEGIN SELECT raise(FAIL, 'full'); END")
    announce(outbox, LEAK, cleared(LEAK))
    release_until(outbox, lambda: outbox.store_error == "full" and published)
    assert (published, read_alarms(tmp_path), outbox.has_alarm("eha")) == ([b"alarm/eha"] * 2, [], False)
    execute(tmp_path, "DROP TRIGGER full")
    release_until(outbox, lambda: not outbox.store_error)
    assert [record.alarm for record in read_alarms(tmp_path)] == [cleared(LEAK).alarm]


def test_a_finished_sources_alarm_is_listed_until_acknowledged_and_again_when_it_returns(
    outbox, published, tmp_path
):
    def assert_listed(count, messages):
        release_until(outbox, lambda: len(published) == messages and not outbox.is_waiting)
        listed = AlarmList()
        listed.read(tmp_path)
        assert len(listed.open) == sum(outbox.open_by_state.values()) == outbox.has_alarm("eha") == count

    announce(outbox, LEAK)
    for has_ended in (False, True, True):
        outbox.set_ended("eha", has_ended)
    release_until(outbox, lambda: any(record.ended_utc for record in read_alarms(tmp_path)))
    assert_listed(1, 1)
    (seen,) = acknowledge(tmp_path, [2])
    assert_listed(0, 2)
    assert seen.ended_utc and seen.state == "acknowledged"
    outbox.set_ended("eha", False)
    assert_listed(1, 3)
    assert list(outbox.acknowledged) == [LEAK.alarm] and not read_alarms(tmp_path)[0].ended_utc
    assert list(Outbox(None, None, [seen]).acknowledged) == [LEAK.alarm]
