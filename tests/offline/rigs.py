"""A made-up test rig, and the ways in which an engineer might save its runs."""

import numpy as np
import pandas as pd

RATE_HZ, CYCLE = 50, 64
POSITION, CURRENT = CHANNELS = ("position (mm)", "current (A)")
HEALTHY, ROUGH, STIFF = CLASSES = ("Healthy", "worn bearing", "friction")


def rig_run(label, seed, rows=384, onset=0, load=1):
    """A worn bearing roughens the position; friction draws more current on each stroke."""
    rng = np.random.default_rng((seed, sum(label.encode())))
    phase, faulty = 2 * np.pi * (np.arange(rows) / CYCLE + rng.random()), np.arange(rows) >= onset
    position = 50 + 20 * np.sin(phase) + rng.normal(0, 0.5, rows) * (1 + 4 * faulty * (label == ROUGH))
    current = (
        3 + 0.05 * load + np.cos(phase) * (1 + 0.5 * faulty * (label == STIFF)) + rng.normal(0, 0.05, rows)
    )
    return pd.DataFrame({"time": np.arange(rows) / RATE_HZ, POSITION: position, CURRENT: current}).round(4)


def save(frame, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    frame.to_csv(path, index=False, **options)
    return path


def save_runs(folder, pattern="{label}/{number}.csv", runs=3, classes=CLASSES):
    for label in classes:
        for number in range(runs):
            save(rig_run(label, number), folder / pattern.format(label=label, number=number))
    return folder


def rig_table(runs=3, loads=(1,)):
    """Run numbers start again for each class and load, and `code` gives the label away."""
    return pd.concat(
        rig_run(label, 100 * load + run, load=load).assign(run=run, load=load, code=code, label=label)
        for code, label in enumerate(CLASSES)
        for load in loads
        for run in range(runs)
    ).reset_index(drop=True)
