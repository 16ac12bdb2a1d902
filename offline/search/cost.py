"""What a network costs on board, counted without building it."""

import math
import zlib
from dataclasses import dataclass

from ...kernels.shapes import MAX_ACTIVATIONS
from ..design import Blueprint, ConvDesign, Recipe

_ENVELOPE_BYTES = 8000  # the manifest, the ONNX graph and the zip's headers
_USUAL_CHANNELS = 16  # in the self-test of a model that takes any


@dataclass(frozen=True)
class Cost:
    """For one verdict. `weights` includes the biases."""

    multiply_adds: int
    weights: int

    def relative_to(self, other: "Cost") -> float:
        """The geometric mean of the two ratios."""
        return math.sqrt(self.multiply_adds / other.multiply_adds * self.weights / other.weights)


def network_cost(blueprint: Blueprint) -> Cost:
    """Raises ValueError, saying why, for layers that do not fit their inputs."""
    multiply_adds = weights = features = 0
    for branch in blueprint.architecture.branches:
        channels, *sizes = blueprint.encoder.shapes[branch.name]
        convs = list(branch.convs)
        if branch.activates:
            convs.append(ConvDesign(convs[-1].filters if convs else channels, 1, pool=1))
        for number, conv in enumerate(convs, 1):
            sizes = [(size + 2 * conv.padding - conv.kernel) // conv.stride + 1 for size in sizes]
            if min(sizes) < 1:
                raise ValueError(f"convolution {number} of the {branch.name} is larger than its input")
            if conv.filters * math.prod(sizes) > MAX_ACTIVATIONS:
                raise ValueError(f"convolution {number} of the {branch.name} has too many outputs")
            taps = channels * conv.kernel ** len(sizes)
            multiply_adds += taps * conv.filters * math.prod(sizes)
            weights += (taps + 1) * conv.filters
            channels, sizes = conv.filters, [-(-size // conv.pool) for size in sizes]
        features += channels * (1 if branch.average else math.prod(sizes))
    for width in (*blueprint.architecture.hidden, blueprint.classes):
        multiply_adds += features * width
        weights += (features + 1) * width
        features = width
    return Cost(multiply_adds, weights)


def weights_within(bundle_bytes: float, recipe: Recipe) -> int:
    """How many float32 weights fit in a bundle of this size, beside the constants and the self-test."""
    encoder = recipe.manifest.encoder
    constants = sum(len(zlib.compress(values.tobytes())) for values in recipe.constants.values())
    rows = encoder.rows(encoder.lanes * (len(recipe.manifest.channels) or _USUAL_CHANNELS))
    probe = 2 * encoder.span * encoder.lanes * rows * 2  # two windows, in half precision
    return int(bundle_bytes - constants - probe - _ENVELOPE_BYTES) // 4
