"""Puts faults into a healthy run for `generic`, and labels only what a window could show."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...edge.events import NORMAL
from ...edge.faults import ABNORMAL, kind_of
from ...stream.channels.layout import Layout
from ...stream.channels.quantities import Quantity
from ...stream.injection import FAULTS, flight_range, inject
from ...stream.simulators.signals import lag
from ..design import IGNORED
from .machine import log_uniform

CLASSES = (NORMAL, *FAULTS, ABNORMAL)
_SHARES = (0.07, 0.05, 0.2, 0.09, 0.16, 0.09, 0.2, 0.14)
_SLOW = (Quantity.HEAD_TEMPERATURE, Quantity.OIL_TEMPERATURE)
# How much likelier a failure of the machine is drawn on these than on the rest.
_FAILING = {
    Quantity.OIL_PRESSURE: 6,
    Quantity.OIL_TEMPERATURE: 2,
    Quantity.HEAD_TEMPERATURE: 2,
    Quantity.SPEED: 0.2,
    Quantity.LEVER: 0,
}


@dataclass(frozen=True, eq=False)
class Spoiled:
    """`alarmed` is where the monitor might have had an alarm up, rightly or not."""

    samples: NDArray[np.float32]
    labels: NDArray[np.int8]
    alarmed: NDArray[np.bool_]


@dataclass(frozen=True)
class _Setting:
    """What a faulty channel has to be judged by: its siblings, and the other quantities of its engine."""

    quantity: Quantity
    siblings: int
    others: int
    fitted: bool
    dt: float
    window: int


def spoil(
    layout: Layout,
    healthy: NDArray[np.float32],
    dt: float,
    fitted: bool,
    window: int,
    rng: np.random.Generator,
) -> Spoiled:
    """Up to six faults, no two in one family or one place, nor on two lone channels of one engine."""
    family, place, engines = map(np.array, (layout.family, layout.place, layout.engines))
    samples, labels, alarmed = healthy.copy(), np.zeros(healthy.shape, np.int8), np.zeros(healthy.shape, bool)
    rows, count = healthy.shape
    free = np.isfinite(healthy).mean(axis=0) > 0.9
    kin = ((family[:, None] == family) & (family >= 0)) | np.eye(count, dtype=bool)
    for _ in range(min(int(rng.integers(1, 7)), 1 + count // 2)):
        fault = str(rng.choice(CLASSES[1:], p=_SHARES))
        weights = free / kin.sum(axis=1) ** 0.6  # lone channels are the hard ones
        if fault == ABNORMAL:
            weights = weights * [_FAILING.get(quantity, 1) for quantity in layout.quantities]
        if not weights.any():
            continue
        c = rng.choice(count, p=weights / weights.sum())
        on_engine = engines == engines[c]
        others = round((1 / (kin & on_engine).sum(axis=1).clip(1))[on_engine & ~kin[c]].sum())
        setting = _Setting(layout.quantities[c], int(kin[c].sum()) - 1, others, fitted, dt, window)
        from_start = (setting.siblings > 1 or fitted) and rng.random() < 0.12
        onset = 0 if from_start else int(rng.integers(24, int(0.85 * rows)))
        stop = rows if rng.random() < 0.75 else onset + int(rng.integers(8, 600))
        columns, shape = [c], None
        if fault == ABNORMAL:
            partners = np.flatnonzero((place == place[c]) & (place >= 0) & free)
            columns, shape = _failure(
                c, setting, np.flatnonzero(kin[c] & on_engine), partners, rows - onset, rng
            )
        for column in columns:
            values = healthy[:, column]
            if not np.isfinite(values).any() or flight_range(values) == 0:
                continue
            spoiled = (
                _spoiled(values, fault, onset, setting, rng) if shape is None else _failed(values, shape, rng)
            )
            samples[onset:stop, column] = spoiled[onset:stop]
            labels[onset:, column] = IGNORED
            shown = _labels(values, spoiled, fault, onset, setting, len(columns) > 2)
            labels[onset:stop, column] = shown[onset:stop]
            # Or long faults, and those of many channels, would swamp the rest.
            if rng.random() < 0.6 and (column != c or len(columns) < 3):
                labels[(shown > 0).argmax() + 160 * (len(columns) < 3) : stop, column] = IGNORED
                labels[:onset, column] = 0
            labels[stop + 2 * window :, column] = 0
            if not kind_of(fault).brief and (shown[onset:stop] > 0).any() and rng.random() < 0.8:
                raised = onset + (shown[onset:] > 0).argmax() + rng.integers(12, 100)
                alarmed[raised : stop + 128, column] = True
            elif not kind_of(fault).noise and stop < rows:
                labels[stop:, column] = IGNORED  # it has been learned as normal
            free &= ~kin[column] & ((place != place[column]) | (place < 0))
        if setting.siblings == 1 and len(columns) == 1 and others < 3:  # only the onset says which is wrong
            labels[onset + (window if fault != "drift" else 0) :, kin[c] & (np.arange(count) != c)] = IGNORED
        if not setting.siblings and rng.random() < 0.6:
            free &= ~on_engine | (family >= 0)
    if rng.random() < 0.1:
        begin = rng.integers(rows)
        alarmed[begin : begin + rng.integers(128, 1000), rng.integers(count)] = True
    return Spoiled(samples, labels, alarmed)


def _failure(
    c: int, setting: _Setting, family: NDArray, partners: NDArray, rows: int, rng: np.random.Generator
) -> tuple[list[int], NDArray]:
    """The channels that a failure of the machine moves, and how: +1 adds a range, and −1 takes all."""
    seconds = setting.dt * np.arange(1, rows + 1)

    def eased(shortest_s: float, longest_s: float) -> NDArray:
        lag_s = max(log_uniform(rng, shortest_s, longest_s), setting.dt)
        ramp = np.minimum(seconds / (2 * lag_s), 1)
        return ramp if rng.random() < 0.4 else 1 - np.exp(-seconds / lag_s)

    if setting.quantity == Quantity.OIL_PRESSURE:
        return [c], -eased(1.5, 80) * min(rng.uniform(0.3, 1.2), 1)
    if len(family) > 2 and setting.others > 1 and rng.random() < (0.6 if setting.quantity in _SLOW else 0.15):
        heat = eased(5, 300) if rng.random() < 0.9 else np.ones(rows)  # every cylinder overheats
        return family.tolist(), heat * rng.uniform(0.2, 0.7)
    # A cylinder fails with both its sensors. A whole engine winding down is taken as commanded.
    columns = partners.tolist() if len(partners) == 2 and rng.random() < 0.7 else [c]
    if setting.quantity == Quantity.OIL_TEMPERATURE or (setting.siblings and rng.random() < 0.3):
        return columns, eased(5, 60) * rng.uniform(0.15, 0.6)
    longest_s, least = (70, 0.3) if setting.siblings else (20, 0.6)
    return columns, -eased(3, longest_s) * rng.uniform(least, 1)


def _failed(values: NDArray, shape: NDArray, rng: np.random.Generator) -> NDArray:
    progress = np.concatenate((np.zeros(len(values) - len(shape)), shape))
    if shape[-1] > 0:
        return values + progress * rng.uniform(0.9, 1.1) * max(flight_range(values), 0.5 * np.nanmax(values))
    return values + progress * (values - min(np.nanmin(values), 0.1 * np.nanmedian(values)))


def _spoiled(values: NDArray, fault: str, onset: int, setting: _Setting, rng: np.random.Generator) -> NDArray:
    span, pace = flight_range(values), rng.choice((1, 1, 1, 0.7, 1.5))
    if onset == 0 and fault == "bias":
        # Without a step to see, only a wide gap is evidence.
        span *= rng.uniform(0.6, 2) if setting.fitted else 2.5
    elif fault in ("bias", "spike", "periodic") and rng.random() < 0.3:  # the range once under way
        span = max(flight_range(values[len(values) // 3 :]), 0.3 * span)
    elif fault == "drift" and setting.siblings and rng.random() < 0.25:
        pace = log_uniform(rng, 1 / 12, 1 / 2)  # up to an hour for what usually takes five minutes
    severity = rng.random() ** (2 if fault == "open" else 1)  # the low rails are the ones like a bias
    pace = max(pace, 200 / (len(values) * setting.dt))
    spoiled = inject(values, pace * setting.dt, fault, onset, severity, rng, span)
    if fault == "spike":
        pulse, slow = spoiled != values, setting.quantity in _SLOW
        if rng.random() < 0.3:  # a dropout or a garbled word, rather than a pulse on the reading
            garbled = rng.choice((-1, 1)) * np.nanmax(np.abs(values)) * 30 ** rng.random()
            spoiled[pulse] = rng.choice((0, 0, garbled))
        elif setting.quantity != Quantity.OIL_PRESSURE and rng.random() < (0.6 if slow else 0.2):
            rate = rng.uniform(0.15 if slow else 0.35, 0.7)  # the gauge's own filter smears it
            smeared = lag(np.nan_to_num(np.abs(spoiled - values)).astype(float), rate)
            smeared = lag(smeared, rng.uniform(rate, 1))
            spoiled = values + rng.uniform(0.5, 2) * smeared / rate
        if rng.random() < 0.4:
            spoiled[onset + 30 :] = values[onset + 30 :]
    elif fault in ("open", "short") and rng.random() < 0.2:
        spoiled[onset:] += 0.002 * span * rng.standard_normal(len(values) - onset)
    return spoiled


def _labels(
    values: NDArray, spoiled: NDArray, fault: str, onset: int, setting: _Setting, together: bool
) -> NDArray:
    """The shares of scale are where each fault stands clear of what healthy channels do."""
    rows, window, fitted = np.arange(len(values)), setting.window, setting.fitted
    age, siblings = rows - onset, 0 if together else setting.siblings
    noise = np.nanmedian(np.abs(np.diff(values)))
    scale = max(flight_range(values), 0.3 * np.nanmax(np.abs(values)), 15 * noise)
    error = np.nan_to_num(np.abs(spoiled - values)) / scale
    sharp, recent = error > max(6 * noise / scale, 0.01), (age < window - 16) & (onset > 0)
    related = setting.others > 1 or (setting.others == 1 and setting.quantity != Quantity.UNKNOWN)
    # Without siblings, what is not alarmed within the delay of the regressions is soon learned.
    unlearned = related & ((age * setting.dt < 600) & (onset > 0) | fitted)
    if fault == "spike":
        since = rows - np.maximum.accumulate(np.where(sharp & (error > 0.04), rows, -len(rows)))
        return np.select((since < window - 32, since > window + 32), (CLASSES.index(fault), 0), IGNORED)
    if fault == "bias":
        compared = siblings > 1 or (siblings and fitted)
        wide = error > (0.06 if fitted else 0.12) if compared else fitted & (error > 0.25)
        standing = wide & ((age > window + 32) | (onset == 0))
        return np.select((recent & sharp, standing), (CLASSES.index(fault), CLASSES.index(ABNORMAL)), IGNORED)
    railed = (error > 0.12) & ((siblings > 0) | (age < 600) | fitted)
    missed = np.cumsum((np.diff(values, prepend=values[0]) != 0) & (age > 0))
    farthest, steps = np.maximum.accumulate(error), np.abs(np.diff(values))
    left_behind = farthest > (0.02 if siblings else 0.06)
    # A reading that only dithers between neighbouring values might as well have stood still.
    missed *= farthest * scale > 2.5 * steps.min(initial=np.inf, where=steps > 0)
    slow = 300 * error[-1] / max(age[-1] * setting.dt, 1) < 0.12
    drifted = error > (0.06 if fitted else 0.13 if slow else 0.07) if siblings else (error > 0.16) & unlearned
    shown = {
        "open": railed,
        "short": railed,
        "drift": drifted & (error < 1.5),
        "periodic": (age > 5) & (error.max() * scale > 2 * noise) & (age < (1000 if siblings else 500)),
        "stuck": (age > 24) & (onset > 0) & (left_behind & (age < 1500) | (missed > 12) & (age < 1000)),
        ABNORMAL: (error > 0.12) & ((siblings > 1) | recent & (not together))
        | (error > 0.17) & (unlearned | (siblings > 0)),
    }[fault]
    if setting.quantity in _SLOW and not (siblings or fitted) and fault in ("drift", ABNORMAL):
        # Until a first flight has shown how warm the engine runs, a rise is just warming up.
        cold = values < np.nanmax(values) - 0.25 * flight_range(values)
        shown &= ~((spoiled > values) & cold[max(onset - round(60 / setting.dt), 0)])
    return np.where(shown, CLASSES.index(fault), IGNORED)
