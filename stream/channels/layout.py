"""How a group's channels hang together, by their names: which engine, which cylinder, which are alike."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from .abbreviations import spelled_out
from .naming import families, key_of, plain_name
from .quantities import quantity_of, terms_in, terms_of
from .vocabulary import BANK, ENGINE, SIDES, TURBINE, Quantity

SHARED = -1  # the engine of a channel that belongs to none of several
_ENGINE = re.compile(rf"(?<![a-z])(?:{ENGINE}|e)_?(\d+)(?!\d)")
_SIDE = re.compile(rf"(?<![a-z])(?:{'|'.join(SIDES)})(?![a-z])")
_LAST_INDEX = re.compile(r"(?:(?<=[a-z]{2})|(?<![a-z0-9])|(?<=^[ec]))(\d+)\D*$")
_OF_A_CYLINDER = (Quantity.GAS_TEMPERATURE, Quantity.HEAD_TEMPERATURE, Quantity.UNKNOWN)


@dataclass(frozen=True)
class Layout:
    """For each channel: what it measures, its engine's number, and those of its family and place, or −1.

    A family is the channels that should read alike: the EGTs of one engine, or the N1s of several. A place
    is the channels that a failure of the machine would move together: a cylinder's, or an engine's.
    """

    quantities: tuple[Quantity, ...]
    engines: tuple[int, ...]
    family: tuple[int, ...]
    place: tuple[int, ...]

    @property
    def engines_without_speed(self) -> tuple[int, ...]:
        """Those of which something is known, but not how fast they turn."""
        pairs = list(zip(self.engines, self.quantities, strict=True))
        known = {engine for engine, quantity in pairs if quantity != Quantity.UNKNOWN and engine != SHARED}
        return tuple(sorted(known - {engine for engine, quantity in pairs if quantity == Quantity.SPEED}))

    def tied_to(self, c: int) -> tuple[list[int], list[int]]:
        """The channels of this one's place, itself included; and the rest of its engine."""
        columns = range(len(self.place))
        close = [k for k in columns if k == c or self.place[k] == self.place[c] >= 0]
        return close, [k for k in columns if self.engines[k] == self.engines[c] != SHARED and k not in close]


def layout_of(channels: Sequence[str]) -> Layout:
    return layout_as_written(spelled_out(channels))


def layout_as_written(names: Sequence[str]) -> Layout:
    """Of names that are spelled out already. Stored models and memories rely on it, so it never changes."""
    return _layout_of(tuple(names))


def side_of(channel: str, channels: Sequence[str]) -> int | None:
    """LEFT or RIGHT, if the name has either as a word, or as the first letter of an abbreviation."""
    is_short = spelled_out(channels)[channels.index(channel)] != channel
    return _side_in(channel) or (_side_in(channel.strip()[0]) if is_short else None)


def _side_in(channel: str) -> int | None:
    return SIDES[word[0]] if (word := _SIDE.search(plain_name(channel))) else None


def cylinder_of(channel: str, channels: Sequence[str]) -> int | None:
    """EGT3 is no cylinder's if its siblings are on other engines, or if it is one of a turbine's ring."""
    layout, c = layout_of(channels), channels.index(channel)
    channels = spelled_out(channels)
    name, family = plain_name(channels[c]), layout.family[c]
    if BANK in name or not any(term.per_cylinder for term in terms_of(channels[c])):
        return None
    own = _ENGINE.sub("", name, 1) or name
    engines = {e for f, e in zip(layout.family, layout.engines, strict=True) if f == family >= 0}
    if len(engines) > 1 and own == name:
        return None
    index = _LAST_INDEX.search(own)
    return int(index[1]) if index and _has_pistons(channels) else None


@lru_cache(maxsize=256)
def _has_pistons(channels: tuple[str, ...]) -> bool:
    """With no CHT or manifold pressure, an `RPM` or JPI's `E2` shows it, unless a sensor is a turbine's."""
    if any(term.piston for channel in channels for term in terms_of(channel)):
        return True
    keys = [key_of(channel) for channel in channels]
    has_turbine = any(re.search(rf"\b(?:{TURBINE})\d?\b", key) for key in keys)
    return not has_turbine and any(re.search(r"\brpm\b|^e\d$", key) for key in keys)


@lru_cache(maxsize=256)
def _layout_of(channels: tuple[str, ...]) -> Layout:
    if not channels:
        return Layout((), (), (), ())
    quantities = tuple(map(quantity_of, channels))
    names, stated = zip(*map(_without_engine, channels, quantities), strict=True)
    family = families(
        [f"{'' if e is None else f'engine_{e}_'}{n}" for n, e in zip(names, stated, strict=True)]
    )[0]
    indices = [int(found[1]) if (found := _LAST_INDEX.search(name)) else None for name in names]
    numbered = _families_of_engines(family, quantities, stated, indices)
    found_engines = [i if f in numbered else e for f, e, i in zip(family, stated, indices, strict=True)]
    known = {engine for engine in found_engines if engine is not None}
    default = SHARED if len(known) > 1 else next(iter(known), 1)
    engines = tuple(default if engine is None else engine for engine in found_engines)

    spread = Counter(f for f, _ in set(zip(family, engines, strict=True)))
    most = max(Counter(f for f in family if f >= 0 and spread[f] == 1).values(), default=0)
    places: dict[tuple[int, int | None], int] = {}
    place = []
    for f, engine, index in zip(family, engines, indices, strict=True):
        if f >= 0 and spread[f] > 1:
            place.append(places.setdefault((engine, None), len(places)))
        elif f >= 0 and family.count(f) > most / 2:  # two TITs beside six EGTs are no cylinders'
            place.append(places.setdefault((engine, index or 0), len(places)))
        else:
            place.append(-1)
    return Layout(quantities, engines, tuple(family), tuple(place))


def _without_engine(channel: str, quantity: Quantity) -> tuple[str, int | None]:
    """The plain name less what says which engine, and that engine's number. Left is 1 and right is 2."""
    name = plain_name(channel)
    if (engine := _ENGINE.search(name)) and engine[0] != name:  # "E1" alone is an EGT
        return _SIDE.sub("", _ENGINE.sub("", name, 1)).strip("_"), int(engine[1])
    side = _side_in(channel)
    if (
        side
        and quantity != Quantity.UNKNOWN
        and not any(t.per_bank for t in terms_in(name.replace("_", " ")))
    ):
        return _SIDE.sub("", name).strip("_"), side
    return _SIDE.sub(lambda word: str(SIDES[word[0]]), name), None


def _families_of_engines(
    family: Sequence[int],
    quantities: Sequence[Quantity],
    stated: Sequence[int | None],
    indices: Sequence[int | None],
) -> set[int]:
    """The families whose index counts engines (N1_1 to N1_4), and not cylinders or probes."""
    members = defaultdict(list)
    for c, f in enumerate(family):
        if f >= 0 and stated[c] is None:
            members[f].append(c)
    alike = defaultdict(list)
    for f, columns in members.items():
        alike[frozenset(indices[c] for c in columns)].append(f)
    single = any(
        f < 0 and quantity != Quantity.UNKNOWN for f, quantity in zip(family, quantities, strict=True)
    )
    numbered: set[int] = set()
    for group in alike.values():
        kinds = [quantities[members[f][0]] for f in group]
        whole_engine = sum(kind not in _OF_A_CYLINDER for kind in kinds)
        if whole_engine > single or kinds.count(Quantity.UNKNOWN) > 2:
            numbered.update(group)
    return numbered
