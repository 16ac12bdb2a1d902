"""A recorder's short names spelled out, so that the vocabulary and the layout can read them."""

import re
from collections.abc import Sequence
from functools import lru_cache

from .naming import key_of, unit_of
from .quantities import quantity_of, terms_of
from .units import is_unit, measure_of
from .vocabulary import ABBREVIATIONS, BANK, BURNS, ENGINE, SIDES, Quantity

_SIDE = re.compile(rf"\b(?:{'|'.join(SIDES)})\b")
_OIL = (Quantity.OIL_PRESSURE, Quantity.OIL_TEMPERATURE)


def spelled_out(channels: Sequence[str]) -> tuple[str, ...]:
    """The name that each stands for in this company: `LE1` is `E1 EGT1`. Most stand for themselves."""
    return _spelled_out(tuple(channels))


def has_engine(channels: Sequence[str]) -> bool:
    """Whether the names are those of an engine that burns fuel. A rig has an `rpm` and a `torque` too."""
    keys = [key_of(_in_full(name, ())) for name in channels]
    probes = {key for key, name in zip(keys, channels, strict=True) if _may_be_temperature(unit_of(name))}
    has_cylinders = len({"e1", "c1", "le1", "lc1", "re1", "rc1"} & probes) > 1
    return has_cylinders or any(re.search(rf"(?<![a-z])(?:{BURNS})(?![a-z])", key) for key in keys)


def _may_be_temperature(unit: str) -> bool:
    return not is_unit(unit) or measure_of(unit) in ("temperature", "angle")  # "deg" may be either


@lru_cache(maxsize=256)
def _spelled_out(channels: tuple[str, ...]) -> tuple[str, ...]:
    keys = list(map(_key, channels)) if has_engine(channels) else []
    short = [a for a in ABBREVIATIONS if a.beside and any(re.fullmatch(a.beside, key) for key in keys)]
    names = [_in_full(name, [a.spellings for a in short]) for name in channels]
    oil = [key_of(name) for name in names if quantity_of(name) in _OIL]
    if not oil or any(_SIDE.search(key) or re.search(r"\d", key) for key in oil):
        return tuple(names)
    return tuple(map(_of_one_engine, names))


def _key(name: str) -> str:
    return key_of(name.partition(";")[0])


def _in_full(name: str, in_company: Sequence[str]) -> str:
    if quantity_of(name) == Quantity.UNKNOWN:
        for short in ABBREVIATIONS:
            found = re.fullmatch(short.spellings, _key(name))
            if found and (not short.beside or short.spellings in in_company):
                side, index = (found.groupdict().get(group) or "" for group in ("side", "index"))
                return f"{f'E{SIDES[side]} ' if side else ''}{short.stands_for}{index}"
    return name


def _of_one_engine(name: str) -> str:
    """With one oil system there is one engine, and a left and a right are its magnetos or its heads."""
    key, terms = key_of(name), terms_of(name)
    side = _SIDE.search(key)
    if not side or quantity_of(name) == Quantity.UNKNOWN or any(term.per_bank for term in terms):
        return name
    if re.search(rf"\b(?:{ENGINE}|e\d)|\b\d|[a-z]{{2}}\d|\bn\d", key):
        return name
    is_head = any(term.per_cylinder for term in terms)
    return "E1 " + (_SIDE.sub(f"{BANK} {SIDES[side[0]]}", key) if is_head else key)
