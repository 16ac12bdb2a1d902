"""The engine paper's comparison, and our map beside it.

PSO minimises the error on validation windows, where the paper uses the training windows. The image's size,
the layers' widths and the optimiser's settings are ours, and no flight recordings are mixed in.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from ..design import Architecture, BranchDesign, ConvDesign, Schedule
from ..networks import Classifier
from ..search.results import Score
from ..swarm.space import Choice, Values
from . import engine_inputs, learners
from .budget import scaled
from .engine_runs import CLASSES, paper_split, unseen_split
from .splits import Cuts
from .study import PROTOCOLS, Method, Protocol, Study, Trained
from .tuning import swarm, tuned

OWN, RESIDUALS = "own signal", "with residuals"
_SCHEDULE = Schedule(rounds=1, runs=1, ends=1, epochs=1, healthy_share=1, batch=64, learning_rate=3e-3)
_RAW = Architecture(
    (
        BranchDesign(
            "series", (ConvDesign(16, 9, 2, 4, 4), ConvDesign(32, 5, 1, 2, 4), ConvDesign(32, 3, 1, 1, 4))
        ),
    ),
    hidden=(96, 48),
)
_BP = Architecture((BranchDesign("curve", ()),), hidden=(64,), activation="sigmoid")
# As in the paper, each has two convolutions, two pools and three dense layers.
_DRAWING = Architecture(
    (BranchDesign("drawing", (ConvDesign(8, 5), ConvDesign(16, 3))),), (128, 64), dropout=0.2
)
_MAP = Architecture(
    (
        BranchDesign("map", (ConvDesign(16, 3, padding=1), ConvDesign(16, 3, padding=1))),
        BranchDesign("trend", (ConvDesign(32, 5, padding=2), ConvDesign(32, 5, padding=2))),
    ),
    hidden=(96, 48),
)
_SWARM = 3
_SHOWN = {"trial": 6000, "paper": 40_000, "unseen": 56_000}  # windows, to each network at a budget of 1
_MINIROCKET_WINDOWS = 3500


@dataclass(frozen=True)
class _Ipgse:
    """An encoding that takes the largest scale, those that PSO may choose, and the CNN that scores them."""

    name: str
    encoding: Callable[..., dict[str, np.ndarray]]
    scales: range
    architecture: Architecture


_CURVE = _Ipgse("curve", engine_inputs.drawing, range(5, 121), _DRAWING)
_MAPS = {
    inputs: _Ipgse(name, partial(engine_inputs.pgse_map, inputs == RESIDUALS), range(2, 10), _MAP)
    for inputs, name in ((OWN, "map"), (RESIDUALS, "map-with-residuals"))
}


def study(seed: int, budget: float, folder: Path) -> Study:
    shown = {name: scaled(count, budget, 16) for name, count in _SHOWN.items()}
    settings = swarm(_SWARM, budget, seed)

    def network(architecture: Architecture, encoding: learners.Encoding, cuts: Cuts, count: int) -> Trained:
        shapes = {name: values.shape[1:] for name, values in encoding(cuts.lanes[:1]).items()}
        build = partial(Classifier, architecture, shapes, len(CLASSES))
        return learners.network(build, encoding, cuts, count, _SCHEDULE, seed)

    def largest_scale(ipgse: _Ipgse, protocol: Protocol, train: Cuts, validation: Cuts) -> int:
        def objective(values: Values, _: tuple[float, ...]) -> Score:
            trial = network(
                ipgse.architecture, partial(ipgse.encoding, values["scales"]), train, shown["trial"]
            )
            right = float(np.mean(trial.classify(validation) == validation.labels))
            return Score(right, accuracy=right)

        space = {"scales": Choice(ipgse.scales)}
        return tuned(space, objective, settings, folder / f"{protocol}-{ipgse.name}")["scales"]

    def improved(ipgse: _Ipgse, final: _Ipgse, protocol: Protocol, train: Cuts, validation: Cuts) -> Trained:
        """`final` is trained at the scale that suits `ipgse`."""
        scales = largest_scale(ipgse, protocol, train, validation)
        trained = network(final.architecture, partial(final.encoding, scales), train, shown[protocol])
        return replace(trained, note=f"{trained.note}; {scales} scales")

    def raw(residuals: bool, protocol: Protocol, train: Cuts, _: Cuts) -> Trained:
        return network(_RAW, lambda x: {"series": engine_inputs.series(residuals, x)}, train, shown[protocol])

    def rocket(residuals: bool, _: Protocol, train: Cuts, __: Cuts) -> Trained:
        most = scaled(_MINIROCKET_WINDOWS, min(budget, 2))
        return learners.minirocket(partial(engine_inputs.series, residuals), train, most, seed)

    def trees(residuals: bool, _: Protocol, train: Cuts, __: Cuts) -> Trained:
        return learners.boosted_trees(partial(engine_inputs.features, residuals), train, budget, seed)

    def rivals(inputs: str) -> tuple[Method, ...]:
        residuals = inputs == RESIDUALS
        return (
            Method(
                "IPGSE map + CNN", inputs, partial(improved, _MAPS[inputs], _MAPS[inputs]), champion=residuals
            ),
            Method("Raw CNN", inputs, partial(raw, residuals), "" if residuals else "lower"),
            Method("MiniRocket", inputs, partial(rocket, residuals)),
            Method("Boosted trees", inputs, partial(trees, residuals)),
        )

    shallow = replace(_CURVE, encoding=engine_inputs.curve, architecture=_BP)
    methods = (
        Method("IPGSE + CNN", OWN, partial(improved, _CURVE, _CURVE), "over 96%", champion=True),
        Method("IPGSE + BP", OWN, partial(improved, _CURVE, shallow), "lower"),
        *rivals(OWN),
        *rivals(RESIDUALS),
    )
    notes = (
        f"Each largest scale was chosen by PSO, with particles × iterations of {settings.particles} × "
        f"{settings.iterations} and trials of {shown['trial']:,} windows, scored on the validation windows.",
        f"'{OWN}' rows see one sensor and know its range and noise. '{RESIDUALS}' rows also get the "
        "conditioner's gap to what the other eight imply.",
        "The paper's text gives no figure for its two rivals, and says that both are lower.",
    )
    split = cache(lambda protocol: (paper_split if protocol == "paper" else unseen_split)(seed, budget))
    searches = (f"{protocol}-{ipgse.name}" for protocol in PROTOCOLS for ipgse in (_CURVE, *_MAPS.values()))
    return Study(split, methods, notes, searches=tuple(searches))
