"""Slow, obvious float64 versions of every kernel."""

import itertools

import numpy as np

from aeromon.edge.bundle.encoders import Gadf


def tame(x):
    return np.clip(np.nan_to_num(np.asarray(x, np.float64)), -1e9, 1e9)


def gadf(series, size, low=None, high=None):
    """One series as a size × size image; scaled by its own extremes unless a range is given."""
    x = tame(series)
    low, high = (x.min(), x.max()) if low is None else (float(np.float32(low)), float(np.float32(high)))
    scaled = np.clip((x - low) / (high - low), 0, 1) if high > low else np.zeros_like(x)
    bounds = [i * len(x) // size for i in range(size + 1)]
    angle = np.arccos([scaled[a:b].mean() for a, b in itertools.pairwise(bounds)])
    return np.sin(angle[:, None] - angle[None, :])


def gradient(x, radius):
    """Dilation minus erosion by a flat element of 2 · radius + 1 samples, with replicated edges."""
    return np.array([np.ptp(x[max(0, t - radius) : t + radius + 1]) for t in range(len(x))])


def pgse_curve(series, scales):
    x = tame(series)
    z = (x - x.mean()) / x.std() if np.ptp(x) else np.zeros_like(x)
    spectrum = np.diff([gradient(z, radius).sum() for radius in range(scales + 1)])
    curve = []
    for scale in range(1, scales + 1):
        q = [p / spectrum[:scale].sum() for p in spectrum[:scale] if p > 0]
        curve.append(-sum(share * np.log(share) for share in q))
    return np.array(curve, np.float64)


def draw_curve(curve, size):
    """Column j is lit from the curve's height at its left edge to that at its right, row 0 on top."""
    top = np.log(max(len(curve), 2))
    edges = np.interp(np.linspace(0, len(curve) - 1, size + 1), np.arange(len(curve)), curve)
    heights = (1 - np.clip(edges / top, 0, 1)) * (size - 1)
    image = np.zeros((size, size))
    for row, column in np.ndindex(size, size):
        low, high = sorted(heights[column : column + 2])
        image[row, column] = max(0, 1 - max(low - row, row - high, 0))
    return image


def causal_gradient(u, reach):
    """The range of each `reach` samples, for every sample that has so many up to itself."""
    return np.ptp(np.lib.stride_tricks.sliding_window_view(u, reach), axis=1)


def pgse_map(lanes, segment, segments, scales):
    """`map` and `trend` of one channel, from its lanes × span samples."""

    def means(x):
        return x[-segment * segments :].reshape(segments, segment).mean(axis=1)

    def spectrum(u):
        return np.diff([means(causal_gradient(u, 2**k)) for k in range(scales + 1)], axis=0)

    lanes = tame(lanes)
    p = spectrum(lanes[0])
    q = (p + 1e-6) / (p + 1e-6).sum(axis=0)
    m = [means(lane) for lane in lanes]
    return {
        "map": np.array([np.arcsinh(p), -5 * q * np.log(q), np.arcsinh(spectrum(lanes[1]))]),
        "trend": np.array([np.arcsinh(m[0] - np.median(m[0])), np.arcsinh(m[1]), *m[2:]]),
    }


def encode(encoder, windows):
    """The network inputs of windows, each span × width."""
    rows = []
    for window in windows:
        if isinstance(encoder, Gadf):
            ranges = zip(encoder.low, encoder.high, strict=True)
            images = [
                gadf(window[:, lane], encoder.size, *(limits if encoder.scaling == "fixed" else ()))
                for lane, limits in enumerate(ranges)
            ]
            rows.append({"signal": tame(window.T), "image": np.array(images)})
        else:
            channels = window.shape[1] // encoder.lanes
            sizes = encoder.segment, encoder.segments, encoder.scales
            rows += [pgse_map(window[:, channel::channels].T, *sizes) for channel in range(channels)]
    return {name: np.array([row[name] for row in rows]) for name in encoder.shapes}


ACTIVATIONS = {
    "none": lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "sigmoid": lambda x: (1 + np.tanh(x / 2)) / 2,
    "tanh": np.tanh,
}


def convolve(x, conv):
    """One row, channels first, through a convolution, its activation and its pool."""
    kernel = conv.weight.shape[2:]
    x = np.pad(x, [(0, 0)] + [(conv.padding, conv.padding)] * len(kernel))
    sizes = [(size - k) // conv.stride + 1 for size, k in zip(x.shape[1:], kernel, strict=True)]
    weight = conv.weight.astype(np.float64).reshape(len(conv.weight), -1)
    y = np.empty((len(weight), *sizes))
    for pixel in np.ndindex(*sizes):
        patch = [slice(i * conv.stride, i * conv.stride + k) for i, k in zip(pixel, kernel, strict=True)]
        y[:, *pixel] = weight @ x[:, *patch].ravel() + conv.bias
    y = ACTIVATIONS[conv.activation](y)
    pooled = np.empty((len(y), *(-(-size // conv.pool) for size in sizes)))
    for pixel in np.ndindex(*pooled.shape[1:]):
        pool = [slice(i * conv.pool, (i + 1) * conv.pool) for i in pixel]
        pooled[:, *pixel] = y[:, *pool].reshape(len(y), -1).max(axis=1)
    return pooled


def classify(network, inputs):
    """Probabilities, rows × classes, from inputs with a leading batch."""
    out = []
    for row in range(len(inputs[network.branches[0].name])):
        features = []
        for branch in network.branches:
            x = np.asarray(inputs[branch.name][row], np.float64)
            for conv in branch.convs:
                x = convolve(x, conv)
            features.append(x.reshape(len(x), -1).mean(axis=1) if branch.average else x.ravel())
        x = np.concatenate(features)
        for dense in network.head:
            x = ACTIVATIONS[dense.activation](dense.weight @ x + dense.bias)
        out.append(np.exp(x - x.max()) / np.exp(x - x.max()).sum())
    return np.array(out)
