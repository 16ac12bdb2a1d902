"""Both simulators, a daemon and its dashboard as real processes, a fault in each, and what came of it.

It also replays a made-up flight on which a cylinder stops firing.
"""

import itertools
import math
import socket
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import TYPE_CHECKING

from rich.console import Console, RenderableType, group

from ..stream.errors import InputError
from ..stream.transport.endpoints import Endpoint, free_endpoints
from .daemon.child_processes import Children
from .daemon.health import Health
from .daemon.signals import on_stop
from .dashboard.access import dashboard_token, link_with
from .events import Alarm, Verdict
from .faults import FAULTS
from .flights.flight import Flight
from .flights.story import story_of
from .follow import Heard, follow
from .store import read_alarms
from .store.database import Record
from .terminal.console import table, text
from .terminal.live_table import LiveTable, showing
from .terminal.replay_summary import finding_lines
from .words import counted

if TYPE_CHECKING:
    from .catalog import Catalog

_REPORT, _FLIGHT_REPORT = "aeromon-demo", "aeromon-demo-flight"
_STAND_S = 5.0  # of a source's time after its first alarm, to see it stand
_MAX_STAY_S = 600
_GIVE_UP_S = 30.0  # after the onset
_PATIENCE_S = 300  # for the first verdict, which a slow board may take minutes to compile


@dataclass(frozen=True)
class Injection:
    plant: str
    fault: str
    channel: str | None
    onset_s: float


INJECTIONS = (Injection("eha", "cylinder_leak", None, 12.0), Injection("engine", "bias", "t45", 15.0))


@dataclass(frozen=True)
class Outcome:
    """Every alarm of the run, from the daemon's store, and its last word on its health.

    `flight` is the made-up one, as it was replayed.
    """

    alarms: tuple[Alarm, ...]
    health: Health
    report: Path | None = None
    flight: Flight | None = None
    flight_report: Path | None = None

    def diagnosis(self, injection: Injection) -> Alarm | None:
        """The source's first alarm after the onset, right or wrong."""
        since = (a for a in self.alarms if a.source == injection.plant and a.raised_s >= injection.onset_s)
        return next(since, None)


class _Progress:
    """How far each source has come, and how far it has to go, on its own clock."""

    def __init__(self) -> None:
        self.now_s: dict[str, float] = {}
        self.end_s = {i.plant: i.onset_s + _GIVE_UP_S for i in INJECTIONS}

    def note(self, message: Heard) -> None:
        if isinstance(message, Verdict):
            self.now_s[message.source] = message.t
        elif isinstance(message, Record):
            for injection in INJECTIONS:
                if injection.plant == message.alarm.source and message.alarm.raised_s >= injection.onset_s:
                    soon_s = message.alarm.raised_s + _STAND_S
                    self.end_s[injection.plant] = min(self.end_s[injection.plant], soon_s)

    @property
    def past_end_s(self) -> float:
        return min(self.now_s.get(source, 0) - end_s for source, end_s in self.end_s.items())


def run_demo(
    console: Console,
    backend: str = "auto",
    seed: int = 1,
    speed: float = 1.0,
    stay_s: float = 0.0,
    report_in: Path | None = None,
    force: bool = False,
) -> Outcome:
    """Show the run on `console` as it goes, and leave its reports in the folder `report_in`.

    A report gets a number if its name is taken, unless `force` lets it replace that file.
    Once the faults are judged it streams for `stay_s` more of the sources' time, which a signal cuts short.
    Before that, a signal ends it with SystemExit, once the children are gone.
    """
    if not 0.1 <= speed <= 20:
        raise InputError(f"the demo's speed runs from 0.1 to 20, not {speed:g}")
    if not 0 <= stay_s <= _MAX_STAY_S:
        raise InputError(f"the demo can stay from 0 to {_MAX_STAY_S} s, not {stay_s:g}")
    listen, publish, page = free_endpoints(3)
    # Far longer than needed, so that the simulator which starts first does not fall silent.
    seconds = math.ceil(60 + 60 * speed + stay_s)
    stops: list[int] = []
    with on_stop(stops.append), TemporaryDirectory(prefix="aeromon-demo-") as name:
        state = Path(name)
        link = link_with(dashboard_token(state), f"http://{page.host}:{page.port}/")
        with Children(state) as children:
            children.start("dashboard", "dashboard", publish, "--state", state, "--port", page.port)
            options = ("--listen", listen, "--publish", publish, "--state", state, "--backend", backend)
            children.start("daemon", "run", *options)
            for i in INJECTIONS:
                children.start(f"{i.plant} simulator", *_simulate(i, listen, seconds, seed, speed))
            console.print(_introduction(listen))
            deadline = time.monotonic() + _PATIENCE_S + seconds / speed

            def require_running() -> None:
                if stops:
                    raise SystemExit(128 + stops[0])
                children.require_running()
                if time.monotonic() > deadline:
                    raise InputError("the demo gave no verdicts in time; `aeromon doctor` may say why")

            while not _answers(page):
                require_running()
                time.sleep(0.1)
            console.print(text(f"Dashboard: {link}", "bold"), end="\n\n", soft_wrap=True)
            health, reached_s = _show(
                console, follow(publish, ("", "update/")), require_running, stay_s, speed
            )
        alarms = tuple(record.alarm for record in read_alarms(state))
        if report_in is None:
            return Outcome(alarms, health)
        from .catalog import Catalog

        catalog = Catalog(backend=health.backend)
        report = _write(_streamed(catalog, state, reached_s, seconds, seed), report_in, _REPORT, force)
        flight = made_up_flight(catalog, seed)
        return Outcome(alarms, health, report, flight, _write([flight], report_in, _FLIGHT_REPORT, force))


def _simulate(
    injection: Injection, listen: Endpoint, seconds: int, seed: int, speed: float
) -> Iterator[object]:
    yield from ("simulate", injection.plant, "--seconds", seconds, "--seed", seed)
    yield from ("--fault", injection.fault, "--onset", injection.onset_s)
    if injection.channel:
        yield from ("--channel", injection.channel)
    yield from ("--to", listen, "--speed", speed, "--wait", _PATIENCE_S)


def _answers(page: Endpoint) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((str(page.host), page.port)) == 0


def _show(
    console: Console,
    messages: Iterator[Heard],
    require_running: Callable[[], None],
    stay_s: float,
    speed: float,
) -> tuple[Health, dict[str, float]]:
    """The daemon's last health, and how far each source came."""
    while (message := next(messages)) is None:
        require_running()
    progress, judged = _Progress(), None
    with showing(LiveTable(), console) as show:
        while True:
            show(message)
            progress.note(message)
            if progress.past_end_s >= 0 and isinstance(message, Health):
                if progress.past_end_s >= stay_s:
                    return message, progress.now_s
                if judged is None:
                    stays = f"The dashboard stays for {stay_s / speed:.0f} s more"
                    console.print(text(f"{stays}; Ctrl-C skips to the results.", "dim"))
                judged = message
            message = next(messages)
            try:
                require_running()
            except SystemExit:
                if judged is None:
                    raise
                return judged, progress.now_s


def _streamed(
    catalog: "Catalog", scratch: Path, reached_s: dict[str, float], seconds: int, seed: int
) -> list[Flight]:
    """The samples that were streamed are made again from their seed, and replayed."""
    from ..stream.csv_writer import write_csv
    from ..stream.simulators.scenario import Fault, simulate
    from .replay import replay_file

    flights: list[Flight] = []
    for i in INJECTIONS:
        block = simulate(i.plant, seconds, seed, [Fault(i.fault, i.onset_s, channel=i.channel)]).block
        log = scratch / f"{i.plant}.csv"
        write_csv(next(block.split(round(reached_s[i.plant] / block.dt) + 1)), log)
        flights.append(replace(replay_file(log, catalog, illustrated=True), file=f"demo/{i.plant}"))
    return flights


def made_up_flight(catalog: "Catalog", seed: int = 1) -> Flight:
    """The replay of a flight that began at 10:00, on which cylinder 3 stopped firing at 10:25."""
    import pandas as pd

    from ..stream.readers.detect import read_table
    from ..stream.simulators.piston_flight import piston_flight
    from ..stream.troubles import Trouble, put_in
    from .flights.replaying import replay_log

    (block,) = put_in([piston_flight(seed)], Trouble("cylinder_out", 1500, seed=seed, cylinder=3))
    names = [f"{name} ({unit})" for name, unit in zip(block.channels, block.units or (), strict=True)]
    times = pd.date_range("2025-05-01 10:00", periods=block.rows, freq="s", name="time")
    table = pd.DataFrame(block.data.round(1), times, names)
    return replace(replay_log(partial(read_table, table), catalog, None, True), file="A made-up flight")


def _write(flights: Sequence[Flight], folder: Path, name: str, force: bool) -> Path:
    from .report.page import write_report

    path = (folder / f"{name}.html").absolute() if force else claim_report(folder, name)
    try:
        write_report(flights, path, force=force)
    except InputError:
        if not force:
            path.unlink()
        raise
    return path


def claim_report(folder: Path, name: str = _REPORT) -> Path:
    """A new, empty file in `folder`, or in the temporary folder if that cannot be written."""
    for place in (folder, Path(gettempdir())):
        for number in itertools.count(1):
            path = place / f"{name}{f'-{number}' if number > 1 else ''}.html"
            try:
                path.touch(exist_ok=False)
            except FileExistsError:
                continue
            except OSError:
                break
            return path.absolute()
    raise InputError(f"{folder}: cannot write the demo's report here, or in {gettempdir()}")


@group()
def _introduction(listen: Endpoint) -> Iterator[RenderableType]:
    yield text(f"Two simulators stream to a daemon at {listen}, which is not told of these faults:")
    for i in INJECTIONS:
        yield text(f"  {i.plant}, from {i.onset_s:g} s: {_named(i)}: {FAULTS[i.fault].meaning}")
    yield text("Starting. The first run compiles its kernels, which takes a while.", "dim")


def _named(finding: Injection | Alarm) -> str:
    return finding.fault if finding.channel is None else f"{finding.fault} on {finding.channel}"


@group()
def summary(outcome: Outcome) -> Iterator[RenderableType]:
    """Injected against diagnosed."""
    rows = table("Source", "Injected", ">At", "Diagnosed", ">Delay", "Result")
    diagnoses = [outcome.diagnosis(injection) for injection in INJECTIONS]
    for injection, alarm in zip(INJECTIONS, diagnoses, strict=True):
        cells = (injection.plant, _named(injection), f"{injection.onset_s:.1f} s")
        if alarm is None:
            rows.add_row(*cells, "nothing", "", text("missed", "red"))
        else:
            right = (alarm.fault, alarm.channel) == (injection.fault, injection.channel)
            result = text("correct", "green") if right else text("wrong", "red")
            rows.add_row(*cells, text(_named(alarm)), f"{alarm.raised_s - injection.onset_s:.1f} s", result)
    others = [f"{a.source}: {_named(a)} at {a.raised_s:.1f} s" for a in outcome.alarms if a not in diagnoses]
    health = outcome.health
    yield from ("", rows, "", text(f"Other alarms: {'; '.join(others) or 'none'}."))
    if latency := health.latency_us:
        figures = f"median {latency.p50 / 1000:.2f} ms, 99th percentile {latency.p99 / 1000:.2f} ms"
        yield text(f"Latency from message to verdict on {health.backend}: {figures}.")
    yield text(f"{counted(health.received, 'message')}, {health.lost} lost, {health.rejected} rejected.")
    if outcome.flight:
        yield from (
            "",
            text("A made-up flight, on which cylinder 3 stops firing at 10:25, was replayed too:"),
        )
        yield from map(finding_lines, story_of(outcome.flight).findings)
        yield text(f"The flight's report: {outcome.flight_report}", "bold")
    if outcome.report:
        yield text(f"Report: {outcome.report}", "bold")
