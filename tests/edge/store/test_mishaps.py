"""A store that is damaged, deleted or on a full disk, under the daemon's own writer."""

import json
import os
import resource
import shutil
import sqlite3
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from aeromon.edge.daemon.messages import decode
from aeromon.edge.daemon.outbox import Outbox
from aeromon.edge.daemon.store_writer import StoreWriter
from aeromon.edge.handling import acknowledge
from aeromon.edge.store import read_alarms
from aeromon.edge.store.alarm_ids import RESERVED_AHEAD
from aeromon.edge.store.database import open_store
from aeromon.stream.errors import InputError
from tests.edge.daemon.test_outbox import announce, release_until
from tests.edge.store.test_store import BIAS, LEAK, changed, cleared, execute, write

STORED = Path(__file__).parents[1] / "stored"
PAGE = 4096
HISTORY = [*(cleared(changed(BIAS, id=n)) for n in range(1, 300)), changed(LEAK, id=300)]
MEMORIES = {"eha": np.random.default_rng(0).bytes(30_000), "small": b"x"}


@contextmanager
def full_disk(room=0):
    """No file of this process takes a byte beyond `room`."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@contextmanager
def serving(state, command=None):
    """The store, its outbox, and the list of what that publishes."""
    published = []
    with open_store(state) as store, StoreWriter(store, command) as writer:
        publisher = SimpleNamespace(send=lambda frames: published.append(decode(frames)))
        yield store, Outbox(publisher, writer, store.open_at_start), published


def as_if_killed(state, name="killed"):
    """A copy of the folder as it is now."""
    return Path(shutil.copytree(state, state.with_name(name)))


def overwrite(path, at, content):
    with path.open("r+b") as file:
        file.seek(at)
        file.write(content)


def files_of(state, name):
    return {path.name.removeprefix(name): path.read_bytes() for path in state.glob(f"{name}*")}


@pytest.fixture
def state(tmp_path):
    with open_store(tmp_path / "state") as store:
        store.write(HISTORY, MEMORIES, {"eha": 1e9})
    return tmp_path / "state"


def test_ids_go_on_without_a_jump_after_a_stop(state):
    with open_store(state) as store:
        assert list(islice(store.ids, 2)) == [301, 302]
    with open_store(state) as store:
        assert next(store.ids) == 303


def test_no_id_is_used_twice_however_many_daemons_are_killed_on_a_full_disk(state):
    used = [300]
    for life in range(3):
        with full_disk(), open_store(state) as store:
            assert store.error and store.open_at_start == HISTORY[-1:] and store.memories() == MEMORIES
            used += islice(store.ids, 2 * RESERVED_AHEAD + 5)
            (mark,) = state.glob("ids-*")
        next(state.glob("ids-*")).rename(mark)  # a kill gives nothing back
        assert used == sorted(set(used)) and used[-1] < 100_000 * (life + 1)


def test_ids_come_from_the_clock_while_not_even_a_name_can_be_written(state, monkeypatch):
    def refuse(*_):
        raise OSError(28, "No space left on device")

    used = []
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", refuse)
        for _ in range(3):
            with open_store(state) as store:
                used += islice(store.ids, 3)
    with open_store(state) as store:
        used.append(next(store.ids))
    assert len(set(used)) == 10 and min(used) > 300 and max(used) < 2**53


def test_what_a_daemon_that_started_on_a_full_disk_raises_is_stored_once_there_is_room(state):
    disk = full_disk()
    disk.__enter__()
    with serving(state) as (store, outbox, published):
        try:
            raised = changed(BIAS, id=next(store.ids))
            outbox.announce([(raised.alarm, datetime.now(UTC))], {"new": b"learned"}, {"new": 5.0})
            release_until(outbox, lambda: published and outbox.store_error)
        finally:
            disk.__exit__(None, None, None)
        release_until(outbox, lambda: not outbox.store_error)
    with open_store(state) as store:
        assert read_alarms(state) == [*HISTORY, *published] and published[0].alarm == raised.alarm
        assert store.memories() == MEMORIES | {"new": b"learned"}
        assert store.heard() == {"eha": 1e9, "new": 5.0}


def test_a_memory_with_no_room_keeps_no_alarm_out_and_is_written_later(tmp_path):
    with serving(tmp_path) as (_, outbox, published):
        with full_disk(200_000):
            outbox.announce([(LEAK.alarm, datetime.now(UTC))], {"eha": bytes(500_000)})
            release_until(outbox, lambda: published)
            assert outbox.store_error and read_alarms(tmp_path) == published
        release_until(outbox, lambda: not outbox.store_error)
        with closing(sqlite3.connect(tmp_path / "alarms.sqlite")) as database:
            assert database.execute("SELECT length(memory) FROM memories").fetchall() == [(500_000,)]


def garble_text(path):
    overwrite(path, path.read_bytes().index(b"t45"), b"\xff\xfe")


def blank_a_page_of_alarms(path):
    overwrite(path, path.read_bytes().rindex(b"t45", 0, 14 * PAGE) & -PAGE, bytes(PAGE))


DAMAGE = {
    "header": (lambda path: overwrite(path, 0, b"x" * 100), 300),
    "first page": (lambda path: overwrite(path, 0, bytes(PAGE)), 300),
    "root page": (lambda path: overwrite(path, PAGE, b"\xff" * PAGE), 300),
    "a page of alarms": (blank_a_page_of_alarms, 250),
    "text": (garble_text, 299),
    "cut short": (lambda path: os.truncate(path, path.stat().st_size - 3 * PAGE - 7), 300),
    "emptied": (lambda path: os.truncate(path, 0), 0),
}


@pytest.mark.parametrize(("spoil", "readable"), DAMAGE.values(), ids=DAMAGE)
def test_a_store_damaged_before_the_start_is_set_aside_and_what_is_readable_goes_on(state, spoil, readable):
    spoil(state / "alarms.sqlite")
    damaged = (state / "alarms.sqlite").read_bytes()
    with serving(state) as (store, outbox, published):
        release_until(outbox, lambda: published)
        assert not outbox.store_error and not outbox.has_alarm("aeromon")
    (aside,) = state.glob("alarms-damaged-*.sqlite")
    raised, over = published
    assert aside.read_bytes() == damaged and str(aside) in raised.alarm.reason
    assert (raised.alarm.fault, raised.state, over.state) == ("store_lost", "raised", "cleared")
    *kept, own = read_alarms(state)
    assert own == over and own.is_listed and own.alarm.id == 301
    assert len(kept) >= readable and set(kept) <= set(HISTORY)
    with open_store(state) as store:
        assert store.take_news() == [] and store.open_at_start == (HISTORY[-1:] if readable else [])
        assert store.memories().items() <= MEMORIES.items()
        assert store.memories() == MEMORIES or len(damaged) % PAGE or not readable


@pytest.mark.parametrize("at", [0, 32 + 24 + 100])
def test_the_alarms_in_a_damaged_log_are_carried_over_and_the_log_is_set_aside_too(state, at):
    with open_store(state) as store:
        store.write([changed(BIAS, id=next(store.ids))], {})
        killed = as_if_killed(state)
    overwrite(killed / "alarms.sqlite-wal", at, b"garbage!")
    before = files_of(killed, "alarms.sqlite")
    with open_store(killed) as store:
        assert [record.alarm.id for record in store.open_at_start] == [300, 301]
        assert store.take_news()[0].alarm.fault == "store_lost"
    after = files_of(killed, next(killed.glob("alarms-damaged-*.sqlite")).name)
    assert after.keys() == {"", "-wal", "-shm"} and (after[""], after["-wal"]) == (before[""], before["-wal"])


def test_a_lost_log_loses_no_alarm_once_the_daemon_has_had_an_idle_moment(state):
    with serving(state) as (store, outbox, published):
        announce(outbox, changed(BIAS, id=next(store.ids)))
        release_until(outbox, lambda: published and not (state / "alarms.sqlite-wal").stat().st_size)
        killed = as_if_killed(state)
    (killed / "alarms.sqlite-wal").unlink()
    assert read_alarms(killed) == [*HISTORY, *published]


def test_no_store_that_was_set_aside_is_overwritten(state):
    for number in range(3):
        (state / "alarms.sqlite").write_text(f"notes {number}" * 100)
        write(state)
    assert len({path.read_bytes() for path in state.glob("alarms-damaged-*.sqlite")}) == 3


def test_a_store_deleted_between_two_runs_is_missed_and_its_ids_are_not_used_again(state):
    (state / "alarms.sqlite").unlink()
    with open_store(state) as store:
        alarm = store.take_news()[0].alarm
    assert alarm.id == 301 and "was deleted" in alarm.reason and "set aside" not in alarm.reason


@pytest.mark.parametrize("version", [1, 2])
def test_a_damaged_store_of_an_earlier_release_is_carried_over(tmp_path, version):
    shutil.copy(STORED / f"store-format-{version}.sqlite", tmp_path / "alarms.sqlite")
    before = read_alarms(tmp_path)
    overwrite(tmp_path / "alarms.sqlite", 0, bytes(100))
    with open_store(tmp_path) as store:
        assert len(store.memories()) == {1: 0, 2: 3}[version]
    *kept, own = read_alarms(tmp_path)
    assert kept == before and own.alarm.id > 10**12  # nothing says how many ids it had used


def test_a_newer_store_is_refused_even_if_it_is_damaged(state):
    execute(state, "PRAGMA user_version = 4")
    os.truncate(state / "alarms.sqlite", 2 * PAGE)
    before = sorted(state.iterdir())
    with pytest.raises(InputError, match="store format 4 is newer"):
        write(state)
    assert sorted(state.iterdir()) == before


def test_a_damaged_store_on_a_full_disk_stays_in_place_until_a_new_one_can_be_made(state):
    os.truncate(state / "alarms.sqlite", 0)
    with full_disk(), serving(state) as (_, outbox, published):
        release_until(outbox, lambda: published and outbox.store_error)
    assert not list(state.glob("*damaged*")) and not list(state.glob("new-*"))
    with open_store(state) as store:
        assert store.take_news()[0].alarm.id > published[0].alarm.id


def put_another(state):
    write(state.with_name("other"), BIAS)
    state.with_name("other").joinpath("alarms.sqlite").replace(state / "alarms.sqlite")


IN_MID_RUN = {name: DAMAGE[name][0] for name in ("header", "root page", "emptied")} | {
    "deleted": Path.unlink,
    "log deleted": lambda path: path.with_name("alarms.sqlite-wal").unlink(),
    "folder deleted": lambda path: shutil.rmtree(path.parent),
    "folder moved": lambda path: path.parent.rename(path.parent.with_name("old")),
    "replaced": lambda path: put_another(path.parent),
}


@pytest.mark.parametrize("spoil", IN_MID_RUN.values(), ids=IN_MID_RUN)
def test_a_store_lost_in_mid_run_is_made_again_with_its_standing_faults(state, spoil):
    (standing,) = acknowledge(state, [300], note="seen")
    with serving(state) as (store, outbox, published):
        release_until(outbox, lambda: published and not (state / "alarms.sqlite-wal").stat().st_size)
        release_until(outbox, lambda: outbox._writer.busy_since == np.inf)
        spoil(state / "alarms.sqlite")
        release_until(outbox, lambda: published[2:])
        assert [r.alarm.fault for r in published[1:]] == ["store_lost"] * 2
        with pytest.raises(InputError, match="another daemon"):
            write(state)
        announce(outbox, changed(BIAS, id=next(store.ids)))
        release_until(outbox, lambda: published[3:])
        assert read_alarms(state)[-3:] == [standing, *published[2:]] and not outbox.store_error
    with open_store(state) as store:
        assert store.ids.upcoming == 303 and store.memories()["eha"] == MEMORIES["eha"]
    assert len(read_alarms(state)) == 302 or spoil is DAMAGE["emptied"][0]


def test_any_damage_leaves_a_store_that_opens_and_no_id_to_be_used_again(state):
    rng = np.random.default_rng(1)
    with open_store(state) as store:
        store.queue({1: json.dumps(vars(replace(BIAS.alarm, id=7)))}, [])
    for number in range(25):
        path = as_if_killed(state, f"copy{number}") / "alarms.sqlite"
        for _ in range(rng.integers(1, 6)):
            overwrite(path, rng.integers(100, path.stat().st_size), rng.bytes(rng.choice([1, 50, 5000])))
        with open_store(path.parent) as store:
            assert store.ids.upcoming > 300 and not store.error
            store.memories(), store.heard(), store.undelivered(), store.take_news()
        assert len(read_alarms(path.parent)) > 100
