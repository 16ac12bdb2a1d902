"""Both simulators and a daemon as real processes, a fault in each, and what came of it."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from rich.console import Console, Group

from ..stream.endpoints import Endpoint, free_endpoints
from ..stream.errors import InputError
from .board import Board, showing
from .children import Children
from .events import Alarm, Verdict
from .findings import MEANINGS, channel_name
from .follow import follow
from .health import Health
from .messages import Message
from .signals import on_stop
from .store import Record, read_alarms
from .terminal import counted, table, text

_LINGER_S = 5.0  # of a source's time after its first alarm, to see it stand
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
    """Every alarm of the run, from the daemon's store, and its last word on its health."""

    alarms: tuple[Alarm, ...]
    health: Health

    def diagnosis(self, injection: Injection) -> Alarm | None:
        """The source's first alarm after the onset, right or wrong."""
        since = (a for a in self.alarms if a.source == injection.plant and a.raised_s >= injection.onset_s)
        return next(since, None)


@dataclass
class _Progress:
    """How far each source has come, and how far it has to go, on its own clock."""

    now_s: dict[str, float] = field(default_factory=dict)
    end_s: dict[str, float] = field(
        default_factory=lambda: {i.plant: i.onset_s + _GIVE_UP_S for i in INJECTIONS}
    )

    def note(self, message: Message | None) -> None:
        if isinstance(message, Verdict):
            self.now_s[message.source] = message.t
        elif isinstance(message, Record):
            for injection in INJECTIONS:
                if injection.plant == message.alarm.source and message.alarm.raised_s >= injection.onset_s:
                    soon_s = message.alarm.raised_s + _LINGER_S
                    self.end_s[injection.plant] = min(self.end_s[injection.plant], soon_s)

    @property
    def is_done(self) -> bool:
        return all(self.now_s.get(source, 0) >= end_s for source, end_s in self.end_s.items())


def run_demo(console: Console, backend: str = "auto", seed: int = 1, speed: float = 1.0) -> Outcome:
    """Show the run on `console` as it goes. A signal ends it with SystemExit, once the children are gone."""
    if not 0.1 <= speed <= 20:
        raise InputError(f"the demo's speed runs from 0.1 to 20, not {speed:g}")
    listen, publish = free_endpoints(2)
    stops: list[int] = []
    with on_stop(stops.append), TemporaryDirectory(prefix="aeromon-demo-") as name:
        state = Path(name)
        with Children(state) as children:
            options = ("--listen", listen, "--publish", publish, "--state", state, "--backend", backend)
            children.start("daemon", "run", *options)
            for injection in INJECTIONS:
                children.start(f"{injection.plant} simulator", *_simulate(injection, listen, seed, speed))
            console.print(_introduction(listen))

            def require_running() -> None:
                if stops:
                    raise SystemExit(128 + stops[0])
                children.require_running()

            health = _show(console, follow(publish, ("",)), require_running, speed)
        return Outcome(tuple(record.alarm for record in read_alarms(state)), health)


def _simulate(injection: Injection, listen: Endpoint, seed: int, speed: float) -> Iterator[object]:
    """Far longer than needed, so that the one which starts first does not fall silent."""
    yield from ("simulate", injection.plant, "--seconds", math.ceil(60 + 60 * speed), "--seed", seed)
    yield from ("--fault", injection.fault, "--onset", injection.onset_s)
    if injection.channel:
        yield from ("--channel", injection.channel)
    yield from ("--to", listen, "--speed", speed, "--wait", _PATIENCE_S)


def _show(
    console: Console, messages: Iterator[Message | None], require_running: Callable[[], None], speed: float
) -> Health:
    deadline = time.monotonic() + _PATIENCE_S + max(i.onset_s + _GIVE_UP_S for i in INJECTIONS) / speed

    def receive() -> Message | None:
        message = next(messages)
        require_running()
        if time.monotonic() > deadline:
            raise InputError("the demo's daemon gave no verdicts in time; `aeromon doctor` may say why")
        return message

    while (message := receive()) is None:
        pass
    progress = _Progress()
    with showing(Board(), console) as show:
        while True:
            show(message)
            progress.note(message)
            if progress.is_done and isinstance(message, Health):
                return message
            message = receive()


def _introduction(listen: Endpoint) -> Group:
    lines = [text(f"Two simulators stream to a daemon at {listen}, which is not told of these faults:")]
    for injection in INJECTIONS:
        meaning = MEANINGS[injection.fault]
        lines.append(
            text(f"  {injection.plant}, from {injection.onset_s:g} s: {_named(injection)}: {meaning}")
        )
    return Group(
        *lines, text("Starting. The first run compiles its kernels, which takes a while.", "dim"), ""
    )


def _named(finding: Injection | Alarm) -> str:
    return finding.fault if finding.channel is None else f"{finding.fault} on {channel_name(finding.channel)}"


def summary(outcome: Outcome) -> Group:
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
    lines = [text(f"Other alarms: {'; '.join(others) or 'none'}.")]
    if latency := health.latency_us:
        figures = f"median {latency.p50 / 1000:.2f} ms, 99th percentile {latency.p99 / 1000:.2f} ms"
        lines.append(text(f"Latency from message to verdict on {health.backend}: {figures}."))
    lines.append(
        text(f"{counted(health.received, 'message')}, {health.lost} lost, {health.rejected} rejected.")
    )
    return Group("", rows, "", *lines)
