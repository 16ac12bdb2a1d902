"""Everything that a page shows, as JSON. docs/dashboard.md says what the states mean."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..daemon.health import ALARM, FINISHED, SILENT, SUSPECT, Health, SourceHealth
from ..events import NORMAL, UNKNOWN, Alarm, ChannelStatus
from ..faults import ADVISORY, LIMIT, NO_DATA
from ..flights.advice import live_advice
from ..flights.images import images_of
from ..store.alarm_list import Entry, readable
from ..store.database import CLEARED, SHELVED, Record
from ..store.episode import urgency
from ..words import counted, share
from .history import GroupHistory
from .lookout import Lookout

MAX_ENTRIES = 100
_MAX_IMAGES, _MAX_PROBLEMS = 16, 5
_CHART_COLUMNS, _SPARK_COLUMNS = 800, 80
_LATE_S = 1.0
_UNCHECKED, _PARTLY = "unchecked", "partly"

Json = dict[str, Any]
_Tones = dict[tuple[str, str | None], str]  # of each source's channels that have an open alarm


def view_of(lookout: Lookout, source: str | None, channel: str | None, read_only: bool) -> Json:
    """With the detail of `channel` of `source`, or else of what most deserves a look."""
    with lookout.lock:
        health, entries, still_open = lookout.health, lookout.alarms.entries, lookout.alarms.open
        worst_last = sorted((record.alarm for record in still_open), key=lambda alarm: -urgency(alarm.level))
        alarmed = {(alarm.source, alarm.channel): _tone(alarm.level) for alarm in worst_last}
        tones = {alarm.source: _tone(alarm.level) for alarm in worst_last}
        sources = dict(health.sources) if health else {}
        for record in still_open if health else ():  # a daemon forgets sources that are long gone
            sources.setdefault(
                record.alarm.source, SourceHealth(ALARM if record.ended_utc else SILENT, 0.0, ())
            )
        for alarm in reversed(worst_last):
            if (alarm.cause or alarm.fault == LIMIT) and (known := sources.get(alarm.source)):
                sources[alarm.source] = _with_channel(known, alarm)
        if source not in sources:
            source, channel = _worth_a_look(sources, still_open), None
        return {
            "daemon": _figures(health) if health else None,
            "quiet_s": lookout.quiet_s if lookout.last_health else None,
            "where": str(lookout.endpoint or lookout.state),
            "warnings": _warnings(lookout),
            "sources": [
                _source(name, state, alarmed, tones.get(name, ALARM)) for name, state in sources.items()
            ],
            "alarms": [_entry(entry, lookout, read_only) for entry in entries[:MAX_ENTRIES]],
            "listed": len(entries),
            "unseen": len(unseen := [entry.episode.level for entry in entries if entry.record.is_unseen]),
            "unseen_tone": _tone(min(unseen, key=urgency, default=ADVISORY)),
            "detail": source and _detail(lookout, source, sources[source], channel, alarmed),
        }


def _tone(level: str) -> str:
    return ADVISORY if level == ADVISORY else ALARM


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


def _standing(name: str, source: SourceHealth, status: ChannelStatus, alarmed: _Tones) -> tuple[str, str]:
    """A channel's tone and word. Its last verdict says nothing once its samples are stale."""
    if source.state == SILENT or status.state == NO_DATA:
        return SILENT, "no data"
    if source.state == FINISHED:
        return FINISHED, FINISHED if status.state in (NORMAL, UNKNOWN) else status.state
    if status.state == UNKNOWN or source.state == UNKNOWN:
        return _UNCHECKED, "not checked"
    if status.state == NORMAL:
        return NORMAL, NORMAL
    if tone := alarmed.get((name, None)) or alarmed.get((name, status.channel)):
        return tone, status.state
    return SUSPECT, f"{status.state}?"


def _source(name: str, source: SourceHealth, alarmed: _Tones, worst: str) -> Json:
    channels = [(status.channel, *_standing(name, source, status, alarmed)) for status in source.channels]
    tone, words = source.state, source.state
    if source.state == SILENT:
        words = f"silent {_duration(source.age_s)}" if channels else "not heard"
    elif source.state == UNKNOWN:
        tone, words = _UNCHECKED, "not checked" if channels else f"last heard {_duration(source.age_s)} ago"
    elif source.state == ALARM:
        tone = words = worst
    elif source.state == NORMAL and source.is_engine_unchecked:
        tone, words = _PARTLY, "engine not checked"
    elif source.state == NORMAL and (missed := sum(channel[1] != NORMAL for channel in channels)):
        tone, words = _PARTLY, f"{missed} not checked"
    return {"name": name, "tone": tone, "words": words, "channels": channels}


def _duration(seconds: float) -> str:
    size, unit = next(pair for pair in ((3600, "h"), (60, "min"), (1, "s")) if 2 * pair[0] <= max(seconds, 2))
    return f"{seconds // size:.0f} {unit}"


def _entry(entry: Entry, lookout: Lookout, read_only: bool) -> Json:
    record = entry.record
    alarm, changeable = record.alarm, not read_only and lookout.alarms.is_stored(entry)
    source = lookout.last_health.sources.get(alarm.source) if lookout.last_health else None
    return {
        "ids": entry.ids,
        "state": record.state,
        "source": alarm.source,
        "channel": alarm.channel,
        "channels": entry.channels,
        "finding": entry.episode.finding,
        "level": alarm.level,
        "size": entry.size,
        "raised": readable(record.raised_utc),
        "standing": entry.standing if record.state in (CLEARED, SHELVED) else "",
        "summary": entry.episode.summary,
        "advice": live_advice(entry.episode, source.channels if source else ()),
        "may_acknowledge": changeable and not all(each.acknowledged_utc for each in entry.records),
        "may_shelve": changeable and not record.shelved_until_utc,
        "may_unshelve": changeable and bool(record.shelved_until_utc),
    }


def _detail(lookout: Lookout, name: str, source: SourceHealth, channel: str | None, alarmed: _Tones) -> Json:
    names = [status.channel for status in source.channels]
    if channel not in names:
        channel = min(names, key=lambda each: (name, each) not in alarmed, default=None)
    if channel is not None:
        lookout.look_at(name, channel)
    groups = lookout.histories[name].groups.values() if name in lookout.histories else ()
    sparks = {each: spark for group in groups for each, spark in _sparks(group).items()}
    chart = next((_chart(group, channel) for group in groups if channel in group.channels), None)
    sight = lookout.sights.get((name, channel or ""))
    images = images_of(sight) if sight else ()
    records = (record for entry in lookout.alarms.entries for record in entry.records)
    alarms = [r.alarm for r in records if r.alarm.source == name and r.alarm.channel in (channel, None)]
    return {
        "source": name,
        "channel": channel,
        "models": list(dict.fromkeys(status.model for status in source.channels)),
        "channels": [
            {"checked": share(status.checked), "reason": status.reason} | sparks.get(status.channel, {})
            for status in source.channels
        ],
        "chart": chart,
        "spans": [(a.onset_s, a.raised_s, a.cleared_s) for a in alarms[:MAX_ENTRIES]],
        "encoding": sight and sight.kind,
        "images": [(image.title, image.data_uri) for image in images[:_MAX_IMAGES]],
    }


def _sparks(group: GroupHistory) -> dict[str, Json]:
    """Each channel's latest value, and its extremes as heights from 0 to 100."""
    drawn, newest = group.envelope(_SPARK_COLUMNS), group.pieces[-1]
    with np.errstate(all="ignore"):  # a channel may be all NaN, or flat
        extremes = np.stack((drawn.low, drawn.high), axis=1).reshape(-1, len(group.channels))
        bottom, top = np.fmin.reduce(extremes), np.fmax.reduce(extremes)
        heights = np.where(top > bottom, 100 * ((extremes - bottom) / (top - bottom)), 0 * extremes + 50)
        values = _numbers(newest.low[-1] / 2 + newest.high[-1] / 2)
    return {
        name: {"value": value, "unit": unit, "spark": _numbers(spark.round())}
        for name, value, unit, spark in zip(group.channels, values, group.units, heights.T, strict=True)
    }


def _chart(group: GroupHistory, channel: str) -> Json:
    c = group.channels.index(channel)
    drawn, expected = group.envelope(_CHART_COLUMNS, slice(c, c + 1)), group.expected(c)
    lines: dict[str, NDArray[Any]] = {"t": drawn.t, "low": drawn.low[:, 0], "high": drawn.high[:, 0]}
    lines |= {"expected_t": expected[:, 0], "expected": expected[:, 1]}
    return {name: _numbers(values) for name, values in lines.items()}


def _numbers(values: NDArray[Any]) -> list[float | None]:
    """JSON has no NaN or infinity."""
    return [value if math.isfinite(value) else None for value in values.tolist()]
