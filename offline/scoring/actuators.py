"""Scores `eha` on fewer channels, at another rate, or on other hardware with or without a fit."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from ...edge.bundle import Bundle
from ...edge.catalog import Catalog
from ...stream.errors import InputError
from ...stream.simulators.actuator import Bench, other_hardware
from ...stream.simulators.scenario import simulate
from ..fitting.actuator import adapt
from ..progress import counting
from ..seeds import scoring_seed
from .evaluation import Evaluation, summarise
from .outcomes import Outcome, observe
from .trials import simulated_faults, simulated_health

_FITTED_RUNS, _FITTED_RUN_S = 4, 120  # each of another unit, and none of a unit that is scored


def score_actuators(
    bundle: Bundle, bench: Bench, designs: int, fit: bool, runs: int, hours: float, seed: int, backend: str
) -> Evaluation:
    """On the bench's own hardware, or on so many `designs`, each of which gets the `runs` and the `hours`.

    Six channels are not scored on `winding`, which they cannot show.
    """
    rng = np.random.default_rng((seed, 3))
    others = [(replace(bench, hardware=other_hardware(n := scoring_seed(rng))), n) for _ in range(designs)]

    def outcomes(own: Bench, own_seed: int) -> Iterator[Outcome]:
        model = bundle
        if fit:
            seeds = [scoring_seed(rng) for _ in range(_FITTED_RUNS)]
            healthy = [simulate("eha", _FITTED_RUN_S, s, bench=own).block for s in seeds]
            model = adapt(healthy, bundle.manifest.name, bundle).bundle
        catalog = Catalog([model], backend)
        faulty = simulated_faults("eha", runs, own_seed, own)
        seen = (trial for trial in faulty if not (own.six and trial.faults[0].name == "winding"))
        for trial in chain(seen, simulated_health("eha", hours, own_seed, own)):
            if causes := catalog.misfits([trial.block]):
                raise InputError(causes[0])
            yield observe(catalog, trial)

    every = chain.from_iterable(outcomes(*each) for each in others or [(bench, seed)])
    return summarise(bundle.manifest, list(counting(every, "runs scored")))
