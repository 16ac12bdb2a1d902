"""Which columns of labelled runs are signals, and those signals as one block for each take."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...stream.block import RATE_TOLERANCE, Block
from ...stream.channels.naming import key_of, plain_name
from ...stream.errors import InputError
from ...stream.readers.detect import choose
from ...stream.readers.recording import Channel, Unreadable
from ...stream.readers.tables.stamps import time_rank
from .takes import LABEL_HEADINGS, RUN_HEADINGS, Take

MAX_CHANNELS = 64
_LEAST_CHANGES = 4  # in one take; a setting changes less often
_MOST_GAPS = 10  # rows of gap for each row of samples


@dataclass(frozen=True)
class Signals:
    """The channels of a model, as its first run spells them. No `dt` is any rate."""

    channels: tuple[str, ...]
    units: tuple[str, ...]
    dt: float | None


def find_signals(takes: dict[str, Take], channels: Sequence[Channel], globs: Sequence[str] | None) -> Signals:
    """Those that `globs` match, or else those that move as signals do; of several rates, the fastest."""
    first = next(iter(takes))
    try:
        chosen = set(map(plain_name, choose(channels, globs)))
    except Unreadable as error:
        raise InputError(f"{first}: {error}") from None
    if not globs:
        chosen = {name for name in chosen if any(_is_signal(name, take) for take in takes.values())}
    if not chosen:
        raise InputError(f"{first}: no column moves as a signal does; name the signals with --channels")
    fastest = [
        min(dts)
        for take in takes.values()
        if (dts := [b.dt for b in take.blocks if not chosen.isdisjoint(map(plain_name, b.channels))])
    ]
    dt = Counter(fastest).most_common(1)[0][0]
    found: dict[str, list[tuple[str, str]]] = {}
    for block in (block for take in takes.values() for block in take.blocks if _at_rate(block, dt)):
        for name, unit in zip(block.channels, _units(block), strict=True):
            if plain_name(name) in chosen:
                found.setdefault(plain_name(name), []).append((name, unit))
    if len(found) > MAX_CHANNELS:
        raise InputError(f"{first}: {len(found)} signals; choose at most {MAX_CHANNELS} with --channels")
    names, units = zip(
        *(Counter(spellings).most_common(1)[0][0] for spellings in found.values()), strict=True
    )
    return Signals(names, units, dt)


def _is_signal(name: str, take: Take) -> bool:
    """Not a label, a counter or a clock, nor a setting, which changes seldom or only between cycles."""
    key = key_of(name)
    if any(p.fullmatch(key) for p in (*LABEL_HEADINGS, *RUN_HEADINGS)) or time_rank(name) == 0:
        return False
    breaks = np.array([*take.seams, *(time for time, _ in take.labels)])
    for block in take.blocks:
        if name in (names := list(map(plain_name, block.channels))):
            values = block.data[:, names.index(name)]
            rows = np.flatnonzero(np.isfinite(values))
            steps = np.diff(values[rows])[~np.isin(rows[1:], np.round((breaks - block.t0) / block.dt))]
            if np.count_nonzero(steps) >= _LEAST_CHANGES and steps.min() < 0 < steps.max():
                return True
    return False


def _at_rate(block: Block, dt: float) -> bool:
    return abs(block.dt / dt - 1) <= RATE_TOLERANCE


def _units(block: Block) -> tuple[str, ...]:
    return block.units or ("",) * len(block.channels)


def signal_block(name: str, take: Take, signals: Signals, faster_too: bool = False) -> Block:
    """The take's signals from time 0, gaps as NaN; or an InputError that says how the take differs."""
    wanted = list(map(plain_name, signals.channels))
    blocks = [block for block in take.blocks if wanted[0] in map(plain_name, block.channels)]
    first = blocks[0] if blocks else take.blocks[0]
    own = list(map(plain_name, first.channels))
    for channel, key, unit in zip(signals.channels, wanted, signals.units, strict=True):
        if key not in own:
            raise InputError(
                f"{name}: it lacks the channel {channel!r}; it has {', '.join(first.channels[:20])}"
            )
        if own.count(key) > 1:
            raise InputError(f"{name}: two columns could be {channel!r}; rename one")
        if (found := _units(first)[own.index(key)]) and unit and found.casefold() != unit.casefold():
            raise InputError(f"{name}: {key} is in {found}, where {unit} is expected")
    if signals.dt and not (_at_rate(first, signals.dt) or (faster_too and first.dt < signals.dt)):
        raise InputError(
            f"{name}: sampled at {1 / first.dt:.4g} Hz, where {1 / signals.dt:.4g} Hz is expected"
        )
    data = _joined(name, blocks, [own.index(key) for key in wanted])
    if (empty := np.isnan(data).all(axis=0)).any():
        raise InputError(f"{name}: the channel {signals.channels[empty.argmax()]!r} has no samples")
    return Block(first.source, 0.0, first.dt, signals.channels, data, signals.units)


def _joined(name: str, blocks: list[Block], columns: list[int]) -> NDArray[np.float32]:
    starts = [round(block.t0 / block.dt) for block in blocks]
    rows = starts[-1] + blocks[-1].rows
    if rows > _MOST_GAPS * sum(block.rows for block in blocks):
        raise InputError(f"{name}: it is mostly gaps; if it holds several runs, name their column with --run")
    data = np.full((rows, len(columns)), np.nan, np.float32)
    for start, block in zip(starts, blocks, strict=True):
        data[start : start + block.rows] = block.data[:, columns]
    data[~np.isfinite(data)] = np.nan
    return data
