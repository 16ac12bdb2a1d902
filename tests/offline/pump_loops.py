"""A family of made-up water loops with no command: eight channels at 1 Hz, which warm up as they run.

`python -m tests.offline.pump_loops FIRST COUNT` scores `fit` on the loops of those seeds.
"""

import sys
from collections import Counter

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from aeromon.edge.catalog import Catalog, Model
from aeromon.edge.events import Alarm
from aeromon.edge.monitor import Monitor
from aeromon.offline.fitting.rig import fit_rig
from aeromon.stream.readers.detect import read_table

NAMES = (
    "Accelerometer1RMS", "Accelerometer2RMS", "Current", "Pressure", "Temperature", "Thermocouple", "Voltage",
    "Volume Flow RateRMS",
)  # fmt: skip
SHAKE_1, SHAKE_2, CURRENT, PRESSURE, BODY, WATER, VOLTAGE, FLOW = range(8)
# At their worst: the share by which each level changes, and by which each channel's noise grows.
FAULTS = {
    "inlet valve": ({FLOW: -0.3, PRESSURE: -0.3, CURRENT: -0.08}, {}),
    "outlet valve": ({FLOW: -0.3, PRESSURE: 0.4, CURRENT: -0.08}, {}),
    "imbalance": ({SHAKE_1: 1.0, SHAKE_2: 0.7}, {SHAKE_1: 1.0, SHAKE_2: 1.0}),
    "cavitation": ({FLOW: -0.12, SHAKE_1: 0.25, SHAKE_2: 0.25}, {FLOW: 4.0, PRESSURE: 3.0, SHAKE_1: 3.0}),
    "leak": ({FLOW: -0.25, PRESSURE: -0.25}, {FLOW: 1.0}),
}
ONSET, END = 570, 950


def loop(seed, fault=None, rows=1150):
    """A fault lasts from ONSET to END. A third of the loops vary their speed, and some gauges are coarse."""
    rng, t = np.random.default_rng(seed), np.arange(rows)

    def between(low, high):
        return low * (high / low) ** rng.random()

    def wander(seconds):
        keep = np.exp(-1 / seconds)
        return lfilter([np.sqrt(1 - keep**2)], [1, -keep], rng.normal(size=rows), zi=[rng.normal()])[0]

    levels = np.array([0.03, 0.04, 1.2, 1.0, 0, 0, 230, 32]) * [between(0.7, 3) for _ in NAMES]
    noises = [
        (0.006, 0.03),
        (0.01, 0.04),
        (0.02, 0.25),
        (0.02, 0.4),
        (1, 1),
        (1, 1),
        (0.005, 0.05),
        (0.004, 0.02),
    ]
    noise = levels * [between(*ends) for ends in noises]
    noise[[BODY, WATER]] = between(0.03, 0.2), between(0.004, 0.05)
    warmth = -np.expm1(-t / between(200, 3000))
    speed = (rng.random() < 0.33) * between(0.02, 0.1) * lfilter([0.1], [1, -0.9], wander(between(20, 80)))
    data = levels * (1 + speed[:, None]) ** [1.5, 1.5, 2.5, 2, 0, 0, 0, 1]
    data *= 1 + warmth[:, None] * rng.normal(0, [0.03, 0.03, 0.02, 0.02, 0, 0, 0, 0.01])
    data += np.column_stack([between(0.05, 0.6) * own * wander(between(30, 600)) for own in noise])
    swing = between(0.05, 1.0) * lfilter([0.1], [1, -0.9], wander(between(100, 600)))
    data[:, BODY] += rng.uniform(20, 70) + between(1, 40) * warmth + swing
    data[:, WATER] += rng.uniform(15, 30) + between(0.2, 8) * -np.expm1(-t / between(600, 5000))
    scatter = noise * rng.standard_t(8, data.shape)
    steps = noise * [0, 0, 0, rng.choice((0, 1.3)), 0, 0, 0, rng.choice((0, 2.0))]
    if fault:
        rise_s = between(60, 200) if fault == "leak" else between(2, 40)
        course = between(0.15, 1) * np.clip((t - ONSET) / rise_s, 0, 1) * np.clip((END - t) / 10, 0, 1)
        for changes, values in zip(FAULTS[fault], (data, scatter), strict=True):
            for c, share in changes.items():
                values[:, c] *= 1 + share * course
    data += scatter
    data = np.where(steps > 0, np.round(data / np.maximum(steps, 1e-9)) * steps, data)
    table = pd.DataFrame(data, columns=NAMES)
    table.insert(0, "datetime", pd.Timestamp("2020-03-09 10:14:33") + pd.to_timedelta(t, "s"))
    return table


def alarms_after_a_fit(table, catalog):
    """Fitted on its first 400 rows, and replayed whole with the catalog's models beside it."""
    model = Model(fit_rig(read_table(table[:400]).with_context()).bundle, "cpu")
    events = Monitor(catalog.offering([model, *catalog.models])).feed(*read_table(table).with_context())
    return list({event.id: event for event in events if isinstance(event, Alarm)}.values())


def score(seeds):
    """Each loop runs for a healthy hour, and again with one fault."""
    catalog, counts, delays = Catalog(backend="cpu"), Counter(), []
    for seed in seeds:
        healthy = alarms_after_a_fit(loop(seed, rows=3600), catalog)
        counts["hours with a false alarm of the rig"] += any(alarm.part for alarm in healthy)
        counts["hours with a false alarm of a sensor"] += any(not alarm.part for alarm in healthy)
        alarms = alarms_after_a_fit(loop(seed, list(FAULTS)[seed % len(FAULTS)]), catalog)
        found = [alarm for alarm in alarms if alarm.part and ONSET < alarm.raised_s < END]
        counts["found"] += bool(found)
        counts["found, and called plant"] += any(alarm.fault == "plant" for alarm in found)
        counts["runs with an alarm before the fault"] += any(alarm.raised_s <= ONSET for alarm in alarms)
        delays += [found[0].raised_s - ONSET] if found else []
    return dict(counts) | {"median delay, s": float(np.median(delays))}


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    print(score(range(first, first + count)))
