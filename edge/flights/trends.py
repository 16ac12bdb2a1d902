"""Each quantity from flight to flight, and the spells in which it had really moved."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from .followed import Condition, FollowedQuantity, TrendRule, followed_in, gap_of
from .like_conditions import Levelled, levelled
from .operating_points import AT_POWER, POINTS, RIG_SETTINGS, WARM_S, OperatingPoints
from .sibling_offsets import Gap, median_of_present

# A trend's limit is its rule's least move, or else so many times its scatter from flight to flight.
_SCATTERS = 2.5
_MOST, _MOST_FOR_A_GAP = 2, 4  # times the least move, or a gauge that goes wild would hide in its own scatter
# In limits: a move is news if it keeps growing, if it holds for two flights, or on one flight alone.
_GROWING, HELD, _ALONE = 1.0, 1.5, 2.5
_BEGUN, _OVER = 0.5, 0.75  # in limits: where a growing move is dated from, and where any move ends
_ONE_STEP = 0.65  # a move is gradual if no one flight made this share of it
_LASTING = 4  # flights
_FEW = 6  # fewer flights than this do not show their scatter
_BLIND = 3  # times as much is asked of an unknown channel on one run alone, or while its runs are few
_DOUBT = 0.5  # of a correction for the conditions, which is not trusted to make a move
_LEAST_AIRSPEED = 20  # in knots, miles an hour or metres a second; less is wind or taxiing
_SAME_COMMANDS = 0.25  # of their usual swing and level


@dataclass(frozen=True)
class Move:
    """`places` are the flights on which it stood away from the `usual` value, and `furthest` is one of them.

    `over` is the first flight on which it was back, or None. A `gradual` move grew from flight to flight.
    """

    places: tuple[int, ...]
    furthest: int
    over: int | None
    usual: float
    gradual: bool


@dataclass(frozen=True)
class Trend:
    """A value for each flight, or None where there was none at the `conditions`.

    With `siblings`, it is the gap between a channel and those. A change within `limit` is never news.
    """

    followed: FollowedQuantity
    values: tuple[float | None, ...]
    conditions: tuple[tuple[Condition, float], ...]
    limit: float
    moves: tuple[Move, ...]
    siblings: tuple[str, ...] = ()


def flown(flights: Sequence[OperatingPoints]) -> NDArray[np.bool_]:
    """Which were not ground runs: by their airspeed, or else by how hard and how long the engine ran."""
    airspeeds = np.array([flight.airspeed for flight in flights], float)
    powers = np.array([flight.power for flight in flights], float)
    fast, strong = (np.nanpercentile(own, 90) if np.isfinite(own).any() else 0 for own in (airspeeds, powers))
    by_airspeed = np.isfinite(airspeeds) & (fast > _LEAST_AIRSPEED)
    times_s = np.array([flight.at_power_s for flight in flights])
    is_long = times_s >= min(WARM_S, np.percentile(times_s, 90) / 4)
    return np.where(by_airspeed, airspeeds > fast / 2, is_long & ~(powers < AT_POWER * strong))


def trends_of(flights: Sequence[OperatingPoints]) -> list[Trend]:
    """`flights` are one aircraft's, in order. A quantity that fewer than two of them measured is left out."""
    table = _ByChannel(flights)
    every = [trend for followed in followed_in(table.columns) for trend in _of_quantity(followed, table)]
    return [trend for trend in (*every, *_of_gaps(flights, table)) if trend]


class _ByChannel:
    """The flights' points by the name of their column. Those of runs that are not compared are NaN."""

    def __init__(self, flights: Sequence[OperatingPoints]) -> None:
        fullest = sorted(flights, key=lambda flight: -len(flight.columns))
        self.columns = list({c.name: c for flight in fullest for c in flight.columns}.values())
        self._rows = {column.name: row for row, column in enumerate(self.columns)}
        self._points = np.full((len(self.columns), len(flights), POINTS), np.nan, np.float32)
        self._swings = np.full((len(self.columns), len(flights)), np.nan)
        self.compared = flown(flights)
        for place in np.flatnonzero(self.compared).tolist():
            flight = flights[place]
            rows, warm = [self._rows[column.name] for column in flight.columns], flight.warm
            self._points[rows, place, warm:], self._swings[rows, place] = (
                flight.values[:, warm:],
                flight.swings,
            )
        if all(flight.power is None for flight in flights):
            self._keep_like_commands()

    def points(self, channels: Sequence[str]) -> NDArray[np.float64]:
        own = self._points[[self._rows[name] for name in channels]].astype(float)
        return median_of_present(own.reshape(len(own), -1)).reshape(own.shape[1:])

    def swings(self, channel: str) -> NDArray[np.float64]:
        return self._swings[self._rows[channel]]

    def _keep_like_commands(self) -> None:
        """A rig has no engine to be at power. Its runs are alike if they are commanded and loaded alike."""
        for column in (column for column in self.columns if column.quantity in RIG_SETTINGS):
            levels, swings = median_of_present(self.points([column.name]).T), self.swings(column.name)
            if np.isfinite(levels).any():
                level, swing = np.nanmedian(levels), np.nanmedian(swings)
                self.compared &= ~(np.abs(swings - swing) > _SAME_COMMANDS * max(swing, abs(level)))
                self.compared &= ~(np.abs(levels - level) > max(swing, _SAME_COMMANDS * abs(level)))
        self._points[:, ~self.compared] = self._swings[:, ~self.compared] = np.nan


def _of_quantity(followed: FollowedQuantity, table: _ByChannel) -> Iterator[Trend | None]:
    swings = table.swings(followed.channels[0])
    conditions = {each: table.points([each.column.name]) for each in followed.conditions}
    for found in levelled(table.points(followed.channels), conditions):
        level = _median(np.abs(found.values)) or float(np.nanmean(np.abs(found.values)))
        if followed.is_swing:  # that of a steady reading is only its noise, or its last digit
            found = Levelled(np.where(np.isfinite(found.values), swings, np.nan), 0 * swings, found.at)
            level = 2 * _median(swings) + level / 10
        elif followed.rule.blind:  # a signal that swings about zero has no level to take a share of
            level += _median(swings)
        yield _trend(followed, found, followed.least * level)


def _of_gaps(flights: Sequence[OperatingPoints], table: _ByChannel) -> Iterator[Trend | None]:
    gaps: dict[str, dict[int, Gap]] = defaultdict(dict)
    for place in np.flatnonzero(table.compared).tolist():
        for gap in flights[place].gaps:
            gaps[gap.channel][place] = gap
    siblings = {name: max((gap.siblings for gap in own.values()), key=len) for name, own in gaps.items()}
    families = defaultdict(list)
    for name, others in siblings.items():
        families[frozenset((name, *others))].append(name)
    columns = {column.name: column for column in table.columns}
    for family, names in families.items():
        histories = [
            np.array([gaps[name][n].gap if n in gaps[name] else np.nan for n in range(len(flights))])
            for name in names
        ]
        # In a pair or a trio, one channel's trouble moves every gap. The gap of a pair is one number.
        is_large, count = len(names) > 3, 1 if len(family) == 2 else None
        shared = _shared_move(histories) if is_large else np.zeros(len(flights))
        pooled = _family_scatter(histories) if is_large else None
        for name, history in zip(names[:count], histories, strict=False):
            followed = gap_of(columns[name])
            least = followed.least * _median(np.array([gap.level for gap in gaps[name].values()]))
            yield _trend(followed, Levelled(history, shared / _DOUBT), least, pooled, siblings[name])


def _shared_move(histories: Sequence[NDArray[np.float64]]) -> NDArray[np.float64]:
    """How far most of a family's gaps have moved. Another mixture or power rearranges them all at once."""
    moves = np.array([np.abs(own - _median(own[np.isfinite(own)][:3])) for own in histories])
    return np.median(np.nan_to_num(moves), axis=0)


def _trend(
    followed: FollowedQuantity,
    found: Levelled,
    least: float,
    scatter: float | None = None,
    siblings: tuple[str, ...] = (),
) -> Trend | None:
    """Without a `scatter` it has its own."""
    count, rule = np.isfinite(found.values).sum(), followed.rule
    if count < 2:
        return None
    if scatter is None and count >= _FEW:
        # One trouble makes two large steps, as it comes and as it goes.
        scatter = float(np.percentile(np.sort(_steps(found.values))[:-2], 90 if rule.blind else 75))
    if scatter is None or count == 2:
        limit = least * (_BLIND if rule.blind else 1) * (2 if count == 2 else 1)
    else:
        most = np.inf if rule.blind else least * (_MOST_FOR_A_GAP if siblings else _MOST)
        limit = min(max(least, _SCATTERS * scatter), most)
    moves = tuple(_moves(found, limit, least, rule)) if limit else ()
    values = tuple(float(f"{value:.5g}") if np.isfinite(value) else None for value in found.values)
    return Trend(followed, values, found.at, limit, moves, siblings)


def _median(values: NDArray[np.float64]) -> float:
    return float(median_of_present(values[:, None])[0])


def _steps(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """How much it moves from one flight to the next, steady growth aside."""
    steps = np.diff(values[np.isfinite(values)])
    return np.abs(steps - _median(steps))


def _family_scatter(histories: Sequence[NDArray[np.float64]]) -> float | None:
    steps = np.concatenate([_steps(history) for history in histories])
    return float(np.percentile(steps, 75)) if len(steps) else None


def _runs(holds: NDArray[np.bool_]) -> list[list[int]]:
    """The places of each unbroken stretch in which it holds."""
    return [list(run) for is_true, run in groupby(range(len(holds)), lambda n: holds[n]) if is_true]


def _moves(found: Levelled, limit: float, least: float, rule: TrendRule) -> Iterator[Move]:
    """Against the first three flights, or the first alone if they are few or it was already on its way."""
    places = np.flatnonzero(np.isfinite(found.values)).tolist()
    values, corrections = found.values[places], found.corrections[places]
    early = np.abs(values[:3]) if rule.is_gap else values[:3] * rule.worse
    first = slice(3 if len(values) > 4 and early[1:].min() < early[0] + limit / 2 else 1)
    usual = float(np.median(values[first]))
    away = (np.abs(values - usual) - _DOUBT * np.abs(corrections - np.median(corrections[first]))) / limit
    away[0] = 0  # nothing came before it
    if rule.is_gap:  # one that closes is no news
        away[np.abs(values) <= abs(usual)] = 0
    side = np.sign(values - usual)
    for run in _runs(away > _OVER):
        own, begun, is_open = away[run], run[0], run[-1] == len(away) - 1
        furthest = run[np.argmax(own)]
        while _BEGUN < away[begun - 1] <= _OVER and side[begun - 1] == side[furthest]:
            begun -= 1
        rises = np.diff(values[begun - 1 : furthest + 1]) * side[furthest]
        gradual = bool(rises.max() < _ONE_STEP * rises.sum())
        is_growing = gradual and is_open and own[-1] > max(HELD if rule.blind else _GROWING, 0.8 * own.max())
        is_held = any(len(held) > 1 for held in _runs(own > HELD))
        # Scatter does not last, so only the least move is asked of one that does.
        is_held |= any(len(held) >= _LASTING for held in _runs(own > HELD * least / limit))
        # A rig may have several kinds of run, such as strokes out and back. It takes a few runs to see them.
        earlier = values[: run[0]]
        is_new = len(earlier) >= 3 and np.abs(earlier - values[furthest]).min() > limit
        is_new |= gradual and len(rises) >= _LASTING
        is_far = own.max() > _ALONE * (_BLIND if rule.blind else 1)
        if (is_growing or is_held or is_far) and (is_new or not rule.blind):
            since, over = begun if gradual else run[0], None if is_open else places[run[-1] + 1]
            yield Move(tuple(places[since : run[-1] + 1]), places[furthest], over, usual, gradual)
