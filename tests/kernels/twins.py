"""One way to call each kernel, wherever it runs."""

from types import SimpleNamespace

import numpy as np

from aeromon.edge.backends import encode as host_encoder
from aeromon.edge.backends.device import Device
from aeromon.edge.backends.mirrors import Mirrors
from aeromon.kernels.cuda_batch import WINDOW
from aeromon.kernels.cuda_encoders import CudaInputs, CudaPgseCurve
from aeromon.kernels.cuda_network import CudaNetwork, whole_inputs
from aeromon.kernels.inputs import Group, Part
from aeromon.kernels.launch import cuda_source
from aeromon.kernels.packing import PackedNetwork
from aeromon.kernels.pgse_curve import draw_curves, pgse_curves
from aeromon.kernels.shapes import classes
from tests.kernels.cases import ring_of

# In place of an encoder: a window holds the inputs themselves, and PLACES has each one's start and strides.
_PLAIN_INPUTS = """
__device__ inline void prepare(int, Window, float*) {}
__device__ inline float input_at(int input, Window window, const float*, int x, int y, int channel) {
    constexpr int places[][3] = PLACES;
    return window.columns[places[input][0] + channel * places[input][1] + y * places[input][2] + x];
}
"""


def _fetch(device, address, *shape):
    values = np.empty(shape, np.float32)
    device.copy_out(values, address)
    device.wait()
    return values


def encode(place, encoder, windows):
    """The network inputs of windows × span × width."""
    count, span, width = windows.shape
    if place == "numba":
        return host_encoder.encode(encoder, windows.reshape(-1, width), span * np.arange(1, count + 1))
    device, rings = Device(), [ring_of(window) for window in windows]
    mirrors, rows = Mirrors(device, encoder), count * encoder.rows(width)
    kernel = whole_inputs(device, mirrors.inputs, encoder.shapes)
    handles = np.array([mirrors.attach(ring) for ring in rings])
    assert mirrors.fill(handles, np.full(count, span), 0, rows) == (rows, count, 0)
    device.launch(mirrors.launches(rows) + kernel.launches(mirrors.counts, mirrors.windows, 0, rows))
    outputs = zip(encoder.shapes.items(), kernel.outputs, strict=True)
    return {name: _fetch(device, address, rows, *shape) for (name, shape), address in outputs}


def curves_and_images(place, series, scales, size):
    if place == "numba":
        curves = pgse_curves(series, scales)
        return curves, draw_curves(curves, size)
    device, rows = Device(), len(series)
    kernel = CudaPgseCurve(device, rows, series.shape[1], scales, size)
    device.launch(kernel.launches(device.upload(series), rows))
    curves = _fetch(device, kernel.outputs["curve"], rows, scales)
    return curves, _fetch(device, kernel.outputs["image"], rows, size, size)


def classify(place, network, inputs):
    rows = len(next(iter(inputs.values())))
    if place == "numba":
        return _classify_packed(network, inputs, rows)
    device, flat = Device(), np.hstack([x.reshape(rows, -1) for x in inputs.values()])
    starts = np.cumsum([0, *(x[0].size for x in inputs.values())])
    places = [[int(at), x[0, 0].size, x.shape[-1]] for at, x in zip(starts, inputs.values(), strict=False)]
    source = cuda_source("windows.cuh", PLACES=places) + _PLAIN_INPUTS
    kernel = CudaNetwork(device, CudaInputs(source, dict.fromkeys(inputs, 0)), network)
    windows, output = np.zeros(rows, WINDOW), device.allocate(kernel.capacity * classes(network))
    windows["columns"] = device.upload(flat) + flat[0].nbytes * np.arange(rows)
    device.launch(kernel.launches(device.upload(np.int32([rows, 0])), device.upload(windows), output, rows))
    return _fetch(device, output, rows, classes(network))


def _classify_packed(network, inputs, rows, together=5):
    flat = np.hstack([x.reshape(rows, -1) for x in inputs.values()])
    parts, used = {}, 0
    for name, x in inputs.items():
        places = used + np.arange(x[0].size).reshape(x.shape[1], -1, x.shape[-1])
        parts[name] = (Part(places[:, :, 0].T, x.shape[-1], 1, flat.shape[1]),)
        used += x[0].size
    layout = SimpleNamespace(size=together * used, rows=together, stride=1, inputs=lambda: parts)
    packed, out, waiting = PackedNetwork(network, layout), np.empty((rows, classes(network)), np.float32), 0
    for first in range(0, rows, together):
        some = flat[first : first + together]
        packed.inputs[: some.size] = some.ravel()
        group = Group(0, len(some), np.empty(0, np.int64), np.empty(0, np.float32))
        waiting = packed.run(packed.memory(group), 0, first, waiting, out)
    return out
