"""Where CUDA code runs in a test: on the host as C++, and on a GPU if there is one."""

import os
import sys

import pytest

from aeromon.edge.backends.device import import_cupy
from aeromon.edge.backends.protocol import BackendError
from tests.kernels.host_cupy import HostCupy

ON_GPU = pytest.param("gpu", marks=pytest.mark.gpu)


def need_gpu():
    try:
        return import_cupy()
    except BackendError as error:
        (pytest.fail if os.environ.get("AEROMON_REQUIRE_GPU") else pytest.skip)(f"needs a GPU: {error}")


def use_host_cupy(monkeypatch):
    cupy = HostCupy()
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    return cupy


def prepare(place, monkeypatch):
    """Make `import cupy` give what runs at `place`: numba, host or gpu."""
    if place == "gpu":
        need_gpu()
    elif place == "host":
        use_host_cupy(monkeypatch)
    return place
