"""Runs a command, and prints its seconds and peak megabytes: `stopwatch.py LAST_WORDS COMMAND...`.

A command that serves until it is stopped is timed until it prints LAST_WORDS. This is a process of its own
because a child's peak memory is never reported as less than its parent's.
"""

import signal
import subprocess
import sys
import time

PATIENCE_S = 1800


def main(last_words: str, *command: str) -> None:
    if sys.platform == "win32":
        sys.exit("Windows does not give the peak memory of a family of processes")
    import resource

    began, line = time.perf_counter(), ""
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        signal.signal(signal.SIGALRM, lambda *_: process.kill())
        signal.alarm(PATIENCE_S)
        for line in process.stdout or ():
            if last_words and last_words in line:
                break
        else:
            if process.wait() or last_words:
                sys.exit(line.strip() or f"exit status {process.returncode}")
        took_s = time.perf_counter() - began
        process.terminate()
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    print(took_s, peak / 1e6 if sys.platform == "darwin" else peak * 1024 / 1e6)


if __name__ == "__main__":
    main(*sys.argv[1:])
