"""A log sent to a daemon as fast as its rows come: from a file, a growing file or a pipe."""

import logging
import math
import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from .block import Block
from .channels.corrections import Corrections
from .errors import InputError, trying
from .keys import load_client_key
from .log import Log
from .readers.arriving import followed, piped
from .readers.detect import LogFile, listed
from .readers.live import read_live
from .sender import interleave
from .transport.endpoints import DEFAULT_WAIT_S, Endpoint
from .transport.link import Link


def is_live(file: str | Path, follow: bool) -> bool:
    """Whether its rows are read as they come, so that being stopped is a normal way to finish."""
    return follow or _is_pipe(file)


def _is_pipe(file: str | Path) -> bool:
    path = Path(file)
    with trying(path, "read the file"):
        return file == "-" or path.is_fifo() or path.is_char_device()


def logs_to_send(
    file: str | Path, channels: Sequence[str] | None, flight: int | None, corrections: Corrections | None
) -> Iterator[Log]:
    """A finished file's flights. The daemon never hears of a blank probe, so those are named here."""
    told = set[str]()
    for log in LogFile.open(file, corrections).logs(channels, flight):
        if blank := [channel.name for channel in log.unread if channel.name not in told]:
            told.update(blank)
            words = "%s: not sent, and so not checked, for want of readings: %s"
            logging.getLogger(__name__).warning(words, log.title, listed(blank))
        yield log


def send_log(
    file: str | Path,
    endpoint: Endpoint,
    *,
    follow: bool = False,
    source: str | None = None,
    channels: Sequence[str] | None = None,
    flight: int | None = None,
    corrections: Corrections | None = None,
    key: Path | None = None,
    wait_s: float = DEFAULT_WAIT_S,
    stop: threading.Event | None = None,
) -> int:
    """Send `file`, or stdin for "-", to its end. Returns the number of rows.

    With `follow` a file has no end. Setting `stop` ends a pipe or a followed file, and until then those
    outlast any absence of a daemon that has once answered. A file's flights, or only `flight`, are sent
    one after another, and each ends the source.
    """
    is_stdin, client, is_stopping = file == "-", load_client_key(key), (stop or threading.Event()).is_set
    path = Path("stdin" if is_stdin else file)
    name = path.name if source is None else source
    is_pipe, outlasts = _is_pipe(file), is_live(file, follow)
    runs: Iterable[Iterable[Sequence[Block]]]
    if outlasts:
        if flight is not None:
            raise InputError(
                "--flight chooses among the flights of a finished file, not of a pipe or --follow"
            )
        pieces = piped(None if is_stdin else path) if is_pipe else followed(path)
        runs = [read_live(pieces, path, name, channels, is_stopping, not is_pipe, corrections)]
    else:
        logs = logs_to_send(path, channels, flight, corrections)
        runs = [[[replace(block, source=name) for block in log.with_context()]] for log in logs]
    with Link(endpoint, client, wait_s, outlasts_outage=lambda: outlasts and not is_stopping()) as link:
        for batches in runs:
            for blocks in batches:
                for piece in interleave(blocks, math.inf):
                    link.put([piece])
            link.finish()
    return link.rows
