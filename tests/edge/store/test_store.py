"""The store, and what operators do to it, with no daemon running."""

import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

import pytest

from aeromon.edge.events import Alarm
from aeromon.edge.handling import acknowledge, acknowledge_all, parse_ids, parse_span, shelve, unshelve
from aeromon.edge.store import database as store_module
from aeromon.edge.store import read_alarms
from aeromon.edge.store.alarm_list import grouped
from aeromon.edge.store.database import Record, open_store, stamp
from aeromon.stream.errors import InputError
from tests.edge.processes import aeromon, assert_refused, json_lines

NOON, ONE = "2026-03-14T12:00:00.000Z", "2026-03-14T13:00:00.000Z"
BIAS = Record(Alarm(1, "../rig'; --", "t45", "bias", 10.0, 11.0, None, 0.9, 12.5, "K"), NOON, None)
LEAK = Record(Alarm(2, "eha", None, "pump_leak", 20.0, 25.0, None, 0.8), NOON, None)
HOUR = timedelta(hours=1)


def execute(folder, statement):
    with closing(sqlite3.connect(folder / "alarms.sqlite")) as database:
        database.executescript(statement)


def changed(record, **fields):
    return replace(record, alarm=replace(record.alarm, **fields))


def cleared(record):
    return replace(changed(record, cleared_s=30.0), cleared_utc=ONE)


def write(folder, *records):
    with open_store(folder) as store:
        return store.write(records, {})


def test_stamps_are_utc():
    assert stamp(datetime(2026, 3, 14, 15, tzinfo=timezone(timedelta(hours=2)))) == ONE


def test_alarms_their_ids_and_their_acknowledgements_survive_a_restart(tmp_path):
    state = tmp_path / "new" / "state"
    write(state, BIAS, LEAK)
    (seen,) = acknowledge(state, [1])
    with open_store(state) as store:
        assert (store.ids.upcoming, store.open_at_start, seen.state) == (3, [seen, LEAK], "acknowledged")
        assert (store.take_news(), store.take_news()) == ([seen], [])
        assert store.write([cleared(BIAS)], {}) == [cleared(seen)]


def test_an_alarm_that_cleared_unseen_is_listed_until_it_is_acknowledged(tmp_path):
    write(tmp_path, cleared(BIAS), LEAK)
    assert read_alarms(tmp_path, listed_only=True) == [cleared(BIAS), LEAK]
    assert [record.state for record in acknowledge_all(tmp_path)] == ["cleared", "acknowledged"]
    assert [record.alarm for record in read_alarms(tmp_path, listed_only=True)] == [LEAK.alarm]
    assert len(read_alarms(tmp_path)) == 2 and acknowledge_all(tmp_path) == []


def test_one_unknown_id_changes_nothing(tmp_path):
    write(tmp_path, BIAS)
    for ids in ([1, 2], range(1, 10**18), [2**64]):
        with pytest.raises(InputError, match="there is no alarm"):
            acknowledge(tmp_path, ids)
    assert read_alarms(tmp_path) == [BIAS]


@pytest.mark.parametrize("first", [BIAS, LEAK])
def test_a_shelf_holds_a_recurrence_but_no_other_fault_channel_or_source(tmp_path, first):
    write(tmp_path, first)
    shelve(tmp_path, [first.alarm.id], HOUR)
    others = [
        changed(first, id=4, fault="plant"),
        changed(first, id=5, channel="x"),
        changed(first, id=6, source="x"),
    ]
    stored = write(tmp_path, cleared(first), changed(first, id=3), *others)
    assert [record.state for record in stored] == ["cleared", "shelved", "raised", "raised", "raised"]
    unshelve(tmp_path, [3])
    assert write(tmp_path, changed(first, id=7))[0].state == "raised"
    assert not any(record.shelved_until_utc for record in read_alarms(tmp_path))


def test_a_shelf_ends_while_no_daemon_runs_and_the_next_one_says_so(tmp_path):
    write(tmp_path, BIAS)
    shelve(tmp_path, [1], HOUR)
    execute(
        tmp_path,
        f"UPDATE alarms SET unannounced = 0, shelved_until_utc = '{stamp(datetime.now(UTC) - HOUR)}'",
    )
    assert read_alarms(tmp_path) == [BIAS]
    with open_store(tmp_path) as store:
        assert (store.take_news(), store.take_news()) == ([BIAS], [])


def test_the_memories_saved_longest_ago_go_first(tmp_path, monkeypatch):
    monkeypatch.setattr(store_module, "MAX_MEMORIES", 3)
    monkeypatch.setattr(store_module, "MAX_MEMORY_BYTES", 100)
    with open_store(tmp_path) as store:
        for source in "abcad":
            store.write([], {source: bytes(10)})
        assert store.memories().keys() == set("cad")
        store.write([], {"e": bytes(85)})
        assert store.memories() == {"d": bytes(10), "e": bytes(85)}


@pytest.mark.parametrize("first", [lambda state: write(state), lambda state: unshelve(state, [2])])
def test_a_store_of_format_1_opens_whole(tmp_path, first):
    """Version 0.1.0 wrote the file."""
    released = Path(__file__).parents[1] / "stored" / "store-format-1.sqlite"
    shutil.copy(released, tmp_path / "alarms.sqlite")
    assert read_alarms(tmp_path) == [cleared(BIAS), LEAK]
    assert (tmp_path / "alarms.sqlite").read_bytes() == released.read_bytes()
    first(tmp_path)
    assert (tmp_path / "alarms.sqlite").read_bytes()[60:64] == (3).to_bytes(4)  # user_version
    with open_store(tmp_path) as store:
        assert (store.ids.upcoming, store.open_at_start, store.memories()) == (3, [LEAK], {})
    assert read_alarms(tmp_path, listed_only=True) == [cleared(BIAS), LEAK]
    assert acknowledge(tmp_path, [2])[0].state == "acknowledged"


def test_a_store_of_format_2_opens_whole_and_its_silences_tell_when_a_source_was_heard(tmp_path):
    """Version 0.2.0 wrote the file."""
    shutil.copy(Path(__file__).parents[1] / "stored" / "store-format-2.sqlite", tmp_path / "alarms.sqlite")
    execute(tmp_path, f"UPDATE alarms SET fault = 'no_data', raised_utc = '{NOON}' WHERE id = 1")
    execute(tmp_path, f"UPDATE alarms SET acknowledged_utc = '{ONE}' WHERE id = 2")
    released, before = (tmp_path / "alarms.sqlite").read_bytes(), read_alarms(tmp_path, listed_only=True)
    assert [record.state for record in before] == ["raised", "acknowledged", "raised"]
    assert (tmp_path / "alarms.sqlite").read_bytes() == released
    with open_store(tmp_path) as store:
        assert (store.ids.upcoming, store.open_at_start, len(store.memories())) == (4, before, 3)
        noon = pytest.approx(datetime.fromisoformat(NOON).timestamp(), abs=0.001)
        assert store.heard() == {before[0].alarm.source: noon}
        store.write([], {}, {before[0].alarm.source: 5.0})
        assert store.heard() == {before[0].alarm.source: 5.0}
    assert acknowledge(tmp_path, [3], True, "why")[0].note == "why"


def test_operators_are_told_of_a_damaged_store_and_leave_it_to_the_daemon(tmp_path):
    (tmp_path / "alarms.sqlite").write_text("notes" * 100)
    for use in (read_alarms, acknowledge_all):
        with pytest.raises(InputError, match="not a database"):
            use(tmp_path)
    assert (tmp_path / "alarms.sqlite").read_text() == "notes" * 100


def test_a_second_daemon_is_refused_until_the_first_has_gone(tmp_path):
    with open_store(tmp_path), pytest.raises(InputError, match="another daemon"), open_store(tmp_path):
        pass
    with open_store(tmp_path) as store:
        assert store.ids.upcoming == 1


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda folder: execute(folder, "PRAGMA user_version = 4"), "store format 4 is newer"),
        (lambda folder: execute(folder, "PRAGMA application_id = 0"), "not an aeromon alarm store"),
    ],
)
def test_a_newer_or_foreign_store_is_refused_and_left_alone(tmp_path, spoil, cause):
    write(tmp_path)
    spoil(tmp_path)
    before = (tmp_path / "alarms.sqlite").read_bytes()
    for use in (read_alarms, write, acknowledge_all):
        with pytest.raises(InputError, match=cause):
            use(tmp_path)
    assert (tmp_path / "alarms.sqlite").read_bytes() == before


@pytest.mark.parametrize("use", [read_alarms, acknowledge_all])
def test_a_folder_without_a_store_is_not_read_as_no_alarms(tmp_path, use):
    with pytest.raises(InputError, match="no daemon has kept its state here"):
        use(tmp_path)
    assert not list(tmp_path.iterdir())


def test_the_table_has_one_row_for_a_silence_and_its_ids_can_be_given_back(tmp_path):
    silences = [
        changed(LEAK, id=n, source="\x1b[2J[red]", channel=f"c{n}", fault="no_data") for n in (3, 4, 5, 7)
    ]
    write(tmp_path, cleared(BIAS), LEAK, *silences)
    assert [entry.ids for entry in grouped(read_alarms(tmp_path))] == ["1", "2", "3-5,7"]
    _, bias, _, silence, *summaries = aeromon("alarms", "--state", tmp_path).stdout.splitlines()
    assert all(cell in bias for cell in ("10.0 s", "12.5 K", "unseen"))
    assert all(cell in silence for cell in (r"\x1b[2J[red]", "4 channels", "still open"))
    assert summaries[0] == f"1: {BIAS.alarm.summary}" and "caution" in bias
    said = aeromon("ack", "1", "3-5,7", "--state", tmp_path, check=True).stdout
    assert said.count("acknowledged") == 2 and "\x1b" not in said
    aeromon("shelve", 2, "--for", "10m", "--state", tmp_path, check=True)
    states = [alarm["state"] for alarm in json_lines("alarms", "--state", tmp_path)]
    assert states == ["cleared", "shelved", *["acknowledged"] * 4]
    table = aeromon("alarms", "--state", tmp_path).stdout
    assert "t45" not in table and "--all also shows 1 alarm" in table
    assert_refused(aeromon("shelve", 2, "--for", "31d", "--state", tmp_path), "30 days")


@pytest.mark.parametrize(
    ("words", "seconds"), [("90s", 90), ("10m", 600), ("10 min", 600), ("1H 30m", 5400), ("1.5 days", 129600)]
)
def test_lengths_of_time_are_read(words, seconds):
    assert parse_span(words).total_seconds() == seconds


@pytest.mark.parametrize("words", ["", "10", "-5m", "5ms", "1 month", "m", "1h 30"])
def test_what_is_not_plainly_a_length_of_time_is_refused(words):
    with pytest.raises(InputError, match="a number and a unit"):
        parse_span(words)


@pytest.mark.parametrize("word", ["", "x", "5-3", "1.5"])
def test_what_is_no_id_is_refused(word):
    with pytest.raises(InputError, match="not an alarm's id"):
        parse_ids([word])
