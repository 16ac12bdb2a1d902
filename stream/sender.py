"""Samples sent to a daemon: a rig's as they are taken, or a recording's at its pace."""

import heapq
import math
import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import TracebackType
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .block import Block
from .errors import InputError
from .keys import ClientKey, load_client_key
from .transport.endpoints import DEFAULT_LISTEN, DEFAULT_WAIT_S, Endpoint
from .transport.link import MESSAGE_VALUES, Link, require_acceptable
from .transport.wire import MAX_T0

_IN_STEP_S = 1.0  # rate groups are judged by each other's readings, so none may run further ahead
_MESSAGE_S = 0.05  # of wall time between a paced group's messages


class Sender:
    """Sends one source's rows, which hold a number for each of `channels` and come at `rate_hz`.

    It waits up to `wait_s` for the daemon at `to` to answer, and raises InputError if none does. From then
    on rows wait in a buffer while the daemon is away or behind. `key` is the client's file from
    `aeromon keys`. Leaving the `with` without an error, or `close`, says that the source has finished.

    `context` names those of `channels`, such as airspeed, that help to judge an engine and are not judged
    as sensors. Without it the daemon tells them by their names.
    """

    def __init__(
        self,
        source: str,
        channels: Sequence[str],
        rate_hz: float,
        *,
        units: Sequence[str] | None = None,
        context: Sequence[str] | None = None,
        to: str | Endpoint = DEFAULT_LISTEN,
        key: str | Path | ClientKey | None = None,
        wait_s: float = DEFAULT_WAIT_S,
    ) -> None:
        if not 0 < rate_hz < math.inf:
            raise InputError(f"{source}: rate_hz is {rate_hz}, not a positive number of rows a second")
        names = _names(channels)
        no_rows = np.empty((0, len(names)), np.float32)
        self._next = Block(source, 0.0, 1 / rate_hz, names, no_rows, None if units is None else tuple(units))
        self._next.context = None if context is None else _names(context)
        require_acceptable(self._next)
        self._link = Link(
            Endpoint.parse(to) if isinstance(to, str) else to,
            load_client_key(Path(key)) if isinstance(key, str | os.PathLike) else key,
            wait_s,
            outlasts_outage=lambda: True,
            stall_s=wait_s,
        )

    @property
    def is_connected(self) -> bool:
        """False while the daemon is away, when nothing is being judged."""
        return self._link.is_connected

    def send(self, rows: ArrayLike, times: ArrayLike | None = None) -> None:
        """Send a copy of one row, or of rows × channels. None and NaN are missing samples.

        `times` are seconds from any origin: the first row's, or one for each row. Without them the rows
        follow the last one sent, and the first of all is at 0. This returns at once unless the buffer is
        full. Then it raises InputError, having taken none of the rows, if the daemon takes none in `wait_s`.
        """
        if len(data := self._table(rows)):
            blocks = [self._block(self._next.t0, data)] if times is None else list(self._timed(data, times))
            self._link.put(blocks)
            self._next.t0 = blocks[-1].end_s

    def close(self) -> None:
        """Return once every row has left. Raises InputError if the daemon takes none for `wait_s`."""
        self._link.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self._link.__exit__(kind, error, trace)

    def _table(self, rows: ArrayLike) -> NDArray[np.float32]:
        source, width = self._next.source, len(self._next.channels)
        try:
            data = np.array(rows, np.float32, order="C", ndmin=1)
        except (TypeError, ValueError) as error:
            raise InputError(f"{source}: rows must hold {width} numbers each ({error})") from None
        is_column = data.ndim == width == 1
        if data.ndim > 2 or (data.size and data.shape[-1] != width and not is_column):
            raise InputError(f"{source}: rows must hold {width} numbers each; these have shape {data.shape}")
        return data.reshape(-1, width)

    def _block(self, t0: float, data: NDArray[np.float32]) -> Block:
        like = self._next
        return Block(like.source, t0, like.dt, like.channels, data, like.units, context=like.context)

    def _timed(self, data: NDArray[np.float32], times: ArrayLike) -> Iterator[Block]:
        """A new block begins where rows are missing, or where the clock steps back."""
        source, dt, given = self._next.source, self._next.dt, np.asarray(times)
        if given.dtype.kind not in "fiu" or given.ndim > 1 or given.size not in (1, len(data)):
            raise InputError(f"{source}: times must be seconds: one number, or one for each row")
        stamps = given.astype(np.float64).ravel()
        if not (np.abs(stamps) <= MAX_T0).all():
            raise InputError(f"{source}: times must be seconds, within {MAX_T0:g} of zero")
        for start, end in _stretches(stamps, dt, len(data)):
            yield self._block(float(stamps[start]), data[start:end])


def _names(given: Sequence[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)


def _stretches(stamps: NDArray[np.float64], dt: float, rows: int) -> Iterator[tuple[int, int]]:
    """The runs of rows whose stamps stay within half a row of where counting puts them."""
    start, origin = 0, stamps[0]
    for row, offset in enumerate((stamps - np.arange(len(stamps)) * dt).tolist()):
        if abs(offset - origin) > dt / 2:
            yield start, row
            start, origin = row, offset
    yield start, rows


def interleave(blocks: Sequence[Block], span_s: float) -> Iterator[Block]:
    """The samples in short blocks of at most `span_s` (or one row), in order of each one's last row."""
    if len({block.channels for block in blocks}) > 1:
        span_s = min(span_s, _IN_STEP_S)

    def pieces(block: Block) -> Iterator[Block]:
        rows = min(span_s / block.dt + 1e-6, MESSAGE_VALUES / len(block.channels))
        return block.split(max(1, int(rows)))

    return heapq.merge(*map(pieces, blocks), key=lambda piece: piece.end_s - piece.dt)


def send_blocks(
    blocks: Sequence[Block],
    endpoint: Endpoint,
    speed: float = 1.0,
    wait_s: float = DEFAULT_WAIT_S,
    key: ClientKey | None = None,
) -> int:
    """Send one source's `blocks` at `speed` times real time, or at 0 as fast as the daemon takes them.

    Returns the number of messages, once the last has left. Raises InputError if no daemon answers
    within `wait_s`, at the start or after it has gone away, or if it goes before the last has left.
    """
    return send_flights([blocks], endpoint, speed, wait_s, key)


def send_flights(
    flights: Sequence[Sequence[Block]], endpoint: Endpoint, speed: float, wait_s: float, key: ClientKey | None
) -> int:
    """As `send_blocks` for each in turn. They share a connection, since that alone keeps them in order."""
    if not 0 <= speed < math.inf:
        raise InputError(f"the speed must be 0 or a positive number, not {speed}")
    for block in (block for blocks in flights for block in blocks):
        require_acceptable(block)
    with Link(endpoint, key, wait_s) as link:
        for blocks in flights:
            first_s, started = min((block.t0 for block in blocks), default=0.0), time.monotonic()
            for piece in interleave(blocks, _MESSAGE_S * speed if speed else math.inf):
                if speed:
                    _sleep_until(started + (piece.end_s - piece.dt - first_s) / speed)
                link.put([piece])
            link.finish()
    return link.messages


def _sleep_until(due: float) -> None:
    while (left := due - time.monotonic()) > 0:
        time.sleep(min(left, 60))
