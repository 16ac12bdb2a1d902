"""Any number of logs and folders replayed, wherever that is quickest, with the results in order."""

import logging
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from itertools import groupby
from textwrap import shorten
from typing import cast

from ...stream.errors import InputError
from ..flights.downloads import copies_among
from ..flights.flight import Failure, Flight
from ..flights.series import episodes_of
from ..words import counted
from .folders import Listing, is_recording, meant_as_log
from .job import Answer, Job, Outcome, Portion, Task, file_of
from .workers import in_processes, usual_count

log = logging.getLogger(__name__)

_CLUSTER_PORTIONS = 16  # of one file, each of which carries the whole file to its worker
_PROGRESS_EVERY = 25  # flights


def replay_all(
    listing: Listing, job: Job, jobs: int | None = None, cluster: str | None = None, source: str | None = None
) -> Iterator[Outcome]:
    """In the listing's order. What was found in a folder and was never a log is left out, and logged.

    A daemon's recordings come first, and give a flight for each source, or only for `source`.
    A flight of a download that is in another file too comes once, from the fullest copy.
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
    run = partial(_answers, job, jobs, cluster)
    most = sys.maxsize if cluster is None else _CLUSTER_PORTIONS
    yield from _once(_in_order(listing, files, run, most, told, empty)) if files else ()
    for folder in sorted(empty):
        _tell(failure := Failure(folder, f"{folder}: no log in this folder"), "", told)
        yield failure


def _in_order(
    listing: Listing,
    files: Sequence[str],
    run: Callable[[Sequence[Task]], Iterator[tuple[int, Answer]]],
    most_portions: int,
    told: set[str],
    empty: set[str],
) -> Iterator[Outcome]:
    """Files of one flight are replayed as they are opened. The flights of the others are shared out after."""
    finished: dict[int, list[Outcome]] = {}
    several: dict[int, Portion] = {}
    due = 0
    for done, (place, answer) in enumerate(run(files), 1):
        count, file = f"[{done}/{len(files)}] " if len(files) > 1 else "", files[place]
        folder = listing.folders.get(file)
        if isinstance(answer, Failure) and answer.unreadable and folder and not meant_as_log(file):
            log.info("%s%s: skipped, not a log", count, file)
            finished[place] = []
        else:
            empty.discard(folder or "")
            if isinstance(answer, Portion):
                log.info("%s%s: %d flights", count, file, len(answer.places))
                several[place] = answer
            else:
                assert not isinstance(answer, list)
                _tell(answer, count, told)
                finished[place] = [answer]
        while due in finished:
            yield from finished.pop(due)
            due += 1
    portions = [
        (place, part) for place, whole in sorted(several.items()) for part in whole.split(most_portions)
    ]
    flown: dict[int, dict[int, Outcome]] = {place: {} for place in several}
    for done, (index, answer) in enumerate(run([part for _, part in portions]) if portions else (), 1):
        place, part = portions[index]
        outcomes = answer if isinstance(answer, list) else [answer] * len(part.places)
        flown[place] |= zip(part.places, cast("list[Outcome]", outcomes), strict=True)
        if done % _PROGRESS_EVERY == 0:
            log.info(
                "%d of %d flights", sum(map(len, flown.values())), sum(len(p.places) for _, p in portions)
            )
    for place in range(due, len(files)):
        if place in flown:
            finished[place] = _of_one_file([outcome for _, outcome in sorted(flown[place].items())])
            for outcome in finished[place]:
                _tell(outcome, "", told)
        yield from finished.pop(place)


def _of_one_file(outcomes: list[Outcome]) -> list[Outcome]:
    """If no flight could be replayed, it is the file that failed."""
    failures = [outcome for outcome in outcomes if isinstance(outcome, Failure)]
    return [replace(failures[0], flight=None)] if len(failures) == len(outcomes) else outcomes


def _once(outcomes: Iterable[Outcome]) -> Iterator[Outcome]:
    """From the first download on they are held back, since a fuller copy of a flight may still come.

    A log of one flight that is no download keeps its own result, unless a download has that flight too.
    """
    given, held = list[Flight](), list[Outcome]()
    for outcome in outcomes:
        if held or (isinstance(outcome, Flight) and outcome.in_download):
            held.append(outcome)
            continue
        if isinstance(outcome, Flight):
            given.append(replace(outcome, illustrations=None))
        yield outcome
    flights = [*given, *(outcome for outcome in held if isinstance(outcome, Flight))]
    again = {
        id(flights[copy]): flights[original]
        for copy, original in (copies_among(flights) if held else {}).items()
        if copy >= len(given) and (flights[copy].in_download or flights[original].in_download)
    }
    pairs = Counter((outcome.file, again[id(outcome)].file) for outcome in held if id(outcome) in again)
    for (file, other), count in pairs.items():
        log.info("%s: skipped %s that %s has too", file, counted(count, "flight"), other)
    yield from (outcome for outcome in held if id(outcome) not in again)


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


def _answers(
    job: Job, jobs: int | None, cluster: str | None, tasks: Sequence[Task]
) -> Iterator[tuple[int, Answer]]:
    # Each process would take its own share of a small GPU's memory, so that is done only when asked for.
    shared = replace(job, backend="cpu") if job.backend == "auto" else job
    if cluster is not None:
        if not find_spec("distributed"):
            raise InputError("--cluster needs Dask: pip install 'aeromon[cluster]'")
        from .cluster import on_cluster

        return on_cluster(shared, tasks, cluster)
    count = min(
        len(tasks), jobs or (usual_count(list(map(file_of, tasks))) if shared.backend == "cpu" else 1)
    )
    if count == 1:
        return enumerate(map(job.replay, tasks))
    return in_processes(shared, tasks, count)


def _tell(outcome: Outcome, count: str, told: set[str]) -> None:
    """A fleet's logs have the same notes, so each is said once."""
    if not isinstance(outcome, Flight):
        log.log(logging.WARNING if outcome.is_partial else logging.ERROR, "%s%s", count, outcome.message)
        return
    for note in (note for note in outcome.notes if note not in told):
        told.add(note)
        log.info(
            "%s: %s", outcome.title, shorten(note, 160, placeholder=" ... (`aeromon inspect` has the rest)")
        )
    if count:
        log.info("%s%s: %s", count, outcome.title, counted(len(episodes_of(outcome.alarms)), "alarm"))
