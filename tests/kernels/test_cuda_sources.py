"""NVRTC needs no GPU, so every kernel is compiled for every card that we support."""

import ctypes
from pathlib import Path

import numpy as np
import pytest

from aeromon.edge.backends.cuda import CudaBackend
from aeromon.edge.backends.device import Device
from aeromon.edge.bundle.encoders import Gadf, PgseMap
from aeromon.kernels.cuda_encoders import CudaPgseCurve
from aeromon.kernels.launch import FOLDER, OPTIONS
from tests.kernels.places import use_host_cupy
from tests.kernels.test_reuse import network_of
from tests.kernels.tools import missing, need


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
    options = [f"-arch={architecture}".encode(), b"-ftz=true", *map(str.encode, OPTIONS)]  # as CuPy compiles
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
def test_every_kernel_compiles_without_a_warning(nvrtc, monkeypatch, architecture):
    kernels = set()
    use_host_cupy(monkeypatch)
    monkeypatch.setattr(
        Device, "launch", lambda _, launches: kernels.update((x.source, x.function) for x in launches)
    )
    Device().launch(CudaPgseCurve(Device(), 1, 10, 2, 2).launches(0, 1))
    for encoder, name in (Gadf(9, 2, 4, (0.0,), (1.0,), "window"), "image"), (PgseMap(2, 6, 3, 3), "trend"):
        network = network_of(np.random.default_rng(0), name, encoder.shapes[name], (8, 3, 1, 1, 2))
        CudaBackend(encoder, network)
    for source in {source for source, _ in kernels}:
        status, log, cubin = compile_cubin(nvrtc, source, architecture)
        assert status == 0 and "kernel.cu(" not in log, log  # a diagnostic of our text names its line
        assert all(f".text.{name}\0".encode() in cubin for text, name in kernels if text == source)
    assert all(any(path.read_text()[:60] in source for source, _ in kernels) for path in FOLDER.glob("*.cu*"))


def test_every_cuda_file_that_computes_has_a_numba_twin():
    alone = [path.name for path in FOLDER.glob("*.cu") if not path.with_suffix(".py").exists()]
    assert alone == ["mirror.cu"]
