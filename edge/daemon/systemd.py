"""Telling systemd how the daemon stands (sd_notify). Outside a service, nothing is said."""

import os
import socket
import sys
from contextlib import suppress

WATCHDOG_EVERY_S = 0.5  # often enough for a WatchdogSec of 1


def notify(news: str) -> None:
    if sys.platform != "win32" and (address := os.environ.get("NOTIFY_SOCKET")):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
            manager.setblocking(False)
            manager.sendto(news.encode(), "\0" + address[1:] if address[0] == "@" else address)
