"""How often real series are mentioned when healthy, and how large a change in them is found.

python -m tests.edge.flights.trend_scores ../shared/data
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from aeromon.edge.flights.operating_points import operating_points
from aeromon.edge.flights.trends import flown, trends_of
from aeromon.stream.channels.layout import layout_of
from aeromon.stream.readers.detect import read_log, read_logs

# The rules were set on garmin-g3x and Moog's first two actuators, and mended after a first run on these.
HEALTHY = (
    "jpi/edm830.jpi", "jpi/700_4cyl.jpi", "austro-ae300/*", "garmin-g1000/*", "dashlink/652*",
    "cessna-172/a/*", "cessna-172/b/*", *(f"moog-hydraulic/act{n}*/*" for n in range(3, 7)),
)  # fmt: skip
SIZES = {
    "oil pressure": (-0.05, -0.1, -0.15, -0.26),
    "voltage": (-0.02, -0.04, -0.06, -0.1),
    "head temperature": (0.05, 0.1, 0.15, 0.25),
    "oil temperature": (0.1, 0.15, 0.25, 0.35),
    "": (0.1, 0.25, 0.5, 1.0),  # a rig's channel
}
ORDERS = 5


def points_of(log):
    family = dict(zip(log.channels, layout_of(log.channels).family, strict=True))
    return operating_points(
        log, {c: [o for o in family if o != c and family[o] == family[c] >= 0] for c in family}
    )


def healthy_series(data):
    for pattern in HEALTHY:
        logs = [log for path in sorted(data.glob(pattern)) for log in read_logs(path)]
        yield pattern, [points_of(log) for log in sorted(logs, key=lambda log: str(log.started))]
    yield "jpi/edm930.jpi", [points_of(read_log(data / "jpi/edm930.jpi", flight=n)) for n in range(183, 187)]


def scaled(points, channels, factor):
    factors = np.float32([factor if column.name in channels else 1 for column in points.columns])
    return replace(points, values=points.values * factors[:, None], swings=points.swings * factors)


def is_found(flights, channels, changes):
    """The last flights are changed by those shares, and the move must still be there on one of them."""
    first = len(flights) - len(changes)
    changed = [scaled(p, channels, 1 + change) for p, change in zip(flights[first:], changes, strict=True)]
    own = [
        t
        for t in trends_of([*flights[:first], *changed])
        if t.followed.channels == channels and not t.siblings
    ]
    return any(move.over is None and move.places[-1] >= first for trend in own for move in trend.moves)


def main(data):
    rng, found = np.random.default_rng(0), {}
    for name, flights in healthy_series(data):
        trends = trends_of(flights)
        early = {
            t.followed.subject
            for n in range(2, min(20, len(flights)))
            for t in trends_of(flights[:n])
            if t.moves
        }
        orders = [[flights[n] for n in rng.permutation(len(flights))] for _ in range(ORDERS)]
        shuffled = [[t.followed.subject for t in trends_of(order) if t.moves] for order in orders]
        mentioned = [trend.followed.subject for trend in trends if trend.moves]
        print(f"{name}: {flown(flights).sum()} flights, {len(trends)} trends, {mentioned}")
        print(f"    on some earlier day {sorted(early)}, shuffled {shuffled}")
        quantities = {column.name: column.quantity for flight in flights for column in flight.columns}
        followed = {t.followed.channels for t in trends if not t.siblings}
        for order in orders[: 1 if len(flights) > 10 else 2]:
            airborne = [points for points, is_flown in zip(order, flown(order), strict=True) if is_flown]
            series = (airborne * 9)[: max(9, len(airborne))]  # a short series is flown again
            for channels in sorted(followed):
                for size in SIZES.get(quantity := quantities[channels[0]], ()):
                    shapes = [size] * 6, np.linspace(0, size, 7)[1:]
                    found.setdefault((quantity, size), []).append(
                        [is_found(series, channels, s) for s in shapes]
                    )
    for (quantity, size), own in sorted(found.items(), key=lambda item: (item[0][0], abs(item[0][1]))):
        step, slope = np.sum(own, axis=0)
        print(f"{quantity or 'a rig'} {size:+.0%}: a step {step}, over six flights {slope}, of {len(own)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
