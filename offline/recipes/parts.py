"""The models of a cylinder and of an engine: the PGSE map, trained on troubles put into healthy flights."""

from collections.abc import Sequence

from ...edge.bundle.encoders import PgseMap
from ...edge.bundle.manifest import AlarmSettings, Manifest
from ...edge.conditioners.choose import OF_PARTS
from ...edge.events import NORMAL
from ..design import Architecture, BranchDesign, ConvDesign, Recipe, Schedule
from ..healthy import HealthyFlight
from ..parts.examples import PartExamples

# For each cause: its rarity, the evidence that raises its alarm, and the seconds by which that begins after
# its onset. They were chosen on the flights of the splits `validation` and `look`.
_CAUSES: dict[str, dict[str, tuple[float, float, float]]] = {
    "cylinder": {
        "cylinder_out": (1, 12, 6),
        "spark_plug": (-0.5, 20, 9),
        "mixture": (-0.5, 20, 25),
        "exhaust_valve": (-1.4, 20, 70),
        "preignition": (1, 14, 20),
    },
    "powerplant": {
        "power_loss": (0, 4.2, 5),
        "magneto": (1.3, 16, 20),
        "overheating": (1.8, 12, 50),
        "oil_loss": (-0.5, 12, 15),
        "charging": (-0.5, 14, 10),
    },
}

_ROUNDS = {"cylinder": 64, "powerplant": 84}

_ARCHITECTURE = Architecture(
    branches=(
        BranchDesign("map", (ConvDesign(8, 3, padding=1), ConvDesign(16, 3, padding=1))),
        BranchDesign(
            "trend",
            (
                ConvDesign(64, 1, pool=1),
                ConvDesign(48, 3, padding=1),
                ConvDesign(48, 3, padding=1),
                ConvDesign(48, 3, padding=1),
            ),
            unread=(0,),
        ),
    ),
    hidden=(128, 48),
)


def recipe(name: str, seed: int, flights: Sequence[HealthyFlight]) -> Recipe:
    rarity, raise_at, lags_s = zip(*_CAUSES[name].values(), strict=True)
    manifest = Manifest(
        name=name,
        channels=(),
        units=(),
        rate_hz=1,
        hop=6,
        warmup=12,
        conditioner=name,
        encoder=PgseMap(segment=6, segments=32, scales=4, lanes=OF_PARTS[name].LANES),
        classes=(NORMAL, *_CAUSES[name]),
        alarms=AlarmSettings(
            raise_at=(max(raise_at), *raise_at),
            clear_at=48,
            step=4,
            min_confidence=0.7,
            onset_lag_s=(0, *lags_s),
        ),
        seed=seed,
        of_parts=True,
    )
    schedule = Schedule(rounds=_ROUNDS[name], runs=800, ends=160, epochs=2, healthy_share=0.09, batch=192)
    return Recipe(manifest, {}, _ARCHITECTURE, schedule, PartExamples(manifest, flights), (0, *rarity))
