"""Each engine's speed and the airspeed, as one rate group of a source tells it to the others.

Oil pressure that falls to nothing is a shutdown or a disaster, and only the engine's speed says which.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from ...kernels.jit import kernel, part
from ...kernels.structs import Doubles1, Floats1, Floats2, Struct
from ...stream.block import Block
from ...stream.channels.abbreviations import spelled_out
from ...stream.channels.engines import airspeed_in
from ...stream.channels.layout import layout_as_written
from ...stream.channels.quantities import Quantity
from ...stream.channels.roles import flight_quantity_of
from ..conditioners.protocol import AIRSPEED

LAG_S = 2.0  # speeds are read this late, so groups may arrive that far out of step and give the same alarms
_STALE_S, _KEPT_S = 10.0, 120.0


Told = dict[
    int, tuple[int, str]
]  # by engine or AIRSPEED: a column, and its rank among all that tell the same


def told_columns(block: Block, stands_for: tuple[str, ...] = (), context: Collection[str] = ()) -> Told:
    """Of several spools, the last by name: the core, which drives the pumps."""
    channels, names = block.channels, stands_for or spelled_out(block.channels)
    sensors = [c for c, channel in enumerate(channels) if channel not in context]
    layout = layout_as_written([names[c] for c in sensors])
    speeds = (k for k, quantity in enumerate(layout.quantities) if quantity == Quantity.SPEED)
    in_order = sorted(speeds, key=lambda k: channels[sensors[k]])
    told = {layout.engines[k]: (sensors[k], channels[sensors[k]]) for k in in_order}
    if (c := airspeed_in(names, block.units)) is not None:
        is_airspeed = flight_quantity_of(names[c], block.units[c] if block.units else "") == "airspeed"
        told[AIRSPEED] = c, f"{is_airspeed:d} {channels[c]}"  # a ground speed serves only for want of it
    return told


class SpeedHistory(Struct):
    """One engine's speeds, from the channel `teller`. The entries from `first` to `last − 1` hold them."""

    times: Doubles1
    speeds: Floats1
    first: int
    last: int

    def __init__(self) -> None:
        self.teller = ""
        self.hold(np.empty((2, 0)), 0)

    @property
    def told(self) -> NDArray[np.float64]:
        """A row of times and one of speeds."""
        return np.stack((self.times[self.first : self.last], self.speeds[self.first : self.last]))

    def hold(self, told: NDArray[np.float64], more: int) -> None:
        """With room for `more`, and enough besides that they are seldom moved."""
        times, speeds = np.pad(told, ((0, 0), (0, more + told.shape[1] // 4 + 16)))
        self.times, self.speeds, self.first = times.copy(), speeds.astype(np.float32), 0
        self.last = told.shape[1]


class Speeds:
    def __init__(self) -> None:
        self.histories: defaultdict[int, SpeedHistory] = defaultdict(SpeedHistory)  # by engine

    def post(self, block: Block, told: Told | None = None) -> None:
        for engine, (c, teller) in (told or told_columns(block, (), block.context or ())).items():
            history = self.histories[engine]
            if teller < history.teller and history.times[history.last - 1] > block.t0 - _KEPT_S:
                continue
            history.teller = teller
            while not _tell(
                history, np.ascontiguousarray(block.data, np.float32), c, float(block.t0), float(block.dt)
            ):
                history.hold(history.told, block.rows)

    def trim(self) -> None:
        for history in self.histories.values():
            _trim(history)

    def at(self, engines: Sequence[int], times: NDArray[np.float64]) -> NDArray[np.float32]:
        """Times × engines, as `speed_at` gives them."""
        speeds = np.empty((len(engines), len(times)), np.float32)
        for engine, found in zip(engines, speeds, strict=True):
            _look_up(self.histories[engine], times, found)
        return speeds.T

    def remember(self) -> list[tuple[int, str, bytes]]:
        return [(engine, h.teller, h.told.tobytes()) for engine, h in self.histories.items() if h.teller]

    def recall(self, saved: Sequence[tuple[int, str, bytes]]) -> None:
        for engine, teller, told in saved:
            self.histories[engine].teller = teller
            self.histories[engine].hold(np.frombuffer(told).reshape(2, -1), 0)


@part
def _count_before(history: SpeedHistory, t: float) -> int:
    """The place of the first entry that is not earlier than `t`."""
    low, high = history.first, history.last
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if history.times[middle] < t else (low, middle)
    return low


@kernel
def _tell(history: SpeedHistory, samples: Floats2, c: int, t0: float, dt: float) -> bool:
    """These replace any that are not earlier. False if there is no room for them."""
    history.last = _count_before(history, t0 - dt / 2)
    if history.last + len(samples) > len(history.times):
        return False
    for row in range(len(samples)):
        history.times[history.last], history.speeds[history.last] = t0 + dt * row, samples[row, c]
        history.last += 1
    return True


@kernel
def _trim(history: SpeedHistory) -> None:
    if history.last:
        history.first = _count_before(history, history.times[history.last - 1] - _KEPT_S)


@part
def speed_at(history: SpeedHistory, t: float) -> float:
    """The latest speed as of LAG_S before `t`, or NaN."""
    latest = _count_before(history, t - LAG_S + 1e-4) - 1  # the margin is for rounding in t0 + i dt
    is_fresh = latest >= history.first and t - history.times[latest] < _STALE_S + 1e-4
    return history.speeds[latest] if is_fresh else math.nan


@kernel
def _look_up(history: SpeedHistory, times: Doubles1, speeds: Floats1) -> None:
    for i in range(len(times)):
        speeds[i] = speed_at(history, times[i])
