"""Puts the findings of a source's tracks into the order of their times.

Each model's tracks are stepped on their own, a long block at a time, so findings arise out of order.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from ..events import Event


class TimedFinding(NamedTuple):
    """`apply` tells it to the source's episodes. `epoch` counts the times that the clock has gone back.

    `rank` is the same for all of one finder's findings, and orders those of different finders at one time.
    """

    source: str
    epoch: int
    t: float
    apply: Callable[[], Iterable[Event]]
    rank: tuple[int | str, ...] = (2,)


def in_order(findings: Sequence[TimedFinding]) -> Iterator[Event]:
    """Apply them source by source. A finder's own keep their order, however its clock jitters."""
    places: dict[str, int] = {}
    latest: dict[tuple, tuple[int, float]] = {}
    keys: list[tuple] = []
    for source, epoch, t, _, rank in findings:
        when = epoch, round(t, 6)
        when = latest[source, rank] = max(when, latest.get((source, rank), when))
        keys.append((places.setdefault(source, len(places)), when, rank, len(keys)))
    for *_, number in sorted(keys):
        yield from findings[number].apply()
