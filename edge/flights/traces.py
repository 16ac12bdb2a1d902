"""A flight's samples, packed for a page. They are thinned only if they would not fit."""

import zlib
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ...stream.block import Block
from ...stream.thinning import Envelope

_FEWEST_POINTS, _MOST_POINTS = 64, 300_000  # of one channel; more would slow a browser
_MINOR = 8  # a minor channel gets this many times fewer points
_PAUSE = 1.5  # in steps between samples


@dataclass(frozen=True, eq=False)
class Samples:
    """Channels that share their times. `values` are rows × channels, and a NaN is a gap.

    Those that are minor give way to the others when there is too little room.
    """

    names: tuple[str, ...]
    times: NDArray[np.float64]
    values: NDArray[np.float32]
    is_thinned: bool = False
    is_minor: bool = False


@dataclass(frozen=True, eq=False)
class PackedSamples:
    """`Samples` as zlib streams of the steps from row to row, which are small where readings change slowly.

    The steps of the times are in microseconds, as float64. Those of a column are of its float32s' bits.
    """

    names: tuple[str, ...]
    times: bytes
    columns: tuple[bytes, ...]
    is_thinned: bool
    is_minor: bool

    @classmethod
    def of(cls, samples: Samples) -> "PackedSamples":
        times = np.diff(np.round(samples.times * 1e6), prepend=0).astype("<f8")
        bits = np.ascontiguousarray(samples.values.T, "<f4").view("<i4")
        columns = tuple(zlib.compress(np.diff(own, prepend=np.int32(0)).tobytes(), 4) for own in bits)
        return cls(
            samples.names, zlib.compress(times.tobytes()), columns, samples.is_thinned, samples.is_minor
        )

    def unpacked(self) -> Samples:
        times = np.frombuffer(zlib.decompress(self.times), "<f8").cumsum() / 1e6
        bits = [np.frombuffer(zlib.decompress(own), "<i4").cumsum(dtype="<i4") for own in self.columns]
        return Samples(self.names, times, np.column_stack(bits).view("<f4"), self.is_thinned, self.is_minor)


def size_of(traces: Sequence[PackedSamples]) -> int:
    return sum(len(own.times) + sum(map(len, own.columns)) for own in traces)


def samples_of(blocks: Sequence[Block], major: Collection[str]) -> list[Samples]:
    """Each channel once, with a row of NaN wherever its blocks leave a gap."""
    homes, together = defaultdict[str, list[Block]](list), defaultdict[tuple, list[str]](list)
    for block in blocks:
        for name in block.channels:
            homes[name].append(block)
    for name, own in homes.items():
        together[tuple(own), name in major].append(name)
    return [
        replace(_joined(own, names), is_minor=not is_major) for (own, is_major), names in together.items()
    ]


def _joined(blocks: Sequence[Block], names: Sequence[str]) -> Samples:
    times, values = [], []
    for block, after in zip(blocks, (*blocks[1:], None), strict=True):
        columns = {name: c for c, name in enumerate(block.channels)}
        times.append(block.t0 + np.arange(block.rows) * block.dt)
        values.append(block.data[:, [columns[name] for name in names]])
        if after and after.t0 - block.end_s > (_PAUSE - 1) * block.dt:
            times.append(np.array([block.end_s]))
            values.append(np.full((1, len(names)), np.nan, np.float32))
    rows = np.concatenate(values, dtype=np.float32)
    rows[np.isinf(rows)] = np.nan
    return Samples(tuple(names), np.maximum.accumulate(np.concatenate(times)), rows)


def packed(
    groups: Sequence[Samples], most_bytes: float, moments_s: Sequence[float] = ()
) -> tuple[PackedSamples, ...]:
    """The longest are thinned first, to their extremes, but every sample near the `moments_s` is kept."""
    shares = [1 / _MINOR if own.is_minor else 1 for own in groups]
    channels = sum(share * len(own.names) for own, share in zip(groups, shares, strict=True))
    longest = max(len(own.times) / share for own, share in zip(groups, shares, strict=True))
    points = min(longest, 4 * most_bytes / channels)  # few samples pack into under 2 bits
    while True:
        counts = (min(max(_FEWEST_POINTS, round(share * points)), _MOST_POINTS) for share in shares)
        traces = tuple(
            PackedSamples.of(_thinned(*pair, moments_s)) for pair in zip(groups, counts, strict=True)
        )
        if (size := size_of(traces)) <= most_bytes or points <= _FEWEST_POINTS:
            return traces
        points *= 0.8 * most_bytes / size


def _thinned(samples: Samples, points: int, moments_s: Sequence[float]) -> Samples:
    """A third of the points go to the moments."""
    times, values = samples.times, samples.values
    if len(times) <= points:
        return samples
    is_kept, reach = np.zeros(len(times), bool), points // (6 * max(1, len(moments_s)))
    for row in np.searchsorted(times, moments_s):
        is_kept[max(0, row - reach) : row + reach] = True
    width_s = max(times[-1] - times[0], 1e-6) / ((points - is_kept.sum()) // 2)
    pause_s, pieces = _PAUSE * float(np.median(np.diff(times[:1000]))), []
    for first, stop in pairwise((0, *np.flatnonzero(np.diff(is_kept)) + 1, len(times))):
        piece = times[first:stop], values[first:stop]
        pieces.append(
            piece if is_kept[first] else Envelope.of_samples(*piece).in_columns(width_s, pause_s).as_line()
        )
    times, values = (np.concatenate(part) for part in zip(*pieces, strict=True))
    return replace(samples, times=times, values=values, is_thinned=True)
