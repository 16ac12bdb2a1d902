"""`aeromon`, run as a script, without the calls that Windows lacks. It is no substitute for Windows."""

import asyncio
import os
import signal
import socket
import sys
from functools import partial

# Their Linux halves need what is taken away below, and they have other halves for Windows.
import platformdirs  # noqa: F401
import psutil  # noqa: F401

_MISSING = {
    os: "sysconf fork getuid geteuid getloadavg sched_getaffinity sched_setaffinity SCHED_BATCH mkfifo "
    "killpg setsid fchown fdatasync",
    signal: "SIGHUP SIGALRM alarm setitimer",
    socket: "AF_UNIX",
}
_open = os.open


def open_no_folder(path, flags, *more, **options):
    if os.path.isdir(path):  # noqa: PTH112
        raise PermissionError(13, "Permission denied", str(path))
    return _open(path, flags, *more, **options)


class Proactor(asyncio.SelectorEventLoop):
    def add_reader(self, *_):
        raise NotImplementedError

    add_writer = add_signal_handler = add_reader


class Policy(asyncio.DefaultEventLoopPolicy):
    _loop_factory = Proactor


socket.socketpair = partial(socket.socketpair, socket.AF_UNIX)  # for Python's own pipes
for module, names in _MISSING.items():
    for name in names.split():
        vars(module).pop(name, None)
os.open = open_no_folder
asyncio.set_event_loop_policy(Policy())

if __name__ == "__main__":  # the processes that it starts import this file too
    from aeromon.edge.cli import main

    sys.exit(main())
