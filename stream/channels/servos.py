"""The servos that a group's channels tell of: what commands each, what answers, and at what effort."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from .abbreviations import has_engine, spelled_out
from .quantities import is_engine_sensor
from .servo_words import EFFORTS, MIXED_SURFACES, PWM, SURFACES, ServoName, Signal, servo_name_of

_ASKING = (Signal.COMMAND, Signal.HINTED_COMMAND)
_SIDES = ("left", "right")
_COCKPIT = {"ped", "pedal", "trim", "trm", "stick", "wheel", "whl", "lever", "handle", "tab"}
_SUPPLIES = {"supply", "return", "ambient", "baro", "static", "battery", "batt", "bat", "oil", "fuel"}
_DRIVES = {"motor", "servo", "actuator", "drive", "axis", "joint", "cylinder", "cyl", "ram", "rod", "surface"}
_FLIGHT = {"roll", "pitch", "yaw", "heading", "altitude", "airspeed"}


@dataclass(frozen=True)
class Servo:
    """Each number is a column. `name` is for people, as in "left aileron".

    It has a command, a `twin` (the response of the surface that moves with it), or both. `is_opposed` says
    that the twin moves the other way, though a recorder may count either way as positive. `is_error` says
    that the response is logged as its difference from the first command. `context` is load and airspeed.
    """

    name: str
    response: int
    commands: tuple[int, ...] = ()
    efforts: tuple[int, ...] = ()
    context: tuple[int, ...] = ()
    twin: int | None = None
    is_opposed: bool = False
    is_error: bool = False
    is_surface: bool = False

    @property
    def leader(self) -> int:
        """What its response follows: its first command, or else its twin."""
        return self.commands[0] if self.commands else self.twin or 0

    def columns(self) -> list[int]:
        twin = () if self.twin is None else (self.twin,)
        return [*self.commands, self.response, *self.efforts, *twin, *self.context]


def servos_of(
    channels: Sequence[str],
    units: Sequence[str] | None = None,
    commands: Collection[int] = (),
    pairs: Mapping[int, Sequence[int]] | None = None,
) -> tuple[Servo, ...]:
    """In the order of their responses.

    `commands` are columns that command others, whatever their names. `pairs` gives the commands of responses
    whose names do not show them.
    """
    given = tuple((response, tuple(own)) for response, own in (pairs or {}).items())
    return _servos_of(tuple(channels), tuple(units or ("",) * len(channels)), frozenset(commands), given)


def commands_in(channels: Sequence[str], units: Sequence[str] | None = None) -> list[int]:
    """The columns that are named as commands, whether or not the names show what answers them."""
    paired = {c for servo in servos_of(channels, units) for c in servo.commands}
    return [c for c, name in enumerate(_names(channels, units)) if c in paired or _is_command(name)]


def loads_in(channels: Sequence[str], units: Sequence[str] | None = None) -> list[int]:
    return [c for c, name in enumerate(_names(channels, units)) if name.signal is Signal.LOAD]


def _names(channels: Sequence[str], units: Sequence[str] | None) -> list[ServoName]:
    """A pulse width commands a hobby servo. Beside another command it is only a controller's output."""
    names = list(map(servo_name_of, channels, units or ("",) * len(channels)))
    if any(name.signal in _ASKING for name in names):
        return names
    return [
        replace(name, signal=Signal.HINTED_COMMAND, owner=tuple(w for w in name.owner if w != PWM))
        if PWM in name.owner and name.signal is Signal.MEASUREMENT
        else name
        for name in names
    ]


def _is_command(name: ServoName) -> bool:
    is_bare = not set(name.owner) - _DRIVES and name.quantity in ("", "position")
    return name.signal is Signal.COMMAND or (name.signal is Signal.HINTED_COMMAND and is_bare)


@lru_cache(maxsize=256)
def _servos_of(
    channels: tuple[str, ...],
    units: tuple[str, ...],
    named: frozenset[int],
    pairs: tuple[tuple[int, tuple[int, ...]], ...],
) -> tuple[Servo, ...]:
    names, commands = _names(channels, units), dict(pairs)
    named |= {c for own in commands.values() for c in own}
    asking = {c for c, name in enumerate(names) if name.signal in _ASKING}
    answering = {
        c: name
        for c, name in enumerate(names)
        if c not in named and name.signal in (Signal.MEASUREMENT, Signal.ERROR, Signal.LOAD)
    }
    # A pilot need not follow the flight director, and an engine has a model of its own.
    gauges = [channels[c] for c in answering]
    is_flown = has_engine(gauges) and any(map(is_engine_sensor, spelled_out(gauges)))
    exempt = {
        c
        for c, name in answering.items()
        if is_flown and (is_engine_sensor(channels[c]) or _is_of_flight(name))
    }
    by_word = defaultdict[str, list[int]](list)
    for c, name in answering.items():
        for word in ("", *name.owner):
            by_word[word].append(c)
    for c in sorted((asking | named) - {c for own in commands.values() for c in own}):
        near = min((by_word[word] for word in ("", *set(names[c].owner) - _DRIVES)), key=len)
        offered = {r: names[r] for r in near if c in named or r not in exempt}
        for response in _responses(names[c], offered, c in named or _is_command(names[c])):
            commands[response] = (*commands.get(response, ()), c)
    twins = _twins(answering)
    responses = sorted({*commands, *twins})
    forces = [c for c, name in answering.items() if _is_effort(name) and c not in exempt]
    forces.sort(key=lambda c: (EFFORTS.index(names[c].quantity), c))
    loads = [c for c, name in answering.items() if name.signal is Signal.LOAD and not is_flown]
    # One that has a command is the machine's own doing, and would explain its failures away.
    airspeed = [c for c, name in answering.items() if "airspeed" in name.owner and c not in commands][:1]
    owners = [set(names[response].owner) - _DRIVES for response in responses]

    def own(response: int, among: Sequence[int], is_shared: bool) -> list[int]:
        """Those that name this servo; and those that name none, if they may be shared or it is alone."""
        mine = owners[responses.index(response)]
        takes_rest = is_shared or (not is_flown and all(owner == mine for owner in owners))
        whose = {c: [owner for owner in owners if owner and owner <= set(names[c].owner)] for c in among}
        return [c for c in among if c != response and (mine in whose[c] or (takes_rest and not whose[c]))]

    return tuple(
        Servo(
            _spoken(names[response]),
            response,
            commands.get(response, ()),
            tuple(own(response, forces, False)),
            (*own(response, loads, True), *airspeed),
            twins.get(response),
            response in twins and "aileron" in names[response].owner,
            names[response].signal is Signal.ERROR,
            _is_surface(names[response], SURFACES | MIXED_SURFACES),
        )
        for response in responses
    )


def _responses(command: ServoName, offered: Mapping[int, ServoName], is_sure: bool) -> list[int]:
    """The best matches, if there is no doubt: one column, or the same on each side or of each number."""
    ranks = {c: rank for c, name in offered.items() if (rank := _match(command, name, is_sure))}
    best = [c for c, rank in ranks.items() if rank == max(ranks.values())]
    kinds = {(_without_index(offered[c].owner), offered[c].quantity) for c in best}
    return best if len(kinds) == 1 else []


def _match(command: ServoName, name: ServoName, is_sure: bool) -> tuple[bool, ...] | None:
    """How well a name suits as the command's response; greater is better."""
    wanted, found = set(command.owner), set(name.owner)
    is_same = wanted == found
    if not wanted - _DRIVES <= found or (found - wanted) & _COCKPIT:
        return None
    if command.quantity == name.quantity != "":
        is_alike = True
    elif {command.quantity, name.quantity} <= {"", "position"}:
        # `gear` says nothing of being a position, and so it answers only a command of its own name.
        says_so = name.quantity or name.says_measured or name.signal is Signal.ERROR
        is_alike = bool(says_so or _is_surface(name, SURFACES) or (wanted and not found - wanted - _DRIVES))
        is_alike |= bool(wanted) and _without_index(name.owner) == command.owner
    else:
        is_alike = not command.quantity and is_same and name.says_measured
    is_doubtful = not is_sure and (name.quantity == "temperature" or not _is_near(command, name))
    if not is_alike or is_doubtful:
        return None
    is_position = name.signal is not Signal.ERROR
    return (
        is_position,
        is_same,
        _is_near(command, name),
        name.says_measured,
        name.quantity == command.quantity,
    )


def _is_near(command: ServoName, name: ServoName) -> bool:
    return set(_without_index(name.owner)) - _DRIVES <= set(command.owner)


def _is_index(word: str) -> bool:
    return word in _SIDES or word.isdigit()


def _without_index(owner: Sequence[str]) -> tuple[str, ...]:
    return tuple(word for word in owner if not _is_index(word))


def _is_surface(name: ServoName, kinds: set[str]) -> bool:
    words = set(name.owner)
    return bool(words & kinds) and not words & _COCKPIT and name.quantity in ("", "position")


def _is_of_flight(name: ServoName) -> bool:
    return bool(_FLIGHT.intersection(name.owner)) and not _DRIVES.intersection(name.owner)


def _is_effort(name: ServoName) -> bool:
    is_measured = name.signal is Signal.MEASUREMENT and name.quantity in EFFORTS
    return is_measured and not (_SUPPLIES | _COCKPIT).intersection(name.owner)


def _twins(names: Mapping[int, ServoName]) -> dict[int, int]:
    """Two surfaces whose names differ only in their side or, with no side, in their last number."""
    families = defaultdict[frozenset[str], dict[str, int]](dict)
    for c, name in names.items():
        indices = sorted(filter(_is_index, name.owner), key=lambda word: word in _SIDES)
        if indices and name.signal is Signal.MEASUREMENT and _is_surface(name, SURFACES):
            families[frozenset(name.owner) - {indices[-1]}].setdefault(indices[-1], c)
    pairs = [tuple(family.values()) for family in families.values() if len(family) == 2]
    return {c: other for pair in pairs for c, other in (pair, pair[::-1])}


def _spoken(name: ServoName) -> str:
    """The side comes first. A recorder's words for where it took a surface's reading are left out."""
    side = [word for word in name.owner if word in _SIDES]
    surface = [word for word in name.owner if word in SURFACES]
    words = [*side, *(surface if side and surface else (word for word in name.owner if word not in side))]
    if all(map(_is_index, words)):
        words.insert(len(side), "actuator")
    elif all(len(word) == 1 for word in words):  # an axis, as in "x actuator"
        words.append("actuator")
    return " ".join((*words, *([name.quantity] if name.quantity not in ("", "position") else [])))
