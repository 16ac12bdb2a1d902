"""Prints the processor time of a replay: `python -m aeromon.bench.cpu_time LOG RUNS WARM_UP`.

This file uses only calls that every release has, since it is copied into an earlier one to time that too.
"""

import sys
import time
import timeit

from ..edge.catalog import Catalog
from ..edge.replay import replay_file


def main(path: str, runs: str, warm_up: str) -> None:
    catalog = Catalog(backend="cpu")
    replay_file(warm_up, catalog)  # which loads the program and the models
    timer = timeit.Timer(lambda: replay_file(path, catalog), "gc.enable()", time.process_time)
    print(min(timer.repeat(int(runs), number=1)))


if __name__ == "__main__":
    main(*sys.argv[1:])
