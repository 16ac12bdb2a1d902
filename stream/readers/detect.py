"""Any log in, blocks out. The content decides the format."""

import logging
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ..block import Block
from ..channels.corrections import Corrections, Role
from ..errors import InputError
from ..log import Log, joined, title_of
from ..origins import Origins
from .columns import understood
from .formats import frames, mcap
from .held_commands import HeldCommands
from .limits import MAX_MISSING_ROWS
from .packing import is_packed
from .recording import Channel, Group, Recording, Recordings, Unreadable
from .registry import FORMATS, Format
from .source import Source
from .tables.clock import pieces
from .tables.dates import start_of
from .tables.workbook import is_workbook

_LISTED = 20
_Result = TypeVar("_Result")


def read_log(
    path: str | Path,
    channels: Sequence[str] | None = None,
    flight: int | None = None,
    *,
    corrections: Corrections | None = None,
) -> Log:
    """Read a log, or raise an InputError that names the file and the cause.

    The blocks hold the monitored channels, and `corrections`, such as a config's, may change which those
    are. `channels`, exact names or case-insensitive globs, chooses among all numeric channels instead.
    `flight` chooses among the flights of a file that has several. Without it they are read as one log.
    """
    return LogFile.open(path, corrections).whole(channels, flight)


def read_logs(
    path: str | Path, channels: Sequence[str] | None = None, *, corrections: Corrections | None = None
) -> list[Log]:
    """As `read_log`, with a log for each flight. One that cannot be read is left out, with a warning."""
    return list(LogFile.open(path, corrections).logs(channels))


class LogFile:
    """An open file, whose flights are read one at a time. `numbers` has one for each.

    A place is an index of `numbers`. Whatever cannot be read raises an InputError that names the file.
    """

    def __init__(self, source: Source, corrections: Corrections | None = None) -> None:
        kind = format_of(source)
        found = kind.read(source)
        self.path, self._notes, self._corrections = source.path, source.notes, corrections
        self.format = "workbook" if kind.name == "csv" and is_workbook(source.start) else kind.name
        self._in_download = isinstance(found, Sequence)
        self._flights: Sequence[Recording | Log] = found if isinstance(found, Sequence) else [found]
        own = found.numbers if isinstance(found, Recordings) else [each.flight for each in self._flights]
        self.numbers = tuple(place if number is None else number for place, number in enumerate(own, 1))
        if not self.numbers:
            raise Unreadable("it holds no flight")

    @classmethod
    def open(cls, path: str | Path, corrections: Corrections | None = None) -> "LogFile":
        with reading(Path(path)) as source:
            return cls(source, corrections)

    def places(self, *flights: int | None) -> list[int]:
        """Of the flights with these numbers, or of all if none is given."""
        wanted = [flight for flight in flights if flight is not None]
        if absent := [flight for flight in wanted if flight not in self.numbers]:
            has = ", ".join(map(str, self.numbers[:_LISTED]))
            has += f" and so on to {self.numbers[-1]}" if self.numbers[_LISTED:] else ""
            raise InputError(f"{self.path}: it has no flight {absent[0]}, only {has}")
        return [place for place, number in enumerate(self.numbers) if not wanted or number in wanted]

    def title(self, place: int) -> str:
        return title_of(self.path, self.numbers[place], len(self.numbers))

    def read(self, place: int, channels: Sequence[str] | None = None) -> Log:
        with named(self.title(place)):
            found = self._flights[place]
            if isinstance(found, Log):
                return narrowed(found, channels)
            found = replace(found, notes=self._notes + found.notes)
            log = _log(self.path, self.format, found, channels, self._corrections)
        log, count = replace(log, numbered=found.flight is not None), len(self.numbers)
        return replace(log, flight=self.numbers[place], flights_in_file=count, in_download=self._in_download)

    def each(self, take: Callable[[int], _Result], *flights: int | None) -> Iterator[_Result]:
        """What `take` makes of each place. A flight that it refuses is logged, unless it refuses them all."""
        places, errors = self.places(*flights), list[InputError]()
        for place in places:
            try:
                yield take(place)
            except InputError as error:
                errors.append(error)
        if len(errors) == len(places):
            raise errors[0]
        for refusal in errors:
            logging.getLogger(__name__).warning("%s", refusal)

    def logs(self, channels: Sequence[str] | None = None, *flights: int | None) -> Iterator[Log]:
        return self.each(lambda place: self.read(place, channels), *flights)

    def whole(self, channels: Sequence[str] | None = None, flight: int | None = None) -> Log:
        return joined(list(self.logs(channels, flight)))


def log_in(source: Source, channels: Sequence[str] | None, corrections: Corrections | None = None) -> Log:
    """As `read_log`, within `reading`."""
    return LogFile(source, corrections).whole(channels)


def read_table(
    table: Any,
    *,
    rate_hz: float | None = None,
    names: Sequence[str] | None = None,
    channels: Sequence[str] | None = None,
    source: str = "table",
    corrections: Corrections | None = None,
) -> Log:
    """Read a DataFrame, or an array of rows × channels, as `read_log` reads a plain CSV.

    The time is a column or an index that is named like one, or that holds dates or durations. A table
    with neither needs `rate_hz`. `names` name the columns. The log shares no memory with the table.
    """
    with named(source):
        recording = frames.read_frame(frames.frame_of(table, names), rate_hz)
        return _log(Path(source), "table", recording, channels, corrections)


def read_recordings(paths: Sequence[str | Path], only: str | None = None) -> Iterator[Log | InputError]:
    """A log for each source of a daemon's recordings, or for `only` that one, and any file's error.

    Files that follow one another with nothing missing are joined.
    """
    logs = _joined(paths, only)
    none = f"{paths[0]}: the recording has no source named {only!r}; `aeromon inspect` lists them"
    yield next(logs, InputError(none))
    yield from logs


def _joined(paths: Sequence[str | Path], only: str | None) -> Iterator[Log | InputError]:
    series = mcap.FileSeries(only)
    for path in map(Path, paths):
        try:
            with reading(path) as source:
                part = mcap.read_part(source)
        except InputError as error:
            yield error
            continue
        if not series.is_continued_by(part):
            yield from series.logs()
            series = mcap.FileSeries(only)
        series.add(part)
    yield from series.logs()


def narrowed(log: Log, channels: Sequence[str] | None) -> Log:
    """The log with the channels that `read_log` would choose. It keeps a tape only if that is all of them."""
    with named(log.title):
        every = [Channel(name, "", name in log.monitored) for name in log.channels]
        chosen = choose(every, channels, log.unread)
    unread = {channel: reason for channel, reason in log.unread.items() if channel.name in chosen}
    return replace(log.without(set(log.channels) - chosen), unread=unread)


def _log(
    path: Path,
    kind: str,
    recording: Recording,
    channels: Sequence[str] | None,
    corrections: Corrections | None,
) -> Log:
    recording = replace(recording, groups=tuple(group for group in recording.groups if group.channels))
    recording, columns = understood(recording, path.name, corrections)
    every = [channel for group in recording.groups for channel in group.channels]
    chosen = choose(every, channels, recording.unread)
    beside = {name for name, column in columns.items() if column.role == Role.CONTEXT}
    commands = HeldCommands([columns[channel.name] for channel in every], chosen)
    held = replace(recording, groups=commands.beside_responses(recording.groups))
    blocks, context = (_blocks(path.name, held, names) for names in (chosen, beside))
    note = f"Held at the rate of their servo's response: {listed(list(commands.moved))}."
    monitored = tuple(dict.fromkeys(channel.name for channel in every if channel.monitored))
    trails = (trail for group in recording.groups for trail in group.trails)
    origins = Origins(tuple(trail for trail in trails if chosen & set(trail.channels)), recording.time_cells)
    started = recording.started or start_of(origins)
    unread = {channel: reason for channel, reason in recording.unread.items() if channel.name in chosen}
    left_out = {
        channel.name: values
        for group in recording.groups
        if group.left_out is not None
        for channel, values in zip(group.channels, group.left_out.T, strict=True)
    }
    return Log(
        path,
        kind,
        blocks,
        monitored,
        recording.notes + (note,) * bool(commands.moved),
        started,
        origins,
        unread=unread,
        columns=columns,
        context=context,
        left_out=left_out,
        restarts=recording.restarts,
    )


def _blocks(source: str, recording: Recording, chosen: set[str]) -> tuple[Block, ...]:
    blocks = (block for group in recording.groups for block in blocks_of(source, group, chosen))
    in_order = tuple(sorted(blocks, key=lambda block: (block.t0, block.dt)))
    for block in in_order:
        block.limits = tuple(level for level in recording.limits if level[0] in block.channels) or None
    return in_order


@contextmanager
def reading(path: Path) -> Iterator[Source]:
    """The file's content. Whatever is unreadable within becomes an InputError that names the file."""
    with named(path):
        yield Source(path)


@contextmanager
def named(name: str | Path) -> Iterator[None]:
    try:
        yield
    except Unreadable as error:
        raise InputError(f"{name}: {error}") from None
    except MemoryError:
        raise InputError(f"{name}: too large for this machine's memory; split it") from None


def is_binary(start: bytes) -> bool:
    """Whether a file that begins so can be read only as a whole."""
    if is_packed(start) or is_workbook(start):
        return True
    return any(kind.recognises(Source(Path(), start)) for kind in FORMATS if start and not kind.heading)


def format_of(source: Source) -> Format:
    return next(kind for kind in FORMATS if kind.recognises(source))


def choose(
    every: Sequence[Channel], globs: Sequence[str] | None, unread: Collection[Channel] = ()
) -> set[str]:
    """The channels that the names or globs match; with none, the monitored ones. Not all may be `unread`."""
    names = [channel.name for channel in every]
    if not names:
        raise Unreadable(f"no column holds numbers{' that are readings' * bool(unread)}")
    globs = [globs] if isinstance(globs, str) else globs
    if not globs:
        if any(channel.monitored for channel in every):
            return {channel.name for channel in (*every, *unread) if channel.monitored}
        raise Unreadable(
            "no engine channel has a sample, and the other columns are only context or ignored; "
            f"choose with --channels among {listed(names)}"
        )
    chosen, known = set(), [*names, *(channel.name for channel in unread)]
    for glob in globs:
        pattern = glob.strip().casefold()
        matches = [name for name in known if name.casefold() == pattern] or [
            name for name in known if fnmatchcase(name.casefold(), pattern)
        ]
        if not matches:
            raise Unreadable(f"no channel matches {glob!r}; it has {listed(names)}")
        chosen.update(matches)
    if chosen.isdisjoint(names):
        raise Unreadable(f"there are no samples of {listed(sorted(chosen))}; it has {listed(names)}")
    return chosen


def listed(names: Sequence[str]) -> str:
    """The first few, for a message."""
    more = f" and {len(names) - _LISTED} more" if names[_LISTED:] else ""
    return ", ".join(repr(name[:60]) for name in names[:_LISTED]) + more


def blocks_of(source: str, group: Group, chosen: set[str]) -> Iterator[Block]:
    columns = [i for i, channel in enumerate(group.channels) if channel.name in chosen]
    if not columns:
        return
    names = tuple(group.channels[i].name for i in columns)
    units = tuple(group.channels[i].unit for i in columns)
    times, limit_s = group.times, (MAX_MISSING_ROWS + 1.5) * group.dt
    gaps = [
        p.start + 1 + i for p in pieces(len(times), 1) for i in np.flatnonzero(np.diff(times[p]) > limit_s)
    ]
    for start, end in pairwise([0, *gaps, len(times)]):
        # The samples are copied only where columns are left out or rows are missing.
        t0, data = float(times[start]), group.data[start:end]
        data = np.ascontiguousarray(
            data if len(columns) == len(group.channels) else data.take(columns, axis=1), np.float32
        )
        if (rows := round((times[end - 1] - t0) / group.dt) + 1) != len(data):
            present, data = data, np.full((rows, len(columns)), np.nan, np.float32)
            for piece in pieces(len(present)):
                data[np.round((times[start:end][piece] - t0) / group.dt).astype(np.intp)] = present[piece]
        yield Block(source, round(t0, 9), group.dt, names, data, units if any(units) else None)
