"""A recorded flight with a fault put into one of its sensors or servos, or a trouble into an engine."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .block import Block
from .channels.corrections import Role
from .channels.engines import Engine, Gauge, engines_of
from .channels.naming import key_of, unit_of
from .channels.servos import Servo, commands_in, servos_of
from .csv_writer import CSV, write_csv
from .errors import InputError
from .injection import FAULTS, flight_range, inject
from .log import Log
from .overwriting import require_writable
from .readers.columns import columns_of
from .readers.detect import listed, read_log
from .readers.recording import Channel
from .servo_injection import SERVO_FAULTS, put_into_servo
from .troubles import CAUSES, CYLINDER_CAUSES, Trouble, put_in, showing

_MAX_GAP_ROWS = 20_000_000  # a fault is worked out through the gaps too; this is two days at 100 Hz
_RUNNING = {Gauge.SPEED: 0.2, Gauge.GAS: 0.4, Gauge.FUEL_FLOW: 0.02}  # least shares of the top reading


@dataclass(frozen=True, eq=False)
class Spoiled:
    """`onset_s` is the time of the first sample under the fault. `largest` is the largest change made.

    The trouble of an engine or a servo has a `part`, and its `channel` is the one that shows it best.
    A servo's has its `size` in words.
    """

    log: Log
    channel: str
    onset_s: float
    changed: int
    largest: float
    part: str | None = None
    size: str = ""


def spoil_file(
    path: str | Path,
    out: str | Path,
    fault: str,
    channel: str | None,
    onset_s: float,
    severity: float = 0.5,
    seed: int = 0,
    force: bool = False,
    flight: int | None = None,
    *,
    engine: int | None = None,
    cylinder: int | None = None,
) -> Spoiled:
    """Write a log's monitored channels, their context and the spoiled one as plain CSV, from time 0."""
    _check(fault, channel, severity, seed, engine, cylinder)
    require_writable(out, CSV, [path], force=force)
    log = read_log(path, ["*"], flight)
    channel = channel and _channel(log, channel)
    kept = {*log.monitored, channel} if fault in FAULTS else set(log.monitored)
    if fault in SERVO_FAULTS:
        names, servo = _servo(log, fault, channel)
        channel, kept = names[servo.response], kept | {names[c] for c in servo.columns()}
    log = replace(log.without(set(log.channels) - kept), context=log.context)
    spoiled = spoil(log, fault, channel, onset_s, severity, seed, engine=engine, cylinder=cylinder)
    blocks = _as_table(spoiled)
    start = blocks[0].t0
    blocks = tuple(replace(block, t0=round(block.t0 - start, 9)) for block in blocks)
    write_csv(blocks, out, force, with_units=True)
    written = _with_blocks(Log(Path(out), "csv", (), log.channels, columns=log.columns), blocks)
    return replace(spoiled, log=written, onset_s=round(spoiled.onset_s - start, 9))


def _as_table(spoiled: Spoiled) -> tuple[Block, ...]:
    """A plain table's roles rest on its names, so context that would pass for a sensor there is left out."""
    blocks = spoiled.log.with_context()
    columns = columns_of([Channel(name, unit, True) for name, unit in _units(blocks).items()])
    kept = {
        *spoiled.log.channels,
        spoiled.channel,
        *(n for n, c in columns.items() if c.role == Role.CONTEXT),
    }
    return tuple(block.only(kept) for block in blocks if kept.intersection(block.channels))


def _units(blocks: Sequence[Block]) -> dict[str, str]:
    return {name: b.units[c] if b.units else "" for b in blocks for c, name in enumerate(b.channels)}


def spoil(
    log: Log,
    fault: str,
    channel: str | None,
    onset_s: float,
    severity: float = 0.5,
    seed: int = 0,
    *,
    engine: int | None = None,
    cylinder: int | None = None,
) -> Spoiled:
    """A copy of `log` with a sensor's fault, or the trouble of that cause, from `onset_s` to the end.

    It runs on through gaps, and missing samples stay missing. A trouble goes to the `engine` and `cylinder`
    with those numbers, or to those that `channel` belongs to, or else to the first that can show it.
    A servo's fault goes to the response that `channel` is or commands, or else to the first servo.
    """
    _check(fault, channel, severity, seed, engine, cylinder)
    if channel and fault in FAULTS:
        return _with_fault(log, fault, _channel(log, channel), onset_s, severity, seed)
    if fault in SERVO_FAULTS:
        return _with_servo_fault(log, fault, channel, onset_s, severity, seed)
    blocks = log.with_context()
    units = _units(blocks)
    names, engines = list(units), engines_of(list(units), list(units.values()))
    chosen = channel and _channel(replace(log, blocks=blocks), channel)
    found, cylinder = _part(log, fault, engines, names, chosen, engine, cylinder)
    part = next((found.name_of(own) for own in found.cylinders if own.number == cylinder), found.named)
    onset_s = _running_from(log, blocks, found, names, onset_s)
    faulty = put_in(blocks, Trouble(fault, onset_s, severity, seed, found.number, cylinder))
    for name in (names[c] for c in showing(fault, found, cylinder)):
        change = np.abs(_readings(faulty, name)[1] - _readings(blocks, name)[1])
        if change.any():
            changed = int(np.count_nonzero(change))
            return Spoiled(_with_blocks(log, faulty), name, onset_s, changed, float(change.max()), part)
    raise InputError(f"{log.path}: {fault} from {onset_s:g} s would change no reading of {part}")


def _servo(log: Log, fault: str, channel: str | None) -> tuple[tuple[str, ...], Servo]:
    """Its rate group's channels, and the servo. Any channel that is named may be a response."""
    blocks = log.with_context()
    chosen = channel and _channel(replace(log, blocks=blocks), channel)
    for names, units in {block.channels: block.units for block in blocks}.items():
        servos = servos_of(names, units)
        if not chosen:
            found = [servo for servo in servos if names[servo.response] in log.monitored] or list(servos)
        elif chosen in names:
            c = names.index(chosen)
            found = [servo for servo in servos if c == servo.response or c in servo.commands]
            unpaired = set(commands_in(names, units)).difference(*(servo.commands for servo in servos), [c])
            found = found or [
                s for s in servos_of(names, units, pairs={c: sorted(unpaired)}) if s.response == c
            ]
        else:
            continue
        if found:
            return names, found[0]
    raise InputError(
        f"{log.path}: its names show no servo for {fault}; name the response as --channel, "
        f"among {listed(log.monitored or log.channels)}"
    )


def _with_servo_fault(
    log: Log, fault: str, channel: str | None, onset_s: float, severity: float, seed: int
) -> Spoiled:
    (names, servo), blocks = _servo(log, fault, channel), log.with_context()
    own, name = [block for block in blocks if block.channels == names], names[servo.response]
    times, healthy = _readings(own, name)
    onset_s = float(times[_first_from(log, name, times, onset_s)])
    try:
        faulty, size = put_into_servo(own, servo, fault, onset_s, severity, seed)
    except ValueError as error:
        raise InputError(f"{log.path}: {name!r} {error}") from None
    if not (change := np.abs(_readings(faulty, name)[1] - healthy)).any():
        raise InputError(f"{log.path}: {fault} from {onset_s:g} s would change no sample of {name!r}")
    spoiled, unit = dict(zip(own, faulty, strict=True)), _units(own)[name] or unit_of(name)
    log = _with_blocks(log, [spoiled.get(block, block) for block in blocks])
    size = size.format(unit=f" {unit}".rstrip())
    return Spoiled(log, name, onset_s, int(np.count_nonzero(change)), float(change.max()), servo.name, size)


def _part(
    log: Log,
    cause: str,
    engines: Sequence[Engine],
    names: Sequence[str],
    channel: str | None,
    engine: int | None,
    cylinder: int | None,
) -> tuple[Engine, int | None]:
    """The first engine, and the number of its first cylinder, that are as asked and can show the cause."""
    if not engines:
        raise InputError(f"{log.path}: {cause} needs an engine's gauges, and it has {listed(names)}")
    parts = [(e, own) for e in engines for own in (e.cylinders if cause in CYLINDER_CAUSES else (None,))]
    if not (parts := [(e, own) for e, own in parts if showing(cause, e, own.number if own else None)]):
        raise InputError(f"{log.path}: it has no gauge that would show {cause}; it has {listed(names)}")
    for e, own in parts:
        columns = (own.gas, own.head) if own else e.columns()
        is_asked = engine in (None, e.number) and cylinder in (None, own and own.number)
        if is_asked and (not channel or names.index(channel) in columns):
            return e, own.number if own else None
    choices = listed([e.name_of(own) if own else e.named for e, own in parts])
    raise InputError(f"{log.path}: {cause} cannot go on the part that was chosen, only on {choices}")


def _running_from(
    log: Log, blocks: Sequence[Block], engine: Engine, names: Sequence[str], onset_s: float
) -> float:
    """The time of the engine's first sample from the onset on. A log that cannot tell counts as running."""
    gauge = next((gauge for gauge in _RUNNING if engine.columns(gauge)), None)
    name = names[(engine.columns(gauge) if gauge is not None else engine.columns())[0]]
    times, values = _readings(blocks, name)
    first = _first_from(log, name, times, onset_s)
    running = values > (-np.inf if gauge is None else _RUNNING[gauge] * np.percentile(values, 99))
    if not running[first]:
        spans = times[running]
        when = (
            f"it first runs at {spans[0]:.10g} s and last at {spans[-1]:.10g} s"
            if len(spans)
            else "it never runs"
        )
        raise InputError(f"{log.path}: {engine.named} is not running at {onset_s:g} s; {when}")
    return float(times[first])


def _readings(blocks: Sequence[Block], name: str) -> tuple[NDArray[np.float64], NDArray[np.float32]]:
    """The times and values of the channel's samples that are not missing."""
    own = [block for block in blocks if name in block.channels]
    times = np.concatenate([block.t0 + block.dt * np.arange(block.rows) for block in own]).round(9)
    values = np.concatenate([block.data[:, block.channels.index(name)] for block in own])
    return times[np.isfinite(values)], values[np.isfinite(values)]


def _first_from(log: Log, name: str, times: NDArray[np.float64], onset_s: float) -> int:
    if not len(times):
        raise InputError(f"{log.path}: {name!r} has no samples")
    if not 0 <= onset_s <= times[-1]:
        raise InputError(
            f"{log.path}: the onset, {onset_s:g} s, is outside {name!r}: 0 to {times[-1]:.10g} s"
        )
    return int(np.searchsorted(times, onset_s))


def _with_blocks(log: Log, blocks: Sequence[Block]) -> Log:
    """The reverse of `Log.with_context`."""
    sensors = (b.only(set(b.channels) - set(b.context or ())) for b in blocks)
    context = tuple(replace(b.only(b.context), context=None) for b in blocks if b.context)
    return replace(
        log, blocks=tuple(replace(b, context=None) for b in sensors if b.channels), context=context
    )


def _with_fault(log: Log, fault: str, name: str, onset_s: float, severity: float, seed: int) -> Spoiled:
    """It is sized by the channel's whole flight."""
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
    times = np.round(t0 + rows.astype(float) * dt, 9)
    first = _first_from(log, name, times, onset_s)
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


def _check(
    fault: str, channel: str | None, severity: float, seed: int, engine: int | None, cylinder: int | None
) -> None:
    if fault not in (*FAULTS, *CAUSES, *SERVO_FAULTS):
        raise InputError(
            f"no sensor fault is called {fault!r}; choose among {', '.join(FAULTS)}, "
            f"or among the troubles of an engine: {', '.join(CAUSES)}; "
            f"or of a servo: {', '.join(SERVO_FAULTS)}"
        )
    if fault in SERVO_FAULTS and engine is not None:
        raise InputError(f"{fault} is a servo's fault, so it takes no --engine")
    if fault in FAULTS and not (channel and engine is None and cylinder is None):
        raise InputError(f"{fault} is a sensor's fault, so name its --channel, and no --engine or --cylinder")
    if cylinder is not None and fault not in CYLINDER_CAUSES:
        raise InputError(f"{fault} is no trouble of one cylinder; those are {', '.join(CYLINDER_CAUSES)}")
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
