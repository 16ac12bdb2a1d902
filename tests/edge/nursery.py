"""Forks `aeromon` commands from a process that has already loaded the kernels, so that each starts at once.

It reads one command's arguments a line, as JSON, and prints its process id and later its exit status.
"""

import gc
import json
import os
import sys

from aeromon.edge import cli
from aeromon.edge.daemon import service

if __name__ == "__main__":
    service.prepare((), "cpu", None)
    cli.build_app(["run"])
    gc.freeze()
    for line in sys.stdin:
        if not (child := os.fork()):
            sys.argv[1:] = json.loads(line)
            cli.main()
        print(child, flush=True)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
