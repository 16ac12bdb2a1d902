"""Puts faults into a healthy run for `generic`, and labels only what a window could show."""

import numpy as np
from numpy.typing import NDArray

from ..edge.events import ABNORMAL, NORMAL
from ..edge.naming import families
from ..stream.injection import FAULTS, flight_range, inject
from ..stream.simulators.signals import lag
from .design import IGNORED, Example

CLASSES = (NORMAL, *FAULTS, ABNORMAL)
_SHARES = (0.07, 0.07, 0.17, 0.26, 0.11, 0.08, 0.08, 0.16)
_STANDING = 0.12  # of a channel's scale: healthy siblings wander apart by less


def spoil(
    channels: tuple[str, ...], healthy: NDArray[np.float32], window: int, rng: np.random.Generator
) -> Example:
    """Up to four faults, no two in one family or one place."""
    family, place = map(np.array, families(channels))
    samples, labels = healthy.copy(), np.zeros(healthy.shape, np.int8)
    free = np.isfinite(healthy).mean(axis=0) > 0.9
    for _ in range(min(int(rng.integers(5)), 1 + len(channels) // 3)):
        if not free.any():
            break
        c = rng.choice(np.flatnonzero(free))
        siblings = np.flatnonzero((family == family[c]) & (family >= 0) & (np.arange(len(family)) != c))
        partners = np.flatnonzero((place == place[c]) & (place >= 0) & free)
        fault = str(rng.choice(CLASSES[1:], p=_SHARES))
        from_start = len(siblings) > 1 and rng.random() < 0.12
        onset = 0 if from_start else int(rng.integers(24, int(0.85 * len(healthy))))
        stop = len(healthy) if rng.random() < 0.75 else onset + int(rng.integers(8, 600))
        # A cylinder fails with both its sensors. A whole engine winding down is taken as commanded.
        together = fault == ABNORMAL and len(partners) == 2 and rng.random() < 0.7
        for column in partners if together else (c,):
            values = healthy[:, column]
            if flight_range(values) == 0:
                continue
            spoiled = _spoiled(values, fault, onset, bool(len(siblings)), rng)
            samples[onset:stop, column] = spoiled[onset:stop]
            labels[onset:, column] = IGNORED
            shown = _labels(values, spoiled, fault, onset, len(siblings), window)
            labels[onset:stop, column] = shown[onset:stop]
            if len(siblings):
                labels[stop + 2 * window :, column] = 0
            free &= (family != family[column]) | (family < 0)
        if len(siblings) == 1:  # of two that disagree, only the onset says which is wrong
            labels[onset + (window if fault != "drift" else 0) :, siblings] = IGNORED
        free[[c, *partners]] = False
    return Example(channels, samples, labels)


def _spoiled(
    values: NDArray, fault: str, onset: int, has_siblings: bool, rng: np.random.Generator
) -> NDArray:
    span = flight_range(values)
    if fault == ABNORMAL:  # the machine itself: a smooth collapse, or a rise
        progress = lag(
            1.0 * (np.arange(len(values) + 1) > onset), 1 / (3 * (40 if has_siblings else 8) ** rng.random())
        )
        progress = lag(progress, rng.uniform(0.1, 1))[1:]
        if has_siblings and rng.random() < 0.3:
            return values + progress * span * rng.uniform(0.15, 0.6)
        floor = min(np.nanmin(values), 0.1 * np.nanmedian(values))
        return values + progress * rng.uniform(0.3 if has_siblings else 0.6, 1) * (floor - values)
    if onset == 0 and fault == "bias":
        span *= 2.5  # without a step to see, only a wide gap is evidence
    elif fault in ("bias", "spike", "periodic") and rng.random() < 0.4:  # the range once under way
        span = max(flight_range(values[len(values) // 3 :]), 0.3 * span)
    spoiled = inject(values, rng.choice((1, 1, 0.5, 2)), fault, onset, rng.random(), rng, span)
    if fault == "spike":
        pulse = spoiled != values
        if rng.random() < 0.4:  # a dropout or a garbled word, rather than a pulse on the reading
            spoiled[pulse] = rng.choice(
                (0, 0, rng.choice((-1, 1)) * np.nanmax(np.abs(values)) * 1e4 ** rng.random())
            )
        elif rng.random() < 0.25:  # a pulse that the gauge's own filter has smeared
            smeared = lag(np.nan_to_num(np.abs(spoiled - values)).astype(float), rng.uniform(0.3, 0.7))
            spoiled = values + rng.uniform(1, 3) * smeared
        if rng.random() < 0.4:
            spoiled[onset + 10 :] = values[onset + 10 :]
    elif fault in ("open", "short") and rng.random() < 0.3:
        spoiled[onset:] += 0.002 * span * rng.standard_normal(len(values) - onset)
    return spoiled


def _labels(values: NDArray, spoiled: NDArray, fault: str, onset: int, siblings: int, window: int) -> NDArray:
    age = np.arange(len(values)) - onset
    noise = np.nanmedian(np.abs(np.diff(values)))
    scale = max(flight_range(values), 0.3 * np.nanmax(np.abs(values)), 15 * noise)
    error = np.nan_to_num(np.abs(spoiled - values))
    wide = error > _STANDING * scale
    sharp = error > max(6 * noise, 0.01 * scale)
    recent = age < window - 16
    if fault == "spike":
        rows = np.arange(len(values))
        since = rows - np.maximum.accumulate(np.where(sharp, rows, -len(rows)))
        shown, gone = since < window - 32, since > window + 32
        return np.select((shown, gone), (CLASSES.index(fault), 0), IGNORED)
    if fault == "bias":
        standing = wide & (siblings > 1) & ((age > window + 32) | (onset == 0))
        shown = recent & sharp & (onset > 0)
        return np.select((shown, standing), (CLASSES.index(fault), CLASSES.index(ABNORMAL)), IGNORED)
    missed = np.cumsum((np.diff(values, prepend=values[0]) != 0) & (age > 0))
    left_behind = np.maximum.accumulate(error) > (0.04 if siblings else 0.15) * scale
    shown = {
        "open": wide & ((siblings > 0) | (age < 600)),
        "short": wide & ((siblings > 0) | (age < 600)),
        # A lone channel that wanders slowly may just be warming up.
        "drift": (error > 0.08 * scale) & (siblings > 0) & (age < 1200),
        "periodic": (age > 12) & (error.max() > 3 * noise) & (age < (1000 if siblings else 300)),
        "stuck": (age > 24) & (left_behind & (age < 1200) | (missed > 40) & (age < 600)),
        ABNORMAL: wide & ((siblings > 1) | recent),
    }[fault]
    return np.where(shown, CLASSES.index(fault), IGNORED)
