"""A model's tracks as the rows of one table, and the events that a step over them gives."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from ...kernels.jit import kernel
from ...kernels.structs import struct_at
from ...stream.block import Block
from ..events import Event, Scores, Verdict
from .diagnoser import findings_of, foreign_notice
from .intake import NO_PIECE, Pieces
from .ordering import TimedFinding
from .step import Step
from .track import Track, Waiting

_TRACKS_A_THREAD = 8  # fewer take less time than it takes to wake a thread


@dataclass(frozen=True)
class Wanted:
    """Which events to give, besides alarms and notices. `verdicts` says so for each source, or is None."""

    verdicts: Callable[[str], bool] | None
    scores: bool
    exhibits: bool


class TrackTable:
    """A step over many tracks is shared among `threads`, if the backend allows it."""

    def __init__(self, first: Track, wanted: Wanted, threads: int) -> None:
        self._model, self._names, self._wanted = first.model, first.names, wanted
        self._rows: dict[int, Track] = {}
        self._labels: dict[
            int, tuple[str, tuple[str | None, ...], int]
        ] = {}  # source, channels, verdict rows
        self._gives_verdicts = False
        self._numbers, self.waiting = itertools.count(), Waiting()
        self.waiting.tracks, self.hops_judged = np.zeros(0, np.int64), 0
        backend = self._model.backend
        self._steps = [
            Step(backend, self._rows, first.conditioner) for _ in range(threads if backend.is_parallel else 1)
        ]
        self._pool = ThreadPoolExecutor(max(threads - 1, 1), "step")

    def add(self, track: Track) -> None:
        track.row, track.waiting = next(self._numbers), self.waiting
        # Subscribers expect one verdict for each channel, and no other.
        subjects = track.watches[:1] if track.of_parts else track.subjects
        self._rows[track.row], self._labels[track.row] = track, (track.source, subjects, len(track.subjects))
        self._gives_verdicts |= bool(subjects)
        if len(self._rows) > len(self.waiting.tracks):
            self.waiting.tracks = np.pad(self.waiting.tracks, (0, len(self._rows)))

    def remove(self, track: Track) -> None:
        """One that is not waiting."""
        del self._rows[track.row], self._labels[track.row]

    def step(
        self, blocks: Sequence[Block], pieces: Pieces, events: list[Event], findings: list[TimedFinding]
    ) -> bool:
        """Take the waiting tracks through one step, with the pieces of these blocks. True if any waits on."""
        waiting, count = self.waiting, self.waiting.count
        if not count:
            return False
        steps = self._steps[: max(count // _TRACKS_A_THREAD, 1)]
        shares = [
            self._pool.submit(
                step.run, waiting, count * k // len(steps), count * (k + 1) // len(steps), pieces
            )
            for k, step in enumerate(steps[1:], 1)
        ]
        try:
            steps[0].run(waiting, 0, count // len(steps), pieces)
        finally:
            for share in shares:
                share.result()
        for step in steps:
            if step.hops:
                self.hops_judged += step.hops
                if self._wanted.verdicts and self._gives_verdicts:
                    events += self._verdicts(step, blocks, self._wanted.verdicts)
            if step.has_news or (step.hops and self._wanted.scores):
                events += self._news(step, pieces, findings)
        return _keep_waiting(steps[0], waiting, False)

    def abandon(self) -> None:
        """Drop the samples that wait, since their blocks may be freed."""
        _keep_waiting(self._steps[0], self.waiting, True)

    def _verdicts(
        self, step: Step, blocks: Sequence[Block], is_wanted: Callable[[str], bool]
    ) -> list[Verdict]:
        names, model, backend, count = self._names, self._model.name, self._model.backend.name, step.verdicts
        classes = tuple([names[k] for k in step.classes[:count].tolist()])
        confidences = tuple(step.confidences[:count].tolist())
        values = tuple([value if value == value else None for value in step.reconstructed[:count].tolist()])
        verdicts, end = [], 0
        for row, piece, t in step.moments[: step.moment_count].tolist():
            source, subjects, rows = self._labels[row]
            start, end = end, end + rows
            if subjects and is_wanted(source):
                found = classes[start:end], confidences[start:end], values[start:end]
                verdicts.append(
                    Verdict(source, round(t, 6), blocks[piece].seq, model, backend, subjects, *found)
                )
        return verdicts

    def _news(self, step: Step, pieces: Pieces, findings: list[TimedFinding]) -> Iterator[Event]:
        for row, hops, is_newly_foreign, first, last, at in step.entries[: step.count].tolist():
            track = self._rows[row]
            if is_newly_foreign:
                yield foreign_notice(track)
            if hops and self._wanted.scores:
                times = track.intake.times[:hops][track.is_judged[:hops]]
                shape = len(times), track.network_rows, step.probabilities.shape[1]
                windows = step.probabilities[at : at + shape[0] * shape[1]].reshape(shape)
                yield Scores(
                    track.source,
                    self._model.name,
                    track.subjects,
                    times,
                    windows[:, : len(track.subjects)].copy(),
                )
            if last > first:
                findings += findings_of(
                    track, step.changes.between(first, last), pieces, self._wanted.exhibits
                )


@kernel
def _keep_waiting(step: Step, waiting: Waiting, abandons: bool) -> bool:
    count, waiting.count = waiting.count, 0
    for i in range(count):
        intake = struct_at(step.tracks[0], waiting.tracks[i]).intake
        if abandons:
            intake.piece, intake.taken, intake.staged, intake.is_broken = NO_PIECE, 0, 0, True
            intake.repeated = 0
        if intake.piece != NO_PIECE:
            waiting.tracks[waiting.count] = waiting.tracks[i]
            waiting.count += 1
    return waiting.count > 0
