"""What the monitor made of one trial."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...edge.catalog import Catalog
from ...edge.events import Alarm, Event, Scores, Verdict
from ...edge.faults import ADVISORY, LIMIT, OUTAGES
from ...edge.monitor import Monitor
from ...stream.simulators.scenario import Fault
from .trials import Trial


@dataclass(frozen=True, eq=False)
class Outcome:
    """`truth`, `answers` and `confidences` are windows × `subjects`: the right class, the network's top
    class and its probability. Windows that hold an onset, or that the monitor would not judge, are left out.

    `misses` are the reconstructed values' errors while a sensor was faulty, as shares of its range.
    """

    faults: tuple[Fault, ...]
    hours: float
    checked: float
    alarms: tuple[Alarm, ...]
    subjects: tuple[str | None, ...]
    truth: NDArray[np.int8]
    answers: NDArray[np.int8]
    confidences: NDArray[np.float32]
    misses: NDArray[np.float64]

    def on(self, fault: Fault) -> list[Alarm]:
        """The alarms on the fault's channel since its onset."""
        return [a for a in self.alarms if a.channel == fault.channel and a.raised_s >= fault.onset_s]

    def named(self, fault: Fault) -> bool:
        """The channel's first alarm names the fault, and no sound channel was blamed before it."""
        own = self.on(fault)
        earlier = (a for a in self.false_alarms if own and fault.onset_s <= a.raised_s <= own[0].raised_s)
        return bool(own) and own[0].fault == fault.name and not any(earlier)

    @property
    def false_alarms(self) -> list[Alarm]:
        true = [alarm for fault in self.faults for alarm in self.on(fault)]
        return [alarm for alarm in self.alarms if alarm not in true]


def observe(catalog: Catalog, trial: Trial) -> Outcome:
    """Run the trial through a fresh monitor, and score the catalog's first model."""
    manifest, block = catalog.models[0].bundle.manifest, trial.block
    monitor = Monitor(catalog, verdicts=trial.truth is not None, scores=True)
    events = monitor.feed(*trial.blocks)
    statuses = [status for status in monitor.status(block.source) if status.model == manifest.name]
    scores = [event for event in events if isinstance(event, Scores) and event.model == manifest.name]
    scores = [batch for batch in scores if batch.channels[0] in (None, *block.channels)]
    subjects = scores[0].channels if scores else manifest.subjects(block.channels)
    times = np.concatenate([np.empty(0), *(batch.times for batch in scores)])
    none = np.empty((0, len(subjects), len(manifest.classes)), np.float32)
    probabilities = np.concatenate([none, *(batch.probabilities for batch in scores)])
    truth, whole = np.zeros(probabilities.shape[:2], np.int8), np.ones(len(times), bool)
    window_s = manifest.encoder.window * (1 / manifest.rate_hz if manifest.rate_hz else block.dt)
    for fault in (f for f in trial.faults if f.name in manifest.classes and f.channel in subjects):
        truth[times >= fault.onset_s, subjects.index(fault.channel)] = manifest.classes.index(fault.name)
        if fault.onset_s > block.t0:
            whole &= (times < fault.onset_s) | (times >= fault.onset_s + window_s)
    return Outcome(
        trial.faults,
        sum(other.rows * other.dt for other in trial.blocks if other.channels == block.channels) / 3600,
        float(np.mean([status.checked for status in statuses])),
        tuple(e for e in events if isinstance(e, Alarm) and e.cleared_s is None and _counts(e, trial)),
        subjects,
        truth[whole],
        probabilities[whole].argmax(axis=2).astype(np.int8),
        probabilities[whole].max(axis=2),
        _misses(trial, events),
    )


def _counts(alarm: Alarm, trial: Trial) -> bool:
    """A channel that stops is truly reported, and so is a faulty reading that passes a limit. An advisory
    is no false alarm."""
    return alarm.fault not in OUTAGES and (alarm.fault != LIMIT if trial.faults else alarm.level != ADVISORY)


def _misses(trial: Trial, events: list[Event]) -> NDArray[np.float64]:
    block, misses = trial.block, []
    for verdict in (event for event in events if isinstance(event, Verdict)):
        for fault in trial.faults:
            c = block.channels.index(str(fault.channel))
            value = verdict.reconstructed[verdict.channels.index(fault.channel)]
            if trial.truth is not None and verdict.t >= fault.onset_s and value is not None:
                row = round((verdict.t - block.t0) / block.dt)
                misses.append((value - float(trial.truth[row, c])) / trial.ranges[c])
    return np.array(misses)
