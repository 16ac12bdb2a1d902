"""A real search for a network, small enough to repeat with many seeds: a perceptron that reads digits."""

import warnings
from collections.abc import Callable

import numpy as np
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from .space import Choice, Logarithmic, Space, decode
from .strategies import Array

_TRAINING_IMAGES, _EPOCHS = 400, 2  # so that a trial takes milliseconds
SPACE: Space = {
    "width_1": Choice(range(8, 65, 8)),
    "width_2": Choice(range(8, 65, 8)),
    "activation": Choice(("logistic", "tanh", "relu")),
    "solver": Choice(("adam", "sgd")),
    "learning_rate_init": Logarithmic(1e-4, 1),
    "momentum": Choice((0.0, 0.5, 0.8, 0.9, 0.95)),
    "alpha": Logarithmic(1e-5, 1),
    "batch_size": Choice((25, 40, 50, 100, 150)),
}


def negated_accuracy(seed: int) -> Callable[[Array], Array]:
    """Minus the percentage right in validation, at points of `SPACE`. The seed splits the images."""
    images, labels = load_digits(return_X_y=True)
    training, validation = np.split(np.random.default_rng(seed).permutation(len(labels)), [_TRAINING_IMAGES])

    def trial(position: Array) -> float:
        values = decode(SPACE, position)
        widths = values.pop("width_1"), values.pop("width_2")
        network = MLPClassifier(widths, max_iter=_EPOCHS, random_state=seed, **values)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            network.fit(images[training] / 16, labels[training])
        return -100 * float(np.mean(network.predict(images[validation] / 16) == labels[validation]))

    return lambda positions: np.apply_along_axis(trial, -1, positions)
