"""A LabVIEW TDMS file, read by npTDMS: groups of channels, each a waveform or a column beside one of times.

A waveform's samples have no times of their own. So where damage has cost some segments, the samples lost
are reckoned from the bytes lost.
"""

import io
import logging
import struct
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from ...channels.naming import unit_of
from .. import limits
from ..recording import BLANK, Channel, Group, Recording, Unreadable
from ..source import Source
from ..tables.stamps import time_rank
from ..topics import damage_notes
from .frames import read_frame

_TAG, _LEAD_IN = b"TDSm", 28
_BIG_ENDIAN = 1 << 6
_VERSIONS = (4712, 4713)
_MAX_BREAKS = 8  # each costs two more readings of the metadata
_UNTIMED = "it has no waveform timing, and its group no channel of times"
_EPOCH = np.datetime64("1970-01-01", "us")
_SET_S = 6e8  # since 1970: a start before 1989 is LabVIEW's zero of 1904, or a clock that was never set

Span = tuple[int, int]


@dataclass(frozen=True, eq=False)
class _Series:
    """The channels of a rate group, with times that count from `start_s` since 1970, if that is known."""

    group: Group
    start_s: float | None


def is_tdms(source: Source) -> bool:
    return source.start.startswith((_TAG, b"TDSh")) and b"\0" in source.start[:_LEAD_IN]


def read_tdms(source: Source) -> Recording:
    content = source.content
    if not content.startswith(_TAG):
        raise Unreadable("the index of a TDMS file, which holds no samples; open the .tdms file beside it")
    with _quiet():
        segments, is_cut = _segments(content)
        lengths = _lengths(content, segments) if segments else None
        if lengths is None:
            # Later segments rest on the metadata of earlier ones.
            sound = bisect_left(
                range(1, len(segments)), True, key=lambda n: _lengths(content, segments[:n]) is None
            )
            segments = segments[:sound]
        if not segments:
            raise Unreadable("a TDMS file that is damaged or cut short in its first segment")
        stretches = [(end, start) for (_, end), (start, _) in pairwise(segments) if end < start]
        is_cut = is_cut or segments[-1][1] < len(content)
        notes = damage_notes(stretches + [(segments[-1][1], len(content))] * is_cut, len(content))
        limits.check_cells(sum((lengths or _lengths(content, segments) or {}).values()))
        return _recording(_channels(content, segments), _losses(content, segments), notes)


@contextmanager
def _quiet() -> Iterator[list[logging.LogRecord]]:
    """Gives the warnings of npTDMS, which it would print through a handler of its own."""
    from nptdms.log import log_manager

    warnings: list[logging.LogRecord] = []
    loggers, keep = list(log_manager.loggers.values()), cast(Any, warnings.append)
    for logger in loggers:
        logger.filters.insert(0, keep)  # a filter that returns nothing lets no record pass
    try:
        with np.errstate(all="ignore"):
            yield warnings
    finally:
        for logger in loggers:
            logger.removeFilter(keep)


def _length_at(content: bytes, at: int) -> int | None:
    """Of the segment that begins here, if one does."""
    if not content.startswith(_TAG, at) or at + _LEAD_IN > len(content):
        return None
    version, length, metadata = struct.unpack_from(
        ">IQQ" if content[at + 4] & _BIG_ENDIAN else "<IQQ", content, at + 8
    )
    return _LEAD_IN + length if version in _VERSIONS and metadata <= length else None


def _segments(content: bytes) -> tuple[list[Span], bool]:
    """The segments that are sound, and whether the last stops short."""
    segments: list[Span] = []
    at, size, breaks = 0, len(content), 0
    while (length := _length_at(content, at)) is not None:
        end = at + length
        if end == size or _length_at(content, end) is not None:
            segments.append((at, at := end))
            continue
        following = content.find(_TAG, at + 1)
        while following > 0 and _length_at(content, following) is None:
            following = content.find(_TAG, following + 1)
        if following < 0 or breaks == _MAX_BREAKS:
            return segments + [(at, min(end, size))] * (following < 0), end > size
        # The damage may begin within this segment, but the first has the channels' names.
        segments += [] if segments or end > following else [(at, end)]
        at, breaks = following, breaks + 1
    return segments, False


def _joined(content: bytes, segments: list[Span]) -> io.BytesIO:
    is_whole = sum(end - start for start, end in segments) == len(content)
    return io.BytesIO(content if is_whole else b"".join(content[start:end] for start, end in segments))


def _lengths(content: bytes, segments: list[Span]) -> dict[str, int] | None:
    """How many samples each channel has in these segments; None if their metadata is damaged."""
    from nptdms import TdmsFile

    try:
        with _quiet() as warnings:
            file = TdmsFile.read_metadata(_joined(content, segments))
    except Exception:  # npTDMS reports damage with many kinds of exception
        return None
    # Only a segment that was cut may hold less than it declares. Another would be split at the wrong places.
    sizes: list[Any] = [warning.args for warning in warnings if "multiple of the chunk size" in warning.msg]
    start, end = segments[-1]
    if sum(held < declared for held, declared in sizes) > (_length_at(content, start) != end - start):
        return None
    return {channel.path: len(channel) for group in file.groups() for channel in group.channels()}


def _losses(content: bytes, segments: list[Span]) -> dict[str, list[tuple[int, int]]]:
    """For each channel and break, the samples before it and those lost, at the pace of the next segment."""
    losses = defaultdict(list)
    for place, ((_, end), (start, next_end)) in enumerate(pairwise(segments), 1):
        if end < start:
            before, after = (_lengths(content, segments[:n]) or {} for n in (place, place + 1))
            for path, count in before.items():
                losses[path].append(
                    (count, round((after.get(path, count) - count) * (start - end) / (next_end - start)))
                )
    return losses


def _channels(content: bytes, segments: list[Span]) -> list[tuple[Any, NDArray]]:
    from nptdms import TdmsFile

    try:
        file = TdmsFile.read(_joined(content, segments))
        return [(channel, channel[:]) for group in file.groups() for channel in group.channels()]
    except Exception as error:
        raise Unreadable(f"the TDMS file is damaged ({str(error)[:200]})") from None


def _recording(
    channels: list[tuple[Any, NDArray]], losses: dict[str, list[tuple[int, int]]], notes: tuple[str, ...]
) -> Recording:
    limits.check_size(1, len(channels))
    clocks = {c.group_name: (c, values) for c, values in reversed(channels) if _is_clock(c, values)}
    uses = Counter(channel.name for channel, _ in channels)
    alike: dict[tuple, list[tuple[Channel, NDArray]]] = defaultdict(list)
    unread = {}
    for channel, values in channels:
        clock, stamps = clocks.get(channel.group_name, (None, ()))
        if channel is clock or (len(values) and values.dtype.kind not in "fiub"):
            continue
        name = channel.name if uses[channel.name] == 1 else f"{channel.group_name}/{channel.name}"
        stated = channel.properties.get("unit_string") or channel.properties.get("NI_UnitDescription")
        own = Channel(name, str(stated or unit_of(name)), True)
        dt = _number(channel, "wf_increment")
        if not len(values) or np.isnan(values).all():
            unread[own] = BLANK
        elif len(stamps) > 1 and dt in (
            0,
            1,
        ):  # 1 is LabVIEW's default, which single samples are written with
            alike[channel.group_name,].append((own, values[: len(stamps)]))
        elif 1e-9 <= dt < 1e6:
            start = _seconds(channel.properties.get("wf_start_time")), _number(channel, "wf_start_offset")
            alike[dt, *start, tuple(losses.get(channel.path, ()))].append((own, values))
        else:
            unread[own] = _UNTIMED
    series = []
    for key, members in alike.items():
        own_channels, data = tuple(channel for channel, _ in members), _side_by_side([v for _, v in members])
        if len(key) > 1:
            series.append(_waveforms(own_channels, data, *key))
        else:
            columns, start_s = _columns(own_channels, data, *clocks[key[0]])
            series += [_Series(group, start_s) for group in columns.groups]
            unread, notes = {**unread, **columns.unread}, notes + columns.notes
    if not series:
        cause = (
            "waveform timing (wf_increment) or a channel named 'time' beside it"
            if _UNTIMED in unread.values()
            else "samples"
        )
        raise Unreadable(f"a TDMS file in which no channel has {cause}")
    return _on_one_clock(series, notes, unread)


def _is_clock(channel: Any, values: NDArray) -> bool:
    return values.dtype.kind == "M" or (values.dtype.kind in "fiu" and time_rank(channel.name) in (0, 1))


def _number(channel: Any, name: str) -> float:
    value = channel.properties.get(name)
    return float(value) if isinstance(value, int | float) and abs(value) < 1e9 else 0.0


def _seconds(moment: object) -> float | None:
    """Since 1970."""
    seconds = (moment - _EPOCH) / np.timedelta64(1, "s") if isinstance(moment, np.datetime64) else 0
    return float(seconds) if _SET_S < seconds < 7 * _SET_S else None


def _side_by_side(columns: list[NDArray]) -> NDArray[np.float32]:
    rows = max(map(len, columns))
    limits.check_cells(rows * len(columns))
    data = np.full((rows, len(columns)), np.nan, np.float32)
    for place, values in enumerate(columns):
        data[: len(values), place] = values
    return data


def _waveforms(
    channels: tuple[Channel, ...],
    data: NDArray[np.float32],
    dt: float,
    start_s: float | None,
    offset_s: float,
    losses: tuple[Span, ...],
) -> _Series:
    ticks = np.arange(len(data))
    for before, lost in losses:
        ticks[before:] += lost
    return _Series(Group.on_rows(dt, offset_s + ticks * dt, channels, data, ticks + 1), start_s)


def _columns(
    channels: tuple[Channel, ...], data: NDArray[np.float32], clock: Any, stamps: NDArray
) -> tuple[Recording, float | None]:
    """Channels beside one of times are a plain table. Also its start in seconds since 1970, if known."""
    import pandas as pd

    unit = clock.properties.get("unit_string")
    frame = pd.DataFrame(data, columns=[f"column {place}" for place in range(len(channels))])
    own = dict(zip(frame.columns, channels, strict=True))
    frame.insert(0, f"time ({unit})" if unit else clock.name, stamps[: len(data)])
    table = read_frame(frame)
    groups = []
    for group in table.groups:
        trails = tuple(
            replace(t, channels=tuple(own[name].name for name in t.channels)) for t in group.trails
        )
        groups.append(replace(group, channels=tuple(own[c.name] for c in group.channels), trails=trails))
    unread = {own[channel.name]: reason for channel, reason in table.unread.items()}
    return replace(table, groups=tuple(groups), unread=unread), _seconds(stamps[0])


def _on_one_clock(series: list[_Series], notes: tuple[str, ...], unread: dict[Channel, str]) -> Recording:
    """Channels without a start time are taken to begin with the earliest that has one."""
    earliest = min((each.start_s for each in series if each.start_s is not None), default=None)
    shifts = [each.start_s - earliest if each.start_s and earliest else 0.0 for each in series]
    first = min(each.group.times[0] + shift for each, shift in zip(series, shifts, strict=True))
    groups = []
    for each, shift in zip(series, shifts, strict=True):
        trails = tuple(replace(trail, times=trail.times + shift - first) for trail in each.group.trails)
        groups.append(replace(each.group, times=each.group.times + (shift - first), trails=trails))
    started = datetime(1970, 1, 1) + timedelta(seconds=earliest + first) if earliest else None
    return Recording(tuple(groups), notes, started=started, unread=unread)
