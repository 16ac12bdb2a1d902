import ctypes
import sys
from types import SimpleNamespace

import pytest

from aeromon.edge.backends import doctor, driver, pycuda_probe
from aeromon.edge.backends.device import Device
from aeromon.edge.backends.driver import Card, first_card
from aeromon.edge.backends.protocol import BackendError
from aeromon.edge.commands.doctor import doctor as command
from tests.kernels.cases import random_bundle
from tests.kernels.places import need_gpu, use_host_cupy

GTX_1060 = Card("GeForce GTX 1060", 61, 12)


def findings():
    return {finding.subject: finding for finding in doctor.examine()}


@pytest.mark.parametrize(
    ("card", "line"),
    [
        (Card("GTX 1650", 75, 13), 'pip install ".[cuda13,tensorrt]"'),
        (Card("GTX 1650", 75, 12), 'pip install ".[cuda12]" tensorrt-cu12'),
        (Card("GTX 1060", 61, 13), 'pip install ".[cuda12]"'),
        (Card("GTX 1060", 61, 11), "update the NVIDIA driver"),
        (Card("Xavier", 72, 11), "update JetPack"),
    ],
)
def test_the_install_line_fits_the_card_and_its_driver(card, line):
    assert doctor.install_line(card).startswith(line)


def test_a_jetson_is_told_to_use_the_tensorrt_that_came_with_it():
    command, advice = doctor.install_line(Card("Orin", 87, 12)).splitlines()
    assert command == 'pip install "cupy-cuda12x>=14" pytest' and "TensorRT comes with JetPack" in advice


def test_without_a_gpu_it_checks_the_models_and_says_how_to_get_the_rest(monkeypatch, capsys):
    monkeypatch.setattr(driver, "_LIBRARY", "libabsent.so")
    monkeypatch.setitem(sys.modules, "cupy", None)
    command()
    text = " ".join(capsys.readouterr().out.split())
    models = "eha, engine, cylinder, powerplant, servo, generic"
    assert f"ok backend cpu passes the self-test of {models} ok auto uses cpu" in text
    assert "missing GPU no NVIDIA driver" in text
    assert 'pip install ".[cuda13,tensorrt]"' in text and 'pip install ".[cuda12]"' in text


@pytest.fixture
def old_card(monkeypatch):
    monkeypatch.setattr(doctor, "first_card", lambda: GTX_1060)
    monkeypatch.setattr(doctor, "load_bundle", lambda name: random_bundle(0))
    monkeypatch.setitem(sys.modules, "pycuda", None)
    return use_host_cupy(monkeypatch)


def test_an_old_card_gets_cuda_and_is_not_told_to_install_tensorrt(old_card):
    found = findings()
    assert found["auto"].detail == "uses cuda"
    assert "sm_61" in found["TensorRT"].detail and not found["TensorRT"].remedy


def test_a_gtx_1650_is_told_to_install_the_full_tensorrt(old_card, monkeypatch):
    monkeypatch.setattr(doctor, "first_card", lambda: Card("GeForce GTX 1650", 75, 13))
    monkeypatch.setitem(sys.modules, "tensorrt", None)
    assert findings()["TensorRT"].remedy == 'pip install ".[cuda13,tensorrt]"'


def test_a_broken_gpu_is_reported_as_failed_not_missing(old_card):
    old_card.lost = True
    found = findings()
    assert found["backend cuda"].state == "failed" and "illegal" in found["backend cuda"].detail
    assert found["auto"].detail == "uses cpu"


@pytest.mark.parametrize("kernel_runs", [True, False])
def test_the_pycuda_probe_checks_the_kernels_result(monkeypatch, kernel_runs):
    cupy = use_host_cupy(monkeypatch)
    stream, device = cupy.cuda.Stream(), Device()

    def source_module(source, options, no_extern_c):
        def launch(name, arguments, grid, block):
            with stream:
                cupy.RawKernel(source, name, tuple(options))(grid[:1], block[:1], arguments)
            if kernel_runs:
                stream.synchronize()

        return SimpleNamespace(get_function=lambda name: lambda *args, **sizes: launch(name, args, **sizes))

    card = SimpleNamespace(
        name=lambda: "Host", compute_capability=lambda: (7, 5), total_memory=lambda: 4 << 30
    )
    pycuda = SimpleNamespace(
        autoprimaryctx=SimpleNamespace(device=card),
        compiler=SimpleNamespace(SourceModule=source_module),
        driver=SimpleNamespace(
            mem_alloc=lambda size: device.allocate(size // 4),
            memcpy_htod=lambda address, array: ctypes.memmove(address, array.ctypes.data, array.nbytes),
            memcpy_dtoh=lambda array, address: ctypes.memmove(array.ctypes.data, address, array.nbytes),
        ),
    )
    monkeypatch.setitem(sys.modules, "pycuda", pycuda)
    if kernel_runs:
        assert pycuda_probe.probe().startswith("Host, sm_75, 4096 MiB")
    else:
        with pytest.raises(BackendError, match="off by"):
            pycuda_probe.probe()


@pytest.mark.gpu
def test_the_driver_and_cupy_see_the_same_card():
    cupy = need_gpu()
    assert first_card().architecture == int(cupy.cuda.Device(0).compute_capability)


@pytest.mark.gpu
def test_pycuda_runs_our_kernel():
    need_gpu()
    pytest.importorskip("pycuda")
    assert "agrees with Numba" in pycuda_probe.probe()
