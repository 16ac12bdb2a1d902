"""Numbers as people and spreadsheets spell them."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence

_GROUPING = " '’_\u00a0\u202f\u2009"
NUMBER = re.compile(r"[-+−]?(?:\d+(?:[.,'’\u00a0\u202f]\d+)*|[.,]\d+)(?:[eE][-+]?\d+)?")
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_MILLIONS = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}(?:\1\d{3})+")
THOUSANDS = r"^([-+]?[1-9]\d?)[.,](\d{3})$"  # in a column of integers, whichever the decimal mark is
_SPELLED = {
    point: re.compile(
        rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group}{_GROUPING}]\d{{2,3}})*[{group}{_GROUPING}]\d{{3}})"
        rf"(?:[{point}]\d*)?|[{point}]\d+)(?:[eE][-+]?\d+)?"
    )
    for point, group in ((".", ","), (",", "."))
}
_WITH_UNIT = re.compile(r"(.*\d)(?:\s*([%°]\S{0,7})|\s+([^\W\d]\S{0,7}))")


class AmbiguousNumber(ValueError):
    """A cell such as 1,234 in a table that nowhere shows which mark is the decimal one."""


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that most cells prove to be the decimal one: 0,5 and 1.234,5 do, 1,234 does not.

    1.234.567 proves the comma, unless it could be a network address.
    """
    votes = {".": 0, ",": 0}
    for cell in set(cells):
        if (grouped := _MILLIONS.fullmatch(cell)) and max(map(int, cell.split(grouped[1]))) > 255:
            votes["," if grouped[1] == "." else "."] += 1
        for mark in votes:
            if mark in cell and _SPELLED[mark].fullmatch(cell) and not _EITHER_WAY.fullmatch(cell):
                votes[mark] += 1
    return None if votes["."] == votes[","] == 0 else max(votes, key=lambda mark: votes[mark])


def column_mark(cells: Iterable[str]) -> str | None:
    """As `decimal_mark`, for the cells of one column, which may have signs and a unit."""
    return decimal_mark(_without_unit([_with_plain_sign(cell) for cell in cells]))


def read_numbers(cells: Sequence[str], mark: str | None) -> list[float]:
    """The distinct cells of one column as numbers, NaN where a cell is not one."""
    return [_read(cell, mark) for cell in _without_unit([_with_plain_sign(cell) for cell in cells])]


def _with_plain_sign(cell: str) -> str:
    cell = unicodedata.normalize("NFKC", cell)
    cell = cell.strip().removeprefix("=").strip("'\"").replace("−", "-").replace("–", "-")
    if cell.startswith("(") and cell.endswith(")"):
        return f"-{cell[1:-1]}"
    return f"-{cell[:-1]}" if cell.endswith("-") else cell


def _without_unit(cells: list[str]) -> list[str]:
    """A unit typed after the numbers goes, if it is the same throughout."""
    found = [_WITH_UNIT.fullmatch(cell) if len(cell) < 40 else None for cell in cells]
    if len({match[2] or match[3] for match in found if match}) != 1:
        return cells
    return [match[1] if match else cell for match, cell in zip(found, cells, strict=True)]


def _read(cell: str, mark: str | None) -> float:
    if mark is None and _EITHER_WAY.fullmatch(cell):
        raise AmbiguousNumber(cell)
    for point in (",", ".") if mark == "," else (".", ","):
        if _SPELLED[point].fullmatch(cell):
            return float(re.sub(rf"[^-+\deE{point}]", "", cell).replace(",", "."))
    return float(cell) if cell.lower() in ("inf", "+inf", "-inf") else math.nan
