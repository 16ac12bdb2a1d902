"""`python -m aeromon.bench.gpu_check FOLDER`, from the checkout: everything that needs a real GPU.

Writes doctor.txt, tests.txt, and the benchmark's files. Exits with 0 if all went well, 1 if a step failed
and 2 if there is no GPU to check.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from ..edge.backends.device import import_cupy
from ..edge.backends.protocol import BackendError
from ..offline.result_files import prepare_folder
from ..stream.errors import InputError, trying
from ..stream.overwriting import Output, begins
from .cases import CASES, load_case
from .report import FILES, TEXT, save
from .suite import run
from .tables import to_markdown

# Named, not discovered: the other tests import packages that a GPU machine need not have.
TESTS = ("tests/kernels", "tests/edge/backends", "tests/bench/test_gpu_contenders.py")
_DOCTOR = "from aeromon.edge.commands.doctor import doctor; doctor()"
_MARK = b"Written by aeromon's gpu-check"
_FILES = FILES | dict.fromkeys(("doctor.txt", "tests.txt"), Output("the log", begins(_MARK)))


def check(folder: Path, force: bool = False) -> bool:
    """Whether every step passed. Raises InputError if there is nothing to check."""
    if not all(Path(path).exists() for path in TESTS):
        raise InputError("run this from aeromon's source folder, which holds the tests")
    prepare_folder(folder, _FILES, force=force)
    with trying(folder, "write here"):
        for name in _FILES:  # an earlier run's must not pass for this one's
            (folder / name).unlink(missing_ok=True)

    doctor = _record(folder / "doctor.txt", "-c", _DOCTOR)
    try:
        import_cupy()
    except BackendError as error:
        raise InputError(f"no GPU to check: {error}; {folder / 'doctor.txt'} says what to install") from None
    tests = _record(folder / "tests.txt", "-m", "pytest", "-m", "gpu", *TESTS)
    return _bench(folder) and doctor and tests


def _record(path: Path, *arguments: str) -> bool:
    print(f"writing {path}", file=sys.stderr)
    environment = os.environ | {"AEROMON_REQUIRE_GPU": "1"}  # a test that finds no GPU fails, not skips
    with path.open("wb", buffering=0) as file:
        file.write(_MARK + b"\n\n")
        done = subprocess.run([sys.executable, *arguments], stdout=file, stderr=file, env=environment)
    print(path.read_text(errors="replace"))
    return done.returncode == 0


def _bench(folder: Path) -> bool:
    """It passes if `cuda` ran every case, and no contender gave other outputs."""
    print(f"writing {folder / TEXT}", file=sys.stderr)
    report = run([load_case(name) for name in CASES])
    save(report, folder)
    print(to_markdown(report))
    return not any(missing.refused or missing.contender == "aeromon-cuda" for missing in report.missing)


def main() -> int:
    parser = argparse.ArgumentParser(description="Run the GPU tests, doctor and the benchmark.")
    parser.add_argument("folder", type=Path, help="where to write the results")
    parser.add_argument("--force", action="store_true", help="replace files that are not marked as ours")
    try:
        passed = check(**vars(parser.parse_args()))
    except InputError as error:
        print(f"gpu-check: {error}", file=sys.stderr)
        return 2
    print(f"gpu-check: {'passed' if passed else 'FAILED'}", file=sys.stderr)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
