"""The public Garmin flights that `generic` learns from and is scored on, split by whole flight.

docs/models.md credits them. The notes on faults are model-labelled, without maintenance records.
"""

from dataclasses import dataclass, replace
from pathlib import Path

from ..stream.block import Block
from ..stream.errors import InputError
from ..stream.readers.detect import read_log

_EGT6, _OIL = "EGT6 (deg F)", "Oil Temp (deg F)"


@dataclass(frozen=True)
class Flight:
    """`suspect` channels look faulty at some time in the flight, so they are left out of it."""

    name: str
    split: str
    suspect: tuple[str, ...] = ()


FLIGHTS = (
    Flight("log_20230731_101700", "train"),
    Flight("log_20230731_112125", "train"),
    Flight("log_20230808_185231", "train"),
    Flight("log_20230808_195211", "train"),
    Flight("log_20240405_100802", "train", (_EGT6,)),
    Flight("log_20240429_154933", "train", (_EGT6, _OIL)),
    Flight("log_20240429_172002", "train", (_OIL,)),
    Flight("log_20240617_100232", "train", (_OIL,)),
    Flight("log_20240618_100033", "train", (_OIL,)),
    Flight("log_20240629_100104", "train", (_OIL,)),
    Flight("log_210623_141501", "train"),
    Flight("log_220417_125002", "train"),
    Flight("log_20230811_100631", "validation"),
    Flight("log_20240428_111157", "validation", (_EGT6,)),
    Flight("log_20240625_101433", "validation", (_OIL,)),
    Flight("log_220417_135002", "validation"),
    Flight("log_20230830_185701", "test"),
    Flight("log_20240314_102156", "test", (_EGT6,)),
    Flight("log_20240314_123311", "test", (_EGT6, "CHT6 (deg F)")),
    Flight("log_20240322_101902", "test", (_EGT6, "CHT6 (deg F)")),
    Flight("log_20240322_111548", "test"),
    Flight("log_20240610_103539", "test"),
    Flight("log_20240618_112332", "test", (_OIL,)),
    Flight("log_20240705_100916", "test", (_OIL,)),
    Flight("log_220825_142831", "test"),
)


def healthy_flights(folder: Path, split: str) -> list[Block]:
    """The longest unbroken stretch of each flight of the split, found by name under `folder`."""
    blocks = []
    for flight in (flight for flight in FLIGHTS if flight.split == split):
        path = next(folder.rglob(f"{flight.name}.csv*"), None)
        if path is None:
            raise InputError(f"{folder}: holds no {flight.name}.csv; docs/models.md lists the flights")
        block = max(read_log(path).blocks, key=lambda block: block.rows)
        kept = [c for c, name in enumerate(block.channels) if name not in flight.suspect]
        channels = tuple(block.channels[c] for c in kept)
        blocks.append(replace(block, channels=channels, data=block.data[:, kept], units=None))
    return blocks
