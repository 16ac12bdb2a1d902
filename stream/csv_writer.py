"""Blocks as a plain CSV file."""

import csv
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import TextIO

import numpy as np
from numpy.typing import NDArray

from .block import Block
from .channels.headings import as_heading
from .channels.naming import unit_of
from .overwriting import Output, begins, writing
from .readers.limits import UNLABELLED_STEP_S

_CELLS_AT_ONCE = 100_000
_SAME_TIME = 1e-3  # of the shortest step; two rates reach one time with different rounding errors

# A mark would get in the way of other programs that read the file.
CSV = Output("the CSV", begins(rb"time(?: \(s\))?,"), has_mark=False)


def write_csv(
    blocks: Block | Sequence[Block], path: str | Path, force: bool = False, with_units: bool = False
) -> None:
    """Write `time` in seconds, then the channels, whole or not at all.

    Each value has the fewest digits that read back as the same float32; NaN is an empty cell. Where
    rates differ, each channel is filled at its own times. A gap has no rows, and the clock starts again
    for a run. A file with other content
    is replaced only with `force`. `with_units` puts a row of units under the names, if those leave any out.
    """
    with writing(path, CSV, force) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        _write([blocks] if isinstance(blocks, Block) else blocks, file, with_units)


def _write(blocks: Sequence[Block], file: TextIO, with_units: bool) -> None:
    names = dict.fromkeys(name for block in blocks for name in block.channels)
    columns = {name: column for column, name in enumerate(names)}
    dt = min(block.dt for block in blocks)
    time = "time" if max(block.dt for block in blocks) < UNLABELLED_STEP_S else "time (s)"
    heading = csv.writer(file, lineterminator="\n")
    heading.writerow([time, *map(as_heading, names)])
    units = {name: unit for b in blocks for name, unit in zip(b.channels, b.units or (), strict=False)}
    if with_units and any(unit and not unit_of(name) for name, unit in units.items()):
        heading.writerow(["s", *(as_heading(units.get(name, "")) for name in names)])

    own_times = [block.t0 + np.arange(block.rows) * block.dt for block in blocks]
    times = np.sort(np.concatenate(own_times))
    times = times[np.diff(times, prepend=-np.inf) > _SAME_TIME * dt]
    own_rows = [np.searchsorted(times, own, "right") - 1 for own in own_times]
    origins = _run_starts(blocks)
    at_once = max(1, _CELLS_AT_ONCE // len(names))
    for start in range(0, len(times), at_once):
        part = times[start : start + at_once]
        data = np.full((len(part), len(names)), np.nan, np.float32)
        for block, rows in zip(blocks, own_rows, strict=True):
            own = slice(*np.searchsorted(rows, (start, start + at_once)))
            data[rows[own, None] - start, [columns[name] for name in block.channels]] = block.data[own]
        origin = origins[np.searchsorted(origins, part + _SAME_TIME * dt) - 1]
        _write_rows(part - np.where(np.isfinite(origin), origin, 0), data, file)


def _run_starts(blocks: Sequence[Block]) -> NDArray[np.float64]:
    """Minus infinity, and the times of the fastest blocks that follow a gap in which no time passed."""
    fastest = min(blocks, key=lambda block: block.dt)
    own = pairwise(block for block in blocks if block.channels == fastest.channels)
    return np.array([-np.inf, *(b.t0 for a, b in own if b.after_gap and abs(b.t0 - a.end_s) < b.dt / 2)])


def _write_rows(times: NDArray[np.float64], data: NDArray[np.float32], file: TextIO) -> None:
    cells = data.astype(str)
    cells[np.isnan(data)] = ""
    for time, row in zip(times.astype(float).tolist(), cells.tolist(), strict=True):
        file.write(f"{round(time, 9) + 0.0},{','.join(row)}\n")
