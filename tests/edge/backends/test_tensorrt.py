"""TensorRT really parses and builds here; running an engine takes a GPU (see test_backends.py)."""

import os
from types import SimpleNamespace

import pytest

from aeromon.bench.cases import paper_fcnn
from aeromon.edge.backends import engine_cache
from aeromon.edge.backends.choose import open_backend
from aeromon.edge.backends.protocol import BackendError
from aeromon.edge.backends.tensorrt import profile
from aeromon.edge.backends.tensorrt_library import TensorRt
from aeromon.edge.bundle import SHIPPED, load_bundle
from aeromon.edge.bundle.onnx_graph import from_onnx, to_onnx
from tests.edge.backends.host_tensorrt import need_tensorrt, use_host_tensorrt
from tests.kernels.cases import random_bundle
from tests.kernels.places import need_gpu, use_host_cupy


@pytest.fixture(autouse=True)
def engines(tmp_path, monkeypatch):
    monkeypatch.setattr(engine_cache, "folder", lambda: tmp_path / "engines")
    return tmp_path / "engines"


@pytest.fixture
def library():
    library = need_tensorrt()
    if "rtx" not in library.identity:
        need_gpu()
    return library


@pytest.mark.parametrize("model", [*SHIPPED, "paper-fcnn"])
def test_tensorrt_builds_an_engine_that_holds_the_weights(library, model):
    onnx = load_bundle(model).onnx if model in SHIPPED else to_onnx(paper_fcnn().network)
    assert len(library.build(onnx, profile(from_onnx(onnx)))) > 0.9 * len(onnx)


def test_the_parsers_complaint_is_passed_on(library):
    onnx = to_onnx(paper_fcnn().network).replace(b"Softmax", b"Hardest")
    with pytest.raises(BackendError, match=r"could not parse the network: .*(Hardest|[Pp]lugin)"):
        library.build(onnx, (1, 1, 1))


def test_version_8_is_refused():
    with pytest.raises(BackendError, match="too old"):
        TensorRt(SimpleNamespace(__name__="tensorrt", __version__="8.6.1"))


def test_an_engine_is_built_once_and_again_after_any_change(monkeypatch, engines):
    cupy = use_host_cupy(monkeypatch)
    library, bundle = use_host_tensorrt(monkeypatch, cupy), random_bundle(0)

    def builds(bundle=bundle):
        before = library.builds
        open_backend(bundle, "tensorrt")
        return library.builds - before

    assert [builds(), builds()] == [1, 0]
    (file,) = engines.iterdir()
    file.write_bytes(file.read_bytes()[:-1])
    assert [builds(), builds()] == [1, 0]
    library.rejected = 1
    assert builds() == 1
    cupy.driver += 10
    assert builds() == 1
    library.identity += ".1"
    assert builds() == 1
    assert builds(random_bundle(1)) == 1


def test_an_engine_under_another_keys_name_is_not_loaded(engines):
    engine_cache.save("old", b"old engine")
    (old,) = engines.iterdir()
    engine_cache.save("new", b"new engine")
    (new,) = set(engines.iterdir()) - {old}
    assert engine_cache.load("new") == b"new engine"
    old.replace(new)
    assert engine_cache.load("new") is None


@pytest.mark.skipif(os.name != "posix", reason="uses POSIX permissions")
def test_the_cache_is_private_and_unused_once_it_is_not(engines):
    engine_cache.save("key", b"engine")
    assert all(path.stat().st_mode & 0o077 == 0 for path in (engines, *engines.iterdir()))
    engines.chmod(0o777)
    assert engine_cache.load("key") is None


def test_a_cache_that_cannot_be_written_costs_a_warning(engines, caplog):
    engines.touch()
    engine_cache.save("key", b"engine")
    assert engine_cache.load("key") is None
    assert "rebuilt at every start" in caplog.text
