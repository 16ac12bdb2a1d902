"""A wide table that stays readable on a narrow terminal."""

from collections.abc import Collection, Iterator, Sequence

from rich.console import Console, ConsoleOptions, RenderResult
from rich.segment import Segment
from rich.text import Text

from ..words import printable
from .console import HEADING_STYLE, table, text


class WideTable:
    """Where it does not fit, each row is its `titles` and then labelled cells. Without titles, cells fold."""

    def __init__(self, headings: Sequence[str], titles: Collection[str] = ()) -> None:
        self._headings, self._titles = [printable(heading) for heading in headings], titles
        self._rows: list[list[Text]] = []

    def add(self, *cells: str | Text) -> None:
        self._rows.append([text(cell) if isinstance(cell, str) else cell for cell in cells])

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        lines = [[text(heading.lstrip(">"), HEADING_STYLE) for heading in self._headings], *self._rows]
        widths = [max(cell.cell_len for cell in column) for column in zip(*lines, strict=True)]
        if sum(widths) + 2 * len(widths) <= options.max_width:  # Rich's table takes ten times as long
            for line in lines:
                for place, (cell, width, heading) in enumerate(
                    zip(line, widths, self._headings, strict=True)
                ):
                    room = " " * (width - cell.cell_len)
                    words = room + cell.plain if heading[0] == ">" else cell.plain + room
                    yield Segment("  " * bool(place))
                    yield Segment(words, console.get_style(cell.style))
                yield Segment.line()
        elif not self._titles:
            rows = table(*self._headings)
            for row in self._rows:
                rows.add_row(*row)
            yield rows
        else:
            for row in self._rows:
                yield from self._stacked(row, options.max_width)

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
