"""A channel's name as a column's heading that a spreadsheet shows as text, and back."""

import re

_FORMULA = re.compile(r"'*[=+\-@]")


def as_heading(name: str) -> str:
    """A spreadsheet runs a cell that begins like a formula, unless an apostrophe comes first."""
    return f"'{name}" if _FORMULA.match(name) else name


def name_of(heading: str) -> str:
    """The reverse of `as_heading`."""
    return heading.removeprefix("'") if _FORMULA.match(heading) else heading
