"""A channel's name taken apart: its unit, its words, and the index by which it is one of a family."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from .vocabulary import USUAL_SIDES

_UNIT = re.compile(r"[(\[]([^()\[\]]*)[)\]]\s*$")
_WIDE_BRACKETS = str.maketrans("（）［］", "()[]")
# N1 and N2 are spools, and T25 or P3 are stations: the number is part of the quantity, not an index.
_TOKEN = re.compile(r"(?<![a-z])[ntp]\d+|[a-z]+|\d+")
_SIDE_INDEX = {word: str(side) for word, side in USUAL_SIDES.items()}


def unit_of(heading: str) -> str:
    """The unit in brackets at the end, as in "displacement (m)"; "" if there is none, or only an index."""
    found = _UNIT.search(heading.translate(_WIDE_BRACKETS))
    return found[1].strip() if found and not found[1].strip().isdigit() else ""


def key_of(heading: str) -> str:
    """The heading without its unit, in lower-case words: "Lcl_Time (hh:mm:ss)" is "lcl time"."""
    name = unicodedata.normalize("NFKC", _UNIT.sub("", heading.translate(_WIDE_BRACKETS)))
    return " ".join(re.findall(r"[^\W_]+|%", name.casefold()))


def plain_name(channel: str) -> str:
    """The name without its unit, letter case or punctuation: "Motor Speed (rpm)" is "motor_speed".

    Bundles know their channels by it, so unlike `key_of` it cannot learn further spellings.
    """
    return "_".join(re.findall(r"[^\W_]+", _UNIT.sub("", channel).casefold()))


def families(channels: Sequence[str]) -> tuple[list[int], list[int]]:
    """For each channel, the number of its family and of its place; −1 for a channel with no sibling.

    A family (EGT1 to EGT6) is the names that differ in one index alone, the last that gives one.
    A place (EGT6 and CHT6) is the members of families that have the same indices.
    """
    tokens = [[_SIDE_INDEX.get(token, token) for token in _TOKEN.findall(plain_name(c))] for c in channels]
    stems = [
        [(*words[:i], "#", *words[i + 1 :]) for i in reversed(range(len(words))) if words[i].isdigit()]
        for words in tokens
    ]
    sharing = Counter(stem for options in stems for stem in options)
    chosen = [next((stem for stem in options if sharing[stem] > 1), None) for options in stems]
    members = Counter(chosen)
    family_numbers: dict[object, int] = {}
    place_numbers: dict[object, int] = {}
    family, place = [], []
    for stem, words in zip(chosen, tokens, strict=True):
        alone = stem is None or members[stem] < 2
        indices = tuple(word.lstrip("0") for word in words if word.isdigit())
        family.append(-1 if alone else family_numbers.setdefault(stem, len(family_numbers)))
        place.append(-1 if alone else place_numbers.setdefault(indices, len(place_numbers)))
    return family, place
