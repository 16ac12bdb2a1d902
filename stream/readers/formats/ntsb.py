"""An NTSB docket's tabular data: titles, then rows of names, units and types over a plain table."""

import re

from ...channels.headings import key_of
from ..recording import Recording
from ..source import Source
from ..tables.sheet import Row, Sheet
from .plain import header, read_timed, recording_of

_TITLE_ROWS = 30
_QUANTITY = (
    r"n[123ghp]|egt|itt|tgt|tit|cht|epr|tra|tla|pla|rpm|thrust|torque|trq|(?:fan|core|prop) ?speed"
    r"|(?:throttle|thrust|power) ?(?:lever|resolver)(?: angle| pos[a-z]*)?|exhaust gas temp[a-z]*"
    r"|pressure ratio|fuel ?flow|ff|(?:oil|fuel|manifold) ?(?:temp[a-z]*|tmp|pres[a-z]*|prs)"
)
_WHICH = r"(?:\d|e\d|[lrc]|lh|rh|left|right|center|no|prop|propeller|act|actual|ind|indicated)"
_ENGINE = re.compile(r"(?<![a-z])eng(?:ine)?(?![a-z])")
_MEASURED = re.compile(rf"(?<![a-z])(?:{_QUANTITY})(?![a-z])")
# Without the word "engine", a name may say only which one: flaps have a torque too, and an APU has an EGT.
_BARE = re.compile(rf"(?:{_WHICH} )*(?:{_QUANTITY})\d?(?: {_WHICH})*")
_NOT_A_SENSOR = re.compile(
    r"\b(?:low?|hi|high|warn\w*|caution|fail\w*|fault|rev\w*|mode|switch|sw|valve|valid\w*|status|exceed\w*"
    r"|cmd|command\w*|target|limit|max|ref|reference|bug|apu)\b"
)


def is_ntsb(source: Source) -> bool:
    titles = (" ".join(row.cells).lower() for row in source.sheet.head[:_TITLE_ROWS])
    return any("national transportation safety board" in t for t in titles) or bool(_types(source.sheet))


def read_ntsb(source: Source) -> Recording:
    names, types = header(source.sheet), _types(source.sheet)
    # A discrete's type lists its states, as in %N(0:0="Off",1:1="On").
    discrete = {name for i, name in enumerate(names.cells) if types and types.cell(i).startswith("%N(")}
    timed = read_timed(source.sheet, names, lambda name: name not in discrete and _is_engine(name))
    return recording_of(timed, names)


def _types(sheet: Sheet) -> Row | None:
    typed = (row for row in sheet.head[:_TITLE_ROWS] if row.cells.count("NUMBER") > 1)
    return next(typed, None)


def _is_engine(name: str) -> bool:
    words = key_of(re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name))
    measured = _MEASURED.search(words) if _ENGINE.search(words) else _BARE.fullmatch(words)
    return bool(measured) and not _NOT_A_SENSOR.search(words)
