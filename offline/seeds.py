"""Simulator seeds for training and for scoring, which never meet.

Training seeds start at 2³², so any seed that a person would type is one that no model has seen.
"""

import numpy as np

FIRST_TRAINING_SEED = 1 << 32


def training_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(FIRST_TRAINING_SEED, 1 << 62))


def scoring_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(FIRST_TRAINING_SEED))
