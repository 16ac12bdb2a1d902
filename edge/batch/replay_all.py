"""Any number of logs and folders replayed, wherever that is quickest, with the results in order."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib.util import find_spec
from itertools import groupby
from textwrap import shorten

from ...stream.errors import InputError
from ..flights.flight import Failure, Flight
from ..words import counted
from .folders import Listing, is_recording, meant_as_log
from .job import Job, Outcome
from .workers import in_processes, usual_count

log = logging.getLogger(__name__)


def replay_all(
    listing: Listing, job: Job, jobs: int | None = None, cluster: str | None = None, source: str | None = None
) -> Iterator[Outcome]:
    """In the listing's order. What was found in a folder and was never a log is left out, and logged.

    A daemon's recordings come first, and give a flight for each source, or only for `source`.
    """
    told, empty = set[str](), set(listing.folders.values())
    recordings = dict.fromkeys(filter(is_recording, listing.files))
    files = [file for file in listing.files if file not in recordings]
    if source is not None and not recordings:
        raise InputError("--source chooses among the sources of a daemon's recording, and none is given")
    for outcome in _recorded(listing, list(recordings), job, source) if recordings else ():
        _tell(outcome, "", told)
        yield outcome
    empty -= {listing.folders.get(file, "") for file in recordings}
    finished: dict[int, Outcome | None] = {}
    due = 0
    for done, (place, outcome) in enumerate(_outcomes(job, files, jobs, cluster) if files else (), 1):
        count = f"[{done}/{len(files)}] " if len(files) > 1 else ""
        folder = listing.folders.get(outcome.file)
        if isinstance(outcome, Failure) and outcome.unreadable and folder and not meant_as_log(outcome.file):
            log.info("%s%s: skipped, not a log", count, outcome.file)
            finished[place] = None
        else:
            _tell(outcome, count, told)
            finished[place] = outcome
            empty.discard(folder or "")
        while due in finished:
            if (ready := finished.pop(due)) is not None:
                yield ready
            due += 1
    for folder in sorted(empty):
        _tell(failure := Failure(folder, f"{folder}: no log in this folder"), "", told)
        yield failure


def _recorded(listing: Listing, files: Sequence[str], job: Job, source: str | None) -> Iterator[Outcome]:
    """Those found in one folder are joined. A flight's title puts each source in a fleet table of its own."""
    from ...stream.readers.detect import read_recordings
    from ..flights.replaying import replay_recorded

    catalog = job.catalog()
    for name, series in groupby(files, lambda file: listing.folders.get(file, file)):
        for found in read_recordings(list(series), source):
            try:
                if isinstance(found, InputError):
                    raise found
                flight = replay_recorded(found, catalog, job.channels, job.illustrated)
            except InputError as error:
                yield Failure(name, str(error), unreadable=True)
            else:
                if flight.channels:  # not so a source that was only refused
                    title = f"{flight.source} in {found.path.parent}/{found.path.name}"
                    yield replace(
                        flight, file=title, path=flight.file if name in listing.folders.values() else name
                    )


def _outcomes(
    job: Job, files: Sequence[str], jobs: int | None, cluster: str | None
) -> Iterator[tuple[int, Outcome]]:
    # Each process would take its own share of a small GPU's memory, so that is done only when asked for.
    shared = replace(job, backend="cpu") if job.backend == "auto" else job
    if cluster is not None:
        if not find_spec("distributed"):
            raise InputError("--cluster needs Dask: pip install 'aeromon[cluster]'")
        from .cluster import on_cluster

        return on_cluster(shared, files, cluster)
    count = min(len(files), jobs or (usual_count(files) if shared.backend == "cpu" else 1))
    if count == 1:
        return enumerate(map(job.replay, files))
    return in_processes(shared, files, count)


def _tell(outcome: Outcome, count: str, told: set[str]) -> None:
    """A fleet's logs have the same notes, so each is said once."""
    if not isinstance(outcome, Flight):
        log.error("%s%s", count, outcome.message)
        return
    for note in (note for note in outcome.notes if note not in told):
        told.add(note)
        log.info(
            "%s: %s", outcome.file, shorten(note, 160, placeholder=" ... (`aeromon inspect` has the rest)")
        )
    if count:
        log.info("%s%s: %s", count, outcome.file, counted(len(outcome.alarms), "alarm"))
