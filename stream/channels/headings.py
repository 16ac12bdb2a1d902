"""What a column's heading says."""

import re
import unicodedata

_UNIT = re.compile(r"[(\[（［]([^()\[\]（）［］]*)[)\]）］]\s*$")
_FORMULA = re.compile(r"'*[=+\-@]")


def as_heading(name: str) -> str:
    """A spreadsheet runs a cell that begins like a formula, unless an apostrophe comes first."""
    return f"'{name}" if _FORMULA.match(name) else name


def name_of(heading: str) -> str:
    """The reverse of `as_heading`."""
    return heading.removeprefix("'") if _FORMULA.match(heading) else heading


def unit_of(heading: str) -> str:
    """The unit in brackets at the end, as in "displacement (m)"; "" if there is none."""
    found = _UNIT.search(heading)
    return found[1].strip() if found else ""


def key_of(heading: str) -> str:
    """The heading without its unit, in lower-case words: "Lcl_Time (hh:mm:ss)" is "lcl time"."""
    name = unicodedata.normalize("NFKC", _UNIT.sub("", heading))
    return " ".join(re.findall(r"[^\W_]+|%", name.casefold()))
