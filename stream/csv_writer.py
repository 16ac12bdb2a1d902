"""A block as a plain CSV file."""

import csv
from pathlib import Path
from typing import TextIO

import numpy as np

from .block import Block
from .errors import InputError
from .readers.limits import UNLABELLED_STEP_S
from .whole_file import written_whole

_CELLS_AT_ONCE = 100_000


def write_csv(block: Block, path: str | Path) -> None:
    """Write `time` in seconds, then the channels, whole or not at all.

    Each value has the fewest digits that read back as the same float32; NaN is an empty cell.
    """
    try:
        with written_whole(path) as partial:
            _write(block, partial)
    except OSError as error:
        raise InputError(f"{path}: cannot write the file ({error.strerror or error})") from None


def _write(block: Block, path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        time = "time" if block.dt < UNLABELLED_STEP_S else "time (s)"
        csv.writer(file, lineterminator="\n").writerow([time, *block.channels])
        for part in block.split(max(1, _CELLS_AT_ONCE // len(block.channels))):
            _write_rows(part, file)


def _write_rows(block: Block, file: TextIO) -> None:
    cells = block.data.astype(np.float32).astype(str)
    cells[np.isnan(block.data)] = ""
    for index, row in enumerate(cells.tolist()):
        file.write(f"{round(float(block.t0 + index * block.dt), 9)},{','.join(row)}\n")
