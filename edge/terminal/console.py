"""Text and tables for people. Every string goes in as plain, printable text, never as markup."""

import sys

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from ..faults import ADVISORY, CAUTION, WARNING
from ..words import printable

HEADING_STYLE = "bold underline"
LEVEL_STYLES = {WARNING: "bold red", CAUTION: "red", ADVISORY: "cyan"}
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
    return Table(*columns, box=None, pad_edge=False, header_style=HEADING_STYLE)
