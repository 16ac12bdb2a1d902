"""The conditioners that a manifest may name."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ...stream.errors import InputError
from ..bundle.fitted_part import constants_of
from ..bundle.manifest import Manifest
from .actuator import ActuatorConditioner
from .aircraft.conditioner import AircraftConditioner
from .engine import EngineConditioner
from .generic import GenericConditioner
from .learned import LearnedConditioner
from .parts.conditioner import PartConditioner
from .parts.cylinder import CylinderConditioner
from .parts.powerplant import PowerplantConditioner
from .protocol import Conditioner
from .rig import RigConditioner
from .servo.conditioner import FittedServo, UnfittedServo

CONDITIONERS: dict[str, type[Conditioner]] = {
    "actuator": ActuatorConditioner,
    "aircraft": AircraftConditioner,
    "engine": EngineConditioner,
    "generic": GenericConditioner,
    "learned": LearnedConditioner,
}
OF_PARTS: dict[str, type[PartConditioner | UnfittedServo]] = {
    "cylinder": CylinderConditioner,
    "powerplant": PowerplantConditioner,
    "servo": UnfittedServo,
}
# Each takes the manifest, the fitted part, that part's constants and the channels.
OF_FITTED_PARTS: dict[str, Callable[..., Conditioner]] = {"rig": RigConditioner, "servo": FittedServo}


def make_conditioner(
    manifest: Manifest,
    constants: dict[str, NDArray],
    channels: tuple[str, ...],
    ratio: float = 1,
    dt: float = 1,
    known_as: tuple[str, ...] = (),
    units: tuple[str, ...] = (),
) -> Conditioner:
    """A fresh conditioner for these channels, in the model's order, filtered down in rate by `ratio`.

    A model for any rate is told the rate that it has got, by `dt`. `known_as` are the names that the
    channels go by in place of their own, as an `Adapter` gives them. Only a model of parts needs `units`.
    """
    if manifest.rate_hz is None:
        manifest = replace(manifest, rate_hz=1 / min(max(dt, 1e-9), 1e9))
    constants = {name: np.asarray(values, np.float64, order="C") for name, values in constants.items()}
    conditioner: Conditioner
    try:
        if manifest.parts:
            number = manifest.part_of(known_as or channels)
            conditioner = OF_FITTED_PARTS[manifest.conditioner](
                manifest, manifest.parts[number], constants_of(number, constants), channels
            )
        elif manifest.of_parts:
            names, units = known_as or channels, units or ("",) * len(channels)
            conditioner = OF_PARTS[manifest.conditioner](manifest, channels, names, units, ratio)
        else:
            conditioner = CONDITIONERS[manifest.conditioner].start(manifest, constants, channels, known_as)
    except (KeyError, ValueError) as error:
        raise InputError(
            f"model {manifest.name} is damaged: its conditioner cannot start ({error})"
        ) from None
    rows = manifest.encoder.rows(conditioner.width)
    wanted = len(channels) if manifest.pooled else len(conditioner.subjects)
    has_each = not conditioner.predicts or len(conditioner.subjects) == len(
        channels
    )  # its doubts are by channel
    if conditioner.width != rows * manifest.encoder.lanes or rows != wanted or not has_each:
        raise InputError(f"model {manifest.name} is damaged: its conditioner does not fit its encoder")
    if ratio > 1:
        conditioner.expect_filtered(ratio)
    elif ratio < 1:
        conditioner.expect_repeated(ratio)
    return conditioner
