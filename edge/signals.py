"""Being told to stop."""

import signal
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
