"""A workbook's sheet as delimited text, so that every text format reads the same from it."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Callable
from datetime import datetime, time, timedelta
from itertools import islice
from typing import TYPE_CHECKING, Any

from .. import limits
from ..packing import ZIP, pieces_of_zip
from ..recording import Unreadable
from .stamps import time_rank

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

_OFFICE = b"\xd0\xcf\x11\xe0"  # xls, and an xlsx with a password
_FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})(\d{1,9})"[^<>/]*>(?!</)')


def is_workbook(content: bytes) -> bool:
    return content.startswith((ZIP, _OFFICE))


def sheet_text(content: bytes) -> tuple[str, tuple[str, ...]]:
    """The log's sheet, a line for each row, and a note on any other sheets.

    The log is on the largest visible sheet that has a time heading.
    """
    import python_calamine as calamine

    if content.startswith(ZIP):
        _check_extent(content)
    try:
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        shown = {s.name for s in book.sheets_metadata if s.visible == calamine.SheetVisibleEnum.Visible}
        names = [s.name for s in book.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
        sheets = [s for name in names if (s := book.get_sheet_by_name(name, load_merged_cells=False)).end]
    except calamine.PasswordError:
        raise Unreadable("the workbook has a password; save it without one") from None
    except calamine.CalamineError as error:
        raise Unreadable(f"not a workbook, or a damaged one ({error})") from None
    if not sheets:
        raise Unreadable("the workbook is empty")
    log = max(sheets, key=lambda sheet: (_has_time(sheet), sheet.name in shown, sheet.height * sheet.width))
    others = ", ".join(sheet.name for sheet in sheets if sheet is not log)
    return _text(log), (f"Only the sheet {log.name} was read, not: {others}.",) if others else ()


def _check_extent(content: bytes) -> None:
    """Calamine makes room for every cell up to the farthest, and ends the process if there is none."""
    extents: dict[str, tuple[int, int]] = defaultdict(lambda: (0, 0))
    before = b""
    for name, piece in pieces_of_zip(content):
        if "sheet" in name.lower() and (cells := _FILLED_CELL.findall(before + piece)):
            rows, columns = extents[name]
            letters = max({column for column, _ in cells}, key=lambda column: (len(column), column))
            width = sum((letter - ord("A") + 1) * 26**i for i, letter in enumerate(reversed(letters)))
            extents[name] = max(rows, *map(int, {row for _, row in cells})), max(columns, width)
            limits.check_size(*extents[name])
            limits.check_cells(sum(rows * columns for rows, columns in extents.values()))
        before = piece[-200:]  # a tag may straddle two pieces


def _has_time(sheet: "CalamineSheet") -> bool:
    cells = (cell for row in islice(sheet.iter_rows(), limits.HEAD_ROWS) for cell in row)
    words = {word for cell in cells if isinstance(cell, str) for word in re.split(r"[,;\t]", cell)}
    return any(time_rank(word) is not None for word in words)


def _text(sheet: "CalamineSheet") -> str:
    limits.check_size(sheet.total_height + 1, sheet.width)
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    for row in sheet.iter_rows():
        cells = [_SPELLINGS.get(type(cell), str)(cell) for cell in row]
        if len(cells) == 1:  # a CSV opened with another delimiter lands in one column, a line in each cell
            text.write(f"{cells[0]}\n")
        else:
            writer.writerow(cells)
        limits.check_bytes(text.tell())
    return text.getvalue()


def _moment(cell: datetime | time) -> str:
    return str(cell).removesuffix("000") if cell.microsecond else str(cell)


def _duration(cell: timedelta) -> str:
    minutes, seconds = divmod(abs(cell).total_seconds(), 60)
    sign = "-" if cell < timedelta() else ""
    return f"{sign}{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".removesuffix(".000")


_SPELLINGS: dict[type, Callable[[Any], str]] = {
    float: lambda cell: repr(cell).removesuffix(".0"),
    str: lambda cell: cell.replace("\r", "").replace("\n", " "),
    datetime: _moment,
    time: _moment,
    timedelta: _duration,
}
