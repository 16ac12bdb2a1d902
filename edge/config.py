"""The file that `--config` names."""

import math
import os
import tomllib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, fields
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from ..stream.channels.naming import plain_name
from ..stream.channels.units import Conversion, conversion
from ..stream.errors import InputError
from ..stream.transport.endpoints import DEFAULT_LISTEN, DEFAULT_PUBLISH, Endpoint

DEFAULT_RECORD_MIB = 1024


@dataclass(frozen=True)
class Mapping:
    """A source's `channel` is a model's `name`. scale · reading + offset is in `unit`, or in the model's."""

    channel: str
    name: str
    unit: str | None = None
    scale: float = 1.0
    offset: float = 0.0

    def conversion_to(self, unit: str) -> Conversion:
        """Raises a ValueError if the units do not convert."""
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


@dataclass(frozen=True)
class Config:
    """`channels` hold for every source, and `sources` for those whose names match each glob."""

    path: str = ""
    channels: tuple[Mapping, ...] = ()
    sources: dict[str, tuple[Mapping, ...]] = field(default_factory=dict)
    run: RunOptions = field(default_factory=RunOptions)

    @property
    def every_mapping(self) -> list[Mapping]:
        return [mapping for mappings in (self.channels, *self.sources.values()) for mapping in mappings]

    def mappings(self, source: str, channels: Sequence[str]) -> list[Mapping]:
        """One for each channel: its source's own, else the one for all sources, else itself unchanged."""
        tables = [*(own for glob, own in self.sources.items() if fnmatchcase(source, glob)), self.channels]
        given = [mapping for table in reversed(tables) for mapping in table]
        exact, alike = {m.channel: m for m in given}, {plain_name(m.channel): m for m in given}
        return [
            exact.get(channel)
            or (m if (m := alike.get(plain_name(channel))) and m.channel not in channels else None)
            or Mapping(channel, channel)
            for channel in channels
        ]


_RUN_KEYS = [option.name for option in fields(RunOptions)]


def load_config(path: str | Path | None) -> Config:
    """With no path, the defaults. An unknown key is an error, since a misspelt one would do nothing."""
    if path is None:
        return Config()
    try:
        document = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
        if astray := [key for key in document if key in _RUN_KEYS]:
            raise ValueError(f"{astray[0]!r} belongs under [run]")
        _table(document, "the file", ("run", "channels", "sources"))
        sources = {
            glob: _mappings(_table(source, f"sources.{glob}", ("channels",)), f"sources.{glob}.channels")
            for glob, source in _table(document.get("sources", {}), "sources").items()
        }
        run = _table(document.get("run", {}), "run", _RUN_KEYS)
        options = {key: _run_option(key, value, Path(path).parent) for key, value in run.items()}
        return Config(str(path), _mappings(document, "channels"), sources, RunOptions(**options))
    except OSError as error:
        raise InputError(f"{path}: cannot read the config ({error.strerror})") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{path}: not TOML in UTF-8 ({error})") from None
    except (ValueError, OverflowError, InputError) as error:
        raise InputError(f"{path}: {error}") from None


def _table(value: Any, where: str, keys: Collection[str] | None = None) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError(f"{where} must be a table")
    if keys is not None and (unknown := [key for key in value if key not in keys]):
        raise ValueError(f"{where} has the unknown key {unknown[0]!r}; the keys are {', '.join(keys)}")
    return value


def _run_option(key: str, value: Any, folder: Path) -> Any:
    """A relative path is taken from the file's `folder`, since a service starts elsewhere."""
    if key == "metrics":
        if type(value) is not int or not 0 < value < 65536:
            raise ValueError("run.metrics must be a port's number")
        return value
    if key == "record_mib":
        if type(value) is not int or value < 0:
            raise ValueError("run.record_mib must be a whole number of MiB, or 0 to record nothing")
        return value
    words = value if key == "model" and isinstance(value, list) else [value]
    if not all(isinstance(word, str) and word.isprintable() and word for word in words):
        raise ValueError(f"run.{key} must be text")
    paths = [folder / os.path.expanduser(word) for word in words]  # noqa: PTH111 (Path's can raise)
    if key == "model":  # a bare word is a shipped model's name
        return tuple(w if w.isalpha() and not p.is_file() else p for w, p in zip(words, paths, strict=True))
    if key in ("listen", "publish"):
        endpoint = Endpoint.parse(value)
        return endpoint if endpoint.path is None else Endpoint(path=folder / endpoint.path)
    return value if key == "backend" else paths[0]


def _mappings(parent: dict[str, Any], where: str) -> tuple[Mapping, ...]:
    mappings = []
    for channel, value in _table(parent.get("channels", {}), where).items():
        at = f"{where}.{channel}"
        given = _table(
            {"name": value} if isinstance(value, str) else value, at, ("name", "unit", "scale", "offset")
        )
        for key, setting in given.items():
            if key in ("name", "unit") and not (isinstance(setting, str) and setting):
                raise ValueError(f"{at}: {key} must be text")
            if key in ("scale", "offset") and not (type(setting) in (int, float) and math.isfinite(setting)):
                raise ValueError(f"{at}: {key} must be a finite number")
        if given.get("scale") == 0:
            raise ValueError(f"{at}: scale must not be 0")
        given.setdefault("name", channel)
        mappings.append(Mapping(channel, **given))
    return tuple(mappings)
