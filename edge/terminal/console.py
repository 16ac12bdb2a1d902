"""Text and tables for people. Every string goes in as plain, printable text, never as markup."""

import math
import sys

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from ..words import printable

_PIPE_WIDTH = 1000  # wide enough that a row stays one line


def console() -> Console:
    width = None if sys.stdout.isatty() else _PIPE_WIDTH
    return Console(width=width, markup=False, emoji=False, highlight=False)


def text(words: str, style: str = "") -> Text:
    return Text(printable(words), style)


def table(*headings: str) -> Table:
    """A heading that starts with `>` is that of a right-aligned column."""
    columns = [
        Column(heading.lstrip(">"), justify="right" if heading[0] == ">" else "left", overflow="fold")
        for heading in headings
    ]
    return Table(*columns, box=None, pad_edge=False, header_style="bold underline")


def elapsed(seconds: float) -> str:
    """Minutes and seconds, with hours when there are any."""
    minutes, second = divmod(max(0, math.floor(seconds + 1e-6)), 60)
    hours, minute = divmod(minutes, 60)
    return f"{hours}:{minute:02}:{second:02}" if hours else f"{minute}:{second:02}"


def share(fraction: float) -> str:
    """Rounded down, so that 100% is all of it, and 0% only for none."""
    return "<1%" if 0 < fraction < 0.01 else f"{math.floor(100 * fraction + 1e-9)}%"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
