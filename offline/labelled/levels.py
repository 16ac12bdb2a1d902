"""Sets the alarm levels of a user's model by what they would have done on the validation runs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ...edge.bundle import Bundle
from ...edge.bundle.manifest import Manifest
from ...edge.catalog import Catalog
from ...edge.events import Scores
from ...edge.monitor import Monitor
from ...edge.monitor.rules import Evidence
from ..scoring.trials import Trial

_VERDICTS = (2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96)  # sure ones in a row, to raise an alarm
_MARGIN = 1.5  # a level must be this far above one that raises a false alarm
_CLEARING = 2.5  # times the raising level


def window_scores(catalog: Catalog, trial: Trial) -> tuple[NDArray[np.float64], NDArray[np.float32]]:
    """When each window that the catalog's first model judged ends, and its subjects × classes."""
    manifest = catalog.models[0].bundle.manifest
    events = Monitor(catalog, verdicts=False, scores=True).feed(trial.block)
    scores = [event for event in events if isinstance(event, Scores) and event.model == manifest.name]
    none = np.empty((0, len(manifest.subjects(trial.block.channels)), len(manifest.classes)), np.float32)
    times = np.concatenate([np.empty(0), *(batch.times for batch in scores)])
    return times, np.concatenate([none, *(batch.probabilities for batch in scores)])


def with_alarm_levels(bundle: Bundle, trials: Sequence[Trial]) -> Bundle:
    """The level with the fewest false alarms and missed faults; of equals, that nearest a window's worth."""
    manifest, catalog = bundle.manifest, Catalog([bundle], "cpu")
    scores = [window_scores(catalog, trial) for trial in trials]
    faulty = [bool(trial.faults) for trial in trials]

    def cost(verdicts: int) -> tuple[float, float]:
        false = [
            _raises(_at(manifest, verdicts / _MARGIN), t, *s)[0] for t, s in zip(trials, scores, strict=True)
        ]
        found = [_raises(_at(manifest, verdicts), t, *s)[1] for t, s in zip(trials, scores, strict=True)]
        errors = sum(false) / max(1, faulty.count(False)) + 1 - sum(found) / max(1, faulty.count(True))
        return round(errors, 9), abs(np.log(verdicts * manifest.hop / manifest.encoder.window))

    return replace(bundle, manifest=_at(manifest, min(_VERDICTS, key=cost)))


def _at(manifest: Manifest, verdicts: float) -> Manifest:
    level = verdicts * manifest.alarms.step
    alarms = replace(manifest.alarms, raise_at=(level,) * len(manifest.classes), clear_at=_CLEARING * level)
    return replace(manifest, alarms=alarms)


def _raises(manifest: Manifest, trial: Trial, times: NDArray, probabilities: NDArray) -> tuple[bool, bool]:
    """Whether there is a false alarm, and whether there is a true one."""
    subjects = manifest.subjects(trial.block.channels)
    changes = Evidence(manifest, len(subjects)).weigh_all(probabilities, times)
    true = [
        any(
            fault.channel == subjects[change.row] and times[change.hop] >= fault.onset_s
            for fault in trial.faults
        )
        for change in changes
        if change.fault
    ]
    return not all(true), any(true)
