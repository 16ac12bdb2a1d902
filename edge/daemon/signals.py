"""Being told to stop."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_STOPS = [signal.Signals[name] for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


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
def stopping_within(limit_s: float) -> Iterator[Callable[[], bool]]:
    """A function that says whether to stop. A block that has not ended `limit_s` later ends the process."""
    backstop = threading.Timer(limit_s, os._exit, (0,))
    backstop.daemon = True
    stops: list[int] = []

    def stop(number: int) -> None:
        stops.append(number)
        if len(stops) == 1:
            backstop.start()

    try:
        with on_stop(stop):
            yield lambda: bool(stops)
    finally:
        backstop.cancel()
