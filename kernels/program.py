"""The arrays that layers.py runs, as they grow: where each line lies, and which are kept between windows."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from . import layers
from .inputs import Part, Places
from .simd import RAMP
from .structs import Record
from .target import CACHE_LINE, aligned_zeros, whole_vectors
from .tile import SOURCES, Strip

MAX_KEPT_BYTES = 640 << 10  # for a full group; with its ring, a source of one group stays within 2 MB
# A column comes round again after up to `spacing` hops. Beyond this many it has mostly left the window.
_MAX_SPACING = 8
_MAX_BYTES = 8 << 30


@dataclass(frozen=True, eq=False)
class Line:
    """An activation. `places`, height × channels, are offsets within one row of a column.

    The `sliding` columns depend only on their place in the stream, and are `spacing` strides apart.
    `step` is the step that makes the line, once there is one.
    """

    places: Places
    columns: int
    sliding: range = range(0)
    spacing: int = 1
    step: int = -1

    @property
    def size(self) -> int:
        return whole_vectors(int(self.places.max()) + 1)

    @property
    def slots(self) -> int:
        """A window's sliding columns, in each of the phases that it can have."""
        return len(self.sliding) * self.spacing

    def swept(self, places: Places, columns: int, kernel: int, stride: int, padding: int = 0) -> "Line":
        """The line whose column j reads `kernel` columns of this one, from j · stride − padding on."""
        first = -(-(self.sliding.start + padding) // stride)
        last = (self.sliding.stop + padding - kernel) // stride + 1
        return Line(places, columns, range(first, last), self.spacing * stride)


class Program:
    """The float array starts with `inputs` floats, the encoder's output. A line has room for `rows` rows."""

    def __init__(self, inputs: int, rows: int) -> None:
        self.rows = rows
        self.steps: list[dict[str, int]] = []
        self.strips: list[dict[str, int]] = []
        self.offsets: list[Places] = []  # of each step's columns, but for those that are kept
        self.kept = self.tags = 0  # floats for each row, and slots, in a group's memory
        self.entries = 0  # of the tables; the pixels of a convolution are listed after them
        self._constants: list[tuple[int, NDArray]] = []
        self._tables: list[Places] = []
        self._size = self._listed = 0
        self.reserve(inputs)

    def reserve(self, floats: int) -> int:
        start = self._size
        self._size += -(-floats // CACHE_LINE) * CACHE_LINE
        return start

    def constant(self, values: NDArray) -> int:
        start = self.reserve(values.size)
        self._constants.append((start, values))
        return start

    def table(self, entries: Places) -> int:
        self._tables.append(entries.ravel())
        self.entries += entries.size
        return self.entries - entries.size

    def keeps(self, line: Line) -> bool:
        fits = 4 * self.rows * (self.kept + line.slots * line.size) <= MAX_KEPT_BYTES
        return fits and len(line.sliding) > 1 and line.spacing <= _MAX_SPACING

    def given(self, part: Part) -> Line:
        line = Line(part.places, part.columns, range(part.columns if part.slides else 0))
        slots = self._slots(line) | {"size": part.column_stride} if part.wraps else {}
        offsets = part.column_stride * np.arange(part.columns)
        return self.add(layers.GIVEN, line, offsets, row_stride=part.row_stride, **slots)

    def add(self, kind: int, line: Line, offsets: Places | None = None, **fields: int) -> Line:
        """A step that makes `line`, with its columns at `offsets` or else wherever suits."""
        if offsets is None:
            if self.keeps(line):
                fields |= self._slots(line) | {"kept": self.kept}
                self.kept += line.slots * line.size
            # An odd number of cache lines spreads the columns over the cache.
            apart = (-(-self.rows * line.size // CACHE_LINE) | 1) * CACHE_LINE
            offsets = self.reserve(line.columns * apart) + apart * np.arange(line.columns)
        for read in (fields[key] for key in ("source", "start") if key in fields and "slots" not in fields):
            self.steps[read]["is_all_read"] = 1
        self.offsets.append(offsets)
        table = self.table(np.concatenate([offsets, offsets]))  # the second half will list the missing ones
        shape = {"columns": line.columns, "size": line.size, "row_stride": line.size}
        lists = {"listed": self._listed, "pitch": fields.get("unpooled", 0) * self.rows + RAMP}
        self.steps.append({"kind": kind, "table": table} | shape | lists | fields)
        self._listed += lists["pitch"] * (SOURCES + fields.get("kernel", 0))
        return replace(line, step=len(self.steps) - 1)

    def _slots(self, line: Line) -> dict[str, int]:
        self.tags += line.slots
        columns = {"first": line.sliding.start, "last": line.sliding.stop, "spacing": line.spacing}
        return columns | {"slots": line.slots, "tags": self.tags - line.slots}

    def runner(self, head: int, stride: int) -> layers.Runner:
        if 4 * self._size + 8 * (self.entries + self._listed) > _MAX_BYTES:
            raise ValueError("the network is too large")
        runner = layers.Runner()
        runner.head, runner.listed, runner.stride = head, self.entries, stride
        runner.floats = aligned_zeros(self._size)
        for start, values in self._constants:
            runner.floats[start : start + values.size].reshape(values.shape)[:] = values
        runner.tables = np.concatenate([*self._tables, np.zeros(self._listed, np.int64)], dtype=np.int64)
        runner.steps, runner.strips = _records(self.steps, layers.Layer), _records(self.strips, Strip)
        return runner


def _records(rows: list[dict[str, int]], kind: type[Record]) -> NDArray:
    return np.array([tuple(row.get(name, 0) for name in kind.FIELDS) for row in rows], kind.DTYPE)
