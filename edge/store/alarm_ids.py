"""Ids for alarms, none of which is used twice in a state folder, whatever befalls the store or the disk.

They are reserved ahead, in the name of an empty file: `ids-41-10042` says that the store holds alarm 41, and
that no id from 10042 on has been used. A name outlives a damaged store, and changes on a full disk too.
"""

import re
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from ...stream.whole_file import sync_names

RESERVED_AHEAD = 10_000  # also the jump after a kill
_TICK_NS = 10_000  # less than an alarm takes to raise and publish, so ids never overtake the clock
_MARK = re.compile(r"ids-([0-9]{1,18})-([0-9]{1,18})")


class AlarmIds(Iterator[int]):
    """One thread may take ids while another calls the rest. With none reserved, they come from the clock."""

    def __init__(self, folder: Path) -> None:
        self.upcoming, self.highest_stored = 1, 0
        self._folder = folder
        self._marks: list[Path] = []
        self._reserved = 1  # ids below this are reserved on disk
        self._usable = 1  # and those below this may be used
        self._counting, self._marking = threading.Lock(), threading.Lock()

    def __next__(self) -> int:
        while True:
            with self._counting:
                if self.upcoming < self._usable:
                    self.upcoming += 1
                    return self.upcoming - 1
            if not self.reserve():
                self._go_by_the_clock()

    def survey(self) -> None:
        """Go on after whatever other daemons have reserved in the folder."""
        with self._marking:
            for path in self._folder.glob("ids-*"):
                if path not in self._marks and (match := _MARK.fullmatch(path.name)):
                    self._marks.append(path)
                    self.highest_stored = max(self.highest_stored, int(match[1]))
                    self._reserved = max(self._reserved, int(match[2]))
                    self.skip(int(match[2]) - 1)

    def skip(self, used: int, or_more: bool = False) -> None:
        """Ids up to `used` are taken. If more may be, and no reservation tells how many, the clock does."""
        with self._counting:
            self.upcoming = max(self.upcoming, used + 1)
        if or_more and not self._marks:
            self._go_by_the_clock()

    def reserve(self) -> bool:
        """Call it often: it touches the disk only once half the reserve is used. False if that failed."""
        with self._marking:
            if self._reserved - self.upcoming < RESERVED_AHEAD // 2:
                if not self._mark(wanted := self.upcoming + RESERVED_AHEAD):
                    return False
                sync_names(self._folder)
                self._reserved = wanted
            self._usable = max(self._usable, self._reserved)
            return True

    def note_stored(self, highest: int) -> None:
        self.skip(highest)
        with self._marking:
            if highest > self.highest_stored or not (self._marks and self._marks[0].exists()):
                self.highest_stored = max(self.highest_stored, highest)
                self._mark(max(self._reserved, self.upcoming))

    def close(self) -> None:
        """Give back what is unused, so that the next daemon goes on without a jump."""
        with self._marking:
            self._reserved = self._usable = self.upcoming
            self._mark(self.upcoming)

    def _go_by_the_clock(self) -> None:
        self.skip(time.time_ns() // _TICK_NS)
        self._usable = self.upcoming + RESERVED_AHEAD

    def _mark(self, unused: int) -> bool:
        mark = self._folder / f"ids-{self.highest_stored}-{unused}"
        try:
            if present := [path for path in self._marks if path.exists()]:
                present[0].replace(mark)
            else:
                mark.touch()
            self._marks = [mark]
            for path in set(present[1:]) - {mark}:
                path.unlink()
        except OSError:
            return False
        return True
