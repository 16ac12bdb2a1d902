"""One model watching some channels of one rate group: all that a step needs of it, and what it can tell."""

from collections.abc import Collection, Mapping
from itertools import compress
from typing import Annotated, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ...kernels.structs import Bools1, Bools2, Floats2, Ints1, Struct
from ...stream.block import Block
from ...stream.ring import Ring
from ..catalog import Model
from ..conditioners.choose import make_conditioner
from ..conditioners.memory import capture, restore
from ..conditioners.protocol import MOST_HOPS, REASONS, Conditioner, Doubt, Finding, Hops, Standing
from ..events import NORMAL, UNKNOWN, ChannelStatus, Event, PartStatus, Picture
from ..faults import NO_DATA, SERVO, cause_of
from .adapter import Adapter
from .episodes import Episodes
from .intake import Intake
from .outages import Absences, Lapses
from .pictures import picture_of
from .reviews import Reviews
from .rules import Evidence
from .speeds import SpeedHistory, Speeds

_FAST_S = 1 / 195  # from about 200 Hz up, a round lasts a third of a second at most
_STOPPED = "the engine is not running"


class Waiting(Struct):
    """The first `count` of `tracks` are the addresses of those that have samples to take."""

    tracks: Ints1
    count: int


class Track(Struct):
    """A verdict row is a channel, a part or the whole machine. `subjects` names each, and `names` each class.

    `settling_s` is how long it takes to see health again after a trouble has ended. It gives the state of the
    channels that it `watches`. A part's track `is_beside` other tracks if they leave it none.
    """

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
    of_parts: bool
    is_beside: bool
    certain: Ints1  # the class of each finding, or −1
    can_have: Bools2  # verdict rows × classes; a bus cannot lose its oil
    has_impossible: bool
    evidence: Evidence
    reviews: Reviews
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
        watched: Collection[str] = (),
    ) -> None:
        """`watched` are the channels that other tracks of its group have taken."""
        manifest, encoder = model.bundle.manifest, model.bundle.manifest.encoder
        taken = adapter.taken.tolist()
        self.model, self.manifest, self.adapter, self.episodes = model, manifest, adapter, episodes
        self.source, self.channels = first.source, tuple(first.channels[c] for c in taken)
        self.units = {first.channels[c]: first.units[c] if first.units else "" for c in taken}
        self.names, self.of_parts = (*manifest.classes, UNKNOWN), manifest.of_parts
        self.dt = 1 / manifest.rate_hz if self.of_parts and manifest.rate_hz else first.dt * adapter.ratio
        self.span, self.warmup = encoder.span, manifest.warmup
        clearing_rows = manifest.hop * manifest.alarms.clear_at / manifest.alarms.step
        self.settling_s = (encoder.span + clearing_rows) * self.dt
        conditioner = make_conditioner(
            manifest,
            model.bundle.constants,
            self.channels,
            adapter.ratio,
            self.dt,
            adapter.known_as,
            adapter.told,
        )
        self.subjects = conditioner.subjects
        judged = (self.channels[c] for c in conditioner.judged) if self.of_parts else self.channels
        self.watches = tuple(channel for channel in judged if channel not in watched)
        self.is_beside = not self.watches
        conditioner.begin_compiling()
        self.network_rows, self.is_pooled = encoder.rows(conditioner.width), manifest.pooled
        wanted_hops = model.backend.batch_rows // self.network_rows if long_steps else 0
        most_hops = conditioner.round_hops or max(MOST_HOPS, wanted_hops)
        self.ring = Ring(encoder.span + most_hops * manifest.hop, conditioner.width)
        self.ring_counter, self.handle = self.ring.counter, model.backend.attach(self.ring)
        self.conditioner = conditioner
        self.hops = conditioner.hops = Hops(conditioner, most_hops, self.ring.storage)
        is_fast = manifest.rate_hz is None and not manifest.pooled and self.dt <= _FAST_S
        self.intake = Intake(manifest.hop, self.hops, adapter, is_fast and bool(conditioner.round_hops))
        self._histories = [speeds.histories[engine] for engine in conditioner.witnesses]
        self.speeds = np.array([history.address for history in self._histories], np.int64)
        self.readings = np.zeros((self.ring.capacity * conditioner.predicts, 2 * len(taken)), np.float32)

        found = [finding.name.lower() for finding in Finding]
        self.certain = np.array([manifest.classes.index(f) if f in manifest.classes else -1 for f in found])
        aspects = [cause_of(name).aspect if self.of_parts else "" for name in manifest.classes]
        self.can_have = np.array([[str(subject).endswith(a) for a in aspects] for subject in self.subjects])
        self.can_have &= [name not in conditioner.unseen for name in manifest.classes]
        self.has_impossible = self.of_parts or bool(conditioner.unseen)
        self.evidence = Evidence(
            manifest, len(self.subjects), self.dt, conditioner.patience, conditioner.suspicion
        )
        self.reviews = Reviews(manifest, len(self.subjects), self.dt)
        self.assume_diagnoses()
        has_lapsed = [subject in episodes.lapses for subject in self.subjects]
        self.lapses = Lapses(manifest, has_lapsed, conditioner.abrupt_shares, self.dt)
        self.absences = Absences([channel in episodes.silences for channel in self.channels], self.dt)
        self.began_s = first.t0
        self.is_judged, self.latest = np.zeros(most_hops, bool), np.full(len(self.subjects), -1)

    def expect_driven(self, efforts: Collection[str]) -> None:
        self.evidence.standings[[subject in efforts for subject in self.subjects]] = Standing.DRIVEN

    def assume_diagnoses(self) -> None:
        """Start with those that stand from before, to be cleared only on evidence of health.

        One that it cannot see is left to stand.
        """
        blame = self.episodes.blame
        for row, subject in enumerate(self.subjects):
            claim = blame.claims.standing.get(str(subject)) if self.of_parts else None
            found = claim.found if claim and claim.channel in self.channels else blame.sensors.get(subject)
            if found and found.fault not in self.conditioner.unseen:
                self.evidence.assume(row, claim.cause.name if claim else found.fault)
                self.reviews.due[row] = self.reviews.period
            elif subject in self.episodes.dropouts:
                self.reviews.due[row] = self.reviews.calm

    def hold_all_but(self, known: Collection[str], t: float) -> list[Event]:
        """Put on hold the diagnoses that it would take for health, having no memory of their channels."""
        unknown = [channel for channel in self.channels if channel not in known]
        if self.conditioner.judged:  # a servo's health is in its bundle, or shows as soon as it moves
            return []
        if self.of_parts:
            return self.episodes.hold_parts(self.subjects, unknown, t)
        held = unknown if self.conditioner.learns_health else []
        return [event for channel in held for event in self.episodes.hold(channel, t)]

    @property
    def checked(self) -> list[str | None]:
        """The subjects that it has been checking."""
        return list(compress(self.subjects, self.lapses.is_checked))

    def advised(self, reason: str) -> str:
        """A reason for not checking, with what its conditioner advises."""
        advice = self.conditioner.when_foreign
        return f"{reason}; {advice}" if advice and reason.endswith(REASONS[Doubt.FOREIGN]) else reason

    def recent_readings(self, rows: int, rows_ago: int = 0) -> NDArray[np.float32]:
        end = self.reading_count - rows_ago
        return self.readings.take(np.arange(max(end - rows, 0), end), axis=0, mode="wrap")

    def rows_since(self, hop: int) -> int:
        """That hop of its last step."""
        return (self.hops.count - 1 - hop) * self.manifest.hop

    def picture(self, row: int, rows_ago: int = 0) -> Picture:
        window = self.ring.window(self.ring.count - rows_ago, self.span)
        return picture_of(self.manifest, window, row, self.conditioner.PLANES or self.manifest.channels)

    def siblings(self) -> dict[str, tuple[str, ...]]:
        members = list(zip(self.channels, self.conditioner.layout.family, strict=True))
        return {c: tuple(o for o, theirs in members if theirs == own >= 0 and o != c) for c, own in members}

    def remember(self, exactly: bool) -> dict[str, Any]:
        saved = {"lapses": capture(self.lapses)}
        if not exactly:
            return saved | {"learned": capture(self.conditioner)}
        lanes = self.ring.window(self.ring.count, min(self.ring.count, self.span))
        rings = [capture(lanes), capture(self.recent_readings(self.span))]
        return saved | {"exact": capture(self), "rings": rings, "reviews": capture(self.reviews)}

    def recall(self, saved: dict[str, Any], is_inherited: bool = False) -> None:
        """Into a new track. Raises KeyError, TypeError or ValueError for another kind's memory.

        One that `is_inherited` from an earlier model may have fewer lanes, and the rest are taken for zero.
        """
        self.assume_diagnoses()
        if "lapses" in saved:  # an alarm may have come or gone since
            restore(self.lapses, saved["lapses"])
            self.lapses.lapses["is_up"] = [subject in self.episodes.lapses for subject in self.subjects]
        if "learned" in saved:
            restore(self.conditioner, saved["learned"])
            return
        restore(self, saved["exact"])
        if "reviews" in saved:
            restore(self.reviews, saved["reviews"])
        width = len(saved["rings"][0]) // (4 * self.span) if is_inherited else 0
        widths = width or self.ring.width, self.readings.shape[1]
        lanes, readings = (
            np.frombuffer(rows, np.float32).reshape(-1, w)
            for rows, w in zip(saved["rings"], widths, strict=True)
        )
        if self.unbroken_rows < 0 or (
            len(lanes) != self.span and (self.unbroken_rows or not self.intake.is_broken)
        ):
            raise ValueError("it is damaged")
        self.ring_counter[0] = -len(lanes) % self.manifest.hop  # so that windows still end on whole hops
        self.ring.write(np.pad(lanes, ((0, 0), (0, self.ring.width - lanes.shape[1]))))
        self.readings[: len(readings)], self.reading_count = readings, len(readings)

    def part_status(self) -> list[PartStatus]:
        rows = zip(self.subjects, self.latest.tolist(), self.intake.coverage.shares(), strict=True)
        statuses = []
        for subject, latest, (checked, reason) in rows:
            part, _, aspect = str(subject).rpartition("/")
            alarm = self.episodes.troubles.get(subject)
            state = (alarm.cause or alarm.fault) if alarm else self.names[latest]
            is_stopped = reason == REASONS[Doubt.AT_REST] and aspect != SERVO
            reason = _STOPPED if is_stopped else reason and self.advised(reason)
            statuses.append(PartStatus(part, aspect, self.model.name, state, checked, reason))
        return statuses

    def status(self, faults: Mapping[str | None, str]) -> list[ChannelStatus]:
        """`faults` are those of the source's channels that are in alarm."""
        silences = self.episodes.silences
        rows = [
            (faults.get(subject) or self.names[latest], checked, reason and self.advised(reason))
            for subject, latest, (checked, reason) in zip(
                self.subjects, self.latest.tolist(), self.intake.coverage.shares(), strict=True
            )
        ]
        if self.of_parts:
            (part,) = self.part_status()
            rows = [(faults.get(channel, part.state), part.checked, part.reason) for channel in self.watches]
        elif self.subjects[0] is None:
            ((state, checked, reason),) = rows
            is_partial = state == NORMAL and not silences.keys().isdisjoint(self.channels)
            rows = [(UNKNOWN if is_partial else state, checked, reason)] * len(self.channels)
        return [
            ChannelStatus(
                channel, self.model.name, NO_DATA if channel in silences else state, checked, reason
            )
            for channel, (state, checked, reason) in zip(self.watches, rows, strict=True)
        ]
