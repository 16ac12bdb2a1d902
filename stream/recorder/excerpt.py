"""One source's blocks on either side of an alarm, read outwards from it and only as far as they are wanted.

A file's name says when it began, and the index after each chunk says whose messages the chunk holds. So no
more than a few files are opened, and only the source's own chunks are unpacked.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from io import SEEK_CUR
from itertools import chain
from pathlib import Path

from mcap.opcode import Opcode
from mcap.records import Channel

from ..block import Block
from .chunks import Groups, define, stretches_in
from .container import DAMAGE, HEAD, MAGIC, READABLE_FORMATS, about, parsed, unpacked
from .rotation import ALARMS, SILENCES, recordings_in
from .tape import Mark, Step, Tape

MOST_BYTES = 48 << 20  # unpacked, on each side
MOST_FILES = 16  # on each side
# The files to look in, counted from the first that began after the alarm's samples arrived. Two may be open
# at once, and samples may wait in a backlog.
_LIKELY = (-1, 0, -2, 1, 2, 3, 4, 5)
_ABOUT_BYTES = 1024

TimedBlock = tuple[float, Block]  # with the Unix time at which the daemon judged it


@dataclass(frozen=True)
class Excerpt:
    """`earlier` runs backwards. Each ends at a missing file, at damage, or at the limits above."""

    earlier: Iterator[TimedBlock]
    later: Iterator[TimedBlock]


@dataclass
class _Chunk:
    path: Path
    offset: int
    length: int
    groups: Groups
    is_wanted: bool = False
    has_alarm: bool = False


def excerpt_around(
    folder: Path, source: str, unix_s: float, is_the_alarm: Callable[[Mark], bool]
) -> Excerpt | None:
    """None unless the recordings hold the alarm, which was raised on samples that arrived at `unix_s`."""
    files = recordings_in(folder)
    paths = {number: path for _, number, path in files}
    after = bisect_right(files, unix_s, key=lambda file: file[0])
    for _, number, path in (files[after + step] for step in _LIKELY if 0 <= after + step < len(files)):
        chunks = _chunks_of(path, source)
        marked = [place for place, chunk in enumerate(chunks) if chunk.has_alarm]
        for place, steps in zip(marked, _steps_in((chunks[p] for p in marked), source), strict=False):
            for at, (_, step) in enumerate(steps):
                if isinstance(step, Mark) and is_the_alarm(step):
                    before = chain(reversed(chunks[:place]), _chunks_beyond(paths, number, -1, source))
                    beyond = chain(chunks[place + 1 :], _chunks_beyond(paths, number, 1, source))
                    return Excerpt(
                        _blocks(map(reversed, chain([steps[:at]], _steps_in(before, source)))),
                        _blocks(chain([steps[at:]], _steps_in(beyond, source))),
                    )
    return None


def _blocks(runs: Iterable[Iterable[Step]]) -> Iterator[TimedBlock]:
    return ((turn, step) for steps in runs for turn, step in steps if isinstance(step, Block))


def _chunks_beyond(paths: Mapping[int, Path], number: int, way: int, source: str) -> Iterator[_Chunk]:
    """A slow source may skip a file. One that skips two has gone."""
    skipped = 0
    for other in range(number + way, number + way * (MOST_FILES + 1), way):
        if other not in paths or skipped == 2:
            return
        chunks = _chunks_of(paths[other], source)
        skipped = 0 if chunks else skipped + 1
        yield from chunks[::way]


def _chunks_of(path: Path, source: str) -> list[_Chunk]:
    """Those that hold anything of the source, as far as the file can be read."""
    chunks, groups, topics = list[_Chunk](), Groups(), dict[int, str]()
    with suppress(OSError, RecursionError, *DAMAGE), path.open("rb") as file:
        is_ours = about(file.read(_ABOUT_BYTES)).get("format") in READABLE_FORMATS
        file.seek(len(MAGIC))
        while is_ours:
            opcode, length = HEAD.unpack(head := file.read(HEAD.size))
            if opcode in (0, Opcode.DATA_END) or length > MOST_BYTES:
                break
            if opcode == Opcode.CHANNEL:
                define(channel := parsed(Channel, head + file.read(length)), groups)
                if channel.metadata.get("source") == source:
                    topics[channel.id] = channel.topic
            elif opcode == Opcode.MESSAGE_INDEX:
                if topic := topics.get(int.from_bytes(file.read(length)[:2], "little")):
                    chunks[-1].is_wanted = True
                    chunks[-1].has_alarm |= topic.rpartition("/")[2] in (ALARMS, SILENCES)
            else:
                if opcode == Opcode.CHUNK:
                    chunks.append(_Chunk(path, file.tell() - HEAD.size, HEAD.size + length, groups))
                file.seek(length, SEEK_CUR)
    return [chunk for chunk in chunks if chunk.is_wanted]


def _steps_in(chunks: Iterable[_Chunk], source: str) -> Iterator[list[Step]]:
    """The source's steps in each chunk."""
    left = MOST_BYTES
    with suppress(OSError, RecursionError, *DAMAGE):
        for chunk in chunks:
            with chunk.path.open("rb") as file:
                file.seek(chunk.offset)
                content = unpacked(memoryview(file.read(chunk.length)), left)
            left -= len(content)
            stretches = [stretch for _, stretch in stretches_in(content, chunk.groups, source)]
            yield list(Tape(source, 0.0, stretches))
