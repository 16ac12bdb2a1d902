"""An alarm that worsens, on its way to the disk, the wire, the command and the screens."""

import json
import shutil
import sys
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import pytest

from aeromon.edge.daemon.alarm_command import AlarmCommand
from aeromon.edge.daemon.messages import Revision, decode
from aeromon.edge.daemon.outbox import Outbox
from aeromon.edge.daemon.store_writer import StoreWriter
from aeromon.edge.dashboard.lookout import Lookout
from aeromon.edge.events import Update
from aeromon.edge.handling import acknowledge, shelve
from aeromon.edge.store import read_alarms
from aeromon.edge.store.database import open_store
from aeromon.edge.terminal.live_table import LiveTable
from tests.edge.daemon.test_outbox import release_until
from tests.edge.store.test_store import BIAS, HOUR, NOON, ONE, changed, cleared, execute, write
from tests.edge.terminal.test_live_table import drawn, health

HOT = changed(BIAS, source="rig", fault="limit", level="advisory", size=1.0, summary="It is warm.")


def worse(size, level="advisory"):
    return Update(changed(HOT, size=size, level=level, summary=f"It is {size} over.").alarm)


@pytest.fixture
def daemon(tmp_path):
    given, sent = tmp_path / "given", []
    command = AlarmCommand([sys.executable, "-Sc", f"open({str(given)!r}, 'a').write(input() + '\\n')"])
    with open_store(tmp_path) as store, StoreWriter(store, command) as writer:
        outbox = Outbox(SimpleNamespace(send=sent.append), writer, ())

        def announce(*events):
            outbox.announce([(event, datetime.now(UTC)) for event in events], {})
            release_until(outbox, lambda: not outbox.is_waiting)

        def commands(count):
            release_until(outbox, lambda: given.exists() and given.read_text().count("\n") >= count)
            return [json.loads(line) for line in given.read_text().splitlines()]

        yield SimpleNamespace(outbox=outbox, sent=sent, announce=announce, commands=commands)


def test_many_updates_are_stored_and_published_as_one_that_runs_no_command(daemon, tmp_path):
    daemon.announce(HOT.alarm, *map(worse, range(2, 100)))
    daemon.outbox.send_updates()
    daemon.outbox.send_updates()
    daemon.announce()
    assert [topic for topic, _ in daemon.sent] == [b"alarm/rig", b"update/rig"]
    assert decode(daemon.sent[1]) == Revision(*read_alarms(tmp_path))
    assert read_alarms(tmp_path)[0].alarm == worse(99).alarm
    daemon.announce(worse(100), cleared(changed(HOT, size=100.0)).alarm)
    daemon.outbox.send_updates()
    assert [(change["state"], change["size"]) for change in daemon.commands(2)] == [
        ("raised", 1),
        ("cleared", 100),
    ]
    assert len(daemon.sent) == 3 and read_alarms(tmp_path)[0].state == "cleared"


def test_only_a_higher_level_asks_to_be_seen_again_and_runs_the_command(daemon, tmp_path):
    daemon.announce(HOT.alarm)
    acknowledge(tmp_path, [1], True, "a hot day")
    shelve(tmp_path, [1], HOUR)
    release_until(daemon.outbox, lambda: daemon.outbox.open_by_state["shelved"])
    daemon.announce(worse(2))
    daemon.outbox.set_ended("other", True)
    daemon.announce()
    assert (read_alarms(tmp_path)[0].state, read_alarms(tmp_path)[0].alarm.size) == ("shelved", 2)
    before = len(daemon.sent)
    daemon.announce(worse(60, "warning"))
    (stored,) = read_alarms(tmp_path)
    assert (stored.state, stored.false_alarm, stored.note) == ("raised", False, "a hot day")
    assert list(map(decode, daemon.sent[before:])) == [Revision(stored)]
    assert daemon.outbox.open_by_level == {"warning": 1, "caution": 0, "advisory": 0}
    last = daemon.commands(before)[-1]
    assert (last["state"], last["level"], last["escalated_utc"]) == (
        "raised",
        "warning",
        stored.escalated_utc,
    )
    acknowledge(tmp_path, [1])
    daemon.announce(worse(70, "warning"))
    daemon.outbox.send_updates()
    daemon.announce()
    assert read_alarms(tmp_path)[0].state == "acknowledged"


def test_watch_and_the_dashboard_show_the_worst_so_far_even_if_the_disk_does_not(tmp_path):
    write(tmp_path, HOT)
    live_table, lookout = LiveTable(), Lookout(state=tmp_path)
    for message in (health(), HOT, Revision(changed(HOT, **vars(worse(60, "warning").alarm)))):
        lines = live_table.update(message, 0)
        lookout.take(message)
    assert drawn(*lines).startswith("update 1  rig, t45: limit of +60 K. Warning: It is 60 over.")
    assert "It is 60 over" in drawn(live_table) and "is warm" not in drawn(live_table)
    lookout.alarms.read(tmp_path)
    assert [entry.size for entry in lookout.alarms.entries] == ["+60 K"]


def test_a_shelf_hides_neither_another_cause_nor_a_higher_level(tmp_path):
    plug = changed(BIAS, fault="plant", cause="spark_plug")
    write(tmp_path, plug, changed(HOT, id=2))
    shelve(tmp_path, [1, 2], HOUR)
    later = [changed(plug, id=3), changed(plug, id=4, cause="mixture"), changed(HOT, id=5, level="warning")]
    assert [record.state for record in write(tmp_path, *later)] == ["shelved", "raised", "raised"]


def test_old_alarms_get_a_level_a_summary_and_the_episode_that_they_were_part_of(tmp_path):
    shutil.copy(Path(__file__).parents[1] / "stored" / "store-format-2.sqlite", tmp_path / "alarms.sqlite")
    rows = [
        (11, "EGT6", "bias", 5, 9, NOON, ONE),
        (12, "CHT6", "drift", 7, 9, NOON, ONE),
        (13, "EGT6", "plant", 5, None, ONE, None),
        (14, "CHT6", "plant", 7, None, ONE, None),
        (15, "EGT6", "no_data", 5, None, ONE, None),
        (16, "RPM", "spike", 5, None, ONE, None),
    ]
    columns = "id, channel, fault, onset_s, cleared_s, raised_utc, cleared_utc, source, raised_s, confidence"
    values = ", ".join(repr((*row, "a", 8, 1)).replace("None", "NULL") for row in rows)
    execute(tmp_path, f"INSERT INTO alarms ({columns}) VALUES {values}")
    before = [record.alarm for record in read_alarms(tmp_path)]
    assert [alarm.episode for alarm in before] == [1, 2, 3, 11, 11, 11, 11, 15, 16]
    assert all(alarm.level == "caution" for alarm in before) and before[-1].summary.startswith("RPM: the")
    acknowledge(tmp_path, [14])
    after = read_alarms(tmp_path)
    assert [record.alarm for record in after] == before
    assert [record.alarm.id for record in after if record.acknowledged_utc] == [11, 12, 14]
