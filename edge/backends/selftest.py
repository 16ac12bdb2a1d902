"""The checks that a bundle's network, and then a backend, must pass before any verdict is trusted."""

import numpy as np

from ...kernels.network import Network
from ...kernels.shapes import classes
from ...stream.errors import InputError
from ...stream.ring import Ring
from ..bundle import Bundle
from ..bundle.onnx_graph import from_onnx
from .protocol import Backend, BackendError

TOLERANCE = 1e-4  # in probability


def read_network(bundle: Bundle) -> Network:
    """The bundle's network. Raises InputError unless it fits the encoder, the classes and the probe."""
    manifest, encoder = bundle.manifest, bundle.manifest.encoder
    try:
        network = from_onnx(bundle.onnx)
        for branch in network.branches:
            if encoder.shapes.get(branch.name) != branch.shape:
                raise ValueError(
                    f"the network takes {branch.name} {branch.shape}, but the encoder gives {encoder.shapes}"
                )
        if classes(network) != len(manifest.classes):
            raise ValueError(
                f"the network has {classes(network)} outputs for {len(manifest.classes)} classes"
            )
        width = bundle.probe.shape[2]
        if width != encoder.rows(width) * encoder.lanes:
            raise ValueError(f"a self-test of {width} columns does not fit {encoder.lanes} lanes")
    except ValueError as error:
        raise InputError(f"model {manifest.name} is damaged: {error}") from None
    return network


def self_test(backend: Backend, bundle: Bundle) -> None:
    """Raises BackendError unless the backend gives the expected probabilities for the probe.

    Its windows come all at once from rings of their own, and then one by one through a ring that wraps.
    """
    _, span, width = bundle.probe.shape
    windows, stream, one_by_one = [], Ring(span + 1, width), []
    for rows in bundle.probe:
        windows.append((Ring(span, width), span))
        windows[-1][0].write(rows)
        stream.write(rows)
        one_by_one.append(backend.classify([(stream, stream.count)]))
    error = np.abs(np.stack([backend.classify(windows), np.concatenate(one_by_one)]) - bundle.expected).max()
    if not error <= TOLERANCE:  # NaN fails too
        raise BackendError(
            f"model {bundle.manifest.name} fails its self-test: a probability is off by {error:.2g}"
        )
