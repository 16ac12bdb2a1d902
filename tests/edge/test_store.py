import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta, timezone

import pytest

from aeromon.edge.events import Alarm
from aeromon.edge.store import Record, open_store, read_alarms
from aeromon.stream.errors import InputError

NOON = datetime(2026, 3, 14, 12, tzinfo=UTC)
BIAS = Alarm(1, "../rig'; --", "t45", "bias", 10.0, 11.0, None, 0.9)
LEAK = Alarm(2, "eha", None, "pump_leak", 20.0, 25.0, None, 0.8)


def execute(folder, statement):
    with closing(sqlite3.connect(folder / "alarms.sqlite")) as database:
        database.executescript(statement)


def test_alarms_their_times_and_their_ids_survive_a_restart(tmp_path):
    cleared = replace(BIAS, cleared_s=30.0)
    with open_store(tmp_path / "new" / "state") as store:
        store.save([(BIAS, NOON), (LEAK, NOON)])
    with open_store(tmp_path / "new" / "state") as store:
        assert (store.next_id, store.open_alarms) == (3, (BIAS, LEAK))
        (record,) = store.save([(cleared, datetime(2026, 3, 14, 15, tzinfo=timezone(timedelta(hours=2))))])
        assert record == Record(cleared, "2026-03-14T12:00:00.000Z", "2026-03-14T13:00:00.000Z")
        assert read_alarms(tmp_path / "new" / "state") == [record, Record(LEAK, record.raised_utc, None)]
        assert store.open_alarms == (LEAK,)


def test_a_second_writer_is_refused_until_the_first_has_gone(tmp_path):
    with open_store(tmp_path), pytest.raises(InputError, match="another daemon"), open_store(tmp_path):
        pass
    with open_store(tmp_path) as store:
        assert store.next_id == 1


def test_an_alarm_that_cannot_be_written_is_still_returned_and_is_written_later(tmp_path):
    with open_store(tmp_path) as store:
        execute(tmp_path, "CREATE TRIGGER full BEFORE INSERT ON alarms BEGIN SELECT raise(FAIL, 'full'); END")
        records = store.save([(BIAS, NOON)])
        assert (records[0].alarm, store.error, read_alarms(tmp_path)) == (BIAS, "full", [])
        execute(tmp_path, "DROP TRIGGER full")
        store.save([])
        assert (store.error, read_alarms(tmp_path)) == (None, records)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda folder: execute(folder, "PRAGMA user_version = 2"), "store format 2"),
        (lambda folder: execute(folder, "PRAGMA application_id = 0"), "not an aeromon alarm store"),
        (lambda folder: (folder / "alarms.sqlite").write_text("notes" * 100), "not a database"),
    ],
)
def test_a_newer_foreign_or_damaged_store_is_refused(tmp_path, spoil, cause):
    with open_store(tmp_path):
        pass
    spoil(tmp_path)
    with pytest.raises(InputError, match=cause):
        read_alarms(tmp_path)
    with pytest.raises(InputError, match=cause), open_store(tmp_path):
        pass


def test_a_folder_without_a_store_is_not_read_as_no_alarms(tmp_path):
    with pytest.raises(InputError, match="no daemon has kept its state here"):
        read_alarms(tmp_path)
    assert not list(tmp_path.iterdir())
