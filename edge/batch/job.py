"""One file's replay as a task that any process can do, and that no file can make raise."""

import threading
import uuid
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from ...stream.errors import InputError
from ..config import Config
from ..flights.flight import Failure, Flight

if TYPE_CHECKING:  # a process that only hands out files need not wait for these
    from ..bundle import Bundle
    from ..catalog import Catalog

_of_this_thread = threading.local()  # a backend has buffers, and a Dask worker has many threads


Outcome = Flight | Failure


@dataclass(frozen=True, eq=False)
class Job:
    """How every file of a run is replayed."""

    models: "tuple[str | Path | Bundle, ...]" = ()
    backend: str = "auto"
    config: Config | None = None
    channels: tuple[str, ...] | None = None
    illustrated: bool = False
    _token: uuid.UUID = field(default_factory=uuid.uuid4, init=False)

    def replay(self, file: str) -> Outcome:
        """Raises InputError only for what would stop every file: a model, the config or the backend."""
        from ..flights.replaying import replay_path

        catalog = self.catalog()
        try:
            return replay_path(file, catalog, self.channels, self.illustrated)
        except InputError as error:
            return Failure(file, str(error), unreadable=True)
        except Exception as error:  # a night's run must not end at one file
            return Failure(file, f"{file}: aeromon failed on this file ({type(error).__name__}: {error})")

    def catalog(self) -> "Catalog":
        """Made once for each thread. A backend that was asked for by name is started now."""
        from ..catalog import Catalog

        if getattr(_of_this_thread, "token", None) != self._token:
            catalog = Catalog(self.models, self.backend, self.config)
            if self.backend != "auto":
                _ = catalog.backend
            _of_this_thread.catalog, _of_this_thread.token = catalog, self._token
        return _of_this_thread.catalog
