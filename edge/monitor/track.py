"""One model watching some channels of one rate group: samples to windows, probabilities to events.

A live message brings one hop, on which a NumPy reduction or selection costs far more than its arithmetic.
So the usual path, here and in what it calls, reads the small arrays as lists or bytes.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...stream.block import Block
from ...stream.ring import Ring
from ..backends.protocol import Window
from ..catalog import Model
from ..conditioners.aircraft.conditioner import AircraftConditioner
from ..conditioners.aircraft.impossible import FINDINGS
from ..conditioners.choose import make_conditioner
from ..conditioners.protocol import MOST_HOPS, REASONS, Conditioned, Doubt
from ..events import NO_DATA, NORMAL, UNKNOWN, ChannelStatus, Event, Exhibit, Notice, Picture, Scores
from .adapter import Adapter
from .coverage import Absences, Coverage
from .diagnoser import Diagnoser
from .episodes import Episodes
from .evidence import Evidence
from .intake import Hops, Intake
from .memory import capture, restore
from .pictures import picture_of
from .speeds import Speeds
from .verdicts import Verdicts

_LEAST_PROBABILITY = 1e-4  # so that no channel has a veto
_NO_DOUBT, _FOREIGN = int(Doubt.NONE), int(Doubt.FOREIGN)  # an enum's members are slow to look up


class Advance(NamedTuple):
    """The hops last written to the ring. Those in `judged` have a window to classify."""

    hops: Hops
    conditioned: Conditioned
    judged: list[int]
    windows: list[Window]


def _pooled(probabilities: NDArray[np.float32]) -> NDArray[np.float32]:
    """Windows × channels × classes to their product over channels: one that cannot tell changes nothing."""
    logs = np.log(np.maximum(probabilities, _LEAST_PROBABILITY)).sum(axis=1)
    odds = np.exp(logs - logs.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


class Track:
    REMEMBERED = (
        "_conditioner", "_adapter", "_intake", "_evidence", "_absences", "_unbroken_rows", "_began_s",
    )  # fmt: skip

    def __init__(
        self,
        model: Model,
        first: Block,
        columns: tuple[int, ...],
        episodes: Episodes,
        adapter: Adapter,
        speeds: Speeds,
    ) -> None:
        self.model, self._adapter = model, adapter
        self.channels = tuple(first.channels[column] for column in columns)
        self._source, self._dt, self._episodes = first.source, first.dt * adapter.ratio, episodes
        manifest = self._manifest = model.bundle.manifest
        self._subjects = manifest.subjects(self.channels)
        self._verdicts = Verdicts(first.source, model, self._subjects, adapter)
        conditioner = make_conditioner(
            manifest, model.bundle.constants, self.channels, adapter.ratio, self._dt
        )
        self._conditioner, self._speeds = conditioner, speeds
        # The one conditioner that is told of alarms and of other groups, and that finds siblings itself.
        aircraft = self._aircraft = conditioner if isinstance(conditioner, AircraftConditioner) else None
        self._intake = Intake(manifest.hop, aircraft.review_hops if aircraft else MOST_HOPS, adapter.columns)
        self.network_rows = manifest.encoder.rows(self._conditioner.width)  # for each window
        self._ring = Ring(manifest.encoder.span + MOST_HOPS * manifest.hop, self._conditioner.width)
        self._diagnoser = Diagnoser(manifest, self.channels, self._dt, conditioner, self._ring, episodes)
        self._evidence = Evidence(
            manifest, len(self._subjects), self._dt, aircraft.patience if aircraft else 1
        )
        for row, subject in enumerate(self._subjects):
            if subject in episodes.faults:
                self._evidence.assume(row, episodes.faults[subject].fault)
        self._coverage = Coverage(len(self._subjects), manifest.hop)
        self._absences = Absences(self.channels, self._dt, episodes)
        self._unbroken_rows, self._began_s = 0, float(first.t0)
        self._latest = np.full((1, len(self._subjects)), -1)  # the last batch's classes
        self._told_foreign = False

    def put(self, block: Block, follows: bool, skipped_rows: int) -> None:
        """Queue a block that comes after `skipped_rows` of nothing."""
        adapted = self._adapter.adapt(block, follows)
        if adapted.rows or not follows:
            self._intake.put(adapted, follows)
        self._coverage.expect(adapted.rows, math.ceil(skipped_rows / self._adapter.ratio))

    @property
    def has_samples(self) -> bool:
        """Whether any are queued, so that advancing may give another batch."""
        return self._intake.is_waiting

    def advance(self) -> Advance | None:
        """Condition the next queued hops. Conclude the batch before advancing again."""
        hops = self._intake.take()
        if hops is None:
            return None
        hop, span = self._manifest.hop, self._manifest.encoder.span
        if hops.fresh:
            self._conditioner.resume()
        conditioned = self._condition(hops)
        lanes, doubts = conditioned.lanes, conditioned.doubts
        if hops.fresh:  # missing history repeats the first row
            self._ring.write(np.broadcast_to(lanes[0], (span + -span % hop, lanes.shape[1])))
            self._unbroken_rows, self._began_s = 0, float(hops.times[0] - (hop - 1) * self._dt)
        if self._unbroken_rows < self._manifest.warmup:
            doubts[: (self._manifest.warmup - self._unbroken_rows - 1) // hop] = Doubt.TOO_SHORT
        if self._adapter.clashes:
            doubts[:] = Doubt.FOREIGN
        start = self._ring.count
        self._ring.write(lanes)
        self._diagnoser.note(hops.samples, conditioned.expected)
        self._unbroken_rows += len(lanes)
        judged, windows = [], []
        for h, causes in enumerate(doubts.tolist()):
            if _NO_DOUBT in causes:
                judged.append(h)
                windows.append((self._ring, start + (h + 1) * hop))
        return Advance(hops, conditioned, judged, windows)

    def _condition(self, hops: Hops) -> Conditioned:
        if not self._aircraft:
            return self._conditioner.process(hops.samples)
        if hops.opening:  # only then, so that how samples were cut cannot change when an alarm is heeded
            self._aircraft.review(self._evidence.faulty)
        speeds = None
        if self._aircraft.witnesses:
            times = hops.times[:, None] - self._dt * np.arange(self._manifest.hop)[::-1]
            speeds = self._speeds.at(self._aircraft.witnesses, times.ravel())
        return self._aircraft.process(hops.samples, speeds)

    def conclude(
        self, batch: Advance, classified: NDArray[np.float32], verdicts: bool, scores: bool, exhibits: bool
    ) -> list[Event]:
        """The events of a batch, given the probabilities of its windows."""
        doubts, times = batch.conditioned.doubts, batch.hops.times
        probabilities = self._probabilities(batch, classified)
        classes, changes = self._evidence.weigh(probabilities, doubts, times, batch.conditioned.standings)
        self._coverage.count(doubts)
        self._latest = classes
        events: list[Event] = []
        if not self._told_foreign and _FOREIGN in doubts.tobytes():
            self._told_foreign = True
            reason = "; ".join(self._adapter.clashes) or REASONS[Doubt.FOREIGN]
            events.append(
                Notice(self._source, f"some samples are not checked by {self.model.name}: {reason}")
            )
        if verdicts:
            events += self._verdicts.of(batch.hops, batch.conditioned, classes, probabilities)
        if scores:
            judged = batch.judged
            events.append(
                Scores(self._source, self.model.name, self._subjects, times[judged], probabilities[judged])
            )
        events += self._absences.watch(batch.hops)
        for change in changes:
            alarms = self._diagnoser.diagnose(
                change, float(times[change.hop]), batch.conditioned, self._began_s, self._unbroken_rows
            )
            events += alarms
            if exhibits:
                later_rows = (len(times) - 1 - change.hop) * self._manifest.hop
                raised = (alarm for alarm in alarms if alarm.cleared_s is None)
                events += [Exhibit(a.source, a.id, self.picture(a.channel, later_rows)) for a in raised]
        return events

    def _probabilities(self, batch: Advance, classified: NDArray[np.float32]) -> NDArray[np.float32]:
        """Hops × verdict rows × classes: the network's, but for what is certain without it."""
        doubts, findings = batch.conditioned.doubts, batch.conditioned.findings
        shape = doubts.shape[1], len(self._manifest.classes)
        if self._manifest.pooled:
            classified = _pooled(classified.reshape(-1, self.network_rows, shape[1]))
        probabilities = classified = classified.reshape(-1, *shape)
        if len(classified) < len(doubts):
            probabilities = np.zeros((len(doubts), *shape), np.float32)
            probabilities[batch.judged] = classified
        if findings is not None and findings.max() >= 0 and not self._adapter.clashes:
            certain = np.array([self._manifest.classes.index(name) for name in FINDINGS])
            doubts[findings >= 0] = Doubt.NONE
            probabilities[findings >= 0] = np.eye(shape[1])[certain[findings[findings >= 0]]]
        return probabilities

    @property
    def has_window(self) -> bool:
        return self._ring.count > 0

    def picture(self, channel: str | None, rows_ago: int = 0) -> Picture:
        window = self._ring.window(self._ring.count - rows_ago, self._manifest.encoder.span)
        return picture_of(self._manifest, window, self.channels.index(channel) if channel else 0)

    def siblings(self) -> dict[str, tuple[str, ...]]:
        members = list(zip(self.channels, self._diagnoser.layout.family, strict=True))
        return {c: tuple(o for o, theirs in members if theirs == own >= 0 and o != c) for c, own in members}

    def remember(self, exactly: bool) -> dict[str, Any]:
        if not exactly:
            return {"learned": capture(self._conditioner)}
        rings = (self._ring, self._diagnoser.readings)
        rows = [ring.window(ring.count, min(ring.count, self._manifest.encoder.span)) for ring in rings]
        return {"exact": capture(self), "rings": [capture(window) for window in rows]}

    def recall(self, saved: dict[str, Any]) -> None:
        """Into a new track. Raises KeyError, TypeError or ValueError for another kind's memory."""
        if "learned" in saved:
            restore(self._conditioner, saved["learned"])
            return
        restore(self, saved["exact"])
        for ring, content in zip((self._ring, self._diagnoser.readings), saved["rings"], strict=True):
            rows = np.frombuffer(content, np.float32).reshape(-1, ring.width)
            if ring is self._ring and self._unbroken_rows and len(rows) != self._manifest.encoder.span:
                raise ValueError("it is damaged")
            ring.counter[0] = -len(rows) % self._manifest.hop  # so that windows still end on whole hops
            ring.write(rows)

    def status(self) -> list[ChannelStatus]:
        statuses = []
        silent = [channel in self._episodes.silences for channel in self.channels]
        for c, channel in enumerate(self.channels):
            row = min(c, len(self._subjects) - 1)
            alarm = self._episodes.faults.get(self._subjects[row])
            state = alarm.fault if alarm else self._verdicts.names[self._latest[-1, row]]
            if silent[c]:
                state = NO_DATA
            elif state == NORMAL and self._subjects[row] is None and any(silent):
                state = UNKNOWN
            statuses.append(ChannelStatus(channel, self.model.name, state, *self._coverage.share(row)))
        return statuses
