"""A file that may hold many runs, cut into takes: the stretches that were each recorded in one go."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...stream.block import Block
from ...stream.channels.naming import key_of
from ...stream.readers.detect import blocks_of, format_of, log_in, reading
from ...stream.readers.formats.frames import timed_frame
from ...stream.readers.formats.parquet import parquet_table
from ...stream.readers.formats.plain import TimedTable, header, read_timed, refuse_long_form
from ...stream.readers.recording import Channel, Unreadable
from ...stream.readers.tables.clock import run_on
from ...stream.readers.tables.sheet import Row

# Likeliest first. A cycle or a group is not a run: the cycles of one test are not independent.
LABEL_HEADINGS = (
    re.compile(r"labels?|(?:class|fault|condition) ?(?:label|name)|class"),
    re.compile(r"(?:fault|failure|defect) ?(?:type|class|mode)?|condition|diagnosis|health"),
    re.compile(r"(?:class|fault|label) ?(?:id|code|no|number)"),
)
RUN_HEADINGS = tuple(
    re.compile(rf"(?:{word}) ?(?:id|no|nr|num|number|name|index)?")
    for word in ("run", "test|trial|experiment", "recording|flight|session|series|file")
)


@dataclass(frozen=True)
class Keys:
    """The columns that label a table's rows and tell its runs apart; without names, the likeliest.

    Named columns that a table lacks are an error if `required`. With no run column, `restarts` says
    whether a clock that starts again begins a take.
    """

    labelled: bool = False
    label: str | None = None
    run: tuple[str, ...] = ()
    required: bool = True
    restarts: bool = False


@dataclass(frozen=True, eq=False)
class Take:
    """`run` has the cells of the run columns, and `labels` each label with the time at which it begins.

    `settings` are the other columns that hold one value throughout. `seams` are the times at which the
    clock starts again. Times are seconds since the take's first row, which is on `line` of the file.
    """

    run: dict[str, str]
    line: int
    blocks: tuple[Block, ...]
    labels: tuple[tuple[float, str], ...]
    settings: dict[str, str]
    seams: tuple[float, ...] = ()


@dataclass(frozen=True, eq=False)
class Takes:
    """`keys` are the headings of the label and run columns, which are not among the `channels`."""

    takes: tuple[Take, ...]
    channels: tuple[Channel, ...]
    headings: tuple[str, ...]
    label: str | None
    keys: tuple[str, ...]
    digest: str


def read_takes(path: Path, keys: Keys) -> Takes:
    """A recorder's own format is one take. Raises an InputError that names the file and the cause."""
    with reading(path) as source:
        digest, kind = hashlib.sha256(source.content).hexdigest(), format_of(source)
        if kind.name not in ("csv", "parquet"):
            log = log_in(source, ["*"])
            blocks = tuple(replace(block, source=path.name) for block in log.blocks)
            channels = tuple(Channel(name, "", name in log.monitored) for name in log.channels)
            return Takes((Take({}, 1, blocks, (), {}),), channels, (), None, (), digest)
        typed = parquet_table(source) if kind.name == "parquet" else None
        names = typed[1] if typed else header(source.sheet)
        label = _columns(names, [keys.label] if keys.label else [], LABEL_HEADINGS, keys.required)
        label = label if keys.labelled else []
        run = _columns(names, keys.run, RUN_HEADINGS, keys.required)
        text = [*label, *run]
        timed = timed_frame(*typed, text) if typed else read_timed(source.sheet, names, text=text)
        takes = tuple(_takes(path, timed, names, label[0] if label else None, run, keys.restarts))
        headings = tuple(names.cells[column] for column in text)
        named = tuple(filter(None, names.cells))
        return Takes(takes, timed.channels, named, headings[0] if label else None, headings, digest)


def likeliest(names: Row, patterns: Sequence[re.Pattern[str]]) -> int | None:
    keys = list(map(key_of, names.cells))
    return next((i for pattern in patterns for i, key in enumerate(keys) if pattern.fullmatch(key)), None)


def _columns(
    names: Row, wanted: Sequence[str], patterns: Sequence[re.Pattern[str]], required: bool
) -> list[int]:
    keys = [key_of(cell) for cell in names.cells]
    missing = [name for name in wanted if key_of(name) not in keys]
    if missing and required:
        raise Unreadable(f"no column is named {missing[0]!r}; it has {', '.join(names.cells[:20])}")
    if wanted and not missing:
        return [keys.index(key_of(name)) for name in wanted]
    return [] if (column := likeliest(names, patterns)) is None else [column]


def _takes(
    path: Path, timed: TimedTable, names: Row, label: int | None, run: list[int], restarts: bool
) -> Iterator[Take]:
    table, rows, every = timed.table, timed.rows, {channel.name for channel in timed.channels}
    others = [i for i, name in enumerate(names.cells) if name and i != timed.time.index]
    cells = {column: _cells(timed, column) for column in others}
    for column in (column for column in (label, *run) if column is not None):
        if column not in cells:
            raise Unreadable(f"{names.cells[column]!r} is the time, so it cannot be a label or a run")
        if len(blank := rows[cells[column][1][cells[column][0][rows]] == ""]):
            line = table.line(blank[0])
            raise Unreadable(f"line {line}: no {names.cells[column]!r}; fill it in on every row")
    labels = cells[label][0] if label is not None else np.zeros(len(timed.stamps), np.intp)
    runs = np.zeros(len(rows), np.intp)
    for column in run:
        runs = np.unique(runs * len(cells[column][1]) + cells[column][0][rows], return_inverse=True)[1]
    order = np.argsort(runs, kind="stable")
    back = np.diff(timed.stamps[rows[order]]) < 0
    apart = (np.diff(order) != 1) | (np.diff(labels[rows[order]]) != 0) | (restarts and not run)
    cuts = np.flatnonzero((np.diff(runs[order]) != 0) | (back & apart)) + 1
    for own in sorted(np.split(rows[order], cuts), key=lambda own: own[0]):
        values = {column: plain_cell(words[codes[own[0]]]) for column, (codes, words) in cells.items()}
        key, line = {names.cells[column]: values[column] for column in run}, table.line(own[0])
        try:
            if len(own) < 2:
                raise Unreadable("it has one row, which is too short")
            refuse_long_form(timed, names, own)
            blocks = tuple(b for group in timed.groups(own) for b in blocks_of(path.name, group, every))
        except Unreadable as error:
            which = "".join(f" {name}={value}" for name, value in key.items())
            raise Unreadable(f"the run{which} from line {line}: {error}") from None
        times = run_on(timed.stamps[own] - timed.stamps[own[0]])
        begins = np.flatnonzero(np.diff(labels[own], prepend=-2))
        changes = (
            () if label is None else ((float(times[i]), cells[label][1][labels[own[i]]]) for i in begins)
        )
        steady = (column for column, (codes, _) in cells.items() if (codes[own] == codes[own[0]]).all())
        settings = {names.cells[c]: values[c] for c in steady if values[c] and c not in run}
        seams = times[1:][np.diff(timed.stamps[own]) < 0]
        yield Take(key, line, blocks, tuple(changes), settings, tuple(seams.tolist()))


def _cells(timed: TimedTable, column: int) -> tuple[NDArray[np.intp], NDArray[np.object_]]:
    """Which of its distinct cells each row holds, and those cells."""
    codes, words = timed.table.words(column)
    if timed.table.is_numeric(column):
        return codes, np.array(words, object)
    distinct, same = np.unique(np.array([plain_cell(word) for word in words], object), return_inverse=True)
    return same[codes], distinct


def plain_cell(cell: str) -> str:
    """Without padding, and a whole number without the decimals that a spreadsheet gives it."""
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", " ".join(cell.split()))
