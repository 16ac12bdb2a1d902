"""What each column of a log is taken for. It is decided here for every format."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from ..channels.abbreviations import spelled_out
from ..channels.corrections import Correction, Corrections, Role
from ..channels.engines import Engine, engines_of
from ..channels.layout import SHARED, cylinder_of, layout_of
from ..channels.quantities import description_of, is_engine_sensor
from ..channels.roles import COMMAND, LOAD, roles_of
from ..channels.servos import servos_of
from .placeholders import Placeholders
from .recording import Channel, Group, Recording

PHANTOM = "only placeholders in the whole log; no probe is fitted, or it is not working"


@dataclass(frozen=True)
class ColumnMeaning:
    """`quantity` is in words, or "" if it is not known. A twin's left engine is 1 and its right engine 2.

    Context `is_wanted` if it is a command or its load, or if a model or the user has asked for it.
    """

    name: str
    unit: str
    role: Role
    stands_for: str
    quantity: str = ""
    engine: int | None = None
    cylinder: int | None = None
    is_wanted: bool = False

    @property
    def channel(self) -> Channel:
        return Channel(self.name, self.unit, self.role == Role.MONITORED)


def columns_of(
    channels: Sequence[Channel], source: str = "", corrections: Corrections | None = None
) -> dict[str, ColumnMeaning]:
    """By name. What its reader does not monitor is context or ignored, unless a correction says otherwise."""
    given = corrections(source, [channel.name for channel in channels]) if corrections else {}
    fixes = [given.get(channel.name, Correction()) for channel in channels]
    written = [fix.stands_for or channel.name for fix, channel in zip(fixes, channels, strict=True)]
    names = spelled_out(written)
    units = [fix.unit or channel.unit for fix, channel in zip(fixes, channels, strict=True)]
    by_recorder = not all(channel.monitored for channel in channels)
    watched = (servo for servo in servos_of(written, units) if channels[servo.response].monitored)
    served = {channels[c].name for servo in watched for c in (*servo.commands, *servo.context)}
    columns = {}
    for channel, fix, name, unit, known in zip(
        channels, fixes, names, units, roles_of(written, units, by_recorder), strict=True
    ):
        is_spare = known.role == Role.MONITORED or (known in (COMMAND, LOAD) and channel.name not in served)
        is_passed_over = is_spare and not (channel.monitored or fix.stands_for)
        role = fix.role or (Role.IGNORED if is_passed_over else known.role)
        is_wanted = role == Role.CONTEXT and (known in (COMMAND, LOAD) or bool(fix.role))
        columns[channel.name] = ColumnMeaning(
            channel.name, unit, role, name, known.quantity, is_wanted=is_wanted
        )
    sensors = [c for c in columns.values() if c.role == Role.MONITORED or is_engine_sensor(c.stands_for)]
    return columns | {column.name: column for column in _placed(sensors)}


def _placed(sensors: Sequence[ColumnMeaning]) -> list[ColumnMeaning]:
    """Those with a quantity, each with its engine and cylinder."""
    names = [column.stands_for for column in sensors]
    layout = layout_of(names)
    return [
        replace(
            column,
            quantity=description_of(column.stands_for),
            engine=None if engine == SHARED else engine,
            cylinder=cylinder_of(column.stands_for, names),
        )
        for column, engine in zip(sensors, layout.engines, strict=True)
        if description_of(column.stands_for)
    ]


def context_used(columns: Sequence[ColumnMeaning], monitored: Collection[str]) -> set[str]:
    """Those of the columns that are not monitored, and that the models of parts may need.

    Those are the wanted ones, and any that have a role in an engine or a servo.
    """
    names, units = [column.stands_for for column in columns], [column.unit for column in columns]
    context = {column.name for column in columns if column.role == Role.CONTEXT} - set(monitored)
    wanted = {column.name for column in columns if column.is_wanted}
    is_whole = all(column.name in monitored for column in columns if column.role == Role.MONITORED)
    served = {
        columns[c].name
        for servo in servos_of(names, units)
        if columns[servo.response].name in monitored or (servo.is_surface and is_whole)
        for c in servo.columns()
    }
    return ((served | wanted) & context) | _engine_context(columns, monitored)


def _engine_context(columns: Sequence[ColumnMeaning], monitored: Collection[str]) -> set[str]:
    def engines(among: Sequence[ColumnMeaning]) -> tuple[Engine, ...]:
        return engines_of([column.stands_for for column in among], [column.unit for column in among])

    sensors = [column for column in columns if column.name in monitored]
    if not sensors or not engines(sensors):
        return set()
    every = [*sensors, *(column for column in columns if column.name not in monitored)]
    return {every[c].name for engine in engines(every) for c in engine.columns()} - set(monitored)


def placeholders_of(columns: Sequence[ColumnMeaning]) -> Placeholders:
    return Placeholders([column.stands_for for column in columns], [column.unit for column in columns])


def understood(
    recording: Recording, source: str = "", corrections: Corrections | None = None
) -> tuple[Recording, dict[str, ColumnMeaning]]:
    """The recording with its channels' roles and without placeholders, and what each column was taken for.

    A column of nothing but placeholders leaves its group, and is among the `unread`.
    """
    every = [*(channel for group in recording.groups for channel in group.channels), *recording.unread]
    columns = columns_of(every, source, corrections)
    unread = {columns[channel.name].channel: reason for channel, reason in recording.unread.items()}
    groups: list[Group] = []
    late, phantoms = [], []
    for group in recording.groups:
        own = [columns[channel.name] for channel in group.channels]
        placeholders = placeholders_of(own)
        data, kept = placeholders.blanked(group.data), []
        for c, (column, probe) in enumerate(zip(own, placeholders.probes, strict=True)):
            if probe.count and not probe.has_read:
                unread[column.channel] = PHANTOM
                phantoms.append(f"{column.name} ({probe.first:.6g})")
                continue
            kept.append(c)
            if probe.count:
                late.append(f"{column.name} ({probe.first:.6g} in {probe.count} of its rows)")
        if kept:
            data = data if len(kept) == len(own) else data[:, kept]
            left_out = (
                None if group.left_out is None else placeholders_of(own).blanked(group.left_out)[:, kept]
            )
            channels = tuple(own[c].channel for c in kept)
            groups.append(replace(group, channels=channels, data=data, left_out=left_out))
    notes = (
        *([f"Left out, since they hold only placeholders: {', '.join(phantoms)}."] if phantoms else []),
        *([f"Placeholders before the first reading are missing data: {', '.join(late)}."] if late else []),
    )
    return replace(recording, groups=tuple(groups), notes=recording.notes + notes, unread=unread), columns
