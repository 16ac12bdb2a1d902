"""The model for any channels: the PGSE map, trained on real piston flights and made-up machines."""

from collections.abc import Sequence

from ...edge.bundle.encoders import PgseMap
from ...edge.bundle.manifest import AlarmSettings, Manifest
from ...edge.conditioners.aircraft.conditioner import LANES
from ..design import Architecture, BranchDesign, ConvDesign, Recipe, Schedule
from ..generic.examples import Examples
from ..generic.labels import CLASSES
from ..healthy import HealthyFlight

_RELEASED = 3907788286  # the fingerprint of the model of release 0.2.0, whose saved memory stays of use
# Of each class, chosen on the flights of the splits `validation` and `look`. Healthy engines most often
# look `abnormal`.
_RARITY = (0, 0, 0, 0.3, 0, 0.2, 0.5, 0, 1)
_ENCODER = PgseMap(segment=4, segments=32, scales=5, lanes=LANES)

_ARCHITECTURE = Architecture(
    branches=(
        BranchDesign("map", (ConvDesign(16, 3, padding=1), ConvDesign(16, 3, padding=1, pool=4))),
        BranchDesign(
            "trend",
            (
                ConvDesign(64, 1, pool=1),
                ConvDesign(32, 3, padding=1),
                ConvDesign(48, 3, padding=1),
                ConvDesign(48, 3, padding=1),
            ),
            unread=(0,),  # it differs from window to window, so that none could reuse the last one's columns
        ),
    ),
    hidden=(128, 48),
)


def recipe(seed: int, flights: Sequence[HealthyFlight]) -> Recipe:
    manifest = Manifest(
        name="generic",
        channels=(),
        units=(),
        rate_hz=None,
        hop=4,
        warmup=32,
        conditioner="aircraft",
        encoder=_ENCODER,
        classes=CLASSES,
        alarms=AlarmSettings(
            raise_at=(24, 16, 16, 24, 20, 32, 24, 32, 32),
            clear_at=120,
            step=4,
            min_confidence=0.7,
            onset_lag_s=(0,) * 9,
            rate_power=(0, 0.15, 0.15, 0.15, 0.08, 0.5, 0.3, 0.5, 0.5),
        ),
        seed=seed,
        succeeds=(_RELEASED,),
    )
    # One epoch: in a second the network learns the round's runs by heart, and new runs teach it more.
    schedule = Schedule(rounds=30, runs=1000, ends=100, epochs=1, healthy_share=0.02, batch=160)
    return Recipe(manifest, {}, _ARCHITECTURE, schedule, Examples(manifest, flights), _RARITY)
