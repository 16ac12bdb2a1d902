"""From a folder or a table to labelled runs, or to a message that names the run and the cause."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

from ...edge.bundle.manifest import Manifest
from ...edge.events import NORMAL, UNKNOWN
from ...edge.faults import OUTAGES
from ...stream.block import Block
from ...stream.channels.naming import key_of, plain_name
from ...stream.errors import InputError
from ..data_options import DataOptions
from ..progress import counting
from .layout import Layout, class_key, find_layout
from .listing import Entry
from .run import FINGERPRINT_DIGITS, Run
from .signals import Signals, find_signals, signal_block
from .takes import RUN_HEADINGS, Keys, Take, Takes, plain_cell, read_takes

log = logging.getLogger("aeromon")

HEALTHY_NAMES = (NORMAL, "healthy", "ok", "good", "nominal", "baseline", "no fault", "nofault", "none", "0")


@dataclass(frozen=True, eq=False)
class LabelledRuns:
    """`classes` begin with `normal`, which the data calls `healthy`. `passed_over` are not signals.

    `label` is the column that labelled them, if one did.
    """

    runs: tuple[Run, ...]
    signals: Signals
    classes: tuple[str, ...]
    healthy: str
    passed_over: tuple[str, ...]
    label: str | None
    files: tuple[Path, ...]


@dataclass(frozen=True, eq=False)
class _Found:
    """A take with its labels, each with the time at which it begins, spelled as in the data.

    It has no `family` in a lone table without a run column, where nothing says which runs belong together.
    """

    entry: Entry
    file: Takes
    take: Take
    family: tuple[str, ...]
    labels: tuple[tuple[float, str], ...]


def read_runs(data: Path, options: DataOptions, model: Manifest | None = None) -> LabelledRuns:
    """The runs to train on; or to score `model` on, read as its own were unless `options` say otherwise."""
    trained = model.own_runs if model else None
    healthy: tuple[str, ...] = (options.healthy,) if options.healthy else HEALTHY_NAMES
    required = trained is None or bool(options.label or options.run)
    if trained:
        healthy = (trained.healthy, *healthy) if not options.healthy else healthy
        options = replace(options, label=options.label or trained.label, run=options.run or trained.run)
    layout = find_layout(data, options.label, (*healthy, *(model.classes if model else ())))
    found = _find(layout, options, required)
    spelled = _classes(data, found, healthy, model)
    channels = list({c.name: c for one in found.values() for c in one.file.channels}.values())
    if model and model.channels:
        signals = Signals(model.channels, model.units, model.rate_hz and 1 / model.rate_hz)
    else:
        globs = options.channels.split(",") if options.channels else None
        signals = find_signals({name: one.take for name, one in found.items()}, channels, globs)
    runs = [
        run
        for name, one in found.items()
        for run in _runs(name, one, signal_block(name, one.take, signals, model is not None), spelled)
    ]
    columns = [*(c.name for c in channels), *(key for one in found.values() for key in one.file.keys)]
    used = set(map(plain_name, signals.channels))
    return LabelledRuns(
        _without_copies(runs),
        signals,
        (NORMAL, *sorted(set(spelled.values()) - {NORMAL})),
        next((name for name, own in spelled.items() if own == NORMAL), NORMAL),
        tuple(name for name in dict.fromkeys(columns) if plain_name(name) not in used),
        next(iter(found.values())).file.label,
        tuple(entry.path for entry in layout.entries),
    )


def _find(layout: Layout, options: DataOptions, required: bool) -> dict[str, _Found]:
    """Every take, by its name."""
    run_columns = tuple(options.run.split(",")) if options.run else ()
    listed = _listed_run(layout.entries[0], run_columns)
    keys = Keys(
        labelled=layout.by_column,
        label=options.label if layout.by_column else None,
        run=() if listed else run_columns,
        required=required,
        restarts=len(layout.entries) == 1,
    )
    found, origins = {}, Counter[str]()
    for entry in counting(layout.entries, "files read"):
        file = read_takes(entry.path, keys)
        if not file.label and (not entry.label or (required and keys.restarts and layout.by_column)):
            raise InputError(
                f"{entry.path}: no labels, since no class folder holds it and no column is named label; "
                f"name one with --label ({', '.join(file.headings[:20])})"
            )
        origins[f"the column {file.label!r}" if file.label else layout.origin] += 1
        where = entry.path.relative_to(layout.root) if entry.path.is_relative_to(layout.root) else entry.path
        places = {"file": entry.path.name, "folder": entry.path.resolve().parent.name}
        for name, take in zip(_names(where.as_posix(), file.takes), file.takes, strict=True):
            settings = places | (entry.settings or {}) | take.settings | take.run
            family = (where.as_posix(), *take.run.values()) if take.run or not keys.restarts else ()
            if listed and all(heading in settings for heading in listed):
                family = ("", *(settings[heading] for heading in listed))
            labels = take.labels or ((entry.onset_s, entry.label),)
            found[name] = _Found(entry, file, replace(take, settings=settings), family, labels)
    log.info("classes come from %s", " and ".join(origins))
    return found


def _listed_run(entry: Entry, wanted: Sequence[str]) -> list[str]:
    """The columns of a labels table that say which logs belong together."""
    headings = {key_of(heading): heading for heading in entry.settings or {}}
    if wanted:
        keys = list(map(key_of, wanted))
        return [headings[key] for key in keys] if set(keys) <= set(headings) else []
    return [heading for p in RUN_HEADINGS for key, heading in headings.items() if p.fullmatch(key)][:1]


def _names(file: str, takes: Sequence[Take]) -> list[str]:
    """The file and the run's number; where that is not enough, the line too."""
    names = [" ".join([file, *(f"{key}={value}" for key, value in take.run.items())]) for take in takes]
    counts = Counter(names)
    return [
        name if counts[name] == 1 else f"{name} from line {take.line}"
        for name, take in zip(names, takes, strict=True)
    ]


def _classes(
    data: Path, found: dict[str, _Found], healthy: Sequence[str], model: Manifest | None
) -> dict[str, str]:
    """The model's name for each label as the data spells it."""
    spellings: dict[str, list[str]] = defaultdict(list)
    example: dict[str, str] = {}
    for name, one in found.items():
        for _, label in one.labels:
            spellings[class_key(label)].append(label)
            example.setdefault(class_key(label), name)
    names = {key: Counter(labels).most_common(1)[0][0] for key, labels in spellings.items()}
    sound = next((key for name in healthy if (key := class_key(plain_cell(name))) in names), None)
    if model:
        known = {class_key(name): name for name in model.classes}
        if odd := [key for key in names if key not in known and key != sound]:
            raise InputError(
                f"{example[odd[0]]}: its class {names[odd[0]]!r} is not one of the model's, "
                f"{', '.join(model.classes)}"
            )
        names = known
    else:
        _check_classes(data, names, sound, example, healthy)
    return {label: NORMAL if key == sound else names[key] for key, own in spellings.items() for label in own}


def _check_classes(
    data: Path, names: dict[str, str], sound: str | None, example: dict[str, str], healthy: Sequence[str]
) -> None:
    listed = ", ".join(list(names.values())[:20])
    if len(names) == 1:
        what = f"only one class, {listed!r}" if sound else f"no labels, or only the one class {listed!r}"
        raise InputError(
            f"{data}: {what}, as in {next(iter(example.values()))}; training needs healthy and faulty runs, "
            "labelled by their folders, their files' names, a label column or a labels table"
        )
    if len(names) > 100:
        raise InputError(f"{data}: {len(names)} classes are too many ({listed}, ...); check --label")
    if sound is None:
        problem = (
            f"no run is of class {healthy[0]!r}" if len(healthy) == 1 else "no class is named as healthy"
        )
        raise InputError(f"{data}: {problem}; choose with --healthy among {listed}")
    for key in map(class_key, (NORMAL, UNKNOWN, *OUTAGES)):
        if key in names and key != sound:
            raise InputError(
                f"{example[key]}: the monitor keeps the name {names[key]!r} for itself; rename it"
            )


def _runs(name: str, found: _Found, block: Block, spelled: dict[str, str]) -> Iterator[Run]:
    """A run may go from healthy to a fault; any other change of label starts a new one."""
    rows = [(round(time / block.dt), spelled[label]) for time, label in found.labels]
    changes = [next(same) for _, same in groupby(rows, lambda change: change[1])]
    if changes[-1][0] >= block.rows:
        raise InputError(f"{name}: its onset, {found.labels[-1][0]:g} s, is after its end")
    starts = [0, *(changes[i][0] for i in range(1, len(changes)) if changes[i - 1][1] != NORMAL)]
    for start, stop in zip(starts, [*starts[1:], block.rows], strict=True):
        if start >= stop:  # a label that lasted less than a sample
            continue
        onset, label = [change for change in changes if change[0] < stop][-1]
        part = name if len(starts) == 1 else f"{name} from {start * block.dt:g} s"
        yield Run(
            part,
            found.family or (part,),
            replace(block, data=block.data[start:stop]),
            label,
            0 if label == NORMAL else max(0, onset - start),
            None if label == NORMAL else _channel(name, found.entry.channel, block),
            found.take.settings,
            found.file.digest[:FINGERPRINT_DIGITS],
        )


def _without_copies(runs: Sequence[Run]) -> tuple[Run, ...]:
    """A copy on each side of the split would flatter the model."""
    first: dict[str, Run] = {}
    for run in runs:
        twin = first.setdefault(run.fingerprint, run)
        if twin.label != run.label:
            raise InputError(f"{run.name}: it has the same samples as {twin.name}, but another class")
        if twin is not run:
            log.info("%s is left out: it has the same samples as %s", run.name, twin.name)
    return tuple(first.values())


def _channel(name: str, wanted: str | None, block: Block) -> str | None:
    channels = {plain_name(channel): channel for channel in block.channels}
    if wanted is not None and plain_name(wanted) not in channels:
        raise InputError(f"{name}: its faulty channel {wanted!r} is not among {', '.join(block.channels)}")
    return wanted and channels[plain_name(wanted)]
