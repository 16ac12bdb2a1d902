"""A trained network and its recipe, as a bundle."""

import numpy as np

from ..edge.backends.encode import encode
from ..edge.bundle import Bundle
from ..edge.bundle.onnx_graph import to_onnx
from .design import Recipe
from .networks import Classifier
from .training import predict
from .windows import Windows, condition

_PROBE_WINDOWS = 2


def export(recipe: Recipe, model: Classifier) -> Bundle:
    """The self-test holds PyTorch's own answers, on windows where the network is least sure.

    A probability near 0 or 1 hardly moves when a backend errs, so sure windows would test little.
    """
    encoder, model = recipe.manifest.encoder, model.with_prior(recipe.rarity) if recipe.rarity else model
    rng = np.random.default_rng(recipe.manifest.seed)
    ring, ends, _ = condition(recipe, recipe.draw(rng))
    ring = ring.clip(-6e4, 6e4).astype(np.float16).astype(np.float32)  # packs to half the size
    ends = ends[:: max(1, len(ends) // 200)]
    inputs = encode(encoder, ring, ends)
    rows = len(ends) * encoder.rows(ring.shape[1])
    answers = predict(model, Windows(inputs, np.zeros(rows, np.int8)))
    answers = answers.reshape(len(ends), -1, answers.shape[1])
    chosen = np.argsort(answers.max(axis=2).min(axis=1))[:_PROBE_WINDOWS]
    probe = np.stack([ring[end - encoder.span : end] for end in ends[chosen]])
    return Bundle(
        recipe.manifest, to_onnx(model.fold()), recipe.constants, probe, np.concatenate(answers[chosen])
    )
