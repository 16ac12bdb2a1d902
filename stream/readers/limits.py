"""What the readers refuse. A twenty-hour G3X log is 28 MB, 101 columns and 7 million cells."""

from .recording import Unreadable

MAX_BYTES = 512 << 20  # of a file, and again of what it unpacks to
MAX_COLUMNS = 4096  # a flight data recorder has up to about 2,500 parameters
MAX_CELLS = 100_000_000  # rows × columns, empty cells included
HEAD_ROWS = 200  # the header must lie within these, not counting empty rows

MAX_MISSING_ROWS = 4  # so many in a row become NaN; more are a gap

# Times this far apart, with no unit, are as likely milliseconds (100 Hz) as seconds.
UNLABELLED_STEP_S = 10


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise Unreadable(f"larger than the limit of {MAX_BYTES >> 20} MiB (unpacked); split it")


def check_size(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise Unreadable(f"it has {columns} columns; the limit is {MAX_COLUMNS}")
    check_cells(rows * columns)


def check_cells(cells: int) -> None:
    if cells > MAX_CELLS:
        raise Unreadable(f"more than the limit of {MAX_CELLS:,} cells; split it")
