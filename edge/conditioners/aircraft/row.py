"""What the stages of the conditioner tell each other, and the network, of one row of samples."""

import math
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from ....kernels.jit import part
from ....kernels.structs import Floats2, Ints1, Record, Single, Struct
from ..protocol import Hops, write_lanes


class Lanes(Record):
    """A channel's lanes, in the order in which released networks read them. Sizes are shares of its scale."""

    # From `channel_statistics`.
    signal: Single  # the sum of its steps, each in units of noise
    residual: Single  # its gap to its siblings, less the usual; without siblings, `unexplained`
    level: Single  # within its range
    share_of_peak: Single
    raw_gap: Single
    noise_to_scale: Single
    range_to_scale: Single
    siblings: Single  # how many it is compared with
    family_discord: Single
    companions_moving: Single
    others_moving: Single
    frozen: Single  # the changes that it has missed by standing still
    age: Single
    partners_departed: Single
    partners: Single
    jumpiness: Single
    unexplained: Single  # the part of its movement that its companions do not account for
    jerk: Single
    # From `relations`.
    misfit: Single  # its quantity's residual
    shift: Single  # the same, less the usual
    novelty: Single  # of the other quantities
    spread: Single
    gap_misfit: Single
    gap_spread: Single
    surprise: Single
    partners_misfit: Single
    trend: Single
    others_trend: Single
    others: Single
    experience: Single
    stillness: Single
    # From `marks`.
    jumped: Single
    jumping: Single
    missed: Single
    siblings_frozen: Single
    outpaced: Single
    stirred: Single
    # Its engine's speed, about twice its share of the peak, or −1 if that is not known.
    speed: Single
    speed_trend: Single
    # These never change. Two quantities share each of the last five, as +1 and −1.
    rate: Single
    fitted: Single
    speed_or_lever: Single
    gas_or_fuel_pressure: Single
    head_or_oil_pressure: Single
    oil_temperature_or_flow: Single
    power: Single
    # From `circumstances`, for networks that were trained with them.
    unprovoked: Single  # how far it has left its siblings, or moved alone, with nothing to account for it
    setting_moved: Single
    siblings_parting: Single  # from each other
    siblings_spread: Single
    widest_spread: Single  # of late
    gap_share: Single  # of its siblings' reading
    load: Single  # as `speed`, but of its engine's fuel flow, power or lever
    revolutions: Single  # its engine's speed as it is read, since a log may begin before any peak
    changes: Single  # that it has been seen to make
    standing: Single  # for how long
    sat_out: Single  # how far its siblings, or its engine's setting, have travelled meanwhile
    usually_sat_out: Single
    swing: Single  # `signal` less its recent mean, which unlike its median over a window all windows share


_CHANGING = Lanes.FIELDS.index("rate")  # the lanes before this one are made anew for each sample
FIRST_LANES = Lanes.FIELDS.index("unprovoked")  # all that release 0.2.0 had


class Facts(Record):
    steady: float  # the reading without its pulses; NaN when it is missing
    scale: float  # the size by which its faults are judged
    stillness: float  # how long it has stood, beside the longest before
    grain: float  # its noise or resolution, as a share of its scale


class Status(Record):
    reading: Single
    expected: Single
    doubt: int
    finding: int
    is_apart: bool  # from what is expected of it
    is_faulty: bool  # it had a lasting alarm as the round opened


class CurrentRow(Struct):
    """It may have more columns than there are channels. Each array but `columns` has an entry for each."""

    columns: Ints1  # of the channels
    lanes: Annotated[NDArray, Lanes, 1]
    lane_values: Floats2
    facts: Annotated[NDArray, Facts, 1]
    status: Annotated[NDArray, Status, 1]

    def __init__(self, count: int, columns: NDArray[np.int64]) -> None:
        self.columns, self.lane_values = columns, np.zeros((count, len(Lanes.FIELDS)), np.float32)
        self.lanes, self.facts = Lanes.over(self.lane_values), Facts.zeros(count)
        self.status = Status.zeros(count)


@part
def begin_row(row: CurrentRow, hops: Hops, t: int) -> None:
    """Take the readings of sample `t`. The speeds of other rate groups are the last columns."""
    status, values, told = row.status, row.lane_values, len(row.status) - hops.speeds.shape[1]
    for c in range(len(status)):
        status[c].reading = math.nan if c < told else hops.speeds[t, c - told]
        for lane in range(_CHANGING):
            values[c, lane] = 0
    for k in range(len(row.columns)):
        status[row.columns[k]].reading = hops.samples[t, k]


@part
def end_row(row: CurrentRow, hops: Hops, t: int, h: int, lanes: int) -> None:
    """Give out each channel's first `lanes`, expected value and doubt, for sample `t` in hop `h`."""
    for k in range(len(row.columns)):
        c = row.columns[k]
        write_lanes(hops, t, k, row.lane_values[c], lanes)
        hops.expected[t, k], hops.doubts[h, k] = row.status[c].expected, row.status[c].doubt
