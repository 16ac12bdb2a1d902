"""A bundle's scores on a set of trials."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ...edge.bundle import Bundle
from ...edge.bundle.manifest import Manifest
from ...edge.catalog import Catalog
from .accuracy import Accuracy, accuracy
from .alarms import Detection, Quiet, by_severity, detection, quiet
from .outcomes import Outcome, observe
from .trials import MIN_SEVERITY, Trial


@dataclass(frozen=True)
class Pairs:
    runs: int
    both_named: int


@dataclass(frozen=True)
class Evaluation:
    """`overall` and `by_fault` leave out faults milder than MIN_SEVERITY; `by_severity` has them.

    `reconstruction_rms` is a share of range, over every verdict on a faulty sensor.
    """

    model: str
    classes: tuple[str, ...]
    accuracy: Accuracy | None
    overall: Detection
    by_fault: dict[str, Detection]
    by_severity: dict[str, Detection]
    quiet: Quiet | None
    pairs: Pairs | None
    reconstruction_rms: float | None


def evaluate(bundle: Bundle, trials: Iterable[Trial], backend: str = "auto") -> Evaluation:
    catalog = Catalog([bundle], backend)
    return summarise(bundle.manifest, [observe(catalog, trial) for trial in trials])


def summarise(manifest: Manifest, outcomes: Sequence[Outcome]) -> Evaluation:
    classes = manifest.classes
    healthy, single, double = ([o for o in outcomes if len(o.faults) == count] for count in range(3))
    plain = [outcome for outcome in single if not outcome.faults[0].severity < MIN_SEVERITY]
    faults = {name: [o for o in plain if o.faults[0].name == name] for name in classes}
    misses = np.concatenate([np.empty(0), *(outcome.misses for outcome in outcomes)])
    return Evaluation(
        model=manifest.name,
        classes=classes,
        accuracy=accuracy(healthy + single, classes),
        overall=detection(plain),
        by_fault={name: detection(members) for name, members in faults.items() if members},
        by_severity=by_severity(single),
        quiet=quiet(healthy),
        pairs=Pairs(len(double), sum(all(map(o.named, o.faults)) for o in double)) if double else None,
        reconstruction_rms=float(np.sqrt(np.mean(misses**2))) if len(misses) else None,
    )
