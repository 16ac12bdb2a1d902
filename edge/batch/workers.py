"""Tasks done by processes of this machine. Each has one at a time, so a crash names its file or flight."""

import multiprocessing
import signal
import sys
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from pathlib import Path

import psutil

from ...kernels.target import usable_cores
from ...stream.errors import InputError
from .job import Answer, Job, Task, failed

if sys.platform == "win32":
    from multiprocessing.connection import PipeConnection as Connection
else:
    from multiprocessing.connection import Connection

# The measured peak of a replay is 280 MB and 1.3 to 3.2 times the text, for Garmin logs and plain tables.
# Text packs up to tenfold.
_PROCESS_BYTES, _READING, _PACKING = 280 << 20, 4, 10
_PACKED = (".gz", ".bz2", ".xz", ".zst", ".xlsx", ".parquet")
_SMALL_BYTES = 8 << 20  # two files of this much in all are done before a second process is ready
_MOST_AT_ONCE = 60 if sys.platform == "win32" else sys.maxsize  # Windows waits for at most 63 pipes


def usual_count(files: Sequence[str]) -> int:
    """One for each core, if the work is worth it and the largest files fit in half the memory together."""
    sizes = sorted(map(_unpacked_bytes, files), reverse=True)
    if len(files) < 3 and sum(sizes) < _SMALL_BYTES:
        return 1
    room = psutil.virtual_memory().total / 2
    counts = range(1, min(usable_cores(), len(files)) + 1)
    return max((n for n in counts if n * _PROCESS_BYTES + _READING * sum(sizes[:n]) <= room), default=1)


def _unpacked_bytes(file: str) -> int:
    with suppress(OSError):
        return Path(file).stat().st_size * (_PACKING if file.lower().endswith(_PACKED) else 1)
    return 0


def in_processes(job: Job, tasks: Sequence[Task], count: int) -> Iterator[tuple[int, Answer]]:
    """Each task's place and answer, as they finish. No process outlives the iteration."""
    waiting = deque(range(len(tasks)))
    processes: dict[Connection, BaseProcess] = {}
    busy: dict[Connection, int] = {}

    def hand_out(pipe: Connection) -> None:
        busy[pipe] = waiting.popleft()
        with suppress(OSError):  # a process that has died is noticed when its answer is read
            pipe.send(tasks[busy[pipe]])

    try:
        while waiting or busy:
            while waiting and len(busy) < min(count, _MOST_AT_ONCE):
                pipe, process = _start(job)
                processes[pipe] = process
                hand_out(pipe)
            ready = wait(busy)
            for pipe in [pipe for pipe in busy if pipe in ready]:
                place = busy.pop(pipe)
                try:
                    answer = pipe.recv()
                except (EOFError, OSError):
                    answer = failed(tasks[place], _death(processes[pipe]))
                else:
                    if isinstance(answer, InputError):
                        raise answer
                    if waiting:
                        hand_out(pipe)
                yield place, answer
    finally:
        for pipe, process in processes.items():
            process.kill()
            process.join()
            pipe.close()


def _start(job: Job) -> tuple[Connection, BaseProcess]:
    context = multiprocessing.get_context("spawn")  # a fork would copy threads' locks, and a GPU's context
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(job, theirs), daemon=True)
    process.start()
    theirs.close()
    return ours, process


def _death(process: BaseProcess) -> str:
    process.join()
    code = process.exitcode or 0
    cause = signal.strsignal(-code) if code < 0 else f"exit status {code}"
    return f"the process that was replaying it stopped ({cause}); if memory ran out, use fewer --jobs"


def _serve(job: Job, pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to answer
    with suppress(EOFError, OSError):  # the parent has gone
        while True:
            task = pipe.recv()
            try:
                pipe.send(job.replay(task))
            except InputError as error:
                pipe.send(error)
