"""A daemon's sources, channels and alarms: a live table on a terminal, a line for each change in a pipe."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.table import Table
from rich.text import Text

from ..daemon.health import FINISHED, GONE_AFTER_S, SUSPECT, Health, SourceHealth
from ..daemon.messages import Revision
from ..events import NORMAL, UNKNOWN, ChannelStatus, PartStatus
from ..faults import OUTAGES
from ..flights.advice import live_advice
from ..flights.findings import name_of
from ..follow import Heard, Parting
from ..store.alarm_list import AlarmList, Entry, grouped
from ..store.database import RAISED, Record
from ..words import counted, share
from .alarm_table import style_of
from .console import table, text

_ALARMS_SHOWN = 8
_REDRAW_S = 0.2
_STYLES = {NORMAL: "green", UNKNOWN: "yellow", SUSPECT: "magenta", FINISHED: "dim"}


class LiveTable:
    """What is known of a daemon. Once it has gone quiet, nothing that it said about health is shown."""

    def __init__(self) -> None:
        self.health: Health | None = None
        self._alarms = AlarmList()
        self._unsaid: list[Record] = []  # of one silence, whose other channels may be about to follow
        self._heard_at = -math.inf
        self._said: dict[str | None, object] = {}

    def update(self, message: Heard, now: float) -> list[Text]:
        """Take in `message`, or only the passing of time, and return a line for each change."""
        if isinstance(message, Record):
            if self._alarms.hear(message):
                self._unsaid.append(message)
            if message.alarm.fault in OUTAGES:
                return []
        lines = list(map(self._alarm_line, grouped(self._unsaid)))
        self._unsaid = []
        if isinstance(message, Revision) and self._alarms.hear(message.record):
            entry = Entry((message.record,))
            lines.append(text(entry.told(f"update {entry.heading}"), style_of(message.record)))
        if isinstance(message, Health):
            self.health, self._heard_at = message, now
            lines += self._changes(message)
        elif self.health and (
            isinstance(message, Parting) or (not message and now - self._heard_at > GONE_AFTER_S)
        ):
            self.health, self._said = None, {}
            lines.append(_GONE)
        return lines

    def _alarm_line(self, entry: Entry) -> Text:
        """What to do is said until someone has seen it."""
        line = text(str(entry), style_of(entry.record))
        if entry.record.state != RAISED:
            return line
        source = self.health.sources.get(entry.record.alarm.source) if self.health else None
        return Text(" ").join((line, text(live_advice(entry.episode, source.channels if source else ()))))

    def _changes(self, health: Health) -> list[Text]:
        trouble = (health.store_error, health.recorder_error, health.failover, health.on_alarm_error)
        said, self._said = self._said, {None: (health.lost, health.rejected, health.dropped, *trouble)}
        lines = [] if said.get(None) == self._said[None] else [_daemon_line(health)]
        for name, source in health.sources.items():
            self._said[name] = line = _source_line(name, source)
            if said.get(name) != line:
                lines.append(line)
        return lines

    def __rich__(self) -> RenderableType:
        """Alarms come before channels, since a short terminal cuts off the bottom."""
        if self._heard_at == -math.inf:
            return "Waiting for the daemon."
        parts: list[RenderableType] = [_daemon_line(self.health) if self.health else _GONE, ""]
        if entries := self._alarms.entries:
            parts += map(self._alarm_line, entries[:_ALARMS_SHOWN])
            if entries[_ALARMS_SHOWN:]:
                parts.append(text(f"and {len(entries) - _ALARMS_SHOWN} more: see `aeromon alarms`", "dim"))
            parts.append("")
        if self.health:
            parts.append(_sources(self.health) if self.health.sources else "No source has sent samples yet.")
        return Group(*parts)


@contextmanager
def showing(live_table: LiveTable, console: Console) -> Iterator[Callable[[Heard], None]]:
    """A function that gives `live_table` a message and shows the result."""

    def write(message: Heard) -> None:
        for line in live_table.update(message, time.monotonic()):
            console.print(Text(time.strftime("%H:%M:%S ")) + line)

    if not console.is_interactive:
        yield write
        return
    drawn_at = -math.inf

    def draw(message: Heard) -> None:
        nonlocal drawn_at
        now = time.monotonic()
        live_table.update(message, now)
        if now - drawn_at >= _REDRAW_S:
            live.refresh()
            drawn_at = now

    with Live(live_table, console=console, auto_refresh=False) as live:
        yield draw


_GONE = Text("The daemon is not answering. Nothing is known to be healthy.", "bold white on red")


def _daemon_line(health: Health) -> Text:
    words = f"daemon on {health.backend}: {health.received} messages"
    words += f", {health.lost} lost, {health.rejected} rejected"
    if health.dropped:
        words += f", {health.dropped} dropped"
    if health.latency_us:
        words += f", latency {health.latency_us.p50 / 1000:.1f} ms"
    if health.lag_s >= 1:
        words += f", {health.lag_s:.0f} s behind"
    if still_open := sum(health.alarms.values()):
        words += f", {counted(still_open, 'alarm')} open"
    if health.failover:
        words += f"; the GPU has failed: {health.failover}"
    if health.recorder_error:
        words += f"; samples are not being recorded: {health.recorder_error}"
    if health.on_alarm_error:
        words += f"; the command of --on-alarm is failing: {health.on_alarm_error}"
    if health.store_error:
        return text(f"{words}; alarms are not being stored: {health.store_error}", "bold red")
    return text(words, "bold")


def _source_line(name: str, source: SourceHealth) -> Text:
    by_state = defaultdict(list)
    for status in source.channels:
        by_state[_channel_state(source, status.state)].append(status.channel)
    if not by_state:
        detail = "not heard since the daemon started"
    elif len(by_state) == 1:
        detail = f"all {len(source.channels)} channels {next(iter(by_state))}"
    else:
        usual = len(by_state.pop(NORMAL, ()))
        detail = "; ".join(
            [*(f"{s}: {', '.join(names)}" for s, names in by_state.items()), f"{usual} normal"]
        )
    detail += "; the engine is not being checked" if source.is_engine_unchecked else ""
    detail += f"; {source.problem}" if source.problem else ""
    return text(f"{name}: {source.state} ({detail})", _STYLES.get(source.state, "red"))


def _channel_state(source: SourceHealth, state: str) -> str:
    """A channel's last verdict is not its state once the source's samples are stale."""
    return UNKNOWN if state == NORMAL and source.is_stale else state


def _sources(health: Health) -> Table:
    rows = table("Source", "Part or channel", "State", ">Checked", "Why not the rest")
    for name, source in health.sources.items():
        label = text(f"{name}: {source.state}", f"bold {_STYLES.get(source.state, 'red')}")
        if source.problem or not source.channels:
            rows.add_row(label, "", "", "", text(source.problem or "not heard yet", "yellow"))
            label = text("")
        statuses: tuple[ChannelStatus | PartStatus, ...] = (*source.parts, *source.channels)
        for index, status in enumerate(statuses):
            state = _channel_state(source, status.state)
            reason = text(status.reason or "", "dim")
            reason.no_wrap, reason.overflow = True, "ellipsis"
            shown = text(state, _STYLES.get(state, "bold red"))
            rows.add_row("" if index else label, text(name_of(status)), shown, share(status.checked), reason)
    return rows
