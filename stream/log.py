"""A recorded flight, as the monitor is fed it."""

import math
from bisect import bisect_right
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import pairwise, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from .block import Block
from .channels.corrections import Role
from .origins import Origin, Origins
from .readers.columns import ColumnMeaning, context_used

if TYPE_CHECKING:
    from .readers.recording import Channel
    from .recorder.tape import Tape

__all__ = ["Log", "Origin"]

_PAUSE_S = 600.0  # is put between two flights whose dates do not say how far apart they were


@dataclass(frozen=True, eq=False)
class Log:
    """One block for each unbroken stretch of each rate group, sorted by `t0`.

    Times are seconds since the file's first sample, running on across a clock that steps back.
    `monitored` names the channels that are read when none are asked for. `notes` says, in
    sentences, what in the file was passed over. `started` is the date and time of the first sample, on
    the file's own clock, where the file leaves no doubt about it. A daemon's recording also has a `tape`.
    `unread` are the channels that were chosen and are in no block, such as blank probes, with the reasons.
    `columns` says what each of the file's columns was taken for. `context` has altitude, airspeed and the
    like, whichever channels were chosen: they are for the models, and are never blamed.
    `left_out` has each channel's readings in rows that were thinned out, which count for its extremes.
    `restarts` are the times at which its clock started again, each of which begins another run.

    `flight` is the recorder's own number for it, or else its place in the file, from 1. `flights_in_file`
    counts them. `in_download` says that the recorder writes the same flight into more than one file.
    `numbered` says that `flight` is the recorder's own.
    """

    path: Path
    format: str
    blocks: tuple[Block, ...]
    monitored: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    started: datetime | None = None
    origins: Origins = field(default_factory=Origins, repr=False)
    tape: "Tape | None" = field(default=None, repr=False)
    unread: "Mapping[Channel, str]" = field(default_factory=dict, repr=False)
    columns: Mapping[str, ColumnMeaning] = field(default_factory=dict, repr=False)
    context: tuple[Block, ...] = field(default=(), repr=False)
    left_out: Mapping[str, NDArray[np.float32]] = field(default_factory=dict, repr=False)
    flight: int = 1
    flights_in_file: int = 1
    in_download: bool = False
    numbered: bool = False
    restarts: tuple[float, ...] = field(default=(), repr=False)

    @property
    def title(self) -> str:
        return title_of(self.path, self.flight, self.flights_in_file)

    @property
    def duration_s(self) -> float:
        """The time of the last sample."""
        return round(max((block.end_s - block.dt for block in self.blocks), default=0.0), 9)

    @property
    def channels(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for block in self.blocks for name in block.channels))

    def extremes(self) -> dict[str, tuple[float, float]]:
        """The lowest and highest finite reading of each channel that has one, in its shortest digits."""
        found: dict[str, tuple[float, float]] = {}
        for block in self.blocks:
            for name, column in zip(block.channels, block.data.T, strict=True):
                column = np.append(column, self.left_out.get(name, column[:0]))
                if len(valid := column[np.isfinite(column)]):
                    low, high = float(str(valid.min())), float(str(valid.max()))
                    lowest, highest = found.get(name, (low, high))
                    found[name] = min(low, lowest), max(high, highest)
        return found

    def without(self, channels: Collection[str]) -> "Log":
        """Those channels are no longer monitored. Any that is context stays so."""
        if not channels:
            return self
        return replace(self, blocks=_only(self.blocks, set(self.channels) - set(channels)), tape=None)

    def with_context(self) -> tuple[Block, ...]:
        """The blocks as the monitor is fed them: with the context that the models of parts use.

        It is further columns of the rate group that has the same times, or else blocks of its own. Each run
        has blocks of its own too.
        """
        if not (self.context or self.columns):
            return in_runs(self.blocks, self.restarts)
        columns = {
            name: self.columns.get(name) or ColumnMeaning(name, unit, Role.CONTEXT, name)
            for block in (*self.blocks, *self.context)
            for name, unit in zip_longest(block.channels, block.units or (), fillvalue="")
        }
        context = _only(self.context, context_used(list(columns.values()), self.channels))
        return in_runs(beside(self.blocks, context), self.restarts)

    def locate(self, channel: str | None, t_s: float) -> Origin:
        """Where the file has the sample nearest to `t_s`, of this channel or, with None, of any."""
        return self.origins.locate(channel, t_s)

    def gaps(self, dt: float, channels: tuple[str, ...] | None = None) -> list[tuple[float, float]]:
        """For each gap in a rate group: when a sample was due, and when the next one came."""
        group = [block for block in self.blocks if block.dt == dt and channels in (None, block.channels)]
        return [(before.end_s, after.t0) for before, after in pairwise(group)]


def _only(blocks: Iterable[Block], channels: Collection[str]) -> tuple[Block, ...]:
    return tuple(block.only(channels) for block in blocks if any(name in channels for name in block.channels))


def in_runs(blocks: Sequence[Block], restarts: Sequence[float]) -> tuple[Block, ...]:
    """Cut at these rising times. The block that begins a run is `after_gap`, though time runs on."""
    if not len(restarts):
        return tuple(blocks)
    cut = []
    for block in blocks:
        near = restarts[bisect_right(restarts, block.t0 - block.dt) : bisect_right(restarts, block.end_s)]
        rows = {math.ceil((t - block.t0) / block.dt - 1e-3) for t in near} - {-1}
        for first, end in pairwise(sorted({0, *rows, block.rows})):
            t0, is_first = round(block.t0 + first * block.dt, 9), first in rows
            cut.append(
                replace(block, t0=t0, data=block.data[first:end], after_gap=block.after_gap or is_first)
            )
    return tuple(sorted(cut, key=lambda block: (block.t0, block.dt)))


def beside(blocks: Sequence[Block], context: Sequence[Block]) -> tuple[Block, ...]:
    """Both, in order of time, each saying what its context is. Groups with the same times become one."""
    hosts, alone = _by_group(blocks), list[Block]()
    for group in _by_group(context).values():
        times = [(block.t0, block.dt, block.rows) for block in group]
        alike = (names for names, own in hosts.items() if [(b.t0, b.dt, b.rows) for b in own] == times)
        if host := next(alike, None):
            hosts[host] = list(map(_widened, hosts[host], group))
        else:
            alone += [replace(block, context=block.channels) for block in group]
    said = [replace(block, context=block.context or ()) for own in hosts.values() for block in own]
    return tuple(sorted((*said, *alone), key=lambda block: (block.t0, block.dt)))


def apart(blocks: Sequence[Block]) -> tuple[tuple[Block, ...], tuple[Block, ...]]:
    """The blocks without the context that they name, and that context."""
    sensors = (b.only(set(b.channels) - set(b.context)) if b.context else b for b in blocks)
    context = (block.only(block.context) for block in blocks if block.context)
    return tuple(block for block in sensors if block.channels), tuple(context)


def _by_group(blocks: Iterable[Block]) -> dict[tuple[str, ...], list[Block]]:
    groups: dict[tuple[str, ...], list[Block]] = {}
    for block in blocks:
        groups.setdefault(block.channels, []).append(block)
    return groups


def _widened(block: Block, context: Block) -> Block:
    units = [unit for part in (block, context) for unit in part.units or ("",) * len(part.channels)]
    return replace(
        block,
        channels=block.channels + context.channels,
        data=np.hstack((block.data, context.data)),
        units=tuple(units) if any(units) else None,
        context=(block.context or ()) + context.channels,
        limits=(block.limits or ()) + (context.limits or ()) or None,
    )


def title_of(file: str | Path, flight: int, flights_in_file: int) -> str:
    """What a flight is called in messages and tables."""
    return f"{file}, flight {flight}" if flights_in_file > 1 else str(file)


def starts_of(flights: Iterable[tuple[datetime | None, float]]) -> list[float]:
    """From the date and the duration of each of a file's flights: when each begins, on one time line."""
    starts: list[float] = []
    before, length_s = None, 0.0
    for started, duration_s in flights:
        apart_s = (started - before).total_seconds() if started and before else 0.0
        starts.append(
            starts[-1] + (apart_s if apart_s > length_s else length_s + _PAUSE_S) if starts else 0.0
        )
        before, length_s = started, duration_s
    return starts


def joined(logs: Sequence[Log]) -> Log:
    """A file's flights as one log, with a gap before each."""
    if len(logs) == 1:
        return logs[0]
    timed = list(zip(starts_of((log.started, log.duration_s) for log in logs), logs, strict=True))
    sampled = {name for log in logs for name in log.channels}
    note = f"Its {len(logs)} flights are read as one, with a gap before each."
    return replace(
        logs[0],
        blocks=tuple(replace(b, t0=round(b.t0 + start, 9)) for start, log in timed for b in log.blocks),
        context=tuple(replace(b, t0=round(b.t0 + start, 9)) for start, log in timed for b in log.context),
        columns={name: column for log in logs for name, column in log.columns.items()},
        left_out={
            name: np.concatenate([log.left_out[name] for log in logs if name in log.left_out])
            for name in {name for log in logs for name in log.left_out}
        },
        monitored=tuple(dict.fromkeys(name for log in logs for name in log.monitored)),
        notes=(note, *dict.fromkeys(note for log in logs for note in log.notes)),
        origins=replace(logs[0].origins, later=tuple((start, log.origins) for start, log in timed[1:])),
        unread={c: why for log in logs for c, why in log.unread.items() if c.name not in sampled},
        flights_in_file=1,
        restarts=tuple(start + t for start, log in timed for t in log.restarts),
    )
