"""What the readers refuse. A twenty-hour G3X log is 28 MB, 101 columns and 7 million cells."""

from .recording import Unreadable

MAX_BYTES = 1 << 30  # of a file that is held whole, as a binary one is, and again of what it unpacks to
MAX_TEXT_BYTES = 16 << 30  # text is read a piece at a time
MAX_COLUMNS = 4096  # a flight data recorder has up to about 2,500 parameters
MAX_CELLS = 100_000_000  # rows × columns, empty cells included, of a workbook or what is decoded at once
MAX_TABLE_CELLS = 1_000_000_000  # of text, Parquet or an array: 30 hours of 8 channels at 1 kHz
HEAD_ROWS = 200  # the header must lie within these, not counting empty rows

MAX_MISSING_ROWS = 4  # so many in a row become NaN; more are a gap

# Times this far apart, with no unit, are as likely milliseconds (100 Hz) as seconds.
UNLABELLED_STEP_S = 10


def check_bytes(size: int) -> None:
    _check_bytes(size, MAX_BYTES)


def check_text(size: int) -> None:
    _check_bytes(size, MAX_TEXT_BYTES)


def _check_bytes(size: int, most: int) -> None:
    if size > most:
        raise Unreadable(f"larger than the limit of {most >> 20:,} MiB (unpacked); split it")


def check_size(rows: int, columns: int, most: int | None = None) -> None:
    if columns > MAX_COLUMNS:
        raise Unreadable(f"it has {columns} columns; the limit is {MAX_COLUMNS}")
    check_cells(rows * columns, most)


def check_cells(cells: int, most: int | None = None) -> None:
    if cells > (most := most or MAX_CELLS):
        raise Unreadable(f"more than the limit of {most:,} cells; split it")
