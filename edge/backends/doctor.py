"""What this machine can run, what is missing, and how to get it."""

import importlib.util
import platform
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.metadata import version
from typing import Literal

from ...kernels.cuda_batch import fill_batch
from ...kernels.target import TARGET
from ...stream.errors import InputError
from ..bundle import SHIPPED, Bundle, load_bundle
from . import pycuda_probe
from .choose import BACKENDS, start_backend
from .device import import_cupy
from .driver import Card, first_card
from .protocol import BackendError, describe
from .selftest import read_network, self_test
from .tensorrt_library import MODULES, load_tensorrt

OLDEST_FOR_TENSORRT = 75  # sm_75, the GTX 16-series, is also the oldest for CUDA 13
_JETSONS = (53, 62, 72, 87, 101, 110)  # Nano, TX2, Xavier, Orin, and Thor under CUDA 12 and 13
_EXTRAS = {"bench": "onnxruntime", "train": "torch", "ardupilot": "pymavlink"}


@dataclass(frozen=True)
class Check:
    """`missing` is something that is not installed or not there; `failed` is there and does not work."""

    subject: str
    state: Literal["ok", "missing", "failed"]
    detail: str
    remedy: str = ""


def install_line(card: Card | None) -> str:
    """What to run, in the project's folder, to use this card."""
    if card is None:
        return f"GTX 16-series and newer: {_pip('cuda13,tensorrt')}\nGTX 10-series: {_pip('cuda12')}"
    is_jetson = card.architecture in _JETSONS
    if card.cuda < 12:
        driver = "JetPack" if is_jetson else "the NVIDIA driver"
        return f"update {driver} to one for CUDA 12 or newer, then run doctor again"
    if is_jetson:  # PyPI has no TensorRT for it, and its CUDA libraries are JetPack's own
        return (
            f'pip install "cupy-cuda{card.cuda}x>=14" pytest\n'
            "TensorRT comes with JetPack; a venv of the system's Python sees it with --system-site-packages"
        )
    if card.architecture < OLDEST_FOR_TENSORRT:
        return _pip("cuda12")
    if card.cuda < 13:
        return f"{_pip('cuda12')} tensorrt-cu12"
    return _pip("cuda13,tensorrt")


def examine() -> Iterator[Check]:
    """Checks as they are made: the first start of a backend can take a while."""
    yield Check("aeromon", "ok", f"{version('aeromon')}, Python {platform.python_version()}")
    yield Check("processor", "ok", f"{platform.machine()}, {TARGET.name} kernels, Numba {version('numba')}")
    if fill_batch.stats.cache_path:
        yield Check("kernel cache", "ok", "compiled kernels are kept")
    else:
        remedy = "set NUMBA_CACHE_DIR to a writable folder"
        yield Check("kernel cache", "missing", "kernels are compiled at every start", remedy)

    bundles = []
    for name in SHIPPED:
        try:
            bundles.append(load_bundle(name))
        except InputError as error:
            yield Check(f"model {name}", "failed", str(error), "pip install --force-reinstall .")

    gpu = {check.subject: check for check in _gpu_checks()}
    yield from gpu.values()

    needs = {"tensorrt": ("GPU", "CuPy", "TensorRT"), "cuda": ("GPU", "CuPy"), "cpu": ()}
    working = []
    for name in BACKENDS:
        if lacking := [need for need in needs[name] if gpu[need].state != "ok"]:
            yield Check(f"backend {name}", "missing", f"lacks {', '.join(lacking)}")
        elif bundles:
            check = _attempt(f"backend {name}", _self_tests, name, bundles)
            working += [name] * (check.state == "ok")
            yield check
    yield (
        Check("auto", "ok", f"uses {working[0]}") if working else Check("auto", "failed", "no backend works")
    )

    for extra, module in _EXTRAS.items():
        name = "ArduPilot logs" if extra == "ardupilot" else f"aeromon {extra}"
        if _installed(module):
            yield Check(name, "ok", f"{module} is installed")
        else:
            yield Check(name, "missing", f"{module} is not installed", _pip(extra))


def _gpu_checks() -> Iterator[Check]:
    card = None
    try:
        card = first_card()
        yield Check("GPU", "ok", str(card))
    except BackendError as error:
        yield Check("GPU", "missing", str(error), "optional; with an NVIDIA card, install its driver")

    remedy = install_line(card)
    if not _installed("cupy"):
        yield Check("CuPy", "missing", "not installed", remedy)
    elif card is None:
        yield Check("CuPy", "ok", "installed")
    else:
        yield _attempt("CuPy", lambda: import_cupy().__version__, remedy=remedy)

    if card is not None and card.architecture < OLDEST_FOR_TENSORRT:
        yield Check("TensorRT", "missing", f"does not support sm_{card.architecture}; the cuda backend does")
    elif card is not None and card.architecture == OLDEST_FOR_TENSORRT and not _installed("tensorrt"):
        yield Check("TensorRT", "missing", "this card needs the full runtime, not the RTX edition", remedy)
    elif any(map(_installed, MODULES)):
        yield _attempt("TensorRT", lambda: load_tensorrt().identity, remedy=remedy)
    else:
        yield Check("TensorRT", "missing", "not installed", remedy if card else "see CuPy, above")

    remedy = f"optional, for an independent check of the GPU; needs the CUDA toolkit's nvcc: {_pip('pycuda')}"
    if not _installed("pycuda"):
        yield Check("PyCUDA", "missing", "not installed", remedy)
    elif card is None:
        yield Check("PyCUDA", "ok", "installed")
    else:
        yield _attempt("PyCUDA", pycuda_probe.probe, remedy=remedy)


def _self_tests(name: str, bundles: list[Bundle]) -> str:
    for bundle in bundles:
        self_test(start_backend(name, bundle.manifest.encoder, read_network(bundle)), bundle)
    return f"passes the self-test of {', '.join(bundle.manifest.name for bundle in bundles)}"


def _attempt(subject: str, check: Callable[..., str], *arguments: object, remedy: str = "") -> Check:
    try:
        return Check(subject, "ok", check(*arguments))
    except Exception as error:  # a doctor reports whatever a broken installation raises
        return Check(subject, "failed", describe(error), remedy)


def _installed(module: str) -> bool:
    if module in sys.modules:
        return sys.modules[module] is not None
    return importlib.util.find_spec(module) is not None


def _pip(extras: str) -> str:
    return f'pip install ".[{extras}]"'
