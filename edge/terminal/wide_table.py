"""A wide table that stays readable on a narrow terminal."""

from collections.abc import Collection, Iterator, Sequence

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderableType
from rich.text import Text

from ..words import printable
from .console import table, text


class WideTable:
    """A `terminal.table` where it fits. Elsewhere each row is its `titles`, and below them labelled cells."""

    def __init__(self, headings: Sequence[str], titles: Collection[str]) -> None:
        self._headings, self._titles = [printable(heading) for heading in headings], titles
        self._rows: list[list[Text]] = []

    def add(self, *cells: str | Text) -> None:
        self._rows.append([text(cell) if isinstance(cell, str) else cell for cell in cells])

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[RenderableType]:
        columns = zip(self._headings, *self._rows, strict=True)
        if sum(max(cell_len(str(cell)) for cell in column) + 2 for column in columns) <= options.max_width:
            rows = table(*self._headings)
            for row in self._rows:
                rows.add_row(*row)
            yield rows
        else:
            yield from (line for row in self._rows for line in self._stacked(row, options.max_width))

    def _stacked(self, row: Sequence[Text], width: int) -> Iterator[Text]:
        cells = [(name.lstrip(">"), cell) for name, cell in zip(self._headings, row, strict=True) if cell]
        yield Text("  ", "bold").join(cell for name, cell in cells if name in self._titles)
        line = Text()
        for part in (
            Text.assemble((f"  {name} ", "dim"), cell) for name, cell in cells if name not in self._titles
        ):
            if line and line.cell_len + part.cell_len > width:
                yield line
                line = Text()
            line += part
        yield line
