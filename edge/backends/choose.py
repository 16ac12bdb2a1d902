"""Opens a backend by name, or the first that works."""

import functools
import logging
from collections.abc import Callable

from ...kernels.network import Network
from ...stream.errors import InputError
from ..bundle import Bundle
from .protocol import Backend, BackendError
from .selftest import read_network, self_test


def _cpu(bundle: Bundle, network: Network) -> Backend:
    from .cpu import CpuBackend

    return CpuBackend(bundle.manifest.encoder, network)


_OPENERS: dict[str, Callable[[Bundle, Network], Backend]] = {"cpu": _cpu}
BACKENDS = tuple(_OPENERS)  # in the order that `auto` tries them


def open_backend(bundle: Bundle, name: str = "auto") -> Backend:
    """A backend that has passed the bundle's self-test. Raises InputError, naming the cause, if none does."""
    if name != "auto" and name not in BACKENDS:
        raise InputError(f"unknown backend {name!r}; choose from auto, {', '.join(BACKENDS)}")
    network = read_network(bundle)
    refused: dict[str, list[str]] = {}  # each reason, and the backends that it stopped
    for candidate in BACKENDS if name == "auto" else (name,):
        try:
            backend = _OPENERS[candidate](bundle, network)
            self_test(backend, bundle)
        except Exception as error:  # drivers and their bindings raise types of their own
            reason = describe(error)
            refused.setdefault(reason, []).append(candidate)
            continue
        if name == "auto":
            others = "; ".join(f"not {' or '.join(names)}: {why}" for why, names in refused.items())
            _announce(f"backend {candidate} ({others})" if others else f"backend {candidate}")
        return backend
    raise InputError(f"backend {candidate} cannot start: {reason}")


def describe(error: Exception) -> str:
    """Why a backend failed, in one line."""
    text = " ".join(str(error).split())
    return text if isinstance(error, BackendError) else f"{type(error).__name__}: {text[:300]}"


@functools.cache
def _announce(message: str) -> None:
    logging.getLogger("aeromon").info(message)
