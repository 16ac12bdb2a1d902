"""Compiles all that a monitor can need, so that no sample waits for a compiler."""

import numpy as np

from ...stream.block import Block
from ..catalog import Catalog
from ..config import Config
from .limit_watch import LimitQueue
from .monitor import Monitor
from .step import Step

_EVERY_PART = (
    "rudder_cmd",
    "rudder",
    "RPM",
    "Fuel Flow",
    "Oil Press",
    *(f"{probe}{n}" for probe in ("EGT", "CHT") for n in range(1, 5)),
)


def warm_up(catalog: Catalog) -> None:
    """Open every backend, and put a hop through every model. Raises InputError for a damaged one."""
    LimitQueue.compile()
    Step.compile_glances()
    for model in catalog.models:
        manifest, _ = model.bundle.manifest, model.backend
        channels, dt = manifest.channels or ("RPM",), 1 / (manifest.rate_hz or 1)
        if manifest.parts:
            channels, dt = manifest.parts[0].channels, 1 / manifest.parts[0].rate_hz
        elif manifest.of_parts:
            channels = _EVERY_PART
        if manifest.aircraft:
            channels, dt = manifest.aircraft.groups[0].channels, manifest.aircraft.groups[0].dt
        zeros = np.zeros((manifest.hop, len(channels)), np.float32)
        Monitor(catalog.offering([model], Config())).feed(Block("", 0.0, dt, channels, zeros, context=()))
