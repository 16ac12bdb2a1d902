"""The file that `--config` names."""

import math
import os
import shlex
import tomllib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from ..stream.channels.abbreviations import spelled_out
from ..stream.channels.corrections import Correction, Role
from ..stream.channels.naming import plain_name
from ..stream.channels.units import Conversion, conversion, differ
from ..stream.decoding import checked, checked_fields
from ..stream.errors import InputError, trying
from ..stream.transport.endpoints import DEFAULT_LISTEN, DEFAULT_PUBLISH, Endpoint
from .aircraft_file import AircraftFile, is_aircraft_file, load_aircraft, load_beside, spellings_of

DEFAULT_RECORD_MIB = 1024
_NO_AIRCRAFT = AircraftFile()
_WRITTEN_AS_TEXT: dict[str, Any] = dict.fromkeys(("listen", "publish", "backend", "state", "keys"), str)
_WRITTEN_AS_TEXT |= dict.fromkeys(("model", "on_alarm"), str | list[str])


@dataclass(frozen=True)
class Mapping:
    """A source's `channel` stands for `name`, which is a model's or one that the vocabulary knows.

    scale · reading + offset is in `unit`, or in the model's.
    """

    channel: str
    name: str
    unit: str | None = None
    scale: float = 1.0
    offset: float = 0.0
    role: Role | None = None

    @property
    def rescales(self) -> bool:
        return (self.scale, self.offset) != (1, 0)

    def conversion_to(self, unit: str, stated: str = "") -> Conversion:
        """From the unit that the source has `stated`, unless this says otherwise.

        Raises a ValueError if the units do not convert.
        """
        if self.unit is None and not self.rescales and differ(stated, unit):
            return conversion(stated, unit)
        if self.unit is not None and not unit:
            raise ValueError("the model's unit is not stated")
        named = Conversion() if self.unit is None else conversion(self.unit, unit)
        return Conversion(named.scale * self.scale, named.scale * self.offset + named.offset)


@dataclass(frozen=True)
class RunOptions:
    """The table `[run]`, named as the options of `aeromon run`, which override it."""

    listen: Endpoint = field(default=Endpoint.parse(DEFAULT_LISTEN))
    publish: Endpoint = field(default=Endpoint.parse(DEFAULT_PUBLISH))
    model: tuple[str | Path, ...] = ()
    backend: str = "auto"
    state: Path | None = None
    keys: Path | None = None
    metrics: int | None = None
    record_mib: int = DEFAULT_RECORD_MIB
    on_alarm: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        if self.metrics is not None and not 0 < self.metrics < 65536:
            raise ValueError("run.metrics must be a port's number")
        if self.record_mib < 0:
            raise ValueError("run.record_mib must be a whole number of MiB, or 0 to record nothing")


@dataclass(frozen=True)
class Config:
    """`channels` hold for every source, and `sources` for those whose names match each glob.

    `aircraft` has the owners' files by glob, and the first that matches is a source's.
    """

    path: str = ""
    channels: tuple[Mapping, ...] = ()
    sources: dict[str, tuple[Mapping, ...]] = field(default_factory=dict)
    run: RunOptions = field(default_factory=RunOptions)
    aircraft: tuple[tuple[str, AircraftFile], ...] = ()

    def aircraft_for(self, source: str) -> AircraftFile:
        return next((file for glob, file in self.aircraft if fnmatchcase(source, glob)), _NO_AIRCRAFT)

    def with_aircraft(self, file: AircraftFile | None) -> "Config":
        """That file serves the sources for which the config names none."""
        return replace(self, aircraft=(*self.aircraft, ("*", file))) if file else self

    def beside(self, log: str | Path) -> "Config":
        """For a log on disk: with the `aircraft.toml` of its folder, unless the config names another."""
        return self if self.aircraft_for(Path(log).name).path else self.with_aircraft(load_beside(log))

    @property
    def every_mapping(self) -> list[Mapping]:
        return [mapping for mappings in (self.channels, *self.sources.values()) for mapping in mappings]

    def mappings(self, source: str, channels: Sequence[str]) -> list[Mapping]:
        """One for each channel: its source's own, else the one for all sources, else itself unchanged."""
        given = self._given_for(source)
        exact, alike = {m.channel: m for m in given}, {plain_name(m.channel): m for m in given}
        return [
            exact.get(channel)
            or (m if (m := alike.get(plain_name(channel))) and m.channel not in channels else None)
            or Mapping(channel, channel)
            for channel in channels
        ]

    def unmatched(self, source: str, channels: Sequence[str]) -> list[str]:
        """The entries for this source that name none of its channels."""
        names = set(map(plain_name, channels))
        absent = (m.channel for m in self._given_for(source) if plain_name(m.channel) not in names)
        return list(dict.fromkeys(absent))

    def unmatched_limits(self, source: str, groups: Iterable[Sequence[str]]) -> list[str]:
        """The names in the source's `aircraft.toml` that have limits, and are of no channel in its groups."""
        mappings = [mapping for channels in groups for mapping in self.mappings(source, channels)]
        names = [mapping.name for mapping in mappings]
        known = spellings_of([*(mapping.channel for mapping in mappings), *names, *spelled_out(names)])
        return [name for name, _ in self.aircraft_for(source).channels if plain_name(name) not in known]

    def _given_for(self, source: str) -> list[Mapping]:
        tables = [*(own for glob, own in self.sources.items() if fnmatchcase(source, glob)), self.channels]
        return [mapping for table in reversed(tables) for mapping in table]

    def corrections(self, source: str, channels: Sequence[str]) -> dict[str, Correction]:
        """What it says of these columns, for `read_log`."""
        return {
            channel: Correction(
                m.name if m.name != m.channel else None, m.role, None if m.rescales else m.unit
            )
            for channel, m in zip(channels, self.mappings(source, channels), strict=True)
        }


@dataclass(frozen=True)
class _SourceTable:
    channels: dict[str, Any] = field(default_factory=dict)
    aircraft: str = ""


def load_config(path: str | Path | None) -> Config:
    """With no path, the defaults. An `aircraft.toml` is a config that names only itself."""
    if path is None:
        return Config()
    if is_aircraft_file(Path(path)):
        return Config(str(path)).with_aircraft(load_aircraft(path))
    with trying(path, "read the config"):
        try:
            return _config(tomllib.loads(Path(path).read_text(encoding="utf-8-sig")), path)
        except (tomllib.TOMLDecodeError, UnicodeDecodeError, RecursionError) as error:
            raise InputError(f"{path}: not TOML in UTF-8 ({error})") from None
        except (ValueError, InputError) as error:
            raise InputError(f"{path}: {error}") from None


def command_words(command: str | Sequence[str]) -> tuple[str, ...]:
    """Text is split at spaces, with quotes as in a shell. Nothing else in it is special."""
    try:
        words = tuple(shlex.split(command) if isinstance(command, str) else command)
    except ValueError as error:
        raise InputError(f"--on-alarm {command}: cannot be split into words ({error})") from None
    if not words or not words[0] or any("\0" in word for word in words):
        raise InputError("--on-alarm needs a command")
    return words


def _config(document: dict[str, Any], path: str | Path) -> Config:
    if astray := [option.name for option in fields(RunOptions) if option.name in document]:
        raise ValueError(f"{astray[0]!r} belongs under [run]")
    if document.keys() & {"limits", "work"}:
        raise ValueError(
            'limits and work belong in a file named aircraft.toml, or that `aircraft = "…"` names'
        )
    tables = checked_fields(Config, document, path=None, channels=dict, sources=dict, run=dict, aircraft=str)
    own = {
        glob: checked_fields(_SourceTable, table, f"sources.{glob}")
        for glob, table in tables.get("sources", {}).items()
    }
    sources = {glob: _mappings(table, f"sources.{glob}.channels") for glob, table in own.items()}
    aircraft = tuple(
        (glob, load_aircraft(_resolved("aircraft", table["aircraft"], Path(path).parent)))
        for glob, table in (*own.items(), ("*", tables))
        if "aircraft" in table
    )
    run = checked_fields(RunOptions, tables.get("run", {}), "run", **_WRITTEN_AS_TEXT)
    run |= {key: _resolved(key, run[key], Path(path).parent) for key in _WRITTEN_AS_TEXT if key in run}
    return Config(str(path), _mappings(tables, "channels"), sources, RunOptions(**run), aircraft)


def _resolved(key: str, value: Any, folder: Path) -> Any:
    """A relative path is taken from the file's `folder`, since a service starts elsewhere."""
    if key == "on_alarm":  # a bare word is a program on the PATH
        program, *arguments = command_words(value)
        is_path = Path(program).name != program
        return str(folder.absolute() / os.path.expanduser(program)) if is_path else program, *arguments  # noqa: PTH111
    words = [value] if isinstance(value, str) else value
    if not all(word.isprintable() and word for word in words):
        raise ValueError(f"{'' if key == 'aircraft' else 'run.'}{key} must be printable text")
    paths = [folder / os.path.expanduser(word) for word in words]  # noqa: PTH111 (Path's can raise)
    if key == "model":  # a bare word is a shipped model's name
        return tuple(w if w.isalpha() and not p.is_file() else p for w, p in zip(words, paths, strict=True))
    if key in ("listen", "publish"):
        endpoint = Endpoint.parse(value)
        return endpoint if endpoint.path is None else Endpoint(path=folder / endpoint.path)
    return value if key == "backend" else paths[0]


def _mappings(parent: dict[str, Any], where: str) -> tuple[Mapping, ...]:
    return tuple(
        _mapping(name, value, f"{where}.{name}") for name, value in parent.get("channels", {}).items()
    )


def _mapping(channel: str, value: Any, where: str) -> Mapping:
    """A name alone stands for a table with that name."""
    table = {"name": value} if isinstance(value, str) else checked(value, dict, where)
    given = checked_fields(Mapping, {"name": channel} | table, where, channel=None, unit=str, role=str)
    for key, setting in table.items():
        if setting == "":
            raise ValueError(f"{where}: {key} must not be empty")
        if isinstance(setting, float) and not math.isfinite(setting):
            raise ValueError(f"{where}: {key} must be a finite number")
    if given.get("scale") == 0:
        raise ValueError(f"{where}: scale must not be 0")
    if "role" in given:
        if given["role"] not in tuple(Role):
            raise ValueError(f"{where}: role must be one of {', '.join(Role)}")
        given["role"] = Role(given["role"])
    return Mapping(channel, **given)
