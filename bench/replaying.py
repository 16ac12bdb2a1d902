"""How fast a 1 Hz log is read and diagnosed."""

import statistics
import timeit
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ..edge.backends.protocol import BackendError
from ..edge.catalog import Catalog
from ..edge.replay import replay_file
from ..stream.block import Block
from ..stream.csv_writer import write_csv
from .results import Replay

LOG_S = 7200
# Each channel at idle and at full power, its noise, and the step to which it is logged.
_GAUGES = {
    "RPM": (900, 2600, 6, 10),
    "MAP": (12, 28, 0.08, 0.1),
    "Oil Press": (45, 78, 0.5, 1),
    "Oil Temp": (150, 195, 0.2, 1),
    **{f"EGT{i}": (1050 + 9 * i, 1380 + 12 * i, 2.5, 1) for i in range(1, 7)},
    **{f"CHT{i}": (250 + 4 * i, 350 + 5 * i, 0.4, 1) for i in range(1, 7)},
}


def made_flight(seconds: int) -> Block:
    """A six-cylinder engine whose power is set anew every few minutes."""
    rng, (idle, full, noise, step) = np.random.default_rng(0), np.array(list(_GAUGES.values())).T
    settings_s = np.arange(0, seconds + 300, 300)
    power = np.interp(np.arange(seconds), settings_s, rng.uniform(0.3, 1, len(settings_s)))[:, None]
    readings = idle + power * (full - idle) + noise * rng.standard_normal((seconds, len(_GAUGES)))
    return Block("flight", 0.0, 1.0, tuple(_GAUGES), (step * np.round(readings / step)).astype(np.float32))


def replay(model: str, seconds: int = LOG_S) -> Replay:
    """The median of three, after one that loads the program and the model."""
    catalog = Catalog([model], "cpu")
    with TemporaryDirectory(prefix="aeromon-bench-") as folder:
        write_csv(made_flight(seconds), path := Path(folder) / "flight.csv")
        flight = replay_file(path, catalog)
        if max(channel.checked for channel in flight.channels) < 0.5:
            raise BackendError("most of the log was not checked, so its time would flatter the model")
        took_s = statistics.median(
            timeit.repeat(lambda: replay_file(path, catalog), "gc.enable()", number=1, repeat=3)
        )
    return Replay(model, len(flight.channels), seconds, round(took_s, 3))
