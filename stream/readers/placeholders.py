"""The values that a recorder writes while it has no reading, made missing data.

Only values before a channel's first real reading can be placeholders. Once a probe has worked, an impossible
value is its failure, and is left for the monitor to report. So a log gives the same samples whether it is
read whole or row by row.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..channels.abbreviations import has_engine
from ..channels.layout import layout_as_written
from ..channels.naming import key_of
from ..channels.quantities import TEMPERATURES, Quantity
from ..channels.units import Conversion, conversion

_COLDEST = -150.0  # on any scale
# In °F, which gives the highest numbers. Aluminium melts at 1,220 and steel at 2,700.
_HOTTEST = {Quantity.GAS_TEMPERATURE: 3000, Quantity.HEAD_TEMPERATURE: 1100, Quantity.OIL_TEMPERATURE: 1000}
# An open thermocouple input floats up to some 2,000 °F. No exhaust is that hot and so far above its siblings.
_FLOATING_EXHAUST, _ABOVE_SIBLINGS = 1900, 1000
_SLIDING = 0.75  # of the last impossible value; a probe that comes on line jumps further than that
_ABSOLUTE_ZERO = (-273.1, -273.15, -273.2, -459.6, -459.67, -459.7)
_NO_PROBE = (-2040, -9999, -32768)
_ROWS_AT_ONCE = 4096


@dataclass
class Probe:
    """`count` placeholders have been seen so far, of which `first` was the first and `last` the last."""

    low: float = -math.inf
    high: float = math.inf
    markers: tuple[float, ...] = ()
    from_fahrenheit: Conversion = Conversion()  # noqa: RUF009 (it is frozen)
    siblings: tuple[int, ...] = ()
    count: int = 0
    first: float = math.nan
    last: float = math.nan
    has_read: bool = False
    floats: bool = False

    def in_own_unit(self, fahrenheit: float) -> float:
        return self.from_fahrenheit.scale * fahrenheit + self.from_fahrenheit.offset


class Placeholders:
    """For columns that stand for these `names`, in these `units`."""

    def __init__(self, names: Sequence[str], units: Sequence[str]) -> None:
        layout = layout_as_written(names)
        is_engine = has_engine(names)  # without one, C1 and E1 may be anything
        self.probes = [
            _probe(name, unit, quantity if is_engine or len(name) > 2 else Quantity.UNKNOWN)
            for name, unit, quantity in zip(names, units, layout.quantities, strict=True)
        ]
        for c, (probe, family) in enumerate(zip(self.probes, layout.family, strict=True)):
            if layout.quantities[c] == Quantity.GAS_TEMPERATURE and family >= 0:
                kin = (k for k, f in enumerate(layout.family) if f == family and k != c)
                probe.siblings = tuple(k for k in kin if layout.engines[k] == layout.engines[c])

    def blanked(self, data: NDArray[np.float32]) -> NDArray[np.float32]:
        """The next rows, with NaN for their placeholders. They are copied only if they have any."""
        ends = [self._placeholder_rows(probe, data, c) for c, probe in enumerate(self.probes)]
        if any(ends):
            data = data.copy()
            for c, end in enumerate(ends):
                data[:end, c] = np.nan
        return data

    def _placeholder_rows(self, probe: Probe, data: NDArray[np.float32], c: int) -> int:
        """The number of rows up to the column's last placeholder."""
        end = 0
        for start in range(0, len(data), _ROWS_AT_ONCE):
            if probe.has_read:
                break
            rows = start + np.flatnonzero(~np.isnan(data[start : start + _ROWS_AT_ONCE, c]))
            if len(rows) and (count := _count_placeholders(probe, data, rows, c)):
                end = int(rows[count - 1]) + 1
        return end


def _count_placeholders(probe: Probe, data: NDArray[np.float32], rows: NDArray[np.intp], c: int) -> int:
    values = data[rows, c]
    if not probe.count:
        others = [value for value in data[rows[0], list(probe.siblings)] if probe.low <= value <= probe.high]
        if len(others) > 1:
            usual = sorted(others)[(len(others) - 1) // 2] + _ABOVE_SIBLINGS * probe.from_fahrenheit.scale
            probe.high = min(probe.high, max(probe.in_own_unit(_FLOATING_EXHAUST), usual))
    is_real = (
        (probe.low <= values) & (values <= probe.high) & ~np.isin(values, np.array(probe.markers, np.float32))
    )
    count = int(is_real.argmax()) if is_real.any() else len(values)
    if count:
        probe.last = float(values[count - 1])
    if count < len(values) and not probe.floats:
        probe.floats = probe.last > probe.high and values[count] > _SLIDING * probe.last
        probe.has_read = not probe.floats
    count = len(values) if probe.floats else count
    probe.first = probe.first if probe.count else float(values[0])
    probe.count += count
    return count


def _probe(name: str, unit: str, quantity: Quantity) -> Probe:
    """A column that is not known to be a temperature or an engine's sensor may take any value."""
    probe, key = Probe(), key_of(name)
    if quantity in TEMPERATURES:
        try:
            probe.from_fahrenheit = conversion("degF", unit or "degF")
        except ValueError:  # in millivolts or counts, no value is too high
            return Probe(markers=_NO_PROBE)
        probe.low, probe.high = _COLDEST, probe.in_own_unit(_HOTTEST[quantity])
    elif re.search(r"temp|thermocouple|\b(?:oat|iat|cdt)\b", key):
        probe.markers = (*_ABSOLUTE_ZERO, *_NO_PROBE)
    elif quantity != Quantity.UNKNOWN:
        probe.markers = _NO_PROBE
    elif "oil level" in key:
        probe.markers = (0,)
    else:
        probe.has_read = True
    return probe
