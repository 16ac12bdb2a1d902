"""The file that `--config` names."""

import math
import tomllib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from ..stream.errors import InputError
from .naming import plain_name
from .units import Conversion, conversion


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
class Config:
    """`channels` hold for every source, and `sources` for those whose names match each glob."""

    path: str = ""
    channels: tuple[Mapping, ...] = ()
    sources: dict[str, tuple[Mapping, ...]] = field(default_factory=dict)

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


def load_config(path: str | Path | None) -> Config:
    """With no path, the defaults. An unknown key is an error, since a misspelt one would do nothing."""
    if path is None:
        return Config()
    try:
        document = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
        _table(document, "the file", ("channels", "sources"))
        sources = {
            glob: _mappings(_table(source, f"sources.{glob}", ("channels",)), f"sources.{glob}.channels")
            for glob, source in _table(document.get("sources", {}), "sources").items()
        }
        return Config(str(path), _mappings(document, "channels"), sources)
    except OSError as error:
        raise InputError(f"{path}: cannot read the config ({error.strerror})") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{path}: not TOML in UTF-8 ({error})") from None
    except (ValueError, OverflowError) as error:
        raise InputError(f"{path}: {error}") from None


def _table(value: Any, where: str, keys: Collection[str] | None = None) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError(f"{where} must be a table")
    if keys is not None and (unknown := [key for key in value if key not in keys]):
        raise ValueError(f"{where} has the unknown key {unknown[0]!r}; the keys are {', '.join(keys)}")
    return value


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
