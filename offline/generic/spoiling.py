"""Puts sensor faults, and troubles of the machine itself, into a healthy run for `generic`."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...edge.faults import ABNORMAL, kind_of
from ...stream.block import Block
from ...stream.channels.engines import Engine, engines_of
from ...stream.channels.layout import Layout
from ...stream.channels.quantities import Quantity
from ...stream.injection import flight_range, inject
from ...stream.simulators.signals import lag, log_uniform
from ...stream.troubles import CYLINDER_CAUSES, Trouble, put_in, showing
from ..aircraft.machine import Run
from ..design import IGNORED
from .labels import CLASSES, SLOW, Setting, fault_labels, trouble_labels

_SHARES = (0.06, 0.04, 0.23, 0.07, 0.19, 0.09, 0.28, 0.04)  # of the classes after `normal`
_TROUBLED_SHARE = 0.3  # of the runs of engines
_CAUSES = {
    "power_loss": 1.5, "cylinder_out": 2, "spark_plug": 2, "magneto": 0.5, "mixture": 2, "exhaust_valve": 2,
    "preignition": 1.5, "overheating": 1, "oil_loss": 3,
}  # fmt: skip
_LIKE_THE_CREW = ("power_loss", "magneto")  # only a model that knows what the crew did can tell these
# Of a long fault, which would swamp the rest: its first rows, and one later stretch. Stillness shows slowly.
_FIRST_ROWS, _FIRST_STUCK_ROWS, _LATER_ROWS = 160, 480, 120


@dataclass(frozen=True, eq=False)
class Spoiled:
    """`alarmed` is where the monitor might have had an alarm up, rightly or not."""

    samples: NDArray[np.float32]
    labels: NDArray[np.int8]
    alarmed: NDArray[np.bool_]


def spoil(
    channels: tuple[str, ...],
    layout: Layout,
    run: Run,
    dt: float,
    fitted: bool,
    window: int,
    rng: np.random.Generator,
) -> Spoiled:
    """Up to seven faults, no two in one family or one place, and seldom on two lone gauges of an engine."""
    healthy = run.samples
    family, place, engines = map(np.array, (layout.family, layout.place, layout.engines))
    out = Spoiled(healthy.copy(), np.zeros(healthy.shape, np.int8), np.zeros(healthy.shape, bool))
    rows, count = healthy.shape
    free = (np.isfinite(healthy).mean(axis=0) > 0.9) & (np.fmax.reduce(healthy) > np.fmin.reduce(healthy))
    kin = ((family[:, None] == family) & (family >= 0)) | np.eye(count, dtype=bool)
    grounded = run.airborne is not None and ~run.airborne

    def setting_of(c: int) -> Setting:
        on_engine = engines == engines[c]
        others = round((1 / (kin & on_engine).sum(axis=1).clip(1))[on_engine & ~kin[c]].sum())
        return Setting(layout.quantities[c], int(kin[c].sum()) - 1, others, fitted, dt, window, grounded)

    def take(c: int) -> None:
        free[kin[c] | (place == place[c]) & (place >= 0)] = False

    if (known := engines_of(channels)) and rng.random() < _TROUBLED_SHARE:
        cause, onset, troubled = _troubled(channels, known, run, dt, rng)
        changed = np.flatnonzero((np.abs(troubled - healthy) > 0).any(axis=0)).tolist()
        out.samples[:] = troubled
        for c in changed:
            take(c)
            setting = setting_of(c)
            # All the heads of an engine also heat together in a climb, or on a hot day.
            if cause not in _LIKE_THE_CREW and not (cause == "overheating" and setting.quantity in SLOW):
                shown = trouble_labels(healthy[:, c], troubled[:, c], onset, setting)
                _label(out, c, shown, range(onset, rows), ABNORMAL, window, rng)
    for _ in range(min(int(rng.integers(2, 8)), 1 + count // 2)):
        if not free.any():
            break
        weights = free / kin.sum(axis=1) ** 0.6  # lone channels are the hard ones
        fault, c = str(rng.choice(CLASSES[1:], p=_SHARES)), rng.choice(count, p=weights / weights.sum())
        values, setting = healthy[:, c], setting_of(c)
        if not known and rng.random() < 0.1:
            fault = ABNORMAL
        # An engine's own failures are its troubles, which leaves a probe that has never read right.
        is_weak = fault == ABNORMAL and bool(known)
        if flight_range(values) == 0 or (is_weak and setting.siblings < 2):
            continue
        from_start = is_weak or ((setting.siblings > 1 or fitted) and rng.random() < (0.2 if fitted else 0.1))
        onset = 0 if from_start else int(rng.integers(24, max(int(0.85 * rows), 25)))
        during = range(onset, rows if is_weak or rng.random() < 0.75 else onset + int(rng.integers(8, 600)))
        if fault == ABNORMAL:
            spoiled = _weak(values, rng) if is_weak else _failed(values, onset, setting, rng)
        else:
            spoiled = _spoiled(values, fault, onset, setting, rng)
        out.samples[onset : during.stop, c] = np.where(np.isnan(values), np.nan, spoiled)[onset : during.stop]
        _label(out, c, fault_labels(values, spoiled, fault, onset, setting), during, fault, window, rng)
        take(c)
        if setting.siblings == 1 and setting.others < 3:  # only the onset says which is wrong
            out.labels[onset + (window if fault != "drift" else 0) :, kin[c] & (np.arange(count) != c)] = (
                IGNORED
            )
        if not setting.siblings and rng.random() < 0.6:
            free &= (engines != engines[c]) | (family >= 0)
    if rng.random() < 0.1:
        begin = rng.integers(rows)
        out.alarmed[begin : begin + rng.integers(128, 1000), rng.integers(count)] = True
    return out


def _label(
    out: Spoiled, c: int, shown: NDArray, during: range, fault: str, window: int, rng: np.random.Generator
) -> None:
    """Write one channel's labels, and the alarm that its fault would have raised."""
    labels, onset, stop = out.labels[:, c], during.start, during.stop
    labels[onset : stop + 2 * window] = IGNORED
    labels[onset:stop] = shown[onset:stop]
    seen = onset + np.flatnonzero(labels[onset:stop] > 0)
    later = seen[_FIRST_STUCK_ROWS if fault == "stuck" else _FIRST_ROWS :]
    kept = rng.integers(max(len(later) - _LATER_ROWS, 0) + 1)
    labels[later[:kept]] = labels[later[kept + _LATER_ROWS :]] = IGNORED
    if len(seen) and not kind_of(fault).brief and rng.random() < 0.8:
        out.alarmed[seen[0] + rng.integers(12, 100) : stop + 128, c] = True
    elif not kind_of(fault).noise:
        labels[stop:] = IGNORED  # it has been learned as normal


def _troubled(
    channels: tuple[str, ...], engines: tuple[Engine, ...], run: Run, dt: float, rng: np.random.Generator
) -> tuple[str, int, NDArray[np.float32]]:
    """A trouble's cause and first row, and the samples with it; which are unchanged if no gauge shows it."""
    engine, rows = engines[rng.integers(len(engines))], len(run.samples)
    cylinder = engine.cylinders[rng.integers(len(engine.cylinders))].number if engine.cylinders else None
    # The speeds of another rate group would have to fall too.
    causes = [
        c for c in _CAUSES if showing(c, engine, cylinder) and (run.speeds is None or c != "power_loss")
    ]
    aloft = np.arange(rows // 4, 3 * rows // 4) if run.airborne is None else np.flatnonzero(run.airborne)
    if not (causes and len(aloft)):
        return "", 0, run.samples
    weights = np.array([_CAUSES[cause] for cause in causes])
    cause, onset = str(rng.choice(causes, p=weights / weights.sum())), int(rng.choice(aloft))
    end_s = onset * dt + (
        log_uniform(rng, 30, 900) if cause in CYLINDER_CAUSES and rng.random() < 0.25 else np.inf
    )
    trouble = Trouble(
        cause, onset * dt, rng.random(), int(rng.integers(1 << 31)), engine.number, cylinder, end_s
    )
    return cause, onset, put_in([Block("", 0, dt, channels, run.samples)], trouble)[0].data


def _weak(values: NDArray, rng: np.random.Generator) -> NDArray:
    """A probe that shows only a part of what it should, and may be erratic."""
    cold = min(np.nanmin(values), 0.15 * np.nanmax(values))
    rise = (values - cold) * rng.uniform(0.03, 0.6)
    return cold + rise * (1 + rng.choice((0, 0.3 * rng.random())) * rng.standard_normal(len(values)))


def _failed(values: NDArray, onset: int, setting: Setting, rng: np.random.Generator) -> NDArray:
    """A machine of no known kind fails: the reading eases up by a part of its range, or down to little."""
    seconds = setting.dt * np.maximum(np.arange(len(values)) - onset + 1, 0)
    lag_s = max(log_uniform(rng, 3, 70 if setting.siblings else 20), setting.dt)
    progress = np.minimum(seconds / (2 * lag_s), 1) if rng.random() < 0.4 else -np.expm1(-seconds / lag_s)
    if setting.siblings and rng.random() < 0.3:
        return values + progress * rng.uniform(0.15, 0.6) * max(flight_range(values), 0.5 * np.nanmax(values))
    floor = min(np.nanmin(values), 0.1 * np.nanmedian(values))
    return values - progress * rng.uniform(0.3 if setting.siblings else 0.6, 1) * (values - floor)


def _spoiled(values: NDArray, fault: str, onset: int, setting: Setting, rng: np.random.Generator) -> NDArray:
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
        pulse, slow = spoiled != values, setting.quantity in SLOW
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
