"""A made-up twin under a recorder's short names. Files in `stored/` were made from these very samples."""

import numpy as np

from aeromon.stream.block import Block

_ENGINE = {"E1": 1300, "E2": 1320, "E3": 1290, "C1": 350, "C2": 360, "C3": 345, "RPM": 2400, "OILP": 60}
NAMES = tuple(f"{side}{name}" for side in "LR" for name in _ENGINE)


def twin(start=0, rows=600, bias=0):
    """A row a second. `bias` is added to LE2 in the second half."""
    t, c = np.arange(start, start + rows)[:, None], np.arange(1, len(NAMES) + 1)
    levels = np.tile(list(_ENGINE.values()), 2)
    samples = levels * (1 + 0.04 * np.sin(t / 70) + 0.002 * np.sin(t * t * c))
    samples[rows // 2 :, 1] += bias
    return Block("twin", float(start), 1.0, NAMES, samples.round(1).astype(np.float32))
