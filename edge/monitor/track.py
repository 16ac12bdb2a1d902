"""One model watching some channels of one rate group: all that a step needs of it, and what it can tell."""

from itertools import compress
from typing import Annotated, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ...kernels.structs import Bools1, Floats2, Ints1, Struct
from ...stream.block import Block
from ...stream.ring import Ring
from ..catalog import Model
from ..conditioners.choose import make_conditioner
from ..conditioners.memory import capture, restore
from ..conditioners.protocol import MOST_HOPS, Conditioner, Finding, Hops
from ..events import NORMAL, UNKNOWN, ChannelStatus, Picture
from ..faults import NO_DATA
from .adapter import Adapter
from .episodes import Episodes
from .intake import Intake
from .pictures import picture_of
from .rules import Absences, Evidence, Lapses
from .speeds import SpeedHistory, Speeds


class Waiting(Struct):
    """The first `count` of `tracks` are the addresses of those that have samples to take."""

    tracks: Ints1
    count: int


class Track(Struct):
    """A verdict row is a channel, or the whole machine. `subjects` names each, and `names` each class."""

    REMEMBERED: ClassVar = {
        "_conditioner": "conditioner", "_adapter": "adapter", "_intake": "intake", "_evidence": "evidence",
        "_absences": "absences", "_unbroken_rows": "unbroken_rows", "_began_s": "began_s",
    }  # fmt: skip
    dt: float
    span: int
    warmup: int
    adapter: Adapter
    intake: Intake
    speeds: Annotated[NDArray, SpeedHistory, 1]  # of the conditioner's witnesses
    conditioner: Conditioner
    hops: Hops
    ring_counter: Ints1
    handle: int  # the backend's, for the ring
    network_rows: int  # for each window
    is_pooled: bool
    certain: Ints1  # the class of each finding, or −1
    evidence: Evidence
    absences: Absences
    lapses: Lapses
    unbroken_rows: int
    began_s: float  # when those did
    readings: Floats2  # a ring of the samples as read and then as expected, if the conditioner predicts
    reading_count: int
    has_seen_foreign: bool
    is_judged: Bools1  # whether each hop of the last step had a window
    latest: Ints1  # each verdict row's last class, −1 for `unknown`
    row: int  # in its model's table
    waiting: Waiting  # that table's

    def __init__(
        self,
        model: Model,
        first: Block,
        adapter: Adapter,
        episodes: Episodes,
        speeds: Speeds,
        long_steps: bool,
    ) -> None:
        manifest, encoder = model.bundle.manifest, model.bundle.manifest.encoder
        taken = adapter.taken.tolist()
        self.model, self.manifest, self.adapter, self.episodes = model, manifest, adapter, episodes
        self.source, self.channels = first.source, tuple(first.channels[c] for c in taken)
        self.units = {first.channels[c]: first.units[c] if first.units else "" for c in taken}
        self.subjects, self.names = manifest.subjects(self.channels), (*manifest.classes, UNKNOWN)
        self.dt, self.span, self.warmup = first.dt * adapter.ratio, encoder.span, manifest.warmup
        conditioner = make_conditioner(
            manifest, model.bundle.constants, self.channels, adapter.ratio, self.dt, adapter.known_as
        )
        conditioner.begin_compiling()
        self.network_rows, self.is_pooled = encoder.rows(conditioner.width), manifest.pooled
        wanted_hops = model.backend.batch_rows // self.network_rows if long_steps else 0
        most_hops = conditioner.round_hops or max(MOST_HOPS, wanted_hops)
        self.ring = Ring(encoder.span + most_hops * manifest.hop, conditioner.width)
        self.ring_counter, self.handle = self.ring.counter, model.backend.attach(self.ring)
        self.conditioner = conditioner
        self.hops = conditioner.hops = Hops(conditioner, most_hops, self.ring.storage)
        self.intake = Intake(manifest.hop, self.hops, adapter)
        self._histories = [speeds.histories[engine] for engine in conditioner.witnesses]
        self.speeds = np.array([history.address for history in self._histories], np.int64)
        self.readings = np.zeros((self.ring.capacity * conditioner.predicts, 2 * len(taken)), np.float32)

        found = [finding.name.lower() for finding in Finding]
        self.certain = np.array([manifest.classes.index(f) if f in manifest.classes else -1 for f in found])
        self.evidence = Evidence(manifest, len(self.subjects), self.dt, conditioner.patience)
        for row, subject in enumerate(self.subjects):
            if subject in episodes.faults:
                self.evidence.assume(row, episodes.faults[subject].fault)
        has_lapsed = [subject in episodes.lapses for subject in self.subjects]
        self.lapses = Lapses(manifest, has_lapsed, conditioner.abrupt_shares, self.dt)
        self.absences = Absences([channel in episodes.silences for channel in self.channels], self.dt)
        self.began_s = first.t0
        self.is_judged, self.latest = np.zeros(most_hops, bool), np.full(len(self.subjects), -1)

    @property
    def checked(self) -> list[str | None]:
        """The subjects that it has been checking."""
        return list(compress(self.subjects, self.lapses.is_checked))

    def recent_readings(self, rows: int, rows_ago: int = 0) -> NDArray[np.float32]:
        end = self.reading_count - rows_ago
        return self.readings.take(np.arange(max(end - rows, 0), end), axis=0, mode="wrap")

    def picture(self, channel: str | None, rows_ago: int = 0) -> Picture:
        window = self.ring.window(self.ring.count - rows_ago, self.span)
        return picture_of(self.manifest, window, self.channels.index(channel) if channel else 0)

    def siblings(self) -> dict[str, tuple[str, ...]]:
        members = list(zip(self.channels, self.conditioner.layout.family, strict=True))
        return {c: tuple(o for o, theirs in members if theirs == own >= 0 and o != c) for c, own in members}

    def remember(self, exactly: bool) -> dict[str, Any]:
        saved = {"lapses": capture(self.lapses)}
        if not exactly:
            return saved | {"learned": capture(self.conditioner)}
        lanes = self.ring.window(self.ring.count, min(self.ring.count, self.span))
        rings = [capture(lanes), capture(self.recent_readings(self.span))]
        return saved | {"exact": capture(self), "rings": rings}

    def recall(self, saved: dict[str, Any]) -> None:
        """Into a new track. Raises KeyError, TypeError or ValueError for another kind's memory."""
        if "lapses" in saved:  # an alarm may have come or gone since
            restore(self.lapses, saved["lapses"])
            self.lapses.lapses["is_up"] = [subject in self.episodes.lapses for subject in self.subjects]
        if "learned" in saved:
            restore(self.conditioner, saved["learned"])
            return
        restore(self, saved["exact"])
        widths = self.ring.width, self.readings.shape[1]
        lanes, readings = (
            np.frombuffer(rows, np.float32).reshape(-1, w)
            for rows, w in zip(saved["rings"], widths, strict=True)
        )
        if self.unbroken_rows < 0 or (
            len(lanes) != self.span and (self.unbroken_rows or not self.intake.is_broken)
        ):
            raise ValueError("it is damaged")
        self.ring_counter[0] = -len(lanes) % self.manifest.hop  # so that windows still end on whole hops
        self.ring.write(lanes)
        self.readings[: len(readings)], self.reading_count = readings, len(readings)

    def status(self) -> list[ChannelStatus]:
        alarms, silences = self.episodes.lapses | self.episodes.faults, self.episodes.silences
        rows = [
            (alarms[subject].fault if subject in alarms else self.names[latest], *share)
            for subject, latest, share in zip(
                self.subjects, self.latest.tolist(), self.intake.coverage.shares(), strict=True
            )
        ]
        if self.subjects[0] is None:
            ((state, checked, reason),) = rows
            is_partial = state == NORMAL and not silences.keys().isdisjoint(self.channels)
            rows = [(UNKNOWN if is_partial else state, checked, reason)] * len(self.channels)
        return [
            ChannelStatus(
                channel, self.model.name, NO_DATA if channel in silences else state, checked, reason
            )
            for channel, (state, checked, reason) in zip(self.channels, rows, strict=True)
        ]
