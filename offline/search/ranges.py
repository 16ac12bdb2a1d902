"""The ranges that are searched."""

from ...edge.bundle.encoders import Encoder, PgseMap
from ..swarm.space import Choice, Logarithmic, Space

_ACTIVATION = Choice(("sigmoid", "tanh", "relu"))

# The actuator paper's Table 3, but for the learning rate, where it has 0.05 to 1.
PAPER_FCNN_RANGES: Space = {
    **{f"image_filters_{n}": Choice(range(4, 65, 2)) for n in (1, 2, 3)},
    **{f"signal_filters_{n}": Choice(range(4, 65, 2)) for n in (1, 2)},
    **{f"image_kernel_{n}": Choice(range(2, 9)) for n in (1, 2, 3)},
    **{f"signal_kernel_{n}": Choice(range(4, 21)) for n in (1, 2)},
    "image_activation": _ACTIVATION,
    "signal_activation": _ACTIVATION,
    "flatten_activation": _ACTIVATION,
    "hidden": Choice(range(64, 1025, 2)),
    "hidden_activation": _ACTIVATION,
    "optimiser": Choice(("adam", "adagrad", "sgd")),
    "learning_rate": Logarithmic(1e-4, 1e-2),
    "dropout": Choice((0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8)),
    "batch": Choice((25, 40, 50, 100, 150)),
}

# For on board. Widths are multiples of 8, since the CPU kernels pad them to whole vectors anyway.
COMPACT_FCNN_RANGES: Space = {
    "image_filters_1": Choice((8, 16, 24)),
    "image_filters_2": Choice((8, 16, 24, 32)),
    "image_filters_3": Choice((0, 16, 32)),
    "signal_filters_1": Choice(range(16, 49, 8)),
    "signal_filters_2": Choice(range(16, 49, 8)),
    "image_kernel_1": Choice((2, 3, 4)),
    "image_kernel_2": Choice((2, 3)),
    "image_kernel_3": Choice((2, 3)),
    "signal_kernel_1": Choice(range(4, 17, 2)),
    "signal_kernel_2": Choice(range(3, 8)),
    "image_activation": Choice(("tanh", "relu")),
    "signal_activation": Choice(("tanh", "relu")),
    "flatten_activation": Choice(("tanh", "none")),
    "hidden": Choice(range(32, 129, 16)),
    "hidden_activation": Choice(("tanh", "relu")),
    "optimiser": Choice(("adagrad", "adam", "sgd")),
    "learning_rate": Logarithmic(1e-3, 1e-2),
    "dropout": Choice((0.0, 0.1, 0.2, 0.3, 0.4)),
    "batch": Choice((64, 128, 256)),
}


def largest_scale(encoder: PgseMap) -> int:
    """The last whose element fits in the window, or the encoder's own."""
    return max(encoder.scales, min(12, encoder.window.bit_length() - 1))


def compact_ranges(encoder: Encoder) -> Space:
    if not isinstance(encoder, PgseMap):
        return COMPACT_FCNN_RANGES
    return {
        "scales": Choice(range(min(3, encoder.scales), largest_scale(encoder) + 1)),
        "map_filters_1": Choice((8, 16, 24)),
        "map_filters_2": Choice((8, 16, 24, 32)),
        "trend_filters_1": Choice(range(16, 49, 8)),
        "trend_filters_2": Choice(range(16, 49, 8)),
        "hidden_1": Choice(range(32, 161, 16)),
        "hidden_2": Choice(range(16, 81, 16)),
        "learning_rate": Logarithmic(1e-3, 1e-2),
    }
