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
from ..errors import InputError
from ..log import Log, joined, title_of
from ..origins import Origins
from .formats import frames, mcap
from .limits import MAX_MISSING_ROWS
from .packing import is_packed
from .recording import Channel, Group, Recording, Recordings, Unreadable
from .registry import FORMATS, Format
from .source import Source
from .tables.dates import start_of
from .tables.workbook import is_workbook

_LISTED = 20
_Result = TypeVar("_Result")


def read_log(path: str | Path, channels: Sequence[str] | None = None, flight: int | None = None) -> Log:
    """Read a log, or raise an InputError that names the file and the cause.

    The blocks hold every numeric column of a plain table, and the engine channels of a recorder's own
    format. `channels`, exact names or case-insensitive globs, chooses among all numeric channels instead.
    `flight` chooses among the flights of a file that has several. Without it they are read as one log.
    """
    return LogFile.open(path).whole(channels, flight)


def read_logs(path: str | Path, channels: Sequence[str] | None = None) -> list[Log]:
    """As `read_log`, with a log for each flight. One that cannot be read is left out, with a warning."""
    return list(LogFile.open(path).logs(channels))


class LogFile:
    """An open file, whose flights are read one at a time. `numbers` has one for each.

    A place is an index of `numbers`. Whatever cannot be read raises an InputError that names the file.
    """

    def __init__(self, source: Source) -> None:
        kind = format_of(source)
        found = kind.read(source)
        self.path, self._notes = source.path, source.notes
        self.format = "workbook" if kind.name == "csv" and is_workbook(source.content) else kind.name
        self._in_download = isinstance(found, Sequence)
        self._flights: Sequence[Recording | Log] = found if isinstance(found, Sequence) else [found]
        own = found.numbers if isinstance(found, Recordings) else [each.flight for each in self._flights]
        self.numbers = tuple(place if number is None else number for place, number in enumerate(own, 1))
        if not self.numbers:
            raise Unreadable("it holds no flight")

    @classmethod
    def open(cls, path: str | Path) -> "LogFile":
        with reading(Path(path)) as source:
            return cls(source)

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
            log = _log(self.path, self.format, replace(found, notes=self._notes + found.notes), channels)
        count = len(self.numbers)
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


def log_in(source: Source, channels: Sequence[str] | None) -> Log:
    """As `read_log`, within `reading`."""
    return LogFile(source).whole(channels)


def read_table(
    table: Any,
    *,
    rate_hz: float | None = None,
    names: Sequence[str] | None = None,
    channels: Sequence[str] | None = None,
    source: str = "table",
) -> Log:
    """Read a DataFrame, or an array of rows × channels, as `read_log` reads a plain CSV.

    The time is a column or an index that is named like one, or that holds dates or durations. A table
    with neither needs `rate_hz`. `names` name the columns. The log shares no memory with the table.
    """
    with named(source):
        recording = frames.read_frame(frames.frame_of(table, names), rate_hz)
        return _log(Path(source), "table", recording, channels)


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


def _log(path: Path, kind: str, recording: Recording, channels: Sequence[str] | None) -> Log:
    every = [channel for group in recording.groups for channel in group.channels]
    chosen = choose(every, channels, recording.unread)
    blocks = [block for group in recording.groups for block in blocks_of(path.name, group, chosen)]
    blocks.sort(key=lambda block: (block.t0, block.dt))
    monitored = tuple(channel.name for channel in every if channel.monitored)
    trails = (trail for group in recording.groups for trail in group.trails)
    origins = Origins(tuple(trail for trail in trails if chosen & set(trail.channels)), recording.time_cells)
    started = recording.started or start_of(origins)
    unread = {channel: reason for channel, reason in recording.unread.items() if channel.name in chosen}
    return Log(path, kind, tuple(blocks), monitored, recording.notes, started, origins, unread=unread)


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
        raise Unreadable("no column holds numbers")
    globs = [globs] if isinstance(globs, str) else globs
    if not globs:
        if any(channel.monitored for channel in every):
            return {channel.name for channel in (*every, *unread) if channel.monitored}
        raise Unreadable(f"no engine channel has a sample; choose with --channels among {listed(names)}")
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
    gaps = np.flatnonzero(np.diff(group.times) > (MAX_MISSING_ROWS + 1.5) * group.dt) + 1
    for start, end in pairwise([0, *gaps, len(group.times)]):
        t0 = float(group.times[start])
        rows = np.round((group.times[start:end] - t0) / group.dt).astype(np.intp)
        data = np.full((rows[-1] + 1, len(columns)), np.nan, np.float32)
        data[rows] = group.data[start:end, columns]
        yield Block(source, round(t0, 9), group.dt, names, data, units if any(units) else None)
