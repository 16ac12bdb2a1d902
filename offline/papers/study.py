"""What a paper's comparison is made of: its two protocols, and the methods that are tried under each."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from .splits import Cuts, Split

Protocol = Literal["paper", "unseen"]
PROTOCOLS: dict[Protocol, str] = {"paper": "under the paper's protocol", "unseen": "on unseen runs"}


@dataclass(frozen=True, eq=False)
class Trained:
    """`note` says what the method was given and what its search chose."""

    classify: Callable[[Cuts], NDArray]
    note: str


@dataclass(frozen=True)
class Method:
    """`train` takes the training and the validation windows, never the test. None means quoted, not run.

    `inputs` names the information that it gets. A `champion` is held against all others with the same.
    """

    name: str
    inputs: str
    train: Callable[[Protocol, Cuts, Cuts], Trained] | None
    published: str = ""
    champion: bool = False


@dataclass(frozen=True)
class Study:
    """`moving` picks the test windows of unseen runs that get a second figure.

    `searches` are the subfolders in which its searches are kept.
    """

    split: Callable[[Protocol], Split]
    methods: tuple[Method, ...]
    notes: tuple[str, ...]
    moving: Callable[[Cuts], NDArray[np.bool_]] | None = None
    searches: tuple[str, ...] = ()
