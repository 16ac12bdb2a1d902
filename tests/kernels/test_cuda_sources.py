"""NVRTC needs no GPU, so every kernel is compiled for every card that we support."""

import ctypes
import re
from pathlib import Path

import pytest

from aeromon.kernels.launch import FOLDER, cuda_source
from tests.kernels.tools import missing, need

FILES = sorted(path.name for path in FOLDER.glob("*.cu"))


@pytest.fixture(scope="module")
def nvrtc():
    """Version 12: the last that knows sm_61."""
    folders = [Path(folder) / "lib" for folder in need("nvidia.cuda_nvrtc").__path__]
    folder = next((f for f in folders if (f / "libnvrtc.so.12").exists()), None) or missing("no NVRTC 12")
    for builtins in folder.glob("libnvrtc-builtins.so*"):
        ctypes.CDLL(str(builtins))
    return ctypes.CDLL(str(folder / "libnvrtc.so.12"))


def compile_cubin(nvrtc, source, architecture):
    """The compiler's status, its log and the binary."""
    program = ctypes.c_void_p()
    assert nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.encode(), b"kernel.cu", 0, None, None) == 0
    options = [f"-arch={architecture}".encode(), b"-ftz=true"]  # as CuPy compiles
    status = nvrtc.nvrtcCompileProgram(program, len(options), (ctypes.c_char_p * len(options))(*options))

    def fetch(what):
        size = ctypes.c_size_t()
        getattr(nvrtc, f"nvrtcGet{what}Size")(program, ctypes.byref(size))
        buffer = ctypes.create_string_buffer(size.value + 1)
        getattr(nvrtc, f"nvrtcGet{what}")(program, buffer)
        return buffer.raw

    result = status, fetch("ProgramLog").rstrip(b"\0").decode(), fetch("CUBIN")
    nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
    return result


@pytest.mark.parametrize("architecture", ["sm_61", "sm_75", "sm_87", "sm_90"])
@pytest.mark.parametrize("file", FILES)
def test_every_file_compiles_without_a_warning(nvrtc, file, architecture):
    source = cuda_source(file)
    status, log, cubin = compile_cubin(nvrtc, source, architecture)
    assert status == 0 and "kernel.cu(" not in log, log  # a diagnostic of our text names its line
    names = re.findall(r"__global__ void (\w+)", source)
    assert names and all(f".text.{name}\0".encode() in cubin for name in names)


def test_every_cuda_file_that_computes_has_a_numba_twin():
    assert [file for file in FILES if not (FOLDER / file).with_suffix(".py").exists()] == ["mirror.cu"]
