"""Trends in words: each move as a finding, and what changed with each piece of work."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import median

from ..aircraft_file import Work
from ..faults import ADVISORY, CAUTION
from ..words import figure, label_of, listed, signed
from .flight import Flight, Remark
from .logbook import BEGAN, FleetFinding, Logbook, Milestone
from .trends import HELD, Move, Trend

_AROUND_WORK = 3  # flights on each side


class TrendRemark(Remark):
    """One that holds only among the flights that it was compared with."""


@dataclass(frozen=True)
class WorkEffect:
    """`at` lies between the places of the flights before and after it, and is None if they have no dates.

    `changes` have each trend's median on the few flights before the day of the work, and on those after.
    """

    work: Work
    at: float | None
    changes: tuple[tuple[Trend, float, float], ...]

    @property
    def notable(self) -> list[tuple[Trend, float, float]]:
        return [
            (trend, was, now) for trend, was, now in self.changes if abs(now - was) > HELD * trend.limit > 0
        ]

    @property
    def words(self) -> str:
        if self.at is None:
            return "It cannot be placed among the flights, since not all of them have a date."
        if not self.changes:
            return "There are no flights both before and after it to compare."
        told = [f"{title_of(t)} went from {shown(t, was)} to {shown(t, now)}" for t, was, now in self.notable]
        return (
            f"{listed(told)}." if told else "Nothing changed by much more than it does from flight to flight."
        )


def title_of(trend: Trend) -> str:
    subject = label_of(trend.followed.subject)
    return f"{subject} gap" if trend.siblings else f"{subject} swing" if trend.followed.is_swing else subject


def shown(trend: Trend, value: float | None) -> str:
    """Empty for None."""
    return "" if value is None else (signed if trend.siblings else figure)(value, trend.followed.unit)


def conditions_of(trend: Trend) -> str:
    """Such as "RPM 2,475, Oil Temp 198 °F". It is empty where there are none."""
    told = ((label_of(c.column.name), figure(at, c.column.unit)) for c, at in trend.conditions)
    return ", ".join(
        value if value.endswith(f" {name.lower()}") else f"{name} {value}" for name, value in told
    )


def work_effects(logbook: Logbook, trends: Sequence[Trend]) -> Iterator[WorkEffect]:
    """A flight on the day of the work may have been before it or after, so it counts as neither."""
    days, dates = logbook.days, sorted({work.date for work in logbook.work})
    for work in logbook.work:
        before, after = bisect_left(days, work.date), bisect_right(days, work.date)
        # Other work bounds the comparison, unless it was done between the same two flights.
        since = max((n for day in dates if (n := bisect_right(days, day)) < before), default=0)
        until = min((n for day in dates if (n := bisect_left(days, day)) > after), default=len(days))
        changes = []
        for trend in trends:
            was = [value for value in trend.values[since:before] if value is not None][-_AROUND_WORK:]
            now = [value for value in trend.values[after:until] if value is not None][:_AROUND_WORK]
            if was and now:
                changes.append((trend, median(was), median(now)))
        yield WorkEffect(work, (before + after - 1) / 2 if days else None, tuple(changes))


def remarks_of(flights: Sequence[Flight], trends: Sequence[Trend]) -> Iterator[tuple[int, TrendRemark]]:
    """What each flight's own report says of the moves that it is part of, with that flight's place."""
    for trend in trends:
        for move in trend.moves:
            for place in move.places:
                gap = "the gap is " * bool(trend.siblings)
                summary = f"{_change(trend, move, place, 'is ')}: {gap}{_at(trend, move, place)}"
                advice = _advice(trend, flights[place])
                yield place, TrendRemark(level_of(trend, move), summary, advice, trend.followed.channels)


def _change(trend: Trend, move: Move, place: int, verb: str = "") -> str:
    """Such as "Oil Press lower than on earlier flights"."""
    is_less = (trend.values[place] or 0) < move.usual
    if trend.siblings:
        others = label_of(trend.siblings[0]) if len(trend.siblings) == 1 else "the others"
        return f"{label_of(trend.followed.subject)} {verb}out of step with {others}"
    ways = ("wider", "narrower") if trend.followed.is_swing else ("higher", "lower")
    return f"{title_of(trend)} {verb}{ways[is_less]} than on earlier flights"


def _advice(trend: Trend, flight: Flight) -> str:
    """A probe is not to be suspected for what its part's trouble made it read."""
    parts = (a.part for a in flight.alarms if a.cause and a.part and (a.channel,) == trend.followed.channels)
    if trend.siblings and (part := next(parts, None)):
        return f"It goes with the trouble of {part}, so see to that first."
    return trend.followed.rule.advice


def level_of(trend: Trend, move: Move) -> str:
    """A caution is a known gauge that moved for the worse."""
    rule = trend.followed.rule
    is_worse = ((trend.values[move.furthest] or 0) - move.usual) * rule.worse > 0
    return CAUTION if is_worse and not (trend.siblings or rule.blind) else ADVISORY


def trend_findings(logbook: Logbook, trends: Sequence[Trend]) -> Iterator[FleetFinding]:
    for trend in trends:
        for move, later in zip(trend.moves, (*trend.moves[1:], None), strict=False):
            first, last = move.places[0], move.places[-1]
            until = later.places[0] if later else len(trend.values)
            cleared = [place for place in range(last + 1, until) if trend.values[place] is not None]
            labels = {move.furthest: "Furthest", last: "Last seen", first: BEGAN}
            named = [Milestone(labels[place], place, _at(trend, move, place)) for place in sorted(labels)]
            yield FleetFinding(
                subject=trend.followed.subject,
                title=_change(trend, move, move.furthest),
                words=_told(logbook, trend, move),
                level=level_of(trend, move),
                state=logbook.state_of(last, cleared),
                advice=_advice(trend, logbook.flights[last]),
                channels=trend.followed.channels,
                places=move.places,
                cleared=tuple(cleared),
                milestones=logbook.life(named, cleared),
                is_news=True,
                trend=trend,
            )


def _at(trend: Trend, move: Move, place: int) -> str:
    return f"{shown(trend, trend.values[place])}, where {shown(trend, move.usual)} was usual."


def _told(logbook: Logbook, trend: Trend, move: Move) -> str:
    values = [value for value in trend.values if value is not None]
    furthest = trend.values[move.furthest] or 0
    usual, far, latest = (shown(trend, value) for value in (move.usual, furthest, values[-1]))
    since = logbook.name_of(logbook.flights[move.places[0]])
    is_going_on = move.gradual and move.over is None
    if trend.siblings:
        others = trend.siblings[0] if len(trend.siblings) == 1 else "its siblings"
        if is_going_on:
            return f"is moving away from {others}, flight by flight: from {usual} to {latest}."
        end = "it is still wide" if move.over is None else f"is now {latest}"
        return (
            f"stood as far as {far} from {others}, first in {since}. The gap was {usual} before, and {end}."
        )
    way = ("widened", "narrowed") if trend.followed.is_swing else ("rose", "fell")
    what = "has a swing within each run that " * trend.followed.is_swing + way[furthest < move.usual]
    share = (
        f" ({furthest / move.usual - 1:+.0%})" if furthest * move.usual > 0 and not _is_heat(trend) else ""
    )
    at = f" That is at like conditions: {conditions_of(trend)}." if trend.conditions else ""
    now = f", and is now {latest}" if latest != far else ""
    return f"{what}{' flight by flight' * move.gradual} from {usual} to {far}{share}{now}.{at}"


def _is_heat(trend: Trend) -> bool:
    """A share of a temperature means nothing."""
    return bool(trend.followed.rule.by_air) or "°" in figure(0, trend.followed.unit)
