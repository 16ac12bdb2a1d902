"""One step: every waiting track of a model goes through conditioner, ring, backend and evidence.

That takes five compiled calls, however many tracks there are, and none of them holds the GIL.
"""

import math
from collections.abc import Sequence
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from ...kernels.jit import kernel, part
from ...kernels.simd import copy
from ...kernels.structs import Floats2, Ints1, Record, Struct, address_of
from ..backends.protocol import Backend
from ..conditioners.protocol import Doubt
from .intake import drop_hops, take_hops
from .rules import Changes, doubt_of, watch_absences, weigh
from .speeds import speed_at
from .track import Track

_LEAST_PROBABILITY = 1e-4  # so that no channel of a pooled model has a veto


class _Entry(Record):
    """A track's part in the step."""

    has_more: bool  # samples that wait for another step
    hops: int  # the rest means nothing without any
    is_newly_foreign: bool
    first_change: int
    last_change: int
    first_probability: int  # the row


class Step(Struct):
    """The table of the tracks that are stepped together, and of their windows. It serves step after step."""

    tracks: Annotated[NDArray, Track, 1]
    conditioners: Ints1
    entries: Annotated[NDArray, _Entry, 1]
    handles: Ints1  # this and the next are of each window
    ends: Ints1
    probabilities: Floats2  # the windows' network rows, and a spare one at the end
    changes: Changes

    def __init__(self, backend: Backend) -> None:
        self._backend, self._room = backend, (0, 0)
        self.tracks = np.zeros(0, np.int64)

    def run(self, tracks: Sequence[Track]) -> list[tuple]:
        """Gives each track's entry, as a tuple."""
        count = len(tracks)
        if count > len(self.tracks):
            self.tracks, self.conditioners = np.zeros((2, 2 * count), np.int64)
            self.entries = _Entry.zeros(2 * count)
        self.tracks[:count] = [track.address for track in tracks]
        hops, channel_hops = _take(self, count)
        if hops:
            if hops > self._room[0] or channel_hops > self._room[1]:
                self._make_room(max(2 * hops, self._room[0]), max(2 * channel_hops, self._room[1]))
            conditioners = [track.conditioner for track in tracks]
            conditioners[0].condition_each(conditioners, self.conditioners[:count])
            windows, rows = _fill_rings(self, count)
            if windows:
                self._backend.run(self.handles[:windows], self.ends[:windows], self.probabilities[:rows])
            _weigh(self, count)
        return self.entries[:count].tolist()

    def _make_room(self, hops: int, channel_hops: int) -> None:
        self._room, (self.handles, self.ends) = (hops, channel_hops), np.zeros((2, hops), np.int64)
        self.probabilities = np.zeros((channel_hops + 1, self._backend.classes), np.float32)
        self.changes = Changes(3 * channel_hops)  # in a hop, a channel may be lost, regained and diagnosed


@kernel
def _take(step: Step, count: int) -> tuple[int, int]:
    """Stage each track's next hops. Counts them, and the same times their channels."""
    all_hops = channel_hops = 0
    for i in range(count):
        track, entry = step.tracks[i], step.entries[i]
        intake, hops, hop = track.intake, track.hops, track.intake.hop
        take_hops(intake)
        entry.hops, entry.has_more = hops.count, intake.first < intake.last
        step.conditioners[i] = address_of(track.conditioner)
        all_hops, channel_hops = all_hops + hops.count, channel_hops + hops.count * hops.samples.shape[1]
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
def _fill_rings(step: Step, count: int) -> tuple[int, int]:
    """List the windows that have a verdict row beyond doubt. Counts them, and their network rows."""
    windows = rows = 0
    for i in range(count):
        track = step.tracks[i]
        hops, hop = track.hops, track.intake.hop
        _complete_ring(track)
        step.entries[i].first_probability = rows
        for h in range(hops.count):
            track.unbroken_rows += hop
            track.ring_counter[0] += hop
            track.is_judged[h] = False
            for row in range(hops.doubts.shape[1]):
                if track.has_clash or track.unbroken_rows < track.warmup:
                    hops.doubts[h, row] = Doubt.FOREIGN.value if track.has_clash else Doubt.TOO_SHORT.value
                track.is_judged[h] |= hops.doubts[h, row] == Doubt.NONE.value
            if track.is_judged[h]:
                step.handles[windows], step.ends[windows] = track.handle, track.ring_counter[0]
                windows, rows = windows + 1, rows + track.network_rows
    return windows, rows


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
def _weigh(step: Step, count: int) -> None:
    changes, probabilities = step.changes, step.probabilities
    changes.count = 0
    for i in range(count):
        track, entry = step.tracks[i], step.entries[i]
        intake, hop, at, had_seen_foreign = (
            track.intake,
            track.intake.hop,
            entry.first_probability,
            track.has_seen_foreign,
        )
        entry.first_change = changes.count
        for h in range(entry.hops):
            watch_absences(
                track.absences, track.hops.samples[h * hop : (h + 1) * hop], (h, intake.times[h]), changes
            )
        for h in range(entry.hops):
            if track.is_judged[h] and track.is_pooled:
                _pool(probabilities[at : at + track.network_rows])
            for row in range(len(track.latest)):
                _judge(
                    track,
                    h,
                    row,
                    probabilities[at + row if track.is_judged[h] else len(probabilities) - 1],
                    changes,
                )
            at += track.network_rows * track.is_judged[h]
        drop_hops(intake)
        entry.last_change, entry.is_newly_foreign = changes.count, track.has_seen_foreign != had_seen_foreign


@part
def _pool(probabilities: Floats2) -> None:
    """The first row becomes the product of all, so that a channel which cannot tell changes nothing."""
    pooled, top, total = probabilities[0], -math.inf, 0.0
    for k in range(len(pooled)):
        log = 0.0
        for c in range(len(probabilities)):
            log += math.log(max(probabilities[c, k], _LEAST_PROBABILITY))
        pooled[k], top = log, max(top, log)
    for k in range(len(pooled)):
        pooled[k] = math.exp(pooled[k] - top)
        total += pooled[k]
    for k in range(len(pooled)):
        pooled[k] /= total


@part
def _judge(track: Track, h: int, row: int, p: NDArray[np.float32], changes: Changes) -> None:
    """One verdict. It is the network's, but for what is certain without it."""
    hops, hop, verdict = track.hops, track.intake.hop, -1
    doubt, finding, standing = int(hops.doubts[h, row]), hops.findings[h, row], int(hops.standings[h, row])
    if finding >= 0 and track.certain[finding] >= 0 and not track.has_clash:
        doubt = Doubt.NONE.value
        for k in range(len(p)):
            p[k] = k == track.certain[finding]
    doubt = doubt_of(track.evidence, row, p, doubt, standing)
    if doubt == Doubt.NONE.value:
        verdict = weigh(track.evidence, row, p, standing, (h, track.intake.times[h]), changes)
    track.intake.coverage.samples[row, doubt] += hop
    track.has_seen_foreign |= doubt == Doubt.FOREIGN.value
    track.classes[h, row] = track.latest[row] = verdict
    track.confidences[h, row] = p[verdict] if verdict >= 0 else 0.0
    if len(hops.expected):
        value = (hops.expected[(h + 1) * hop - 1, row] - track.adapter.offsets[row]) / track.adapter.scales[
            row
        ]
        track.reconstructed[h, row] = (
            value if math.isfinite(value) and doubt != Doubt.FOREIGN.value else math.nan
        )
