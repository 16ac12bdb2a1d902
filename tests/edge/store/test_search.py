"""Operators' judgements of alarms, and finding and exporting them."""

import csv
import io
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from aeromon.edge.handling import acknowledge, acknowledge_all, parse_time, shelve
from aeromon.edge.store import find_alarms, read_alarms
from aeromon.edge.store.database import open_store, stamp
from aeromon.stream.errors import InputError
from tests.edge.processes import aeromon, assert_refused, json_lines
from tests.edge.store.test_store import BIAS, HOUR, LEAK, NOON, ONE, changed, cleared, write


def test_a_judgement_and_a_note_are_added_changed_and_taken_back_and_each_is_news(tmp_path):
    write(tmp_path, BIAS)
    with open_store(tmp_path) as store:
        (seen,) = acknowledge(tmp_path, [1])
        for given, wanted in [
            ({"note": "a wet plug"}, (False, "a wet plug")),
            ({"false_alarm": True}, (True, "a wet plug")),
            ({"note": ""}, (True, None)),
            ({"false_alarm": False}, (False, None)),
        ]:
            now = replace(seen, false_alarm=wanted[0], note=wanted[1])
            assert acknowledge(tmp_path, [1], **given) == store.take_news() == [now]
            assert acknowledge(tmp_path, [1], **given) == [now] and store.take_news() == []


@pytest.mark.parametrize("note", ["x" * 2001, "\udcff"])
def test_a_note_that_cannot_be_kept_changes_nothing(tmp_path, note):
    write(tmp_path, BIAS)
    with pytest.raises(InputError, match="the note"):
        acknowledge_all(tmp_path, True, note)
    assert read_alarms(tmp_path) == [BIAS]


@pytest.mark.parametrize(
    ("words", "start", "end"),
    [
        ("2026-03-14", "14T00:00:00.000", "14T23:59:59.999"),
        ("2026/3/14 9:05", "14T09:05:00.000", "14T09:05:59.999"),
        ("2026-03-14 12:30:11 UTC", "14T12:30:11.000", "14T12:30:11.999"),
        ("2026-03-14T12:30:11.250Z", "14T12:30:11.250", "14T12:30:11.250"),
        ("2026-03-14 01:00 +02:00", "13T23:00:00.000", "13T23:00:59.999"),
    ],
)
def test_a_time_is_the_whole_of_the_day_minute_or_second_that_it_names(words, start, end):
    assert stamp(parse_time(words)) == f"2026-03-{start}Z"
    assert stamp(parse_time(words, as_end=True)) == f"2026-03-{end}Z"


def test_a_time_may_be_told_from_now():
    before = datetime.now(UTC)
    ago, today, yesterday, ever = map(parse_time, ("2h ago", "Today", "yesterday 6:00", "999999999d"))
    after = datetime.now(UTC)
    assert before <= ago + 2 * HOUR <= after and ever.year == 1970
    assert before.date() <= today.date() <= (yesterday + timedelta(days=1)).date() <= after.date()


@pytest.mark.parametrize("words", ["", "5", "03/04/2026", "2026-13-01", "25:00", "2026-03-1412:00x", "utc"])
def test_what_is_not_plainly_a_time_is_refused(words):
    with pytest.raises(InputError, match="is not a time"):
        parse_time(words)


def test_alarms_are_found_by_source_time_and_status(tmp_path):
    late = replace(changed(LEAK, id=3, source="eha[2]"), raised_utc=ONE, ended_utc=ONE)
    write(tmp_path, cleared(BIAS), LEAK, late, changed(BIAS, id=4))
    acknowledge(tmp_path, [1], True), shelve(tmp_path, [2], HOUR)
    for ids, wanted in [
        ([2, 3], {"sources": ["eha*"]}),
        ([3], {"sources": ["eha[2]"]}),
        ([3], {"since": parse_time(ONE)}),
        ([1, 2, 4], {"until": parse_time(NOON)}),
        ([2, 3, 4], {"statuses": ["open"]}),
        ([1, 3], {"statuses": ["false", "ended"]}),
        ([3], {"statuses": ["raised"], "sources": ["e*"]}),
    ]:
        assert [record.alarm.id for record in find_alarms(tmp_path, **wanted)] == ids
    options = ("--state", tmp_path, "--source", "*a*", "--until", "2026-03-14 12:00", "--status")
    assert [alarm["id"] for alarm in json_lines("alarms", *options, "shelved,raised")] == [2]
    assert_refused(aeromon("alarms", *options, "new"), "'new' is not a status")
    with pytest.raises(InputError, match="later than"):
        find_alarms(tmp_path, since=parse_time(ONE), until=parse_time(NOON))


def test_users_text_is_shown_and_stays_text_in_the_csv(tmp_path):
    write(tmp_path, changed(BIAS, source="=1+1", channel="@a;=b", reason="\t-2 °F", size=-3.0))
    note = '+cmd,"x"\r\n=y'
    said = aeromon("ack", 1, "--false", "--note", note, "--state", tmp_path, check=True).stdout
    for shown in (said, aeromon("alarms", "--state", tmp_path).stdout):
        assert all(words in shown for words in ("acknowledged as false", "-2 °F", r'note: +cmd,"x"\r\n=y'))
    (row,) = csv.DictReader(io.StringIO(aeromon("alarms", "--csv", "--state", tmp_path).stdout))
    texts = [row[key] for key in ("source", "channel", "reason", "note")]
    assert texts == ["'=1+1", "'@a;=b", "'\t-2 °F", "'" + note.replace("\r", "")]
    assert (row["size"], row["false_alarm"], row["cleared_s"]) == ("-3.0", "True", "")
