"""`run --on-alarm`: the user's command, run for each change of an alarm by a thread of its own."""

import logging
import os
import shutil
import signal
import subprocess
import threading
import time
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from ...stream.errors import InputError
from ..config import command_words

TIMEOUT_S = 10.0
RETRY_S = (0.5, 15.0)  # at first, and at most
GIVE_WAY_AFTER_S, GIVE_WAY_AFTER_FAILURES = 30.0, 3  # of the next change's waiting, and in a row
LATE_S = 2.0
MAX_WAITING = 100_000  # enough for every channel of a full monitor to fall silent and return
_FAREWELL_S = 0.4

log = logging.getLogger(__name__)


def found_command(command: str | Sequence[str]) -> tuple[str, ...]:
    """Its words, with the path of its program first."""
    program, *arguments = command_words(command)
    if not (path := shutil.which(program)):
        raise InputError(f"--on-alarm {program}: there is no such program, or it may not be run")
    return path, *arguments


@dataclass(frozen=True)
class _Change:
    number: int
    json: str
    since: float


class AlarmCommand:
    """Gives each change to the command in turn, until that succeeds or a later change has waited too long.

    `done` gets the number of each change that is not to be given again, and is for the caller to empty.
    """

    def __init__(self, words: Sequence[str]) -> None:
        self.done: deque[int] = deque()
        self._words = words
        self._waiting: deque[_Change] = deque()
        self._current: _Change | None = None
        self._failure: str | None = None
        self._process: subprocess.Popen[bytes] | None = None
        self._stopping = self._stopped = False
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._work, name="on-alarm", daemon=True)

    @property
    def error(self) -> str | None:
        is_late = (change := self._current) and time.monotonic() - change.since > LATE_S
        return self._failure or ("the command is not keeping up" if is_late else None)

    def start(self) -> None:
        self._thread.start()

    def give(self, changes: Mapping[int, str]) -> None:
        now = time.monotonic()
        with self._changed:
            self._waiting.extend(_Change(number, json, now) for number, json in changes.items())
            if (excess := len(self._waiting) - MAX_WAITING) > 0:
                self.done.extend(self._waiting.popleft().number for _ in range(excess))
                log.error("--on-alarm: too many changes are waiting; the oldest %d are left out", excess)
            self._changed.notify()

    def stop(self) -> None:
        """What the command has not taken after a moment more is left for the next daemon."""
        with self._changed:
            self._stopping = True
            self._changed.notify()
        self._thread.join(_FAREWELL_S)
        with self._changed:
            self._stopped = True
            if self._process:
                _kill(self._process)

    def _work(self) -> None:
        failures = 0
        while change := self._take():
            while failure := self._run(change):
                if self._stopping:
                    return
                if failure != self._failure:
                    log.error("--on-alarm: %s", failure)
                self._failure, failures = failure, failures + 1
                if failures >= GIVE_WAY_AFTER_FAILURES and self._is_holding_up():
                    log.error("--on-alarm: given up, so that later alarms go on: %s", change.json)
                    break
                with self._changed:
                    rest_s = min(RETRY_S[0] * 2 ** min(failures - 1, 30), RETRY_S[1])
                    self._changed.wait_for(lambda: self._stopping, rest_s)
            else:
                if self._failure:
                    log.info("--on-alarm: the command works again")
                self._failure, failures = None, 0
            self.done.append(change.number)

    def _take(self) -> _Change | None:
        with self._changed:
            self._current = None
            self._changed.wait_for(lambda: self._waiting or self._stopping)
            self._current = self._waiting.popleft() if self._waiting else None
            return self._current

    def _is_holding_up(self) -> bool:
        with self._changed:
            return bool(self._waiting) and time.monotonic() - self._waiting[0].since > GIVE_WAY_AFTER_S

    def _run(self, change: _Change) -> str | None:
        """What went wrong, if anything. On Linux, Popen uses vfork, which copies none of our memory."""
        try:
            with self._changed:
                if self._stopped:
                    return "the daemon has stopped"
                self._process = process = subprocess.Popen(
                    self._words, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, start_new_session=True
                )
        except OSError as error:
            return f"the command cannot be started ({error.strerror})"
        began, timer = time.monotonic(), threading.Timer(TIMEOUT_S, _kill, (process,))
        timer.start()  # since a wait with a timeout would poll, and take the GIL each time
        process.communicate(f"{change.json}\n".encode())
        timer.cancel()
        if not (status := process.returncode):
            return None
        if time.monotonic() - began >= TIMEOUT_S:
            return f"the command took over {TIMEOUT_S:g} s and was killed"
        return f"the command ended with {f'status {status}' if status > 0 else f'signal {-status}'}"


def _kill(process: subprocess.Popen[bytes]) -> None:
    """With all that it has started, where the system has process groups."""
    if process.returncode is None and hasattr(os, "killpg"):
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
    with suppress(OSError):
        process.kill()
