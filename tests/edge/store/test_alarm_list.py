"""The terminal, the report and the dashboard list the same alarms in the same way."""

from dataclasses import replace

from aeromon.edge.dashboard.lookout import Lookout
from aeromon.edge.dashboard.view import view_of
from aeromon.edge.flights.series import series_of
from aeromon.edge.store import alarm_list
from aeromon.edge.store.alarm_list import AlarmList, grouped
from aeromon.edge.store.database import Record
from aeromon.edge.terminal.live_table import LiveTable
from aeromon.edge.terminal.replay_summary import flight_summary
from tests.edge.dashboard.dashboards import health_of, record
from tests.edge.dashboard.test_dashboard import stored
from tests.edge.made_flights import alarm, found
from tests.edge.terminal.test_live_table import drawn


def shown(state, *records):
    """What `watch` draws, and the dashboard's list."""
    live_table, lookout = LiveTable(), Lookout(state=stored(state))
    for message in (health_of({}), *records):
        live_table.update(message, 0)
        lookout.take(message)
    return drawn(live_table), view_of(lookout, None, None, False)["alarms"]


def test_watch_and_the_dashboard_put_the_alarms_in_one_order(tmp_path):
    terminal, page = shown(
        tmp_path,
        record(1),
        record(2, fault="no_data"),
        record(3, cleared=True),
        replace(record(4), acknowledged_utc="now"),
        replace(record(5), shelved_until_utc="later"),
        record(6),
    )
    lines = [line.split()[1] for line in terminal.splitlines() if line.lower().startswith("alarm ")]
    assert lines == [entry["ids"] for entry in page] == ["6", "1", "2", "3", "4", "5"]


def test_a_size_and_a_silence_are_worded_alike_live_and_in_a_replay(tmp_path):
    alarms = [alarm("RPM", "drift", size=1.25, size_unit="/s")]
    alarms += [alarm(name, "no_data", id=n) for n, name in enumerate(("EGT1", "EGT2", "EGT3"), 2)]
    terminal, page = shown(tmp_path, *(Record(one, "then", None) for one in alarms))
    for output in (terminal, str(page), drawn(flight_summary(found(*alarms)))):
        assert "+1.25/s" in output and "EGT1, EGT2 and EGT3" in output


def test_a_daemons_silence_goes_by_its_stamp_and_a_replays_by_the_sources_clock():
    fast, slow = alarm("RPM", "no_data", 100, 100), alarm("EGT1", "no_data", 104, 104, id=2)
    assert len(series_of([fast, slow])) == 2
    assert len(grouped([Record(fast, "then", None), Record(slow, "then", None)])) == 1
    assert len(grouped([Record(fast, "then", None), Record(slow, "later", None)])) == 2


def test_a_full_list_forgets_the_least_urgent(monkeypatch):
    monkeypatch.setattr(alarm_list, "MAX_HEARD", 10)
    alarms = AlarmList()
    for heard in (record(1), *(record(n, cleared=True) for n in range(2, 50))):
        alarms.hear(heard)
    assert len(alarms.entries) <= 10 and [entry.ids for entry in alarms.entries[:2]] == ["1", "49"]
