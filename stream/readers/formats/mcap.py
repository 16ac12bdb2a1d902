"""The daemon's own recordings, whole or cut off."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
from mcap.opcode import Opcode
from mcap.records import Channel

from ...block import CLOCK_TOLERANCE_S, RATE_TOLERANCE, Block
from ...log import Log, apart
from ...recorder import container
from ...recorder.chunks import Groups, Stretch, define, stretches_in
from ...recorder.container import DAMAGE, FORMAT_VERSION, MAGIC, READABLE_FORMATS
from ...recorder.tape import Tape
from .. import limits
from ..recording import Unreadable
from ..source import Source


@dataclass(eq=False)
class Part:
    """One file. `ending` says, in a sentence, why it was not read to its end."""

    path: Path
    about: dict[str, str]
    stretches: dict[str, list[Stretch]] = field(default_factory=dict)
    size: int = 0  # unpacked
    ending: str | None = None

    @property
    def number(self) -> float:
        written = self.about.get("part", "")
        return int(written) if re.fullmatch("[0-9]{1,18}", written) else math.nan


class FileSeries:
    """Files that follow one another, as many as may be read at once."""

    def __init__(self, only: str | None = None) -> None:
        self._only, self._parts = only, list[Part]()

    def is_continued_by(self, part: Part) -> bool:
        last = self._parts[-1] if self._parts else None
        return last is None or (
            last.ending is None
            and last.about.get("run") == part.about.get("run")
            and last.number + 1 == part.number
            and sum(p.size for p in (*self._parts, part)) <= limits.MAX_BYTES
        )

    def add(self, part: Part) -> None:
        self._parts.append(part)

    def logs(self) -> Iterator[Log]:
        """A source that only fell silent here has no blocks."""
        for source in dict.fromkeys(name for part in self._parts for name in part.stretches):
            if self._only in (None, source):
                parts = [part for part in self._parts if source in part.stretches]
                tape = Tape(source, 0.0, [stretch for part in parts for stretch in part.stretches[source]])
                notes = [f"It runs on to {parts[-1].path.name}."] if parts[1:] else []
                notes += [ending] if (ending := self._parts[-1].ending) else []
                yield replace(_log_of(parts[0].path, tape), notes=tuple(notes))


def is_mcap(source: Source) -> bool:
    return source.start.startswith(MAGIC[:5])


def read_mcap(source: Source) -> Log:
    series = FileSeries()
    series.add(read_part(source))
    logs = [log for log in series.logs() if log.blocks]
    if len(logs) != 1:
        raise Unreadable(
            f"a recording of {len(logs)} sources' samples, not of one; `replay` and `inspect` read it, "
            "and take --source"
        )
    return logs[0]


def read_part(source: Source) -> Part:
    part = Part(source.path, container.about(source.content))
    if "format" not in part.about:
        raise Unreadable("not an MCAP file that aeromon recorded, or cut off in its first bytes")
    if part.about["format"] not in READABLE_FORMATS:
        raise Unreadable(
            f"recording format {part.about['format'][:20]} is newer than this aeromon, "
            f"which reads up to {FORMAT_VERSION}; upgrade it"
        )
    groups = Groups()
    part.ending = "The recording was cut off, or is still being written; it is read as far as it goes."
    for opcode, at, record in container.walk(source.content, len(MAGIC)):
        try:
            if opcode == Opcode.CHANNEL:
                define(container.parsed(Channel, record), groups)
            elif opcode == Opcode.CHUNK:
                content = container.unpacked(record, limits.MAX_BYTES - part.size)
                for name, stretch in list(stretches_in(content, groups)):
                    part.stretches.setdefault(name, []).append(stretch)
                part.size += len(content)
            elif opcode == Opcode.DATA_END:
                part.ending = None
                break
        except (*DAMAGE, RecursionError):
            part.ending = f"The recording is damaged at byte {at}; the rest of it is not read."
            break
    if not part.stretches:
        raise Unreadable("the recording is cut off or damaged before its first samples")
    return part


def _log_of(path: Path, tape: Tape) -> Log:
    """Blocks are joined where the monitor takes them as continuous, until the clock has drifted as far."""
    runs: list[tuple[Block, list]] = []
    latest: dict[tuple[str, ...], tuple[Block, list, int]] = {}
    started_s = 0.0
    for shift, turn, block in tape.shifted():
        if isinstance(block, Block):
            started_s = started_s or turn - block.rows * block.dt
            first, pieces, rows = latest.get(block.channels) or (block, [], 0)
            late_s = block.t0 + shift - first.t0 - rows * first.dt
            tolerance_s = max(CLOCK_TOLERANCE_S, first.dt / 2)
            if not pieces or abs(late_s) > tolerance_s or abs(block.dt / first.dt - 1) > RATE_TOLERANCE:
                first, pieces, rows = replace(block, t0=block.t0 + shift, seq=None), [], 0
                runs.append((first, pieces))
            pieces.append(block.data)
            latest[block.channels] = (first, pieces, rows + block.rows)
    tape.origin_s = min((first.t0 for first, _ in runs), default=0.0)
    blocks = [
        replace(first, t0=round(first.t0 - tape.origin_s, 9), data=np.concatenate(pieces))
        for first, pieces in runs
    ]
    started = datetime(1970, 1, 1) + timedelta(seconds=round(started_s)) if started_s > 0 else None
    sensors, context = apart(sorted(blocks, key=lambda b: (b.t0, b.dt)))
    log = Log(path, "mcap", sensors, started=started, tape=tape, context=context)
    return replace(log, monitored=log.channels)
