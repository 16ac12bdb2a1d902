"""An NTSB docket's tabular data as CSV: titles, then rows of names, units and types over a plain table."""

import re

from .plain import read_plain
from .recording import Recording
from .source import Source

_ENGINE = re.compile(
    r"eng(?:ine)?[ _]?\d.*?(?<![a-z])(?:n[123gp]|egt|itt|tgt|epr|tra|tla|pla|rpm|thrust|torque"
    r"|fuel[ _]?flow|ff|(?:oil|fuel)[ _]?(?:temp|press)[a-z]*)(?![a-z])",
    re.IGNORECASE,
)
_DISCRETE = re.compile(r"\b(?:low|high|warn\w*|caution|fail\w*|fault|rev\w*|mode|switch)\b", re.IGNORECASE)


def is_ntsb(source: Source) -> bool:
    titles = (" ".join(row.cells).lower() for row in source.sheet.head[:5])
    return any("national transportation safety board" in title for title in titles)


def read_ntsb(source: Source) -> Recording:
    return read_plain(source, lambda name: bool(_ENGINE.match(name)) and not _DISCRETE.search(name))
