"""The model of a servo: GADF and a two-branch network, trained on simulated servos that were fitted first."""

from ...edge.bundle.encoders import Gadf
from ...edge.bundle.manifest import AlarmSettings, Manifest
from ...edge.conditioners.servo.expectation import HOP
from ...edge.conditioners.servo.lanes import LANES
from ...edge.events import NORMAL
from ..design import Architecture, BranchDesign, ConvDesign, Recipe, Schedule
from ..servos.examples import ServoExamples

# For each class: the evidence that raises its alarm at 1 Hz, the power of the rate by which that grows, the
# rows by which it begins after the onset, and its rarity. They were chosen on simulated servos of the kinds
# in training, on the odd stages of Cranfield's faults, and on every second flight of ALFA's.
_CLASSES = {
    "jam": (2.5, 0.3, 6, 0),
    "runaway": (2.5, 0.3, 10, 0),
    "oscillation": (3, 0.2, 10, 0.7),
    "lag": (30, 0.5, 30, 0.5),
    "gain": (30, 0.5, 20, 0.3),
    "backlash": (30, 0.5, 30, -0.2),
    "friction": (30, 0.5, 30, 0),
    "abnormal": (30, 0.5, 30, 0.8),
}
_REACH = (1.2, 1.2, 3.5, 3.5)  # of the lanes that have a GADF

_ARCHITECTURE = Architecture(
    branches=(
        BranchDesign(
            "signal", (ConvDesign(64, HOP, stride=HOP, pool=1), ConvDesign(48, 2, stride=2, pool=1))
        ),
        BranchDesign("image", (ConvDesign(4, 2, stride=2),)),
    ),
    hidden=(128, 64),
)


def recipe(seed: int) -> Recipe:
    raise_at, powers, lags, rarity = zip(*_CLASSES.values(), strict=True)
    manifest = Manifest(
        name="servo",
        channels=(),
        units=(),
        rate_hz=None,
        hop=HOP,
        warmup=HOP,
        conditioner="servo",
        encoder=Gadf(window=32, lanes=LANES, size=16, low=tuple(-r for r in _REACH), high=_REACH),
        classes=(NORMAL, *_CLASSES),
        alarms=AlarmSettings(
            raise_at=(max(raise_at), *raise_at),
            clear_at=120,
            step=4,
            min_confidence=0.8,
            onset_lag_s=(0, *lags),
            rate_power=(0, *powers),
        ),
        seed=seed,
        of_parts=True,
    )
    schedule = Schedule(rounds=32, runs=7000, ends=28, epochs=1, healthy_share=1.0, learning_rate=4e-3)
    return Recipe(manifest, {}, _ARCHITECTURE, schedule, ServoExamples(manifest), (0, *rarity))
