import json
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from ...stream.errors import InputError
from ...stream.transport.endpoints import DEFAULT_WAIT_S, Endpoint
from .options import Backend, ConfigFile, FlightNumber, Force, Key, Models, Speed, To, Wait

if TYPE_CHECKING:
    from ..batch.job import Outcome

log = logging.getLogger(__name__)


def replay(
    files: Annotated[list[str], Argument(help="Flight logs, or folders of them; `inspect` describes one.")],
    models: Models = None,
    backend: Backend = "auto",
    config: ConfigFile = None,
    channels: Annotated[
        str | None, Option(metavar="GLOB,...", help="The channels to check, such as 'EGT*,CHT*'.")
    ] = None,
    source: Annotated[
        str | None, Option(metavar="NAME", help="Of a daemon's recording, only this source.")
    ] = None,
    flight: FlightNumber = None,
    as_json: Annotated[bool, Option("--json", help="One object a line, one for each flight.")] = False,
    fleet: Annotated[
        bool, Option("--fleet", help="Only each aircraft's findings; with --json, one object for each.")
    ] = False,
    report: Annotated[
        Path | None,
        Option(metavar="F.html", help="Also write one page that shows it all, and works offline."),
    ] = None,
    force: Force = False,
    jobs: Annotated[
        int | None, Option(metavar="N", min=1, max=256, help="Flights at a time. [default: one a core]")
    ] = None,
    cluster: Annotated[
        str | None,
        Option("--cluster", "--scheduler", metavar="ADDR", help="Use this Dask scheduler's workers instead."),
    ] = None,
    to: To = None,
    speed: Speed = None,
    key: Key = None,
    wait: Wait = DEFAULT_WAIT_S,
) -> None:
    """Say what went wrong in recorded flights."""
    globs = None if channels is None else tuple(channels.split(","))
    if to is not None:
        if len(files) > 1 or models or backend != "auto" or as_json or fleet or report or jobs or cluster:
            raise InputError(
                "--to sends one file to the daemon, and takes only --channels, --config, --flight, "
                "--source, --speed, --key and --wait"
            )
        _send(
            files[0],
            globs,
            source,
            flight,
            config,
            Endpoint.parse(to),
            1.0 if speed is None else speed,
            wait,
            key,
        )
        return
    if speed is not None:
        raise InputError("--speed goes with --to")
    if key is not None:
        raise InputError("--key goes with --to")
    if jobs and cluster is not None:
        raise InputError("--jobs starts local processes, and --cluster uses others: give only one")
    from ..batch.folders import listing_of, possible_logs
    from ..batch.job import Job
    from ..batch.replay_all import replay_all
    from ..config import load_config

    listing, loaded = listing_of(files), load_config(config)
    chosen = tuple(models or loaded.run.model)
    if report is not None:
        from ...stream.overwriting import require_writable
        from ..report.page import REPORT

        require_writable(report, REPORT, [*files, *chosen, config], possible_logs(files), force)
    job = Job(chosen, backend, loaded, globs, illustrated=report is not None, flight=flight)
    outcomes = replay_all(listing, job, jobs, cluster, source)
    _show(outcomes, as_json, fleet, bool(listing.folders), flight is None, report, force)


def _show(
    outcomes: "Iterator[Outcome]",
    as_json: bool,
    only_fleet: bool,
    briefly: bool,
    is_whole: bool,
    report: Path | None,
    force: bool,
) -> None:
    from ..fleet import fleet_of
    from ..flights.findings import is_brief
    from ..flights.flight import Failure
    from ..terminal.console import console
    from ..terminal.fleet_summary import fleet_summary
    from ..terminal.replay_summary import flight_summary

    if report is not None:
        from ..report.page import make_room, write_report

    flights, failures = [], []
    for outcome in outcomes:
        if isinstance(outcome, Failure):
            failures.append(outcome)
            continue
        flights.append(outcome)
        if report is not None:
            make_room(flights)
        if only_fleet:
            continue
        if as_json:
            print(json.dumps(outcome.to_json()))
        elif not (is_whole and is_brief(outcome)):
            briefly |= is_whole and outcome.flights_in_file > 1
            console().print(flight_summary(outcome, briefly))
    if report is not None and flights:
        write_report(flights, report, failures, force)
        log.info("wrote %s", report)
    if as_json and only_fleet:
        for aircraft in fleet_of(flights):
            print(json.dumps(aircraft.to_json()))
    elif as_json:
        for channel, words in (news for aircraft in fleet_of(flights) for news in aircraft.news()):
            log.info("%s %s", channel, words)
    elif only_fleet or len(flights) > 1 or (flights and (briefly or (is_whole and is_brief(flights[0])))):
        console().print(fleet_summary(fleet_of(flights), [failure.title for failure in failures]))
    if not all(failure.is_partial for failure in failures):
        raise Exit(2)


def _send(
    file: str,
    globs: tuple[str, ...] | None,
    source: str | None,
    flight: int | None,
    config: Path | None,
    endpoint: Endpoint,
    speed: float,
    wait_s: float,
    key: Path | None,
) -> None:
    from ...stream.keys import load_client_key
    from ...stream.log_sender import logs_to_send
    from ...stream.readers.detect import narrowed, read_recordings
    from ...stream.sender import send_flights
    from ..batch.folders import is_recording
    from ..config import load_config

    client = load_client_key(key)
    if source is None:
        logs = logs_to_send(file, globs, flight, load_config(config).corrections)
    elif Path(file).is_file() and not is_recording(file):
        raise InputError(f"{file} is not a recording, whose source --source chooses; `send` can name a log")
    elif isinstance(found := next(read_recordings([file], source)), InputError):
        raise found
    else:
        logs = iter([narrowed(found, globs)])
    messages = send_flights([each.with_context() for each in logs], endpoint, speed, wait_s, client)
    log.info("%s: sent to %s in %d messages", file, endpoint, messages)
