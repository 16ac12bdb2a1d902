"""One way to call each kernel, wherever it runs."""

import numpy as np

from aeromon.edge.backends import encode as host_encoder
from aeromon.edge.backends.device import Device
from aeromon.edge.backends.gpu import cuda_encoder
from aeromon.kernels.cuda_encoders import CudaPgseCurve
from aeromon.kernels.cuda_network import CudaNetwork
from aeromon.kernels.inputs import CpuEncoder, Group, Part
from aeromon.kernels.jit import part
from aeromon.kernels.packing import PackedNetwork
from aeromon.kernels.pgse_curve import draw_curves, pgse_curves
from aeromon.kernels.shapes import classes
from aeromon.kernels.simd import copy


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
    rows = (
        windows.reshape(count, span, encoder.lanes, -1).transpose(0, 3, 2, 1).reshape(-1, encoder.lanes, span)
    )
    device = Device()
    kernel = cuda_encoder(device, len(rows), encoder)
    starts = device.upload(rows) + rows[0].nbytes * np.arange(len(rows))
    device.launch(
        kernel.launches(device.upload(np.array([(at, span) for at in starts], np.int64)), len(rows))
    )
    return {name: _fetch(device, kernel.outputs[name], len(rows), *s) for name, s in encoder.shapes.items()}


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
    device = Device()
    output = device.allocate(rows * classes(network))
    addresses = {name: device.upload(values) for name, values in inputs.items()}
    device.launch(CudaNetwork(device, rows, network, addresses, output).launches(rows))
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
    packed, out = (
        PackedNetwork(network, _Given(parts, used, together)),
        np.empty((rows, classes(network)), "f4"),
    )
    streams = [packed.stream(flat[i : i + together].reshape(1, -1), 1) for i in range(0, rows, together)]
    packed.run(np.array([stream.address for stream in streams]), np.ones(len(streams), np.int64), out)
    return out
