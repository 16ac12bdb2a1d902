"""A swarm's search within a comparison: small, scaled by the budget, and kept in a folder of its own."""

import logging
import math
from pathlib import Path

from ..search.journal import open_journal
from ..search.loop import in_process, run_search
from ..search.results import Objective, best
from ..swarm.pso import SwarmSettings
from ..swarm.space import Space, Values
from .budget import scaled


def swarm(size: int, budget: float, seed: int, strategies: tuple[str, ...] = ()) -> SwarmSettings:
    """`size` particles for as many iterations, at a budget of 1. With no strategies it is standard PSO."""
    side = math.sqrt(budget)
    return SwarmSettings(scaled(size, side, 2), scaled(size, side), seed, strategies)


def tuned(
    space: Space, objective: Objective, settings: SwarmSettings, folder: Path, start: Values | None = None
) -> Values:
    logging.getLogger("aeromon").info("searching: %s", folder.name)
    with open_journal(folder) as journal:
        return best(run_search(space, in_process(objective), settings, start=start, journal=journal)).values
