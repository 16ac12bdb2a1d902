"""Vector widths and the disk cache are fixed at import, so these tests start new processes."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from aeromon.kernels.launch import FOLDER
from aeromon.kernels.target import TARGET, usable_cores

ROOT = Path(__file__).resolve().parents[2]

AGAINST_THE_REFERENCE = """
from aeromon.edge.backends.choose import open_backend
from aeromon.kernels.target import TARGET
from tests.kernels.cases import random_bundle
from tests.kernels.test_layers import test_a_row_gives_the_same_bits_in_a_batch_of_any_size as same_bits
from tests.kernels.test_reuse import test_kept_columns_give_the_bits_of_a_window_classified_alone as kept_bits

for seed in range(24):
    open_backend(random_bundle(seed), "cpu")  # its self-test comes from the reference
for seed in range(4):
    same_bits(seed)
    kept_bits(seed)
print(TARGET.name)
"""

COUNT_CACHE_HITS = """
import numpy as np
from kernels import pgse_curve

assert pgse_curve.draw_curves(np.zeros((1, 3), np.float32), 2).tolist() == [[[0, 0], [1, 1]]]
print(sum(pgse_curve._draw.stats.cache_hits.values()))
"""


def run(code, folder, **environment):
    inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=folder, env=inherited | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done


@pytest.mark.parametrize("target", [name for name in ("avx512", "avx2", "neon") if name != TARGET.name])
def test_the_other_vector_widths_match_the_reference(target):
    assert run(AGAINST_THE_REFERENCE, ROOT, AEROMON_VECTOR=target).stdout.strip() == target


@pytest.fixture
def install(tmp_path):
    shutil.copytree(FOLDER, tmp_path / "kernels", ignore=shutil.ignore_patterns("__pycache__"))
    return tmp_path


def test_a_kernel_is_cached_until_a_file_compiled_into_it_changes(install):
    assert [run(COUNT_CACHE_HITS, install).stdout for _ in range(2)] == ["0\n", "1\n"]
    with (install / "kernels" / "simd.py").open("a") as file:
        file.write("# changed\n")
    assert run(COUNT_CACHE_HITS, install).stdout == "0\n"


def test_a_cached_kernel_is_loaded_without_setting_up_the_compiler():
    code = COUNT_CACHE_HITS.replace("from kernels", "from aeromon.kernels")
    code += "import sys; print('numba.np.linalg' in sys.modules)"
    run(code, ROOT)
    assert run(code, ROOT).stdout == "1\nFalse\n"


@pytest.mark.skipif(sys.platform != "linux", reason="moves the user's cache with XDG_CACHE_HOME")
def test_with_nowhere_to_write_the_kernels_still_run_and_say_so_once(install):
    blocked = install / "kernels" / "__pycache__"
    blocked.touch()  # a file in the folder's place stops even root
    done = run(COUNT_CACHE_HITS, install, XDG_CACHE_HOME=str(blocked), HOME=str(blocked))
    assert done.stderr.count("NUMBA_CACHE_DIR") == 1


@pytest.mark.skipif(usable_cores() < 2, reason="with one core, nothing is compiled aside")
def test_a_conditioner_that_another_process_compiles_is_loaded_and_not_compiled_again(tmp_path):
    code = """
import numpy as np
from aeromon.edge.bundle import load_bundle
from aeromon.edge.conditioners.generic import GenericConditioner as Generic

Generic.begin_compiling()
Generic(load_bundle("generic").manifest, {}, ("x",)).condition_each(None, np.zeros(0, np.int64))
print(len(Generic._condition_each.stats.cache_hits), len(Generic._condition_each.stats.cache_misses))
"""
    assert run(code, ROOT, NUMBA_CACHE_DIR=str(tmp_path)).stdout == "1 0\n"
