"""The GPU peers: on a GPU where there is one, and everywhere as far as stand-ins can take them."""

import contextlib
import sys
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

from aeromon.bench import conventional, limits
from aeromon.bench.cases import case_of
from aeromon.bench.suite import run
from aeromon.edge.backends import engine_cache
from aeromon.edge.backends.device import Device
from tests.bench.moving import assert_like_the_reference
from tests.edge.backends.host_tensorrt import HostTensorRt, need_tensorrt, use_host_tensorrt
from tests.kernels.cases import random_bundle, random_encoder, random_network
from tests.kernels.places import ON_GPU, need_gpu, prepare, use_host_cupy
from tests.kernels.tools import need


def use_host_torch(monkeypatch):
    """The CPU plays the GPU. A graph is the operators that were captured, run again on the same tensors."""
    torch, dispatch = need("torch"), need("torch.utils._python_dispatch")
    from aeromon.bench import torch_gpu

    class Graph(dispatch.TorchDispatchMode):
        def __init__(self):
            super().__init__()
            self.calls = []

        def __torch_dispatch__(self, operator, types, arguments=(), options=None):
            call = partial(operator, *arguments, **options or {})
            self.calls.append((call, made := call()))
            return made

        def replay(self):
            for call, made in self.calls:
                results = (made, call()) if isinstance(made, tuple) else ((made,), (call(),))
                for old, new in zip(*results, strict=True):
                    if old.data_ptr() != new.data_ptr():
                        old.copy_(new)

    stream = SimpleNamespace(wait_stream=lambda other: None)
    stand_ins = {
        "is_available": lambda: True,
        "Stream": lambda: stream,
        "current_stream": lambda: stream,
        "stream": contextlib.nullcontext,
        "CUDAGraph": Graph,
        "graph": lambda graph: graph,
    }
    for name, stand_in in stand_ins.items():
        monkeypatch.setattr(torch.cuda, name, stand_in)  # which fails if PyTorch has no such name
    monkeypatch.setattr(torch.Tensor, "pin_memory", lambda self: self)
    monkeypatch.setattr(torch_gpu, "DEVICE", "cpu")


def use_host_pycuda(monkeypatch):
    """Over the stand-in for CuPy, so that copies happen only when their stream is waited for."""
    cupy = use_host_cupy(monkeypatch)
    device, library = Device(), HostTensorRt(cupy)
    driver = SimpleNamespace(
        Stream=lambda: SimpleNamespace(handle=device.stream, synchronize=device.wait),
        pagelocked_empty=lambda shape, dtype: device.pinned(*shape).view(dtype),
        mem_alloc=lambda size: device.allocate(size // 4),
        memcpy_htod_async=lambda target, source, stream: device.copy_in(target, source),
        memcpy_dtoh_async=lambda target, source, stream: device.copy_out(target, source),
    )
    monkeypatch.setitem(sys.modules, "pycuda.autoprimaryctx", SimpleNamespace())
    monkeypatch.setitem(sys.modules, "pycuda.driver", driver)
    monkeypatch.setattr(conventional, "load_tensorrt", lambda: library)


@pytest.mark.parametrize("place", ["host", ON_GPU])
@pytest.mark.parametrize("graphed", [False, True])
@pytest.mark.parametrize("seed", range(6))
def test_pytorch_matches_the_reference_as_windows_and_batches_change(monkeypatch, place, graphed, seed):
    if place == "host":
        use_host_torch(monkeypatch)
    elif not (need_gpu() and pytest.importorskip("torch").cuda.is_available()):
        pytest.skip("this PyTorch is built for a CPU")
    from aeromon.bench.torch_gpu import TorchGpu

    assert_like_the_reference(seed, partial(TorchGpu, graphed=graphed), batches=(2, 2, 1))


@pytest.mark.parametrize("seed", range(6))
def test_what_pytorch_captures_reads_no_value_and_no_host_tensor(seed):
    """Tensors on the `meta` device hold no values, and do not mix with the host's."""
    torch, rng = need("torch"), np.random.default_rng(seed)
    from aeromon.bench.torch_gpu import TorchNetwork, torch_encoder

    encoder = random_encoder(rng)
    inputs = torch_encoder(encoder, "meta")(torch.zeros((2, encoder.span, encoder.lanes), device="meta"))
    assert {name: x.shape[1:] for name, x in inputs.items()} == encoder.shapes
    assert TorchNetwork(random_network(rng, encoder.shapes), "meta")(inputs).is_meta


@pytest.mark.parametrize("place", ["host", ON_GPU])
@pytest.mark.parametrize("seed", [0, 2])
def test_the_conventional_pipeline_matches_the_reference(monkeypatch, place, seed):
    if place == "host":
        use_host_pycuda(monkeypatch)
    else:
        need_gpu(), need_tensorrt(pytest.skip), pytest.importorskip("pycuda")
    start = partial(conventional.Conventional, rows=1, most_rows=22)
    assert_like_the_reference(seed, start, batches=(2, 2, 1))


@pytest.mark.parametrize("place", ["host", ON_GPU])
def test_the_empty_graph_is_captured_and_launched(monkeypatch, place):
    prepare(place, monkeypatch)
    assert limits.empty_graph_us(calls=3) > 0
    assert getattr(sys.modules["cupy"], "graph_launches", 3) == 3


def test_with_a_gpu_our_backends_race_and_the_timed_build_is_cold_and_the_only_one(monkeypatch, tmp_path):
    monkeypatch.setattr(engine_cache, "folder", lambda: tmp_path / "engines")
    library = use_host_tensorrt(monkeypatch, use_host_cupy(monkeypatch))
    monkeypatch.setattr("aeromon.bench.suite.load_tensorrt", lambda: library)
    monkeypatch.setitem(sys.modules, "pycuda.autoprimaryctx", None)
    case = case_of(random_bundle(0))
    for builds in (1, 2):
        report = run([replace(case, batches=(1,))], ["race"], seconds=0)
        assert library.builds == builds and case.name in report.engine_build_s
    assert report.result(case.name, "aeromon-cuda") and report.result(case.name, "aeromon-tensorrt")
