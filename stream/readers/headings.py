"""What a column's heading says."""

import re
import unicodedata

_UNIT = re.compile(r"[(\[（［]([^()\[\]（）［］]*)[)\]）］]\s*$")


def unit_of(heading: str) -> str:
    """The unit in brackets at the end, as in "displacement (m)"; "" if there is none."""
    found = _UNIT.search(heading)
    return found[1].strip() if found else ""


def key_of(heading: str) -> str:
    """The heading without its unit, in lower-case words: "Lcl_Time (hh:mm:ss)" is "lcl time"."""
    name = unicodedata.normalize("NFKC", _UNIT.sub("", heading))
    return " ".join(re.findall(r"[^\W_]+|%", name.casefold()))
