"""One model watching some channels of one rate group: samples to windows, probabilities to events."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..stream.block import Block
from ..stream.ring import Ring
from .backends.protocol import Window
from .catalog import Model
from .conditioners.kinds import make_conditioner
from .conditioners.protocol import REASONS, Doubt
from .episodes import Episodes
from .events import NO_DATA, NORMAL, UNKNOWN, ChannelStatus, Event, Notice, Verdict
from .evidence import Evidence
from .intake import Hops, Intake
from .naming import families

_BATCH_HOPS = 16  # classified at a time; the ring holds this many beyond one window
_NO_DATA_S, _NO_DATA_ROWS = 2.0, 8  # a channel is lost when it has been missing for both


@dataclass(frozen=True, eq=False)
class Batch:
    """Hops that are in the ring. Those in `judged` have a window to classify."""

    hops: Hops
    doubts: NDArray[np.uint8]
    judged: NDArray[np.int64]
    windows: list[Window]


class Track:
    def __init__(self, model: Model, first: Block, columns: tuple[int, ...], episodes: Episodes) -> None:
        self.model = model
        self.channels = tuple(first.channels[column] for column in columns)
        self._source, self._dt, self._episodes = first.source, first.dt, episodes
        manifest = self._manifest = model.bundle.manifest
        self._subjects = manifest.subjects(self.channels)
        self._names = (*manifest.classes, UNKNOWN)
        self._intake = Intake(manifest.hop, _BATCH_HOPS, columns)
        self._conditioner = make_conditioner(manifest, model.bundle.constants, self.channels)
        self._ring = Ring(manifest.encoder.span + _BATCH_HOPS * manifest.hop, self._conditioner.width)
        self._evidence = Evidence(manifest, len(self._subjects))
        for row, subject in enumerate(self._subjects):
            if subject in episodes.faults:
                self._evidence.assume(row, episodes.faults[subject].fault)
        self._places = np.array(families(self.channels)[1])
        self._unbroken_rows, self._began_s = 0, first.t0
        self._total_rows = 0
        self._hops_by_doubt = np.zeros((len(self._subjects), len(Doubt)))
        self._latest = np.full(len(self._subjects), -1)
        self._missing_rows = np.full(len(columns), -math.inf)  # a channel never seen is not lost
        self._told_foreign = False

    def put(self, block: Block, follows: bool, skipped_rows: int) -> None:
        """Queue a block that comes after `skipped_rows` of nothing."""
        self._intake.put(block, follows)
        self._total_rows += block.rows + skipped_rows
        if skipped_rows:
            self._hops_by_doubt[:, Doubt.MISSING] += skipped_rows / self._manifest.hop

    def advance(self) -> Batch | None:
        """Condition the next queued hops. Conclude the batch before advancing again."""
        hops = self._intake.take()
        if hops is None:
            return None
        hop, span = self._manifest.hop, self._manifest.encoder.span
        if hops.fresh:
            self._conditioner.resume()
        lanes, doubts = self._conditioner.process(hops.samples)
        if hops.fresh:  # missing history repeats the first row
            self._ring.write(np.broadcast_to(lanes[0], (span + -span % hop, lanes.shape[1])))
            self._unbroken_rows, self._began_s = 0, hops.times[0] - (hop - 1) * self._dt
        doubts[: max(0, (self._manifest.warmup - self._unbroken_rows - 1) // hop)] = Doubt.TOO_SHORT
        start = self._ring.count
        self._ring.write(lanes)
        self._unbroken_rows += len(lanes)
        judged = np.flatnonzero(doubts.min(axis=1) == Doubt.NONE)
        return Batch(hops, doubts, judged, [(self._ring, start + (h + 1) * hop) for h in judged.tolist()])

    def conclude(self, batch: Batch, classified: NDArray[np.float32], verdicts: bool) -> list[Event]:
        """The events of a batch, given the probabilities of its windows."""
        doubts, times = batch.doubts, batch.hops.times.tolist()
        probabilities = np.zeros((*doubts.shape, len(self._manifest.classes)), np.float32)
        probabilities[batch.judged] = classified.reshape(-1, *probabilities.shape[1:])
        classes, changes = self._evidence.weigh(probabilities, doubts, batch.hops.times)
        np.add.at(self._hops_by_doubt, (np.arange(len(self._subjects)), doubts), 1)
        self._latest = classes[-1]
        events: list[Event] = []
        if not self._told_foreign and (doubts == Doubt.FOREIGN).any():
            self._told_foreign = True
            reason = REASONS[Doubt.FOREIGN]
            events.append(
                Notice(self._source, f"some samples are not checked by {self.model.name}: {reason}")
            )
        if verdicts:
            events += self._verdicts(batch.hops, classes, probabilities)
        events += self._watch_missing(batch.hops)
        for change in changes:
            onset_s = max(change.onset_s, self._began_s)
            events += self._episodes.diagnose(
                self._subjects[change.row], change.fault, onset_s, times[change.hop], change.confidence,
                self._partners(change.row),
            )  # fmt: skip
        return events

    def _partners(self, row: int) -> list[str]:
        if self._subjects[row] is None or self._places[row] < 0:
            return []
        return [self.channels[c] for c in np.flatnonzero(self._places == self._places[row]) if c != row]

    def _verdicts(
        self, hops: Hops, classes: NDArray[np.int64], probabilities: NDArray[np.float32]
    ) -> list[Verdict]:
        confidences = np.where(
            classes < 0, 0, np.take_along_axis(probabilities, classes[..., None], 2)[..., 0]
        )
        return [
            Verdict(
                self._source, round(t, 6), seq, self.model.name, self.model.backend.name, self._subjects,
                tuple(self._names[index] for index in indices), tuple(sure),
            )
            for t, seq, indices, sure in zip(
                hops.times.tolist(), hops.seqs, classes.tolist(), confidences.tolist(), strict=True
            )
        ]  # fmt: skip

    def _watch_missing(self, hops: Hops) -> list[Event]:
        present = np.isfinite(hops.samples)
        if present.all() and not self._episodes.silences:
            self._missing_rows[:] = 0
            return []
        events: list[Event] = []
        hop, limit = self._manifest.hop, max(_NO_DATA_ROWS, round(_NO_DATA_S / self._dt))
        for t, rows in zip(hops.times.tolist(), present.reshape(-1, hop, len(self.channels)), strict=True):
            heard = rows.any(axis=0)
            missing = self._missing_rows = np.where(
                heard, rows[::-1].argmax(axis=0), self._missing_rows + hop
            )
            for c in np.flatnonzero(missing >= limit):
                events += self._episodes.lose(self.channels[c], t - (float(missing[c]) - 1) * self._dt, t)
            if self._episodes.silences:
                for c in np.flatnonzero(heard):
                    events += self._episodes.regain(self.channels[c], t)
        return events

    def status(self) -> list[ChannelStatus]:
        rows = self._hops_by_doubt * self._manifest.hop
        rows[:, Doubt.TOO_SHORT] += np.maximum(self._total_rows - rows.sum(axis=1), 0)
        statuses = []
        for c, channel in enumerate(self.channels):
            row = min(c, len(self._subjects) - 1)
            alarm = self._episodes.faults.get(self._subjects[row])
            state = alarm.fault if alarm else self._names[self._latest[row]]
            if channel in self._episodes.silences:
                state = NO_DATA
            elif state == NORMAL and self._subjects[row] is None and self._episodes.silences:
                state = UNKNOWN
            causes = rows[row, 1:].copy()
            # Every run begins too short to judge; another cause, if there is one, says more.
            causes[Doubt.TOO_SHORT - 1] -= max(causes[Doubt.TOO_SHORT - 1] - 1, 0) * causes[1:].any()
            reason = REASONS[Doubt(1 + int(causes.argmax()))] if causes.any() else None
            checked = float(rows[row, Doubt.NONE] / self._total_rows)
            statuses.append(ChannelStatus(channel, self.model.name, state, checked, reason))
        return statuses
