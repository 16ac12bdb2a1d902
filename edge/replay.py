"""Diagnosing a recorded flight from Python."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from ..stream.errors import InputError
from ..stream.readers.detect import read_table
from .catalog import Catalog
from .config import load_config
from .flights.downloads import combined
from .flights.flight import Flight
from .flights.replaying import replay_log, replay_path


class DiagnosedFlight(Flight):
    def write_report(self, path: str | Path, force: bool = False) -> None:
        """Write the page of `replay --report`."""
        from .report.page import write_report  # its templates are not worth importing for the alarms alone

        write_report([self], path, force=force)


def diagnose(
    data: Any,
    *,
    rate_hz: float | None = None,
    names: Sequence[str] | None = None,
    channels: Sequence[str] | None = None,
    model: str | Path | None = None,
    backend: str = "auto",
    config: str | Path | None = None,
    flight: int | None = None,
) -> DiagnosedFlight:
    """Diagnose a log's path, a DataFrame, or an array of rows × channels.

    A table without a time column or index needs `rate_hz`, and `names` name an array's columns.
    The rest are `replay`'s options. Raises InputError, naming the cause, for what cannot be read.
    For a file of several flights the result has the alarms of all, and its `flights` have each one's own.
    """
    loaded = load_config(config)
    catalog = Catalog(loaded.run.model if model is None else [model], backend, loaded)
    if not isinstance(data, str | os.PathLike):
        if flight is not None:
            raise InputError("flight chooses among the flights of a file, and a table is one flight")
        read = partial(read_table, data, rate_hz=rate_hz, names=names, corrections=catalog.corrections)
        return DiagnosedFlight(**vars(replay_log(read, catalog, channels, True)))
    if rate_hz is not None or names is not None:
        raise InputError(f"{data}: a log has its own times and names; rate_hz and names are for a table")
    return replay_file(Path(data), catalog, channels, illustrated=True, flight=flight)


def replay_file(
    path: str | Path,
    catalog: Catalog,
    channels: Sequence[str] | None = None,
    illustrated: bool = False,
    flight: int | None = None,
) -> DiagnosedFlight:
    """Diagnose the log at `path`. One `catalog` serves any number of files.

    With `illustrated` the flight keeps the traces and images for a report.
    It is an InputError if models were asked for and none of them fits the log.
    """
    flights = replay_path(path, catalog, channels, illustrated, flight)
    return DiagnosedFlight(**vars(combined([DiagnosedFlight(**vars(each)) for each in flights])))
