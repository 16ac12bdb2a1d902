"""What the readers refuse. A twenty-hour G3X log is 28 MB, 101 columns and 7 million cells."""

MAX_BYTES = 512 << 20  # of a file, and again of what it unpacks to
MAX_COLUMNS = 4096  # a flight data recorder has up to about 2,500 parameters
MAX_CELLS = 100_000_000  # rows × columns, empty cells included
HEAD_ROWS = 200  # the header must lie within these, not counting empty rows

MAX_MISSING_ROWS = 4  # so many in a row become NaN; more are a gap

# Times this far apart, with no unit, are as likely milliseconds (100 Hz) as seconds.
UNLABELLED_STEP_S = 10
