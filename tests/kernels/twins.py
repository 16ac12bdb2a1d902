"""One way to call each kernel, wherever it runs."""

import numpy as np

from aeromon.edge.backends import encode as host_encoder
from aeromon.edge.backends.device import Device
from aeromon.edge.backends.mirrors import Mirrors
from aeromon.kernels.cuda_batch import WINDOW
from aeromon.kernels.cuda_encoders import CudaInputs, CudaPgseCurve
from aeromon.kernels.cuda_network import CudaNetwork, whole_inputs
from aeromon.kernels.inputs import CpuEncoder, Group, Part
from aeromon.kernels.jit import part
from aeromon.kernels.launch import cuda_source
from aeromon.kernels.packing import PackedNetwork
from aeromon.kernels.pgse_curve import draw_curves, pgse_curves
from aeromon.kernels.shapes import classes
from aeromon.kernels.simd import copy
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


class _Given(CpuEncoder):
    """Its windows are one row of a stream, which holds the finished inputs of `together` network rows."""

    def __init__(self, parts, width, together):
        self._parts = parts
        super().__init__(1, 1, width, together, together * width)

    def inputs(self):
        return self._parts

    def groups(self, width):
        return [Group(0, width // self.lanes)]

    @staticmethod
    @part
    def encode(given, window, end, group, work):
        copy(window, 0, work, 0, window.size)


def _classify_packed(network, inputs, rows, together=5):
    flat = np.hstack([x.reshape(rows, -1) for x in inputs.values()])
    parts, used = {}, 0
    for name, x in inputs.items():
        places = used + np.arange(x[0].size).reshape(x.shape[1], -1, x.shape[-1])
        parts[name] = (Part(places[:, :, 0].T, x.shape[-1], 1, flat.shape[1]),)
        used += x[0].size
    packed = PackedNetwork(network, _Given(parts, used, together))
    out = np.empty((rows, classes(network)), "f4")
    streams = [packed.stream(flat[i : i + together].reshape(1, -1), 1) for i in range(0, rows, together)]
    packed.run(np.array([stream.address for stream in streams]), np.ones(len(streams), np.int64), out)
    return out
