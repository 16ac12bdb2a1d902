"""What a channel measures and whether it is an engine's sensor, as far as its name says."""

import re
from functools import lru_cache

from .naming import key_of, plain_name
from .vocabulary import DESCRIPTIONS, ENGINE, LETTERS, NOT_A_SENSOR, TERMS, WHICH, Quantity, Term

TEMPERATURES = (Quantity.GAS_TEMPERATURE, Quantity.HEAD_TEMPERATURE, Quantity.OIL_TEMPERATURE)

_SENSOR = "|".join(term.spellings for term in TERMS if term.sensor)
_SENSOR_ALONE = rf"(?:(?:{WHICH}) |e ?\d)*(?:{_SENSOR})\d*(?: (?:{WHICH}))*"


@lru_cache(maxsize=4096)
def quantity_of(channel: str) -> Quantity:
    if re.fullmatch(r"[A-Z][1-9]", channel) and channel[0] in LETTERS:
        return LETTERS[channel[0]]
    # The lanes depend on exactly this way of finding the words, which splits fewer than `_words` does.
    words = plain_name(re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", channel)).replace("_", " ")
    return next((term.quantity for term in terms_in(words)), Quantity.UNKNOWN)


def description_of(channel: str) -> str:
    """What it measures, in words, or "" if that is not known."""
    if quantity := quantity_of(channel):
        return quantity.name.lower().replace("_", " ")
    return next(
        (words for spellings, words in DESCRIPTIONS.items() if _holds(_words(channel), spellings)), ""
    )


def terms_of(channel: str) -> tuple[Term, ...]:
    return terms_in(_words(channel))


@lru_cache(maxsize=4096)
def terms_in(words: str) -> tuple[Term, ...]:
    return tuple(term for term in TERMS if _holds(words, term.spellings))


def is_engine_sensor(channel: str) -> bool:
    """Without the word "engine", a name may say only which one, since flaps have a torque too."""
    words = _words(channel)
    named = _holds(words, _SENSOR) if _holds(words, ENGINE) else re.fullmatch(_SENSOR_ALONE, words)
    return bool(named) and not re.search(rf"\b(?:{NOT_A_SENSOR})\b", words)


def _words(channel: str) -> str:
    return key_of(re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", channel))


def _holds(words: str, spellings: str) -> bool:
    return bool(re.search(rf"(?<![a-z])(?:{spellings})(?![a-z])", words))
