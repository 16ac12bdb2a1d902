"""What an engine channel measures, as far as its name says."""

import re
from enum import IntEnum
from functools import lru_cache

from .naming import plain_name


class Quantity(IntEnum):
    UNKNOWN = 0
    SPEED = 1
    GAS_TEMPERATURE = 2
    HEAD_TEMPERATURE = 3
    OIL_TEMPERATURE = 4
    OIL_PRESSURE = 5
    FUEL_PRESSURE = 6
    FUEL_FLOW = 7
    POWER = 8  # manifold pressure, torque, pressure ratio, thrust
    LEVER = 9


TEMPERATURES = (Quantity.GAS_TEMPERATURE, Quantity.HEAD_TEMPERATURE, Quantity.OIL_TEMPERATURE)

_TEMPERATURE, _PRESSURE = r"t(?:emp[a-z]*|mp)?", r"p(?:res[a-z]*|rs|si|r)?"
# The first that matches decides. Names are lower case, with a space between words.
_SPELLINGS = {
    Quantity.OIL_PRESSURE: rf"oil ?{_PRESSURE}|oip|{_PRESSURE} oil",
    Quantity.OIL_TEMPERATURE: rf"oil ?{_TEMPERATURE}|oit|{_TEMPERATURE} oil",
    Quantity.FUEL_PRESSURE: rf"fuel ?{_PRESSURE}|fpres[a-z]*",
    Quantity.FUEL_FLOW: r"fuel ?flow|fflow|ff|wf",
    Quantity.LEVER: r"pla|tla|tra|throttle|lever",
    Quantity.HEAD_TEMPERATURE: rf"cht|cyl(?:inder)? ?(?:head|{_TEMPERATURE})|cool(?:ant)? ?{_TEMPERATURE}",
    Quantity.GAS_TEMPERATURE: rf"egt|tit|itt|tgt|exhaust ?(?:gas|{_TEMPERATURE})",
    Quantity.POWER: r"map|manifold ?pres[a-z]*|torq(?:ue)?|trq|epr|thrust",
    Quantity.SPEED: r"rpm|n[123](?!\d)|n[gph]|(?:fan|core|prop|engine) speed",
}
_PATTERNS = {
    quantity: re.compile(rf"(?<![a-z])(?:{words})(?![a-z])") for quantity, words in _SPELLINGS.items()
}
# Avidyne's E1 to E6 and C1 to C6.
_LETTERS = {"e": Quantity.GAS_TEMPERATURE, "c": Quantity.HEAD_TEMPERATURE}


@lru_cache(maxsize=4096)
def quantity_of(channel: str) -> Quantity:
    words = plain_name(re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", channel)).replace("_", " ")
    if re.fullmatch(r"[EC][1-9]", channel):
        return _LETTERS[words[0]]
    return next((quantity for quantity, p in _PATTERNS.items() if p.search(words)), Quantity.UNKNOWN)
