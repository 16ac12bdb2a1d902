"""What a page shows of the present, as JSON. docs/dashboard.md says what the states mean."""

from dataclasses import replace

from ..daemon.health import ALARM, FINISHED, SILENT, SUSPECT, Health, SourceHealth
from ..events import NORMAL, UNKNOWN, Alarm, ChannelStatus
from ..faults import ADVISORY, LEVELS, LIMIT, NO_DATA, WARNING
from ..store.alarm_list import readable
from ..store.database import Record, stamp
from ..store.episode import urgency
from ..words import counted
from .cards import card_of, finding_words, known_channels
from .detail import detail_of
from .lookout import Lookout
from .plots import Json

MAX_ENTRIES = 100
_MAX_PROBLEMS = 5
_LATE_S = 1.0
_UNCHECKED, _PARTLY = "unchecked", "partly"

_Alarmed = dict[tuple[str, str | None], Alarm]  # the worst that is open on each channel of each source


def view_of(lookout: Lookout, source: str | None, channel: str | None, read_only: bool) -> Json:
    """With the detail of `channel` of `source`, or else of what most deserves a look."""
    with lookout.lock:
        health, entries, still_open = lookout.health, lookout.alarms.entries, lookout.alarms.open
        worst_first = sorted((record.alarm for record in still_open), key=lambda a: (urgency(a.level), a.id))
        alarmed = {(alarm.source, alarm.channel): alarm for alarm in reversed(worst_first)}
        levels = {alarm.source: _tone(alarm.level) for alarm in reversed(worst_first)}
        sources = _sources(health, still_open) if health else {}
        if source not in sources:
            source, channel = _worth_a_look(sources, still_open), None
        shown, detail = entries[:MAX_ENTRIES], None
        known = known_channels(lookout, [source or "", *(entry.record.alarm.source for entry in shown)])
        if source is not None:
            names = [status.channel for status in sources[source].channels]
            worst = (alarm.channel for alarm in worst_first if alarm.source == source)
            if channel := next((name for name in (channel, *worst, *names) if name in names), None):
                lookout.look_at(source, channel)
            detail = detail_of(lookout, source, sources[source], channel, known[source])
        unseen = [entry.episode.level for entry in entries if entry.record.is_unseen]
        return {
            "now": readable(stamp()),
            "daemon": _figures(health) if health else None,
            "quiet_s": lookout.quiet_s if lookout.last_health else None,
            "where": str(lookout.endpoint or lookout.state),
            "has_key": lookout.has_key,
            "warnings": _warnings(lookout),
            "sources": [
                _source(name, each, alarmed, levels.get(name, WARNING)) for name, each in sources.items()
            ],
            "alarms": [
                card_of(
                    entry, known[entry.record.alarm.source], not read_only and lookout.alarms.is_stored(entry)
                )
                for entry in shown
            ],
            "listed": len(entries),
            "unseen": len(unseen),
            "unseen_tone": _tone(min(unseen, key=urgency, default=ADVISORY)),
            "detail": detail,
        }


def _tone(level: str) -> str:
    return LEVELS[urgency(level)]


def _sources(health: Health, still_open: list[Record]) -> dict[str, SourceHealth]:
    """With those that have open alarms, although a daemon forgets sources that are long gone."""
    sources = dict(health.sources)
    for record in still_open:
        alarm = record.alarm
        has_ended = bool(record.ended_utc)
        source = sources.setdefault(
            alarm.source, SourceHealth(ALARM if has_ended else SILENT, 0.0, (), finished=has_ended)
        )
        if alarm.cause or alarm.fault == LIMIT:
            sources[alarm.source] = _with_channel(source, alarm)
    return sources


def _with_channel(source: SourceHealth, alarm: Alarm) -> SourceHealth:
    """A cause or a limit may name context, such as the volts, which is otherwise not shown."""
    if not (alarm.channel and source.channels) or any(s.channel == alarm.channel for s in source.channels):
        return source
    status = ChannelStatus(alarm.channel, source.channels[0].model, alarm.fault, 0.0, "it is context")
    return replace(source, channels=(*source.channels, status))


def _worth_a_look(sources: dict[str, SourceHealth], still_open: list[Record]) -> str | None:
    faults = [r.alarm for r in still_open if r.alarm.fault != NO_DATA and not r.shelved_until_utc]
    newest = (alarm.source for alarm in sorted(faults, key=lambda alarm: (urgency(alarm.level), -alarm.id)))
    heard = (
        name for name in (*newest, *sorted(sources)) if name in sources and sources[name].state != SILENT
    )
    return next(heard, min(sources, default=None))


def _figures(health: Health) -> Json:
    names = ("backend", "received", "lost", "rejected", "dropped", "last_rejection")
    latency = vars(health.latency_us) if health.latency_us else None
    return {name: getattr(health, name) for name in names} | {"latency_us": latency}


def _warnings(lookout: Lookout) -> list[str]:
    warnings = []
    if health := lookout.health:
        if health.store_error:
            warnings.append(f"Alarms are not being stored: {health.store_error}.")
        if health.recorder_error:
            warnings.append(f"Samples are not being recorded: {health.recorder_error}.")
        if health.on_alarm_error:
            warnings.append(f"The command of --on-alarm is failing: {health.on_alarm_error}.")
        if lookout.is_rejecting:
            warnings.append(f"Messages are being rejected: {health.last_rejection}.")
        problems = [f"{name}: {source.problem}." for name, source in health.sources.items() if source.problem]
        warnings += problems[:_MAX_PROBLEMS]
        if health.failover:
            warnings.append(f"The GPU has failed: {health.failover}.")
        if health.lag_s >= _LATE_S:
            warnings.append(f"The daemon is overloaded: what you see is {health.lag_s:.0f} s old.")
        if lookout.list_disagrees:
            warnings.append(
                f"The daemon has {counted(sum(health.alarms.values()), 'open alarm')}, and this list has "
                f"{len(lookout.alarms.open)}. Give the dashboard the daemon's folder with --state."
            )
    if lookout.alarms.error:
        warnings.append(f"{lookout.alarms.error}.")
    return warnings


def _standing(name: str, source: SourceHealth, status: ChannelStatus, alarmed: _Alarmed) -> tuple[str, str]:
    """A channel's tone and word. Its last verdict says nothing once its samples are stale."""
    if source.state == SILENT or status.state == NO_DATA:
        return SILENT, "no data"
    if status.state in (NORMAL, UNKNOWN):
        if source.has_finished:
            return FINISHED, FINISHED
        is_normal = status.state == NORMAL and not source.is_stale
        return (NORMAL, NORMAL) if is_normal else (_UNCHECKED, "not checked")
    if alarm := alarmed.get((name, None)) or alarmed.get((name, status.channel)):
        return _tone(alarm.level), finding_words(alarm.cause or status.state)
    words = finding_words(status.state)
    return (FINISHED, words) if source.has_finished else (SUSPECT, f"{words}?")


def _source(name: str, source: SourceHealth, alarmed: _Alarmed, worst: str) -> Json:
    channels = [(status.channel, *_standing(name, source, status, alarmed)) for status in source.channels]
    tone, words = source.state, source.state
    if source.state == SILENT:
        words = f"silent {_duration(source.age_s)}" if channels else "not heard"
    elif source.state == UNKNOWN:
        tone, words = _UNCHECKED, "not checked" if channels else f"last heard {_duration(source.age_s)} ago"
    elif source.state == ALARM:
        tone, words = worst, f"{worst}, {FINISHED}" if source.has_finished else worst
    elif source.state == NORMAL and source.is_engine_unchecked:
        tone, words = _PARTLY, "engine not checked"
    elif source.state == NORMAL and (missed := sum(channel[1] != NORMAL for channel in channels)):
        tone, words = _PARTLY, f"{missed} not checked"
    return {"name": name, "tone": tone, "words": words, "channels": channels}


def _duration(seconds: float) -> str:
    size, unit = next(pair for pair in ((3600, "h"), (60, "min"), (1, "s")) if 2 * pair[0] <= max(seconds, 2))
    return f"{seconds // size:.0f} {unit}"
