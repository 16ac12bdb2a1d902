"""One acknowledgement serves one episode, and can be taken back."""

from dataclasses import replace

import pytest

from aeromon.edge.handling import acknowledge, unacknowledge
from aeromon.edge.store import read_alarms, search
from aeromon.edge.store.database import open_store
from aeromon.edge.store.search import find_episodes
from aeromon.stream.errors import InputError
from tests.edge.processes import aeromon, assert_refused
from tests.edge.store.test_store import BIAS, LEAK, ONE, changed, cleared, write


def successor(id, raised_s=30.0, **fields):
    """`cleared` ends an alarm at 30 s, and at one o'clock."""
    return replace(changed(BIAS, id=id, fault="drift", raised_s=raised_s, **fields), raised_utc=ONE)


@pytest.mark.parametrize(
    ("later", "state"),
    [
        (successor(3), "acknowledged"),
        (successor(3, level="advisory"), "acknowledged"),
        (successor(3, level="warning"), "raised"),
        (successor(3, raised_s=31.0), "raised"),
        (successor(3, episode=3), "raised"),
    ],
    ids=["a new diagnosis", "a lower level", "a higher level", "a recurrence", "another episode"],
)
def test_an_acknowledgement_lasts_while_its_episode_stands_and_gets_no_more_urgent(tmp_path, later, state):
    write(tmp_path, BIAS)
    acknowledge(tmp_path, [1], True, "a loose plug")
    _, stored = write(tmp_path, cleared(BIAS), later)
    assert (stored.state, stored.false_alarm) == (state, False)
    assert stored.note == ("a loose plug" if state == "acknowledged" else None)


def test_an_undo_takes_back_all_that_the_acknowledgement_did_and_survives_a_restart(tmp_path):
    write(tmp_path, cleared(BIAS), LEAK, successor(3))
    acknowledge(tmp_path, [2, 3], True, "a test")
    write(tmp_path, cleared(successor(3)), successor(4))
    assert [record.alarm.id for record in read_alarms(tmp_path) if record.is_unseen] == []
    with pytest.raises(InputError, match="no alarm 9"):
        unacknowledge(tmp_path, [4, 9])
    with open_store(tmp_path) as store:
        store.take_news()
    (undone,) = unacknowledge(tmp_path, [4])
    assert (undone.state, undone.note) == ("raised", "a test")
    with open_store(tmp_path) as store:
        assert [record.state for record in store.open_at_start] == ["acknowledged", "raised"]
        news = [(record.alarm.id, record.is_unseen, record.false_alarm) for record in store.take_news()]
        assert news == [(1, True, False), (3, True, False), (4, True, False)]
        unacknowledge(tmp_path, [4])
        assert not store.take_news()


def test_the_command_undoes_an_acknowledgement(tmp_path):
    write(tmp_path, LEAK)
    acknowledge(tmp_path, [2])
    assert_refused(aeromon("ack", "--all", "--undo", "--state", tmp_path), "--undo takes only ids")
    assert aeromon("ack", 2, "--undo", "--state", tmp_path).stdout.startswith("ALARM 2")
    assert read_alarms(tmp_path) == [LEAK]


def test_pages_of_episodes_miss_none_and_each_searches_only_so_far(tmp_path, monkeypatch):
    monkeypatch.setattr(search, "MOST_SEARCHED", 200)
    write(tmp_path, *(changed(BIAS, id=n, episode=n - (n + 1) % 2) for n in range(1, 701)))

    def pages(is_wanted, most):
        entries, before = find_episodes(tmp_path, is_wanted, most)
        yield [entry.ids for entry in entries]
        while before:
            entries, before = find_episodes(tmp_path, is_wanted, most, before)
            yield [entry.ids for entry in entries]

    assert [ids for page in pages(bool, 70) for ids in page] == [f"{n}-{n + 1}" for n in range(699, 0, -2)]
    assert list(pages(lambda entry: entry.ids == "3-4", 70)) == [[], [], [], ["3-4"]]
