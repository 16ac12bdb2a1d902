"""Which lines of a table are damaged, so that they cost only themselves."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from .lines import MAX_LINE_CHARS, opens_quote, row_end, split

GARBLED = "holds bytes that are not text"
UNCLOSED = "opens a quote that is never closed"
TOO_LONG = "has more cells than"
TOO_SHORT = "stops short"

# Control characters, but for a terminal's escapes, and what 0xFF decodes to.
_JUNK = re.compile("[\0-\x08\x0e-\x19\x1c-\x1f\uffff]|ÿÿÿ|\ufffd\ufffd\ufffd")
_ROW_LIKE = re.compile(r'[-+\d\s.,;:|/"]{3}')
_NUMERAL = re.compile(r"[-+−(]?[.,]?\d")
_RAGGED_SHARE = 0.2  # with so many short rows, their writer leaves out the empty cells at the end


def is_garbled(line: str) -> bool:
    is_plain = line.isascii() and line.isprintable()  # far quicker to see
    return len(line) > MAX_LINE_CHARS or (not is_plain and bool(_JUNK.search(line)))


def is_hopeless(line: str) -> bool:
    """Whether it is too garbled to be a heading, which a stray byte or two must not cost."""
    return is_garbled(line) and is_garbled(_JUNK.sub("", line, 2))


def clean_lines(batch: bytes) -> int | None:
    """How many lines the batch has, or None if any of them is garbled."""
    lines, codes = 0, np.frombuffer(batch, np.uint8)
    for start in range(0, len(codes), 1 << 18):
        piece = codes[start : start + (1 << 18)]
        ends, controls = np.count_nonzero(piece == 10), np.count_nonzero(piece < 32)
        if controls != ends and controls != ends + np.count_nonzero(piece == 9):
            return None
        lines += int(ends)
    is_text = batch.isascii() or not any(junk.encode() in batch for junk in ("ÿÿÿ", "\uffff", "\ufffd" * 3))
    return lines if is_text else None


def mended(batch: str, delimiter: str, width: int, whole: bool) -> tuple[list[str], int, dict[int, str]]:
    """The lines with as many cells each, how many that is, and why any were emptied.

    The header names `width` cells. In a table that is `whole`, a short line was typed so.
    """
    lines = batch.removesuffix("\n").split("\n")
    causes = {i: GARBLED for i, line in enumerate(lines) if is_garbled(line)}
    counts = [line.count(delimiter) + 1 if line.strip() else 0 for line in lines]
    for i in (i for i, line in enumerate(lines) if '"' in line and i not in causes):
        if opens_quote(lines[i], delimiter) and not _join_wrapped(lines, counts, i, delimiter, width):
            causes[i] = UNCLOSED
        counts[i] = len(split(lines[i], delimiter))
    tally = Counter(count for i, count in enumerate(counts) if count > 1 and i not in causes)
    usual = max(tally, key=lambda count: (tally[count], count == width, count), default=width)
    full = min(usual, width)
    short_rows = sum(rows for count, rows in tally.items() if count < full)
    is_ragged = whole or short_rows > _RAGGED_SHARE * tally.total() or tally.total() < 5
    odd = [i for i, count in enumerate(counts) if count and (count != usual or count > width)]
    for i in (i for i in odd if i not in causes):
        cells, near = split(lines[i], delimiter), [j for j in (i - 1, i + 1) if 0 <= j < len(lines)]
        is_alone = all(counts[j] != counts[i] for j in near)
        is_label = cells[0][:1].isalpha() and counts[i] < full and any(counts[j] != usual for j in near)
        if is_label or not any(map(_NUMERAL.match, cells)):
            continue  # a title, a heading or an empty row
        if _filled(cells) > width:
            causes[i] = TOO_LONG
        elif counts[i] > usual >= width and is_alone:
            if all(_filled(split(lines[j], delimiter)) < _filled(cells) for j in near):
                causes[i] = TOO_LONG  # its cells have moved into empty columns
        elif counts[i] < full and is_alone and not is_ragged:
            causes[i] = TOO_SHORT
    _spread(causes, lines, {i for i, count in enumerate(counts) if count != usual})

    last = len(lines) - 1 - next((i for i, count in enumerate(reversed(counts)) if count), 0)
    is_unlike = counts[last] < usual or tally[usual] < 2
    is_cut = counts[last] < width and (counts[last] < counts[last - 1] or (is_unlike and batch[-1:] != "\n"))
    if not whole and (causes.get(last) == UNCLOSED or (is_cut and causes.get(last) in (None, TOO_SHORT))):
        # The recorder stopped, perhaps within a number, so the last cell goes.
        causes.pop(last, None)
        cells = split(lines[last], delimiter)[:-1] if causes.get(last - 1) != GARBLED else ()
        lines[last], counts[last] = _quoted(cells, delimiter), len(cells)
    kept = min(width, max((count for i, count in enumerate(counts) if i not in causes), default=1)) or 1
    for i, count in enumerate(counts):
        if i in causes or not count:
            lines[i] = ""
        elif count < kept:
            lines[i] += delimiter * (kept - count)
        elif count > kept:
            lines[i] = _quoted(split(lines[i], delimiter)[:kept], delimiter)
    return lines, kept, causes


def _quoted(cells: Sequence[str], delimiter: str) -> str:
    return delimiter.join('"{}"'.format(cell.replace('"', '""')) for cell in cells)


def _filled(cells: Sequence[str]) -> int:
    """How many cells there are, up to the last that is not empty."""
    return next((i for i in range(len(cells), 0, -1) if cells[i - 1]), 0)


def _join_wrapped(lines: list[str], counts: list[int], first: int, delimiter: str, width: int) -> bool:
    """Puts a row whose quoted cell holds line breaks on its first line, unless the lines are rows too."""
    text = "\n".join(lines[first : first + 50])
    row = text[: row_end(text, 0, len(lines[first]), delimiter)]
    further = range(first + 1, first + 1 + row.count("\n"))
    are_rows = [counts[i] > width // 2 + 1 and _ROW_LIKE.match(lines[i]) for i in further[:-1]]
    if not further or is_garbled(row) or any(are_rows) or all(counts[i] == width for i in (first, *further)):
        return False
    lines[first] = row.replace("\n", " ")
    for i in further:
        lines[i], counts[i] = "", 0
    return True


def _spread(causes: dict[int, str], lines: list[str], misfits: set[int]) -> None:
    """Random bytes hold line breaks too. What lies among them is damage, and so is a row that they touch."""
    if GARBLED not in causes.values():
        return
    for _, members in groupby(enumerate(sorted(misfits | set(causes))), lambda pair: pair[1] - pair[0]):
        run = [i for _, i in members]
        junk = [i for i in run if causes.get(i) == GARBLED and lines[i].strip("\0")]
        if junk:
            causes.update({i: GARBLED for i in run if lines[i].strip() or len(junk) > 1})
        if len(junk) > 1:
            for i, edge in ((run[0] - 1, lines[run[0]][:3]), (run[-1] + 1, lines[run[-1]][-3:])):
                if 0 <= i < len(lines) and not _ROW_LIKE.fullmatch(edge):
                    causes[i] = GARBLED
