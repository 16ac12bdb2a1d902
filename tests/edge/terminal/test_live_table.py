import io
from dataclasses import replace

import pytest
from rich.console import Console

from aeromon.edge.daemon.health import GONE_AFTER_S, Health, Latency, SourceHealth, source_state
from aeromon.edge.daemon.messages import decode, encode
from aeromon.edge.events import Alarm, ChannelStatus
from aeromon.edge.store.alarm_list import AlarmList
from aeromon.edge.store.database import Record
from aeromon.edge.terminal.live_table import LiveTable

NORMAL = ChannelStatus("n1", "engine", "normal", 0.9, "warming up")
UNKNOWN = ChannelStatus("n2", "engine", "unknown", 0.0, "no samples")


def health(state="normal", name="rig", channels=(NORMAL,), received=1):
    sources = {name: SourceHealth(state, 0.1, channels)}
    return Health("cpu", received, 0, 0, 0, 0, None, None, Latency(1.0, 2.0, 3.0), sources)


def drawn(*things):
    console = Console(file=io.StringIO(), width=200)
    console.print(*things)
    return console.file.getvalue()


@pytest.mark.parametrize(
    ("channels", "has_alarm", "silent", "overdue", "state"),
    [
        ((NORMAL, UNKNOWN), False, False, False, "normal"),
        ((UNKNOWN,), False, False, False, "unknown"),
        ((NORMAL,), False, False, True, "unknown"),
        ((NORMAL, ChannelStatus("t5", "engine", "bias", 1, None)), False, False, False, "suspect"),
        ((NORMAL,), True, False, False, "alarm"),
        ((NORMAL,), True, True, True, "silent"),
    ],
)
def test_only_a_fresh_checked_source_is_normal(channels, has_alarm, silent, overdue, state):
    assert source_state(channels, has_alarm=has_alarm, silent=silent, overdue=overdue) == state


def test_health_survives_the_wire():
    assert decode(encode(health())) == health()


def test_a_pipe_gets_a_line_only_when_something_changes():
    live_table = LiveTable()
    assert "rig: normal" in drawn(*live_table.update(health(), 0))
    assert live_table.update(health(received=2), 1) == []
    assert "normal" not in drawn(*live_table.update(health("silent"), 2), live_table)


def test_nothing_is_healthy_once_the_daemon_is_quiet():
    live_table = LiveTable()
    live_table.update(health(), 0)
    assert live_table.update(None, GONE_AFTER_S - 0.1) == [] and "normal" in drawn(live_table)
    assert "not answering" in drawn(*live_table.update(None, GONE_AFTER_S + 0.1))
    assert "not answering" in drawn(live_table) and "normal" not in drawn(live_table)
    assert "rig: normal" in drawn(*live_table.update(health(), 10))


def test_names_become_neither_markup_nor_control_codes():
    name = "[/red]:smile:\x1b[2J\x9b\n\u202e"
    live_table = LiveTable()
    lines = live_table.update(
        health(name=name, channels=(NORMAL, ChannelStatus(name, name, "bias", 1, name))), 0
    )
    lines += live_table.update(Record(Alarm(1, name, name, "bias", 0, 1, None, 1), "", None), 0)
    for output in (drawn(*lines), drawn(live_table)):
        assert r"[/red]:smile:\x1b[2J\x9b\n\u202e" in output
        assert output.replace("\n", "").isprintable()


def test_a_silence_is_one_line_and_a_cleared_alarm_is_shown_until_it_is_acknowledged():
    live_table = LiveTable()
    live_table.update(health(), 0)
    for number in range(1, 10):
        assert (
            live_table.update(
                Record(Alarm(number, "rig", f"c{number}", "no_data", 0, 1, None, 1), "", None), 0
            )
            == []
        )
    (line,) = live_table.update(None, 0)
    assert "ALARM 1-9  rig, 9 channels: no_data" in drawn(line)
    bias = Alarm(10, "rig", "t45", "bias", 0, 1, 2, 1)
    live_table.update(Record(bias, "", "then"), 0)
    assert "t45: bias, cleared then, unseen" in drawn(live_table)
    live_table.update(Record(bias, "", "then", "now"), 0)
    assert "t45" not in drawn(live_table)


def test_an_alarm_that_comes_from_the_store_and_from_the_wire_is_told_once():
    silence = [Record(Alarm(n, "rig", f"c{n}", "no_data", 0, 1, None, 1), "then", None) for n in range(1, 6)]
    raised, cleared = (
        Record(Alarm(6, "rig", "t45", "bias", 0, 1, t, 1), "then", utc)
        for t, utc in ((None, None), (2, "now"))
    )
    heard = [decode(encode(record)) for record in (*silence, raised, cleared)]
    live_table, dashboard = LiveTable(), AlarmList()
    lines = [line for message in (cleared, *silence, *heard, None) for line in live_table.update(message, 0)]
    assert len(lines) == 2 and "ALARM 1-5  rig, 5 channels" in drawn(lines[1])
    for record in (*silence, *heard):
        dashboard.hear(record)
    assert [entry.ids for entry in dashboard.entries] == ["1-5", "6"]


def test_no_channel_of_a_source_that_finished_in_alarm_is_normal():
    finished = replace(health(), sources={"rig": SourceHealth("alarm", 60.0, (NORMAL,), finished=True)})
    live_table = LiveTable()
    assert "normal" not in drawn(*live_table.update(finished, 0), live_table)
