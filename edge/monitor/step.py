"""One step: every waiting track of a model goes through conditioner, ring, backend and evidence.

That takes five compiled calls, however many tracks there are, and none of them holds the GIL.
"""

import math
from collections.abc import Mapping
from typing import Annotated

import numba
import numpy as np
from numpy.typing import NDArray

from ...kernels.jit import kernel, part
from ...kernels.layers import softmax
from ...kernels.simd import copy
from ...kernels.structs import Doubles1, Floats2, Ints1, Record, Struct, address_of, struct_at
from ..backends.protocol import Backend
from ..conditioners.protocol import Conditioner, Doubt, Standing
from .changes import Changes
from .glances import STAGES, Glances, advance
from .intake import Pieces, drop_hops, take_hops
from .outages import is_frozen, is_normal_doubt, shift_times, watch_absences, watch_stirs, weigh_lapse
from .reviews import is_review_due
from .rules import doubt_of, note_review, suspect, weigh
from .speeds import speed_at
from .track import Track, Waiting

_LEAST_PROBABILITY = 1e-4  # so that no channel of a pooled model has a veto


class _Entry(Record):
    """A track's part in the step."""

    row: int  # in its table
    hops: int
    is_newly_foreign: bool
    first_change: int
    last_change: int
    first_probability: int


class _Moment(Record):
    """One hop of one track, or one round if it takes rounds. Its verdicts follow those of the last."""

    row: int
    piece: int
    t: float


class Step(Struct):
    """Some waiting tracks of one model, their windows, and what was found. It serves for step after step."""

    count: int
    tracks: Annotated[NDArray, Track, 1]
    conditioners: Ints1
    entries: Annotated[NDArray, _Entry, 1]
    moments: Annotated[NDArray, _Moment, 1]
    handles: Ints1  # this and the next are of each window
    ends: Ints1
    probabilities: Floats2  # the windows' network rows, and a spare one at the end
    classes: Ints1  # of each verdict, −1 for `unknown`
    confidences: Doubles1
    reconstructed: Doubles1  # its channel's expected value in the source's unit, or NaN
    changes: Changes

    def __init__(self, backend: Backend, rows: Mapping[int, Track], like: Conditioner) -> None:
        """`rows` are the tracks of the model's table, and their conditioners are `like` this one."""
        self._like = type(like).__new__(type(like))  # an empty one, which keeps no track's memory
        self._backend, self._rows, self._room = backend, rows, (0, 0, 0)
        self.hops = self.moment_count = self.verdicts = 0
        self.has_news = False
        self._make_room(1, 1, 1)
        _fill_rings(self), _weigh(self)  # with no tracks, so as to compile while the conditioner does

    def run(self, waiting: Waiting, first: int, last: int, pieces: Pieces) -> None:
        """Afterwards it has made so many `hops` and `verdicts`, and `has_news` if Python has more to do."""
        count, (most_tracks, most_hops, most_verdicts) = last - first, self._room
        if count > most_tracks:
            self._make_room(2 * count, most_hops, most_verdicts)
        self.hops, channel_hops = _take(self, waiting, first, count, pieces)
        self.has_news = False
        if self.hops > most_hops or channel_hops > most_verdicts:
            self._make_room(
                self._room[0], max(2 * self.hops, most_hops), max(2 * channel_hops, most_verdicts)
            )
        if channel_hops:
            self._like.condition_each(self._conditioner, self.conditioners[:count])
            windows, rows, takes_rounds = _fill_rings(self)
            if windows and takes_rounds:
                self._glance()
            elif windows:
                self._backend.run(self.handles[:windows], self.ends[:windows], self.probabilities[:rows])
            self.moment_count, self.verdicts, self.has_news = _weigh(self)

    @classmethod
    def compile_glances(cls) -> None:
        _advance.compile((Glances.TYPE, cls.TYPE, numba.int64))

    def _glance(self) -> None:
        """Fill in the probabilities of all the windows that are listed, from as few as will do."""
        chosen = self._glances
        for stage in STAGES:
            if not (rows := _advance(chosen, self, stage)):
                return
            self._backend.run(
                chosen.handles[: chosen.count], chosen.ends[: chosen.count], chosen.found[:rows]
            )

    def _conditioner(self, place: int) -> Conditioner:
        return self._rows[self.entries[place]["row"]].conditioner

    def _make_room(self, tracks: int, hops: int, verdicts: int) -> None:
        if tracks > self._room[0]:
            self.tracks, self.conditioners = np.zeros((2, tracks), np.int64)
            self.entries = _Entry.zeros(tracks)
        self.moments, (self.handles, self.ends) = _Moment.zeros(hops), np.zeros((2, hops), np.int64)
        self.probabilities = np.zeros((verdicts + 1, self._backend.classes), np.float32)
        self._glances = Glances(hops, verdicts, self._backend.classes)
        self.classes = np.zeros(verdicts, np.int64)
        self.confidences, self.reconstructed = np.zeros((2, verdicts))
        self.changes = Changes(4 * verdicts)  # a channel may be lost, regained, diagnosed and resumed at once
        self._room = tracks, hops, verdicts


_advance = kernel(advance, Step)


@kernel
def _take(step: Step, waiting: Waiting, first: int, count: int, pieces: Pieces) -> tuple[int, int]:
    """Stage each track's next hops. Counts them, and they and the breaks times their channels."""
    step.count, all_hops, channel_hops = count, 0, 0
    for i in range(count):
        track = step.tracks[i] = struct_at(step.tracks[i], waiting.tracks[first + i])
        intake, hops, hop = track.intake, track.hops, track.intake.hop
        take_hops(intake, pieces)
        step.entries[i].row, step.entries[i].hops = track.row, hops.count
        step.conditioners[i] = address_of(track.conditioner)
        all_hops += hops.count
        width = max(hops.samples.shape[1], len(track.latest))
        channel_hops += (hops.count + (not math.isnan(intake.broke_s))) * width
        if intake.stepped_s:
            track.began_s += intake.stepped_s
            shift_times(track.evidence, track.lapses, intake.stepped_s)
        if hops.fresh:  # its history is made once its first row is known
            track.ring_counter[0] += track.span + -track.span % hop
            track.unbroken_rows, track.began_s = 0, intake.times[0] - (hop - 1) * track.dt
        hops.first_row = track.ring_counter[0] % (len(hops.lanes) // 2)
        for row in range(len(hops.alarmed) if hops.opening else 0):
            hops.alarmed[row] = track.evidence.is_lasting[int(track.evidence.tallies[row].active)]
        for k in range(len(track.speeds)):
            for t in range(hops.count * hop):
                hops.speeds[t, k] = speed_at(
                    track.speeds[k], intake.times[t // hop] - track.dt * (hop - 1 - t % hop)
                )
    return all_hops, channel_hops


@kernel
def _fill_rings(step: Step) -> tuple[int, int, bool]:
    """List the windows that have a verdict row beyond doubt.

    Counts them and their network rows, and says whether any track takes rounds.
    """
    windows, rows, takes_rounds = 0, 0, False
    for i in range(step.count):
        track = step.tracks[i]
        hops, hop = track.hops, track.intake.hop
        takes_rounds |= track.intake.takes_rounds
        _complete_ring(track)
        step.entries[i].first_probability = rows
        for h in range(hops.count):
            track.unbroken_rows += hop
            track.ring_counter[0] += hop
            track.is_judged[h] = False
            for row in range(hops.doubts.shape[1]):
                if track.adapter.has_clash or track.unbroken_rows < track.warmup:
                    hops.doubts[h, row] = (
                        Doubt.FOREIGN.value if track.adapter.has_clash else Doubt.TOO_SHORT.value
                    )
                track.is_judged[h] |= hops.doubts[h, row] == Doubt.NONE.value
            if track.is_judged[h]:
                step.handles[windows], step.ends[windows] = track.handle, track.ring_counter[0]
                windows, rows = windows + 1, rows + track.network_rows
    return windows, rows, takes_rounds


@part
def _complete_ring(track: Track) -> None:
    """Each new row lies in only one of its two places so far. Missing history repeats the first row."""
    hops, lanes, readings = track.hops, track.hops.lanes, track.readings
    capacity, width, channels = len(lanes) // 2, lanes.shape[1], hops.samples.shape[1]
    for t in range(hops.count * track.intake.hop):
        row = hops.first_row + t
        copy(lanes, row * width, lanes, (row + capacity if row < capacity else row - capacity) * width, width)
        if len(readings):
            at = track.reading_count % len(readings) * 2 * channels
            copy(hops.samples, t * channels, readings, at, channels)
            copy(hops.expected, t * channels, readings, at + channels, channels)
            track.reading_count += 1
    for back in range(track.span if hops.fresh else 0):
        row = (hops.first_row - 1 - back) % capacity
        copy(lanes, hops.first_row * width, lanes, row * width, width)
        copy(lanes, hops.first_row * width, lanes, (row + capacity) * width, width)


@kernel
def _weigh(step: Step) -> tuple[int, int, bool]:
    """Counts the moments and verdicts, and says whether a track has a change or its first foreign samples."""
    changes, probabilities, moments, verdicts, is_foreign = step.changes, step.probabilities, 0, 0, False
    changes.count = 0
    for i in range(step.count):
        track, entry = step.tracks[i], step.entries[i]
        intake, hop, at = track.intake, track.intake.hop, entry.first_probability
        was_foreign = track.has_seen_foreign
        entry.first_change = changes.count
        for row in range(0 if math.isnan(intake.broke_s) else len(track.latest)):
            track.latest[row] = -1
            if not track.of_parts:
                weigh_lapse(track.lapses, row, Doubt.TOO_SHORT.value, (-1, intake.broke_s), changes)
        for h in range(entry.hops):
            samples = track.hops.samples[h * hop : (h + 1) * hop]
            if not track.is_beside:
                watch_absences(track.absences, samples, (h, intake.times[h]), changes)
            if not track.of_parts:
                watch_stirs(track.lapses, samples, track.hops.standings[h])
            moment = step.moments[moments]
            moment.row, moment.piece, moment.t = track.row, intake.endings[h], intake.times[h]
            if track.is_judged[h] and track.is_pooled:
                _pool(probabilities[at : at + track.network_rows])
            for row in range(len(track.latest)):
                p = probabilities[at + row if track.is_judged[h] else len(probabilities) - 1]
                _judge(step, track, (h, row), p, verdicts + row)
            at += track.network_rows * track.is_judged[h]
            if h + 1 == entry.hops or not intake.takes_rounds:
                moments, verdicts = moments + 1, verdicts + len(track.latest)
        drop_hops(intake)
        entry.last_change, entry.is_newly_foreign = changes.count, track.has_seen_foreign != was_foreign
        is_foreign |= entry.is_newly_foreign
    return moments, verdicts, is_foreign or changes.count > 0


@part
def _pool(probabilities: Floats2) -> None:
    """The first row becomes the product of all, so that a channel which cannot tell changes nothing."""
    pooled = probabilities[0]
    for k in range(len(pooled)):
        log = 0.0
        for c in range(len(probabilities)):
            log += math.log(max(probabilities[c, k], _LEAST_PROBABILITY))
        pooled[k] = log
    softmax(pooled, pooled)


@part
def _keep_possible(p: NDArray[np.float32], is_possible: NDArray[np.bool_]) -> None:
    """The probabilities, given that the class is a possible one. With nothing left, they tell nothing."""
    total = 1e-30
    for k in range(len(p)):
        p[k] = (p[k] + 1e-20) * is_possible[k]
        total += p[k]
    for k in range(len(p)):
        p[k] /= total


@part
def _judge(step: Step, track: Track, where: tuple[int, int], p: NDArray[np.float32], number: int) -> None:
    """The verdict on a hop and a row. It is the network's, but for what is certain without it."""
    (h, row), hops, hop, verdict, value = where, track.hops, track.intake.hop, -1, math.nan
    doubt, finding, standing = int(hops.doubts[h, row]), hops.findings[h, row], int(hops.standings[h, row])
    if doubt == Doubt.NONE.value:
        suspect(track.evidence, row, p, standing)
    if finding >= 0 and track.certain[finding] >= 0 and not track.adapter.has_clash:
        doubt = Doubt.NONE.value
        for k in range(len(p)):
            p[k] = k == track.certain[finding]
    if track.has_impossible and doubt == Doubt.NONE.value:
        _keep_possible(p, track.can_have[row])
    doubt = doubt_of(track.evidence, row, p, doubt, standing)
    shows_nothing = not track.of_parts and (doubt != Doubt.NONE.value or p[0] >= 0.5)
    if shows_nothing and doubt != Doubt.TOO_SHORT.value and is_frozen(track.lapses, row):
        doubt = Doubt.FROZEN.value
    tally, is_weighed = track.evidence.tallies[row], doubt == Doubt.NONE.value
    before = int(tally.active)
    if is_weighed:
        verdict = weigh(track.evidence, row, p, standing, (h, track.intake.times[h]), step.changes)
    is_measurable = is_weighed and not standing & Standing.STOPPED.value
    if is_review_due(track.reviews, row, before, int(tally.active), is_measurable):
        note_review(track.evidence, row, p, h, step.changes)
    if not track.of_parts and (
        is_weighed or not is_normal_doubt(track.lapses, track.absences, row, doubt, standing)
    ):
        weigh_lapse(track.lapses, row, doubt, (h, track.intake.times[h]), step.changes)
    track.intake.coverage.samples[row, doubt] += hop
    track.has_seen_foreign |= doubt == Doubt.FOREIGN.value and not track.is_beside
    if len(hops.expected) and doubt != Doubt.FOREIGN.value:
        value = (hops.expected[(h + 1) * hop - 1, row] - track.adapter.offsets[row]) / track.adapter.scales[
            row
        ]
    step.classes[number] = track.latest[row] = verdict
    step.confidences[number] = p[verdict] if verdict >= 0 else 0.0
    step.reconstructed[number] = value if math.isfinite(value) else math.nan
