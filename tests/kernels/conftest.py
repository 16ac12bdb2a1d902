import pytest

from tests.kernels.places import ON_GPU, prepare


@pytest.fixture(params=["numba", "host", ON_GPU])
def place(request, monkeypatch):
    """Runs a test on the Numba kernel, on its CUDA twin built for the host, and on that twin on a GPU."""
    return prepare(request.param, monkeypatch)
