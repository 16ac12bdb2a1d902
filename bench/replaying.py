"""How fast a 1 Hz log is read and diagnosed."""

import statistics
import timeit
from pathlib import Path
from tempfile import TemporaryDirectory

from ..edge.backends.protocol import BackendError
from ..edge.catalog import Catalog
from ..edge.replay import replay_file
from ..stream.csv_writer import write_csv
from .results import Replay
from .traffic import LOG_S, made_flight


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
