"""Being told to stop."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_STOPS = [signal.Signals[name] for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
_ECHO_S = 1.0  # a wrapper may pass on the Ctrl-C that the terminal has sent already


@contextmanager
def on_stop(action: Callable[[int], object]) -> Iterator[None]:
    """Call `action` with the signal's number on Ctrl-C, SIGTERM or hang-up, instead of dying."""
    previous = {number: signal.getsignal(number) for number in _STOPS}
    for number, handler in previous.items():
        if not (number.name == "SIGHUP" and handler == signal.SIG_IGN):  # nohup is to be obeyed
            signal.signal(number, lambda received, _frame: action(received))
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


@contextmanager
def stopping_within(limit_s: float) -> Iterator[Callable[[], int]]:
    """A function that says how many times the process has been told to stop.

    Once it has been, a block that neither ends nor asks again for `limit_s` ends the process.
    """
    stops, asked_at, ended = list[float](), 0.0, threading.Event()

    def backstop() -> None:
        while not ended.wait(left_s := max(asked_at, stops[0]) + limit_s - time.monotonic()):
            if left_s <= 0:
                os._exit(0)

    def stop(_: int) -> None:
        if not stops or time.monotonic() - stops[-1] > _ECHO_S:
            stops.append(time.monotonic())
            if len(stops) == 1:
                threading.Thread(target=backstop, daemon=True).start()

    def count() -> int:
        nonlocal asked_at
        asked_at = time.monotonic()
        return len(stops)

    try:
        with on_stop(stop):
            yield count
    finally:
        ended.set()
