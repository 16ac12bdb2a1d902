"""Opens a backend by name, or the first that works."""

import functools
import importlib
import logging

from ...kernels.network import Network
from ...stream.errors import InputError
from ..bundle import Bundle
from ..bundle.encoders import Encoder
from .failover import Failover
from .protocol import Backend, BackendError, describe
from .selftest import read_network, self_test

# In the order that `auto` tries them. Each is a module of this package with a function `start`.
BACKENDS = ("tensorrt", "cuda", "cpu")


def open_backend(bundle: Bundle, name: str = "auto") -> Backend:
    """A backend that has passed the bundle's self-test. Raises InputError, naming the cause, if none does.

    A GPU backend that fails later hands over to `cpu`, logs a warning and changes its `name`.
    """
    if name != "auto" and name not in BACKENDS:
        raise InputError(f"unknown backend {name!r}; choose from auto, {', '.join(BACKENDS)}")
    network = read_network(bundle)
    refused: dict[str, list[str]] = {}  # each reason, and the backends that it stopped
    for candidate in BACKENDS if name == "auto" else (name,):
        try:
            backend = start_backend(candidate, bundle.manifest.encoder, network)
            self_test(backend, bundle)
        except BackendError as error:
            reason = describe(error)
            refused.setdefault(reason, []).append(candidate)
            continue
        if name == "auto":
            others = "; ".join(f"not {' or '.join(names)}: {why}" for why, names in refused.items())
            _announce(f"backend {candidate} ({others})" if others else f"backend {candidate}")
        return backend if candidate == "cpu" else Failover(backend, lambda: open_backend(bundle, "cpu"))
    advice = "" if candidate == "cpu" else "; see `aeromon doctor`"
    raise InputError(f"backend {candidate} cannot start: {reason}{advice}")


def start_backend(name: str, encoder: Encoder, network: Network) -> Backend:
    """One of BACKENDS, bare: no self-test and no failover. Raises BackendError if it cannot start."""
    try:
        return importlib.import_module(f".{name}", __package__).start(encoder, network)
    except Exception as error:  # drivers, compilers and their bindings raise types of their own
        raise BackendError(describe(error)) from error


@functools.cache
def _announce(message: str) -> None:
    logging.getLogger("aeromon").info(message)
