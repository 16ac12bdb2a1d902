"""Labelled runs into training, validation and test runs, with no family on two sides."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields
from fnmatch import fnmatchcase
from itertools import count
from typing import TypeVar

from ...edge.bundle.manifest import OwnRuns
from ...stream.channels.naming import key_of
from ...stream.errors import InputError
from .run import Run
from .takes import plain_cell

_SHARE = 0.2  # of each class for the test, and again for validation
_T = TypeVar("_T")


@dataclass(frozen=True, eq=False)
class Split:
    training: tuple[Run, ...]
    validation: tuple[Run, ...]
    test: tuple[Run, ...]


def split_runs(runs: Sequence[Run], hold_out: str | None = None) -> Split:
    """No seed changes it, so a search and a training agree on which runs neither may see."""
    held = _held_out(runs, hold_out) if hold_out else set()
    drawn = ("validation",) if hold_out else ("test", "validation")
    families: dict[str, dict[tuple[str, ...], Run]] = {run.label: {} for run in runs}
    for run in runs:
        if run not in held:
            families[run.label].setdefault(run.family, run)
    sides: dict[tuple[str, ...], str] = {}
    for label, own in sorted(families.items(), key=lambda item: (len(item[1]), item[0])):
        order = _shuffled(list(own))
        for side in drawn:
            wanted = max(1, round(_SHARE * len(own))) - sum(sides.get(family) == side for family in own)
            free = [family for family in order if family not in sides]
            sides |= dict.fromkeys(free[: max(0, wanted)], side)
        sides = dict.fromkeys(own, "training") | sides
        if len({sides[family] for family in own}) <= len(drawn):
            raise InputError(_too_few(label, list(own.values()), hold_out))
    side_of = {run: "test" if run in held else sides[run.family] for run in runs}
    return Split(*(tuple(run for run in runs if side_of[run] == side.name) for side in fields(Split)))


def _shuffled(families: list[tuple[str, ...]]) -> list[tuple[str, ...]]:
    """In an order that looks random, and takes from each file in turn."""
    shuffled = sorted(families, key=lambda family: hashlib.sha256(repr(family).encode()).digest())
    return in_turns(shuffled, lambda family: family[0])


def in_turns(items: Iterable[_T], kind_of: Callable[[_T], str]) -> list[_T]:
    """The first of each kind, then the second of each, and so on; otherwise in the order given."""
    turns = defaultdict[str, count](count)
    return sorted(items, key=lambda item: next(turns[kind_of(item)]))


def _too_few(label: str, runs: list[Run], hold_out: str | None) -> str:
    if not runs:
        return f"--hold-out {hold_out} leaves no run of class {label!r} to train on"
    need = (
        "2 besides those held out: to train and to validate" if hold_out else "3: to train, validate and test"
    )
    return (
        f"{', '.join(run.name for run in runs[:3])}: too few independent runs of class {label!r} "
        f"({len(runs)}); each class needs {need}. If a file holds several runs, name their column with --run"
    )


def _held_out(runs: Sequence[Run], hold_out: str) -> set[Run]:
    column, _, wanted = hold_out.partition("=")
    by_value = defaultdict(list)
    for run in runs:
        settings = {key_of(name): value for name, value in run.settings.items()}
        if key_of(column) not in settings:
            raise InputError(
                f"{run.name}: no column {column!r} has one value throughout this run, so --hold-out cannot "
                f"go by it; it can by {', '.join(run.settings)}, and --run says what a run is"
            )
        by_value[settings[key_of(column)]].append(run)
    pattern = plain_cell(wanted).casefold()
    held = {run for value, own in by_value.items() if fnmatchcase(value.casefold(), pattern) for run in own}
    if not held:
        raise InputError(
            f"--hold-out {hold_out}: no run has that value; they have {', '.join([*by_value][:20])}"
        )
    return held


def unseen(runs: Sequence[Run], trained: OwnRuns) -> list[Run]:
    """A run from a file that training read counts only if it is one of the test runs, cut as it was then."""
    seen, spared = set(trained.seen), set(trained.spared)
    return [
        r for r in runs if r.fingerprint in spared or seen.isdisjoint((r.fingerprint, r.file_fingerprint))
    ]
