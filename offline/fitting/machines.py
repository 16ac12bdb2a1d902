"""What `aeromon fit` does: tell from healthy runs what kind of machine made them, and fit that kind."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Group, RenderableType

from ...edge.bundle import Bundle
from ...edge.terminal.console import text
from ...stream.block import RATE_TOLERANCE, Block
from ...stream.channels.corrections import Correction, Role
from ...stream.channels.engines import engines_of, part_columns
from ...stream.channels.naming import plain_name
from ...stream.channels.servos import commands_in, servos_of
from ...stream.errors import InputError
from ...stream.readers.detect import listed
from ..healthy import HealthyFlight, read_flights
from ..servos import summary as servo_summary
from ..servos.fit import fit_servos
from ..servos.screening import screened
from . import rig_summary, summary
from .actuator import fit_actuator, is_actuator
from .fit import fit
from .gathering import gather
from .pairing import paired
from .rig import LEAST_RUN_ROWS, fit_rig

_AUTOPILOTS = ("ulog", "dataflash", "dataflash-text", "ulog2csv", "mavlogdump")  # formats of a drone's log
_LOOP_SENSORS = 3  # besides a servo's own; with so many, a set point that teaches nothing leaves a rig


@dataclass(frozen=True, eq=False)
class FittedMachine:
    """`kind` is `servos`, `eha`, `aircraft` or `rig`. `facts` and `description` are that kind's own account.

    `notes` are sentences on what the data decided and what was passed over.
    """

    kind: str
    bundle: Bundle
    facts: dict[str, Any]
    description: RenderableType
    notes: tuple[str, ...] = ()

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind, **self.facts, "notes": list(self.notes)}

    def describe(self) -> RenderableType:
        return Group(self.description, *(text(note, "yellow") for note in self.notes))


def fit_machine(
    paths: Sequence[str | Path],
    commands: Sequence[str] = (),
    *,
    name: str = "fitted",
    channels: Sequence[str] | None = None,
    flights: Sequence[int] = (),
) -> FittedMachine:
    """From files and folders of healthy runs. `commands` are globs for the channels that command the others.

    `channels` and `flights` choose as in `read_flights`. Runs that can teach nothing raise an InputError.
    """
    read = read_flights(list(map(str, paths)), channels, flights, partial(_as_commands, commands))
    where = f"{paths[0]} and {len(paths) - 1} more" if paths[1:] else "".join(map(str, paths))
    if (first := next(read, None)) is None:
        raise InputError(f"{where}: no log was found")
    every = chain([first], read)
    if not commands and is_actuator(first):
        actuator = fit_actuator(every, name)
        return FittedMachine("eha", actuator.bundle, actuator.to_json(), actuator.describe())
    if not commands and _is_aircraft(first):
        aircraft = fit(every, name)
        return FittedMachine(
            "aircraft", aircraft.bundle, summary.to_json(aircraft), summary.describe(aircraft)
        )
    runs, notes = _alike(every)
    try:
        return _fit_runs(runs, commands, name, notes)
    except InputError as error:
        raise InputError(f"{where}: {error}") from None


def _matching(glob: str, channels: Iterable[str]) -> list[str]:
    """In any case, and with or without a unit."""
    pattern, names = glob.strip().casefold(), list(channels)
    return (
        [name for name in names if name.casefold() == pattern]
        or [name for name in names if fnmatchcase(name.casefold(), pattern)]
        or [name for name in names if plain_name(name) == pattern]
    )


def _as_commands(globs: Sequence[str], source: str, channels: Sequence[str]) -> dict[str, Correction]:
    """The commands are context. The responses that names show are read, even from an autopilot's log."""
    named = {name for glob in globs for name in _matching(glob, channels)}
    columns = {c for c, name in enumerate(channels) if name in named}
    answers = [
        servo.response for servo in servos_of(channels, None, columns) if columns & set(servo.commands)
    ]
    roles = {channels[c]: Role.MONITORED for c in answers} | dict.fromkeys(named, Role.CONTEXT)
    return {name: Correction(role=role) for name, role in roles.items()}


def _is_aircraft(flight: HealthyFlight) -> bool:
    """An engine is one, unless its few gauges stand beside a command. So is a drone with no servo at work."""
    groups = {block.channels: block.units for block in flight.joined}.items()
    if any(part_columns("powerplant", *group) for group in groups):
        return True
    if flight.format in _AUTOPILOTS:
        return not any(map(_is_commanded_to_move, flight.joined))
    return any(engines_of(*group) for group in groups) and not any(commands_in(*group) for group in groups)


def _is_commanded_to_move(block: Block) -> bool:
    commands = (block.data[:, c] for servo in servos_of(block.channels, block.units) for c in servo.commands)
    return any(np.fmax.reduce(command) > np.fmin.reduce(command) for command in commands)


def _alike(flights: Iterable[HealthyFlight]) -> tuple[dict[str, Sequence[Block]], list[str]]:
    """Each file's blocks, with their context, under the commonest names and units; and why not the rest."""
    whole = (replace(flight, blocks=flight.joined, context=()) for flight in flights)
    machine, kept, unlike = gather(whole, LEAST_RUN_ROWS, "run")
    steps, runs = {group.channels: group.dt for group in machine.groups}, dict[str, Sequence[Block]]()
    for flight in kept:
        if all(abs(block.dt / steps[block.channels] - 1) <= RATE_TOLERANCE for block in flight.blocks):
            runs[flight.name] = flight.blocks
        else:
            unlike[flight.name] = "its rate is not that of the others"
    return runs, [f"{file} was left out: {why}." for file, why in unlike.items()]


def _main_group(groups: Sequence[Block], named: set[str]) -> Block:
    """A block of the rate group that has the most commands or servos, or else the most sensors."""

    def merit(block: Block) -> tuple[bool, int, int, int]:
        sensors = len(block.channels) - len(block.context or ())
        commands = len(named.intersection(block.channels))
        return sensors > 0, commands, len(servos_of(block.channels, block.units)), sensors

    main = max(groups, key=merit)
    commands = sorted(named) or [b.channels[c] for b in groups for c in commands_in(b.channels, b.units)]
    if commands and set(commands).isdisjoint(main.channels):
        raise InputError(
            f"the command {commands[0]} has no response at its own rate, and no name shows one at another; "
            "name them alike, as `x_cmd` and `x`"
        )
    return main


def _fit_runs(
    files: Mapping[str, Sequence[Block]], globs: Sequence[str], name: str, notes: Sequence[str]
) -> FittedMachine:
    """As servos if a command or a twin has a response, and otherwise as a rig."""
    groups = {block.channels: block for blocks in files.values() for block in blocks}
    every = [channel for channels in groups for channel in channels]
    if absent := [glob for glob in globs if not _matching(glob, every)]:
        raise InputError(f"--command {absent[0]!r} matches no channel; the runs have {listed(every)}")
    named = {channel for glob in globs for channel in _matching(glob, every)}
    chosen = _main_group(list(groups.values()), named)
    if apart := [channel for channel in every if channel not in chosen.channels]:
        notes = [*notes, f"Not fitted, since they come at another rate: {listed(apart)}."]
    alike = {file: [b for b in blocks if b.channels == chosen.channels] for file, blocks in files.items()}
    sound, unsound = screened({file: blocks for file, blocks in alike.items() if blocks})
    runs = [block for blocks in sound for block in blocks]
    count = len(sound) + sum(block.after_gap for block in runs)  # a gap alone begins no run
    servos, pairings = paired(runs, named)
    served = {chosen.channels[c] for servo in servos for c in servo.columns()}
    others = [c for c, own in enumerate(chosen.channels) if own not in {*served, *(chosen.context or ())}]
    notes, may_be_rig = [*notes, *unsound, *pairings.values()], not named and len(others) >= _LOOP_SENSORS
    if servos and (not named or named & served):
        try:
            fitted = replace(fit_servos(sound, servos, name, others), runs=count)
        except InputError as error:
            if not may_be_rig:
                raise
            notes.append(f"It was fitted as a rig with no command, since {error}.")
        else:
            facts, description = servo_summary.to_json(fitted), servo_summary.describe(fitted)
            return FittedMachine("servos", fitted.bundle, facts, description, tuple(notes))
    elif pairings and not may_be_rig:
        raise InputError(" ".join(pairings.values()))
    rig = replace(fit_rig(runs, name), runs=count)
    return FittedMachine("rig", rig.bundle, rig_summary.to_json(rig), rig_summary.describe(rig), tuple(notes))
