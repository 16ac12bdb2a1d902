"""What the alarms of one trial come to: found, named, or blamed on the wrong thing."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ...edge.events import Alarm
from ...edge.faults import ABNORMAL, LIMIT, OUTAGES, PLANT
from ...stream.injection import FAULTS
from ...stream.simulators.scenario import Fault
from .branching import Heard
from .engine_troubles import EngineTrouble


@dataclass(frozen=True)
class Run:
    """One trial. `what` is its cause or its sensor fault, and `where` its part or its channel.

    `delay_s` is None if it was not found. `mistaken` says that an engine trouble was ever blamed on a probe,
    or a sensor fault ever called an engine trouble, and `left_mistaken` that an episode was left so.
    `alarms` tells each new alarm, with the seconds from the onset.
    """

    flight: str
    type: str
    what: str
    where: str
    onset_s: float
    severity: float
    delay_s: float | None
    named: bool
    named_first: bool
    mistaken: bool
    left_mistaken: bool
    alarms: tuple[str, ...]
    shape: str = ""
    size: float | None = None
    size_unit: str = ""
    is_total: bool = False


def judge_trouble(flight: str, type: str, trouble: EngineTrouble, heard: Sequence[Heard]) -> Run:
    """It is found by an alarm on its engine that is `plant`, `abnormal` or `limit`, and no advisory.

    It is named if the first episode to give any cause is left with the right one, on the right part.
    """
    signature, on_engine, on_part = trouble.signature, trouble.engine_channels, trouble.part_channels
    urgent = [h for h in heard if h.is_urgent and h.alarm.channel in on_engine]
    finds = [h.at_s for h in urgent if h.alarm.fault in (PLANT, ABNORMAL, LIMIT)]
    diagnoses = [h.alarm for h in urgent if h.alarm.cause or h.alarm.fault in FAULTS]
    right = [alarm for alarm in diagnoses if alarm.cause == signature.cause and alarm.channel in on_part]
    episode, left = next((alarm.episode for alarm in diagnoses if alarm.cause), None), _left(diagnoses)
    return Run(
        flight,
        type,
        signature.cause,
        trouble.part,
        trouble.onset_s,
        trouble.scene.severity,
        delay_s=float(finds[0] - trouble.onset_s) if finds else None,
        named=any(alarm.episode == episode and alarm in left for alarm in right),
        named_first=any(alarm.raised_s == diagnoses[0].raised_s for alarm in right),
        mistaken=any(alarm.fault in FAULTS for alarm in diagnoses),
        left_mistaken=any(alarm.fault in FAULTS for alarm in left),
        alarms=_told(heard, trouble.onset_s),
        shape=signature.shape,
        size=round(trouble.scene.size, 2),
        size_unit=signature.unit,
        is_total=signature.is_total,
    )


def judge_fault(flight: str, type: str, fault: Fault, heard: Sequence[Heard]) -> Run:
    """It is found by a diagnosis of its channel, and named by the last one. It is named first if the first
    diagnosis of any channel is right. A `limit` beside it counts neither for it nor against it."""
    diagnoses = [h.alarm for h in heard if h.alarm.fault not in (LIMIT, *OUTAGES)]
    own = [alarm for alarm in diagnoses if alarm.channel == fault.channel]
    troubles = [alarm for alarm in diagnoses if alarm.cause or alarm.fault == PLANT]
    return Run(
        flight,
        type,
        fault.name,
        str(fault.channel),
        fault.onset_s,
        fault.severity,
        delay_s=float(max(own[0].raised_s - fault.onset_s, 0)) if own else None,
        named=bool(own) and own[-1].fault == fault.name,
        named_first=any(a.fault == fault.name and a.raised_s == diagnoses[0].raised_s for a in own[:1]),
        mistaken=bool(troubles),
        left_mistaken=any(alarm in troubles for alarm in _left(diagnoses)),
        alarms=_told(heard, fault.onset_s),
    )


def _left(alarms: Sequence[Alarm]) -> list[Alarm]:
    """Those that no other of their episode outlasts."""

    def end_s(alarm: Alarm) -> float:
        return math.inf if alarm.cleared_s is None else alarm.cleared_s

    return [a for a in alarms if not any(b.episode == a.episode and end_s(b) > end_s(a) for b in alarms)]


def _told(heard: Sequence[Heard], since_s: float) -> tuple[str, ...]:
    return tuple(tell(h, since_s) for h in heard if h.is_urgent)


def tell(heard: Heard, since_s: float = 0.0) -> str:
    alarm = heard.alarm
    until = "" if alarm.cleared_s is None else f" to {alarm.cleared_s - since_s:.0f}"
    what = f"{alarm.fault} ({alarm.cause})" if alarm.cause else alarm.fault
    return f"{what} on {alarm.channel} from {heard.at_s - since_s:.0f}{until} s"
