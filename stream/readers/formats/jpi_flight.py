"""What a JPI download and its export have in common: the channels, and the marks that change the rate."""

import re
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ..recording import Channel, Group
from ..tables.clock import Times
from ..tables.rate_changes import thinned

# Stand-ins for the units that each download or flight states for itself.
ENGINE_DEGREES, AIR_DEGREES, FUEL, FLOW = "engine degrees", "air degrees", "fuel", "flow"

_MONITORED = re.compile(r"[LR]?(?:[ECT]\d|TIT\d?|MAP|RPM|FF|FP|OILP|OILT|CDT|IAT)", re.IGNORECASE)


@dataclass(frozen=True)
class JpiSensor:
    """`right_slot` is that of a twin's right engine. `flag` is its bit among a flight's flags, if known."""

    name: str
    slot: int
    right_slot: int | None = None
    unit: str = ""
    in_tenths: bool = False
    flag: int | None = None
    start: int = 240


_ENGINE = (
    *(JpiSensor(f"E{i + 1}", i, 24 + i, ENGINE_DEGREES, flag=2 + i) for i in range(6)),
    *(JpiSensor(f"C{i + 1}", 8 + i, 32 + i, ENGINE_DEGREES, flag=11 + i) for i in range(6)),
    *(JpiSensor(f"T{i + 1}", 6 + i, 30 + i, ENGINE_DEGREES, flag=21 + i) for i in range(2)),
    JpiSensor("CLD", 14, 38),
    JpiSensor("CDT", 18, None, ENGINE_DEGREES),
    JpiSensor("IAT", 19, None, ENGINE_DEGREES),
    JpiSensor("MAP", 40, 88, "inHg", in_tenths=True, flag=30),
    JpiSensor("RPM", 41, 43, "rpm", flag=26),
    JpiSensor("FF", 23, 47, FLOW, in_tenths=True, flag=27),
    JpiSensor("FP", 69, 93, "psi", in_tenths=True),
    JpiSensor("OILP", 17, 94, "psi", flag=29),
    JpiSensor("OILT", 15, 39, ENGINE_DEGREES, flag=20),
    JpiSensor("USD", 22, 46, FUEL, in_tenths=True),
)
_AIRCRAFT = (
    JpiSensor("OAT", 21, unit=AIR_DEGREES, flag=25),
    JpiSensor("BAT", 20, unit="V", in_tenths=True),
    JpiSensor("BAT2", 65, unit="V", in_tenths=True),
    JpiSensor("AMP", 64, unit="A"),
    JpiSensor("AMP2", 66, unit="A"),
    JpiSensor("RFL", 67, unit=FUEL, in_tenths=True),
    JpiSensor("LFL", 68, unit=FUEL, in_tenths=True),
    JpiSensor("LAUX", 71, unit=FUEL, in_tenths=True),
    JpiSensor("RAUX", 84, unit=FUEL, in_tenths=True),
    JpiSensor("HRS", 78, unit="h", in_tenths=True),
    JpiSensor("SPD", 85, unit="kt"),
    JpiSensor("ALT", 83, unit="ft"),
)
_TWIN_ENGINE = (*_ENGINE, JpiSensor("HP", 70, 89, "%"))

SINGLE = (*_ENGINE, JpiSensor("HP", 30, unit="%", start=0), *_AIRCRAFT)
TWIN = (
    *(replace(each, name=f"L{each.name}") for each in _TWIN_ENGINE),
    *(replace(each, name=f"R{each.name}", slot=each.right_slot) for each in _TWIN_ENGINE if each.right_slot),
    *_AIRCRAFT,
)


def is_monitored(name: str) -> bool:
    """Whether it is an engine's sensor, and not worked out from others, a tank, a counter or a position."""
    return bool(_MONITORED.fullmatch(name))


def is_between_marks(opens: NDArray[np.bool_], closes: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """For each row, whether the latest mark so far is one that opens. The next row then comes in 1 s."""
    return opens[np.maximum.accumulate(np.where(opens | closes, np.arange(len(opens)), 0))]


def at_interval(
    interval: float,
    times: Times,
    channels: tuple[Channel, ...],
    data: NDArray[np.float32],
    rows: NDArray[np.intp],
) -> tuple[Group, tuple[str, ...]]:
    """The flight with one row for each `interval`, and a note if that leaves any out."""
    kept, ticks = thinned(times, interval)
    left_out = np.delete(data, kept, axis=0)
    note = f"Rows come faster between marks; {len(left_out)} are left out, to keep one every {interval:g} s."
    group = Group.on_rows(interval, ticks, channels, data[kept], rows[kept])
    return replace(group, left_out=left_out), (note,) if len(left_out) else ()
