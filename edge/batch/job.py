"""The replay of a file or its flights, as a task that any process can do and no file can make raise."""

import threading
import uuid
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ...stream.errors import InputError
from ...stream.log import title_of
from ..aircraft_file import AircraftFile
from ..config import Config
from ..flights.flight import Failure, Flight

if TYPE_CHECKING:  # a process that only hands out files need not wait for these
    from ...stream.readers.detect import LogFile
    from ..bundle import Bundle
    from ..catalog import Catalog

_of_this_thread = threading.local()  # a backend has buffers, and a Dask worker has many threads


Outcome = Flight | Failure


class Portion(NamedTuple):
    """Some of the flights of a file that has several: their places in it, and their numbers."""

    file: str
    places: tuple[int, ...]
    numbers: tuple[int, ...]

    def split(self, most: int) -> "list[Portion]":
        count = min(most, len(self.places))
        return [Portion(self.file, self.places[i::count], self.numbers[i::count]) for i in range(count)]


Task = str | Portion
# A file gives its outcome, or all its flights as work still to do. A portion gives one for each flight.
Answer = Outcome | Portion | list[Outcome]


def file_of(task: Task) -> str:
    return task if isinstance(task, str) else task.file


def failed(task: Task, cause: str) -> Answer:
    """For a task that gave no answer."""
    if isinstance(task, str):
        return Failure(task, f"{task}: {cause}")
    return [Failure(task.file, f"{title_of(task.file, n, 2)}: {cause}", flight=n) for n in task.numbers]


@dataclass(frozen=True, eq=False)
class Job:
    """How every file of a run is replayed."""

    models: "tuple[str | Path | Bundle, ...]" = ()
    backend: str = "auto"
    config: Config | None = None
    channels: tuple[str, ...] | None = None
    illustrated: bool = False
    flight: int | None = None
    _token: uuid.UUID = field(default_factory=uuid.uuid4, init=False)

    def replay(self, task: Task, aircraft: AircraftFile | None = None) -> Answer:
        """Raises InputError only for what would stop every file: a model, the config or the backend.

        `aircraft` is the owner's file that lay beside a log which has been copied away from it.
        """
        from ..flights.replaying import configured

        catalog, name = self.catalog(), file_of(task)
        catalog = configured(catalog, catalog.config.with_aircraft(aircraft))
        try:
            file = self._opened(task)
            places = file.places(self.flight) if isinstance(task, str) else task.places
        except Exception as error:
            failure = _failure(name, name, error)
            return failure if isinstance(task, str) else [replace(failure, flight=n) for n in task.numbers]
        numbers = tuple(file.numbers[place] for place in places)
        if isinstance(task, Portion):
            return [self._flown(name, file, p, catalog, n) for p, n in zip(places, numbers, strict=True)]
        if places[1:]:
            return Portion(name, tuple(places), numbers)
        return self._flown(name, file, places[0], catalog)

    def _opened(self, task: Task) -> "LogFile":
        """A file of several flights stays open in its thread, for the next portion of it."""
        from ...stream.readers.detect import LogFile

        key, file = vars(_of_this_thread).pop("opened", (None, None))
        if key != (wanted := (self._token, file_of(task))):
            del file  # before the next one takes its room
            file = LogFile.open(file_of(task), self.catalog().corrections)
        if file.numbers[1:]:
            _of_this_thread.opened = wanted, file
        return file

    def _flown(
        self, name: str, file: "LogFile", place: int, catalog: "Catalog", number: int | None = None
    ) -> Outcome:
        from ..flights.replaying import replay_place

        try:
            return replace(replay_place(file, place, catalog, self.channels, self.illustrated), file=name)
        except Exception as error:
            return replace(_failure(name, file.title(place), error), flight=number)

    def catalog(self) -> "Catalog":
        """Made once for each thread. A backend that was asked for by name is started now."""
        from ..catalog import Catalog

        if getattr(_of_this_thread, "token", None) != self._token:
            catalog = Catalog(self.models, self.backend, self.config)
            if self.backend != "auto":
                _ = catalog.backend
            _of_this_thread.catalog, _of_this_thread.token = catalog, self._token
        return _of_this_thread.catalog


def _failure(file: str, title: str, error: Exception) -> Failure:
    """For any error, since a night's run must not end at one file."""
    if isinstance(error, InputError):
        return Failure(file, str(error), unreadable=True)
    return Failure(file, f"{title}: aeromon failed on this file ({type(error).__name__}: {error})")
