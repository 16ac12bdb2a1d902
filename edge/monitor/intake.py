"""Regroups blocks of any length into whole hops, so that how they were cut cannot matter."""

from typing import Annotated, ClassVar

import numpy as np
from numpy.typing import NDArray

from ...kernels.jit import kernel, part
from ...kernels.structs import Doubles1, Floats2, Ints1, Record, Struct, floats_at
from ..conditioners.protocol import MOST_HOPS, Hops
from .coverage import Coverage


class _Piece(Record):
    """What is left of a block that waits."""

    address: int  # of its first sample
    rows: int
    t0: float
    dt: float
    follows: bool  # the piece before it


class Intake(Struct):
    """Stages samples in `hops`. A full load of those is a round, which the hops of one step never overrun."""

    REMEMBERED: ClassVar = {
        "_staged": "stored",
        "_count": "staged",
        "_fresh": "is_broken",
        "_round_rows": "round_rows",
    }
    hop: int
    width: int  # of the blocks
    columns: Ints1  # of the blocks, which it takes
    pieces: Annotated[NDArray, _Piece, 1]  # those from `first` to `last − 1` wait
    first: int
    last: int
    hops: Hops
    staged: int  # rows
    round_rows: int  # taken so far
    is_broken: bool  # the next hop does not follow the last
    times: Doubles1  # of each hop's last sample
    endings: Ints1  # the piece that it came from
    coverage: Coverage

    def __init__(self, hop: int, hops: Hops, columns: tuple[int, ...], width: int) -> None:
        self.hop, self.hops, self.columns, self.width = hop, hops, np.array(columns), width
        self.pieces, self.is_broken, self.stored = _Piece.zeros(2), True, hops.samples[: MOST_HOPS * hop]
        self.times, self.endings = np.zeros(len(hops.doubts)), np.zeros(len(hops.doubts), np.int64)
        self.coverage = Coverage(hops.doubts.shape[1])
        self.queued: list[tuple[NDArray[np.float32], int | None]] = []  # each piece's samples and `seq`

    def is_sound(self) -> bool:
        whole_hops = self.round_rows % self.hop == 0
        return 0 <= self.staged < self.hop and 0 <= self.round_rows < len(self.stored) and whole_hops

    def put(self, samples: NDArray[np.float32], t0: float, dt: float, follows: bool, seq: int | None) -> None:
        """Queue C-contiguous samples, which are read in place: take all hops before they change."""
        if len(self.queued) == len(self.pieces):
            self.pieces = np.concatenate((self.pieces, self.pieces))
        _put(self, len(self.queued), samples, t0, dt, follows)
        self.queued.append((samples, seq))


@kernel
def _put(intake: Intake, place: int, samples: Floats2, t0: float, dt: float, follows: bool) -> None:
    piece = intake.pieces[place]
    piece.address, piece.rows, piece.t0, piece.dt, piece.follows = (
        samples.ctypes.data,
        len(samples),
        t0,
        dt,
        follows,
    )
    intake.first, intake.last = intake.first if place else 0, place + 1
    intake.coverage.total += len(samples)


@part
def take_hops(intake: Intake) -> None:
    """Stage the next run of hops, if a whole one waits. A break drops what is left over before it."""
    hops, hop, columns, count = intake.hops, intake.hop, intake.columns, 0
    staging, room = hops.samples, len(hops.samples) - intake.round_rows
    while intake.first < intake.last and intake.staged < room:
        piece = intake.pieces[intake.first]
        if not piece.follows:
            if count:
                break
            intake.staged, intake.is_broken, piece.follows = 0, True, True
        rows, samples, staged, width = (
            min(piece.rows, room - intake.staged),
            floats_at(piece.address),
            intake.staged,
            intake.width,
        )
        for row in range(rows):
            for c in range(len(columns)):
                staging[staged + row, c] = samples[row * width + columns[c]]
        for row in range(hop - 1 - staged % hop, rows, hop):
            intake.times[count], intake.endings[count] = piece.t0 + row * piece.dt, intake.first
            count += 1
        intake.staged, intake.first = staged + rows, intake.first + (rows == piece.rows)
        piece.address, piece.rows, piece.t0 = (
            piece.address + 4 * rows * width,
            piece.rows - rows,
            piece.t0 + rows * piece.dt,
        )
    hops.count, hops.fresh, hops.opening = (
        count,
        count > 0 and intake.is_broken,
        count > 0 and intake.round_rows == 0,
    )
    intake.is_broken &= count == 0
    intake.round_rows = (intake.round_rows + count * hop) % len(staging)


@part
def drop_hops(intake: Intake) -> None:
    """Once they have been judged, move what is left over to the front."""
    staging, used = intake.hops.samples, intake.hops.count * intake.hop
    intake.staged -= used
    for row in range(intake.staged if used else 0):
        for c in range(staging.shape[1]):
            staging[row, c] = staging[used + row, c]
