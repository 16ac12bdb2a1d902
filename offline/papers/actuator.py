"""The actuator paper's comparison. Published figures are from its Tables 6 and 8.

The paper's noise, N(0, 0.5), has no unit, and ours is 0.5% of full scale. Our convolutions train with batch
normalisation. No method gets the motor's current and voltage or the conditioner's lanes, as `eha` does.
"""

from collections.abc import Callable
from dataclasses import asdict, replace
from functools import cache, partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...edge.backends.encode import encode
from ...edge.bundle.encoders import Gadf
from ..design import Architecture, Blueprint, BranchDesign, ConvDesign
from ..networks import Classifier
from ..search.hyperparameters import Fcnn, paper_blueprint
from ..search.objective import NetworkTrial
from ..search.ranges import PAPER_FCNN_RANGES
from ..swarm.pso import STRATEGIES
from ..swarm.space import Choice, Values
from . import fixed_ranges, learners
from .actuator_runs import CLASSES, LANES, WINDOW, moving, paper_split, unseen_split
from .budget import scaled
from .features import actuator_features
from .gru import Gru
from .splits import Cuts
from .study import Method, Protocol, Study, Trained
from .tuning import swarm, tuned

_INPUTS = "six channels"
_GADF = Gadf(WINDOW, LANES, size=64, low=(-1.0,) * LANES, high=(1.0,) * LANES, scaling="window")
_FCNN = paper_blueprint(_GADF, len(CLASSES))
_BRISK = replace(_FCNN.schedule, learning_rate=3e-3)  # for the small networks
_LENET = Architecture(
    (BranchDesign("image", (ConvDesign(6, 5, activation="tanh"), ConvDesign(16, 5, activation="tanh"))),),
    hidden=(120, 84),
    activation="tanh",
)
# The paper's ranges, cut to hold its own best network and little beyond, so that trials stay short.
_RANGES = {
    **PAPER_FCNN_RANGES,
    **{f"{branch}_filters_{n}": Choice(range(4, 33, 2)) for branch in ("image", "signal") for n in (1, 2)},
    "image_filters_3": Choice(range(4, 49, 2)),
    **{f"image_kernel_{n}": Choice(range(2, 5)) for n in (1, 2, 3)},
    "hidden": Choice(range(64, 513, 2)),
}
_SWARM = 5
# Windows shown to a network at a budget of 1. The GRU is the cheapest by far, and gets more.
_SHOWN = {"trial": 2400, "paper": 15_000, "unseen": 22_400}
_SHOWN_WITH_FIXED_RANGES = {"trial": 50_000, "paper": 100_000, "unseen": 500_000}
_GRU_FACTOR = 4
_MINIROCKET_WINDOWS = 5020  # all that the paper's protocol has


def study(seed: int, budget: float, folder: Path) -> Study:
    split = cache(lambda protocol: (paper_split if protocol == "paper" else unseen_split)(seed, budget))
    shown = {name: scaled(count, budget, 16) for name, count in _SHOWN.items()}
    longer = {name: scaled(count, budget, 16) for name, count in _SHOWN_WITH_FIXED_RANGES.items()}

    def convolutional(blueprint: Blueprint, protocol: Protocol, train: Cuts, _: Cuts) -> Trained:
        build = partial(Classifier, blueprint.architecture, _GADF.shapes, len(CLASSES))
        encoding = _encoding(train, *(branch.name for branch in blueprint.architecture.branches))
        return learners.network(build, encoding, train, shown[protocol], blueprint.schedule, seed)

    @cache
    def search(strategies: tuple[str, ...]) -> Values:
        """Once for both protocols, and on validation runs: overlapping windows would reward memory."""
        runs = split("unseen")
        parts = (runs.train.select(slice(shown["trial"])), runs.validation)
        training, validation = (learners.encoded(p, _encoding(runs.train, *_GADF.shapes)) for p in parts)
        trial = NetworkTrial(_FCNN, training, validation, shown["trial"], seed)
        settings = swarm(_SWARM, budget, seed, strategies)
        return tuned(_RANGES, trial, settings, folder / ("mspso" if strategies else "pso"))

    def searched(strategies: tuple[str, ...], *branches: str) -> Callable[[Protocol, Cuts, Cuts], Trained]:
        def train(protocol: Protocol, cuts: Cuts, validation: Cuts) -> Trained:
            found = Fcnn(**search(strategies))
            blueprint = found.applied_to(paper_blueprint(_GADF, len(CLASSES), branches))
            note = f"{found.optimiser} at {found.learning_rate:g}, batches of {found.batch}"
            trained = convolutional(blueprint, protocol, cuts, validation)
            return replace(trained, note=f"{trained.note}; {note}")

        return train

    @cache
    def search_with_fixed_ranges() -> Blueprint:
        runs, own = split("unseen"), Fcnn.of(fixed_ranges.BLUEPRINT)
        encoding = fixed_ranges.FixedRanges(runs.train)
        parts = (learners.encoded(fixed_ranges.mirrored(p), encoding) for p in (runs.train, runs.validation))
        trial = NetworkTrial(fixed_ranges.BLUEPRINT, next(parts), next(parts), longer["trial"], seed)
        found = tuned(
            fixed_ranges.RANGES,
            lambda values, bars: trial(asdict(own) | values, bars),
            swarm(_SWARM, budget, seed, STRATEGIES),
            folder / "fixed-ranges",
            asdict(own),
        )
        return replace(own, **found).applied_to(fixed_ranges.BLUEPRINT)

    def with_fixed_ranges(names: tuple[str, ...], protocol: Protocol, train: Cuts, _: Cuts) -> Trained:
        found = search_with_fixed_ranges()
        branches = tuple(branch for branch in found.architecture.branches if branch.name in names)
        architecture = replace(found.architecture, branches=branches)
        build = partial(Classifier, architecture, found.encoder.shapes, len(CLASSES))
        encoding, windows = fixed_ranges.FixedRanges(train), fixed_ranges.mirrored(train)
        return learners.network(build, encoding, windows, longer[protocol], found.schedule, seed)

    def recurrent(protocol: Protocol, train: Cuts, _: Cuts) -> Trained:
        build, encoding = partial(Gru, LANES, len(CLASSES)), _encoding(train, "signal")
        return learners.network(build, encoding, train, _GRU_FACTOR * shown[protocol], _BRISK, seed)

    def rocket(_: Protocol, train: Cuts, __: Cuts) -> Trained:
        return learners.minirocket(np.asarray, train, scaled(_MINIROCKET_WINDOWS, min(budget, 2)), seed)

    def trees(_: Protocol, train: Cuts, __: Cuts) -> Trained:
        return learners.boosted_trees(actuator_features, train, budget, seed)

    lenet = partial(convolutional, replace(_FCNN, architecture=_LENET))
    fused, flat = (partial(with_fixed_ranges, names) for names in (("signal", "image"), ("signal",)))
    methods = (
        Method("1-D only", _INPUTS, searched(STRATEGIES, "signal"), "83.14%"),
        Method("2-D only", _INPUTS, searched(STRATEGIES, "image"), "91.64%"),
        Method("FCNN", _INPUTS, partial(convolutional, _FCNN)),
        Method("PSO-FCNN", _INPUTS, searched((), "signal", "image"), "89.20%"),
        Method("MSPSO-FCNN", _INPUTS, searched(STRATEGIES, "signal", "image"), "96.86%", champion=True),
        Method("1-D, fixed", _INPUTS, flat),
        Method("MSPSO-FCNN, fixed", _INPUTS, fused, champion=True),
        Method("LeNet-5", _INPUTS, lenet, "85.71%"),
        Method("GRU", _INPUTS, recurrent, "84.94%"),
        Method("AlexNet", _INPUTS, None, "91.64%"),
        Method("GoogLeNet", _INPUTS, None, "95.47%"),
        Method("MiniRocket", _INPUTS, rocket),
        Method("Boosted trees", _INPUTS, trees),
    )
    settings = swarm(_SWARM, budget, seed)
    notes = (
        f"PSO and MSPSO each had particles × iterations of {settings.particles} × {settings.iterations} "
        f"(the paper: 30 × 50), with trials of {shown['trial']:,} windows scored on validation runs.",
        "1-D only and 2-D only are the branches of MSPSO-FCNN. FCNN has the paper's own hyperparameters.",
        "Rows marked fixed scale every window by the same ranges, learn from mirrored windows too, and have "
        f"their own search by MSPSO, with trials of {longer['trial']:,} windows.",
        "LeNet-5 and the GRU were tuned by MSPSO in the paper, and are not here.",
    )
    return Study(split, methods, notes, moving, ("mspso", "pso", "fixed-ranges"))


def _encoding(train: Cuts, *names: str) -> learners.Encoding:
    """Channels are standardised over the training windows. An image is scaled by its own window anyway."""
    sample = train.lanes[:1024]
    centre, spread = sample.mean(axis=(0, 2))[:, None], sample.std(axis=(0, 2))[:, None]

    def encoding(lanes: NDArray[np.float32]) -> dict[str, NDArray]:
        rows = ((lanes - centre) / spread).transpose(0, 2, 1).reshape(-1, LANES)
        inputs = encode(_GADF, rows, WINDOW * np.arange(1, len(lanes) + 1))
        return {name: inputs[name] for name in names}

    return encoding
