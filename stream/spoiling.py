"""A recorded flight with a sensor fault put into one of its channels."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from .block import Block
from .channels.naming import key_of, unit_of
from .csv_writer import CSV, write_csv
from .errors import InputError
from .injection import FAULTS, flight_range, inject
from .log import Log
from .overwriting import require_writable
from .readers.detect import listed, read_log

_MAX_GAP_ROWS = 20_000_000  # a fault is worked out through the gaps too; this is two days at 100 Hz


@dataclass(frozen=True, eq=False)
class Spoiled:
    """`onset_s` is the time of the first sample under the fault. `largest` is the largest change made."""

    log: Log
    channel: str
    onset_s: float
    changed: int
    largest: float


def spoil_file(
    path: str | Path,
    out: str | Path,
    fault: str,
    channel: str,
    onset_s: float,
    severity: float = 0.5,
    seed: int = 0,
    force: bool = False,
    flight: int | None = None,
) -> Spoiled:
    """Write a log's monitored channels and the spoiled one as plain CSV, its time starting at 0."""
    _check(fault, severity, seed)
    require_writable(out, CSV, [path], force=force)
    log = read_log(path, ["*"], flight)
    spoiled = spoil(log, fault, channel, onset_s, severity, seed)
    kept = spoiled.log.without(set(log.channels) - {*log.monitored, spoiled.channel}).blocks
    start = kept[0].t0
    blocks = tuple(replace(block, t0=round(block.t0 - start, 9)) for block in kept)
    write_csv(blocks, out, force)
    written = Log(Path(out), "csv", blocks)
    written = replace(written, monitored=written.channels)
    return replace(spoiled, log=written, onset_s=round(spoiled.onset_s - start, 9))


def spoil(
    log: Log, fault: str, channel: str, onset_s: float, severity: float = 0.5, seed: int = 0
) -> Spoiled:
    """A copy of `log` with the fault from `onset_s` to the end, sized by the channel's whole flight.

    The fault runs on through gaps, and missing samples stay missing.
    """
    _check(fault, severity, seed)
    name = _channel(log, channel)
    own = [block for block in log.blocks if name in block.channels]
    t0, dt = own[0].t0, own[0].dt
    places = {block: slice(row := round((block.t0 - t0) / dt), row + block.rows) for block in own}
    if places[own[-1]].stop - sum(block.rows for block in own) > _MAX_GAP_ROWS:
        raise InputError(
            f"{log.path}: its gaps are too long for a fault to run through; split it, or choose a --flight"
        )
    values = np.full(places[own[-1]].stop, np.nan, np.float32)
    for block, place in places.items():
        values[place] = block.data[:, block.channels.index(name)]

    present = np.isfinite(values)
    rows = np.flatnonzero(present)
    times = np.round(t0 + rows * dt, 9)
    if not len(rows):
        raise InputError(f"{log.path}: {name!r} has no samples")
    if not 0 <= onset_s <= times[-1]:
        raise InputError(
            f"{log.path}: the onset, {onset_s:g} s, is outside {name!r}: 0 to {times[-1]:.10g} s"
        )
    first = int(np.searchsorted(times, onset_s))
    finite = np.where(present, values, np.nan)
    faulty = inject(finite, dt, fault, int(rows[first]), severity, np.random.default_rng(seed))
    change = np.abs(faulty[present] - values[present])
    if flight_range(finite) == 0 and (fault not in ("short", "stuck") or not change.any()):
        raise InputError(f"{log.path}: {name!r} is constant, so it has no range to size a fault by")
    if not change.any():
        raise InputError(f"{log.path}: {fault} from {onset_s:g} s would change no sample of {name!r}")
    values[present] = faulty[present]

    def spoiled(block: Block) -> Block:
        data = block.data.copy()
        data[:, block.channels.index(name)] = values[places[block]]
        return replace(block, data=data)

    log = replace(log, blocks=tuple(spoiled(block) if block in places else block for block in log.blocks))
    return Spoiled(log, name, float(times[first]), int(np.count_nonzero(change)), float(change.max()))


def _check(fault: str, severity: float, seed: int) -> None:
    if fault not in FAULTS:
        raise InputError(f"no sensor fault is called {fault!r}; choose among {', '.join(FAULTS)}")
    if not 0 <= severity <= 1:
        raise InputError(f"the severity must be from 0 to 1, not {severity:g}")
    if seed < 0:
        raise InputError(f"the seed must be 0 or more, not {seed}")


def _channel(log: Log, wanted: str) -> str:
    """By exact name, else in any case, else without its unit too."""
    names = log.channels
    matches = (
        [name for name in names if name == wanted]
        or [name for name in names if name.casefold() == wanted.strip().casefold()]
        or [name for name in names if key_of(name) == key_of(wanted) and not unit_of(wanted)]
    )
    # "Oil Press (PSI)" is meant, not the warning light "OIL PRESS (discrete)".
    matches = [name for name in matches if name in log.monitored] or matches
    if len(matches) > 1:
        raise InputError(f"{log.path}: {wanted!r} may be any of {listed(matches)}; give the whole name")
    if not matches:
        raise InputError(
            f"{log.path}: no channel is named {wanted!r}; it has {listed(log.monitored or names)}"
        )
    return matches[0]
