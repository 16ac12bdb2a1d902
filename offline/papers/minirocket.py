"""MiniRocket as its authors give it: sktime's compiled transform, then a ridge classifier."""

from typing import Self

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import RidgeClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sktime_cython.transformations.rocket import rocket_fit, rocket_transform

from ...stream.errors import InputError

_KERNEL_LENGTH = 9


class MiniRocket:
    """84 kernels at many dilations give 9,996 shares of positive values. Windows are n × channels × length.

    A kernel sums several channels, so each is first standardised over the training windows.
    The ridge penalty is chosen by leave-one-out, which takes time as the cube of n.
    """

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._ridge = make_pipeline(StandardScaler(copy=False), RidgeClassifierCV(np.logspace(-1, 5, 13)))

    def fit(self, x: NDArray, labels: NDArray) -> Self:
        if x.ndim != 3 or x.shape[2] < _KERNEL_LENGTH:
            raise InputError(f"MiniRocket needs windows of at least {_KERNEL_LENGTH} samples")
        self._centre = x.mean(axis=(0, 2), dtype=np.float64)[:, None]
        spread = x.std(axis=(0, 2), dtype=np.float64)[:, None]
        self._spread = np.where(spread > 0, spread, 1.0)
        self._kernels = rocket_fit(self._standardised(x), random_state=self._seed)
        self._ridge.fit(self._features(x), labels)
        return self

    def predict(self, x: NDArray) -> NDArray:
        return self._ridge.predict(self._features(x))

    def _standardised(self, x: NDArray) -> NDArray[np.float32]:
        return np.ascontiguousarray((x - self._centre) / self._spread, np.float32)

    def _features(self, x: NDArray) -> NDArray[np.float32]:
        return rocket_transform(self._standardised(x), self._kernels)
