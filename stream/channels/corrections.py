"""A column's role, and what a user or a model may say of a column against the vocabulary."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum


class Role(StrEnum):
    MONITORED = "monitored"
    CONTEXT = "context"  # kept for the models, and never blamed
    IGNORED = "ignored"


@dataclass(frozen=True)
class Correction:
    """What a user or a model says of a column: the known name that it stands for, its role, its unit."""

    stands_for: str | None = None
    role: Role | None = None
    unit: str | None = None


# From a source's name and its columns' names, the corrections by name. A config and a catalog each have one.
Corrections = Callable[[str, Sequence[str]], Mapping[str, Correction]]
