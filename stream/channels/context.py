"""Which of a log's context the models of an engine's parts use."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .engines import engines_of


class Named(NamedTuple):
    """What a channel stands for, and its unit."""

    stands_for: str
    unit: str


def context_used(monitored: Mapping[str, Named], context: Mapping[str, Named]) -> Sequence[str]:
    """The names in `context` that have a role in an engine and are not monitored. None without an engine."""
    every = {**monitored, **context}
    if not monitored or not engines_of(*zip(*monitored.values(), strict=True)):
        return ()
    used = {c for engine in engines_of(*zip(*every.values(), strict=True)) for c in engine.columns()}
    return [name for c, name in enumerate(every) if c in used and name not in monitored]
