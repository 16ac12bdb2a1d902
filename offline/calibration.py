"""Learns how long after an onset each fault's evidence begins, so that alarms can date it."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ..edge.bundle import Bundle
from ..edge.catalog import Catalog
from .scoring.outcomes import observe
from .scoring.trials import Trial


def with_onset_lags(bundle: Bundle, trials: Iterable[Trial]) -> Bundle:
    """The bundle with each fault's median lag on these trials, which must not be its test runs."""
    manifest, catalog = bundle.manifest, Catalog([bundle], "cpu")
    late_s: dict[str, list[float]] = {name: [] for name in manifest.classes}
    for trial in trials:
        outcome = observe(catalog, trial)
        for fault in trial.faults:
            if fault.onset_s > trial.block.t0 and outcome.named(fault):
                late_s[fault.name].append(
                    (outcome.on(fault)[0].onset_s - fault.onset_s) / manifest.lag_scale(trial.block.dt)
                )
    lags = tuple(
        max(0.0, round(lag + float(np.median(late_s[name] or [0])), 2))
        for name, lag in zip(manifest.classes, manifest.alarms.onset_lag_s, strict=True)
    )
    return replace(bundle, manifest=replace(manifest, alarms=replace(manifest.alarms, onset_lag_s=lags)))
