"""Each cylinder's failed magneto checks over an aircraft's flights. Only a check that it passes ends them."""

from collections import defaultdict
from collections.abc import Iterator

from .engine_test_words import remarks_on
from .engine_tests import MagnetoCheck
from .flight import Remark
from .logbook import ALREADY_THERE, BEGAN, FleetFinding, Logbook, Milestone


def magneto_findings(logbook: Logbook) -> Iterator[FleetFinding]:
    failed: dict[tuple[str, int], dict[int, Remark]] = defaultdict(dict)
    passed: dict[tuple[str, int], set[int]] = defaultdict(set)
    for place, flight in enumerate(logbook.flights):
        for check in (test for test in flight.engine_tests if isinstance(test, MagnetoCheck)):
            for number, remark in zip(check.failed, remarks_on([check]), strict=True):
                failed[check.engine, number][place] = remark
            for number in set.intersection(*(set(magneto.rises) for magneto in check.magnetos)):
                passed[check.engine, number].add(place)
    for (engine, number), seen in failed.items():
        first, last = min(seen), max(seen)
        subject = f"cylinder {number}{'' if engine == 'engine' else f' ({engine})'}"
        cleared = sorted(place for place in passed[engine, number] if place > last)
        is_new = any(place < first for place in passed[engine, number])
        labels = {last: "Last seen", first: BEGAN if is_new else ALREADY_THERE}
        named = [Milestone(labels[p], p, seen[p].summary, seen[p].level) for p in sorted(labels)]
        yield FleetFinding(
            subject=subject,
            title=f"{subject} failed a magneto check",
            words=f"failed its magneto check in {len(seen)} of {len(logbook.flights)} flights.",
            level=seen[last].level,
            state=logbook.state_of(last, cleared),
            advice=seen[last].advice,
            channels=seen[last].channels,
            places=tuple(seen),
            cleared=tuple(cleared),
            milestones=logbook.life(named, cleared),
            is_news=len(seen) > 1,
        )
