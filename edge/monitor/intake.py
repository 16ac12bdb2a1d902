"""Regroups blocks of any length into whole hops, so that how they were cut cannot matter."""

import math
from typing import Annotated, ClassVar

import numpy as np
from numpy.typing import NDArray

from ...kernels.jit import part
from ...kernels.structs import Doubles1, Ints1, Record, Struct, floats_at
from ..conditioners.protocol import MOST_HOPS, Hops
from .adapter import Adapter
from .averager import average, start_afresh
from .coverage import Coverage
from .picker import copies_due, count_input, restart
from .resampler import begin, resample

NO_PIECE = -1


class Piece(Record):
    """A block that is being fed, whose samples are read where they lie."""

    address: int
    rows: int
    width: int
    t0: float
    dt: float
    follows: bool  # the piece before it, after `bridged` missing rows from `due_s` on
    bridged: int
    due_s: float
    stepped_s: float  # by which the source's clock jumped before it
    epoch: int  # how often the source's clock had gone back by then
    next: int  # of the same rate group


Pieces = Annotated[NDArray, Piece, 1]


class Intake(Struct):
    """Stages samples in `hops`. A full load of those is a round, which the hops of one step never overrun.

    One that `takes_rounds` gives no hop until its round is full.
    """

    REMEMBERED: ClassVar = {
        "_staged": "stored",
        "_count": "staged",
        "_fresh": "is_broken",
        "_round_rows": "round_rows",
    }
    hop: int
    takes_rounds: bool
    adapter: Adapter
    piece: int  # the first that waits
    taken: int  # of its rows, the bridged ones included
    repeated: int  # times that the next row has been staged already
    hops: Hops
    staged: int  # rows
    round_rows: int  # taken so far
    is_broken: bool  # the next hop does not follow the last
    broke_s: float  # the time of the break before the hops of this step, or NaN
    broken_piece: int  # the one that came after it
    stepped_s: float  # and the jump of the clock
    times: Doubles1  # of each hop's last sample
    endings: Ints1  # the piece that it came from
    coverage: Coverage

    def __init__(self, hop: int, hops: Hops, adapter: Adapter, takes_rounds: bool) -> None:
        self.takes_rounds = takes_rounds
        self.hop, self.hops, self.adapter, self.piece, self.is_broken = hop, hops, adapter, NO_PIECE, True
        self.times, self.endings = np.zeros(len(hops.doubts)), np.zeros(len(hops.doubts), np.int64)
        self.stored, self.coverage = hops.samples[: MOST_HOPS * hop], Coverage(hops.doubts.shape[1])

    def is_sound(self) -> bool:
        whole_hops = self.round_rows % self.hop == 0
        most = len(self.stored) - self.round_rows if self.takes_rounds else self.hop
        return 0 <= self.staged < most and 0 <= self.round_rows < len(self.stored) and whole_hops


@part
def take_hops(intake: Intake, pieces: Pieces) -> None:
    """Stage the next run of hops, if a whole one waits. A break drops what is left over before it.

    A break, or a jump of the clock, is always the first thing in its step.
    """
    hops, adapter, count, room = intake.hops, intake.adapter, 0, len(intake.hops.samples) - intake.round_rows
    intake.broke_s, intake.stepped_s = math.nan, 0.0
    while intake.piece != NO_PIECE and intake.staged < room:
        piece = pieces[intake.piece]
        is_untouched = not (intake.taken or intake.repeated)
        if (piece.stepped_s or not piece.follows) and is_untouched:
            if count or not math.isnan(intake.broke_s):
                break
            intake.stepped_s += piece.stepped_s
            if not piece.follows:
                intake.staged, intake.is_broken, intake.broke_s = 0, True, piece.t0
                intake.broken_piece = intake.piece
                if adapter.picks:
                    restart(adapter.picker)
                if adapter.averages:
                    start_afresh(adapter.averager)
        if adapter.filters and is_untouched:
            begin(adapter.resampler, piece.follows)
        while intake.taken < piece.bridged + piece.rows and intake.staged < room:
            copies = copies_due(adapter.picker) if adapter.picks else 1
            t = _stage(adapter, piece, intake.taken, hops.samples[intake.staged]) if copies else math.nan
            intake.repeated += 1
            if intake.repeated >= copies:
                intake.taken, intake.repeated = intake.taken + 1, 0
                if adapter.picks:
                    count_input(adapter.picker)
            if not math.isnan(t):
                intake.staged += 1
                intake.coverage.total += 1
                due = room if intake.takes_rounds else (count + 1) * intake.hop
                while intake.staged == due and count * intake.hop < due:
                    earlier_s = (due - (count + 1) * intake.hop) * piece.dt
                    intake.times[count], intake.endings[count] = t - earlier_s, intake.piece
                    count += 1
        if intake.taken == piece.bridged + piece.rows:
            intake.piece, intake.taken = piece.next, 0
    hops.count, hops.fresh = count, count > 0 and intake.is_broken
    hops.opening = count > 0 and intake.round_rows == 0
    intake.is_broken &= count == 0
    intake.round_rows = (intake.round_rows + count * intake.hop) % len(hops.samples)


@part
def _stage(adapter: Adapter, piece: Piece, taken: int, staged: NDArray[np.float32]) -> float:
    """Bring a row to the model's units and rate. Gives the time of the sample that it makes, or NaN for
    none."""
    row, samples = taken - piece.bridged, floats_at(piece.address)
    for c in range(len(staged)):
        sample = samples[row * piece.width + adapter.taken[c]] if row >= 0 else math.nan
        staged[c] = sample * adapter.scales[c] + adapter.offsets[c]
    t = piece.t0 + row * piece.dt if row >= 0 else piece.due_s + taken * piece.dt
    if adapter.averages:
        return t if average(adapter.averager, staged) else math.nan
    return t + resample(adapter.resampler, staged) * piece.dt if adapter.filters else t


@part
def drop_hops(intake: Intake) -> None:
    """Once they have been judged, move what is left over to the front."""
    staging, used = intake.hops.samples, intake.hops.count * intake.hop
    intake.staged -= used
    for row in range(intake.staged if used else 0):
        for c in range(staging.shape[1]):
            staging[row, c] = staging[used + row, c]
