"""The actuator's model: GADF and a two-branch network, trained on the simulator."""

from pathlib import Path

import numpy as np

from ...edge.bundle.encoders import Gadf
from ...edge.bundle.manifest import AlarmSettings, Manifest
from ...edge.conditioners.actuator import HYDRAULIC_SIGNALS, LANES
from ...edge.conditioners.actuator_survey import TESTED
from ...edge.events import NORMAL, UNKNOWN
from ...stream.simulators import actuator
from ...stream.simulators.scenario import FAULTS, Fault, simulate
from ...stream.simulators.signals import RATE_HZ
from ..design import IGNORED, Architecture, BranchDesign, ConvDesign, Example, Recipe, Schedule
from ..search.hyperparameters import apply, load_hyperparameters
from ..seeds import training_seed

CLASSES = (NORMAL, *FAULTS["eha"], UNKNOWN)
_SHARES = (0.3, 0.08, 0.1, 0.08, 0.16, 0.07, 0.06, 0.15)  # of runs; the subtler faults get more

_RELEASED = 2479479244  # the fingerprint of the model of release 0.2.0, whose saved memory stays of use
# Just beyond what healthy units and their sensors' gains differ by.
_TOLERANCES = {
    "area": 0.02, "pump": 0.03, "constant": 0.05, "inertia": 0.28, "oil": 0.12, "precharge": 0.2,
    "resistance": 0.25, "drag": 0.4, "sag": 0.3,
}  # fmt: skip

_ARCHITECTURE = Architecture(
    branches=(
        BranchDesign("signal", (ConvDesign(24, 8, stride=8), ConvDesign(32, 5), ConvDesign(32, 3))),
        BranchDesign("image", (ConvDesign(16, 3), ConvDesign(16, 3))),
    ),
    hidden=(64,),
    dropout=0.2,
)


def recipe(seed: int) -> Recipe:
    # What ordinary commands reach, as shares of full scale: the GADF's fixed ranges.
    reach = (0.7, 0.5, 0.5, 0.4, 0.5, 0.5, 0.4, 0.6)
    manifest = Manifest(
        name="eha",
        channels=tuple(channel.name for channel in actuator.CHANNELS),
        units=tuple(channel.unit for channel in actuator.CHANNELS),
        rate_hz=RATE_HZ,
        hop=25,
        warmup=576,
        conditioner="actuator",
        encoder=Gadf(window=576, lanes=LANES, size=16, low=tuple(-r for r in reach), high=reach),
        classes=CLASSES,
        alarms=AlarmSettings(
            raise_at=(48, 48, 72, 48, 180, 48, 48, 48),
            clear_at=60,
            step=3,
            min_confidence=0.85,
            onset_lag_s=(0,) * 8,
        ),
        seed=seed,
        optional=tuple(channel.name for channel in actuator.CHANNELS[HYDRAULIC_SIGNALS:]),
        least_rate_hz=50.0,
        succeeds=(_RELEASED,),
    )
    unit = actuator.Actuator()
    nominal = (
        unit.area, unit.pump_displacement, unit.resistance, unit.motor_constant, unit.inertia,
        unit.motor_drag, unit.mass, unit.piston_drag, unit.friction, unit.stiffness,
        unit.precharge / 1e6,
    )  # fmt: skip
    constants = {
        "full_scale": np.array([channel.high for channel in actuator.CHANNELS]),
        "nominal": np.array(nominal),
        "tolerances": np.array([_TOLERANCES[name] for name in TESTED]),
    }
    schedule = Schedule(rounds=7, runs=900, ends=36, epochs=2, healthy_share=1.0, batch=128)
    found = load_hyperparameters(Path(__file__).with_suffix(".json"))
    return apply(found, Recipe(manifest, constants, _ARCHITECTURE, schedule, _draw))


def _draw(rng: np.random.Generator) -> Example:
    name = CLASSES[rng.choice(len(CLASSES), p=_SHARES)]
    seconds = 15 if name == UNKNOWN else 80 if name in (NORMAL, "friction") else 35
    faults = []
    if name in FAULTS["eha"]:
        faults.append(Fault(name, rng.choice((0, rng.uniform(0, 0.5 * seconds)), p=(0.2, 0.8)), rng.random()))
    elif name == UNKNOWN and rng.random() < 0.3:
        faults.append(Fault(str(rng.choice(FAULTS["eha"])), 0, rng.random()))
    block = simulate(
        "eha", seconds, training_seed(rng), faults, _commands(rng, round(seconds * RATE_HZ))
    ).block
    samples, labels = block.data, np.zeros((block.rows, 1), np.int8)
    if name == UNKNOWN:
        labels[:] = CLASSES.index(UNKNOWN)
        _misread(samples, rng)
    elif faults:
        # No window can show a fault in its first moments; friction needs a few reversals.
        settled = faults[0].row + round((8 if name == "friction" else 2) * RATE_HZ)
        labels[faults[0].row : settled] = IGNORED
        labels[settled:] = CLASSES.index(name)
    noise = np.array([channel.noise for channel in actuator.CHANNELS], np.float32)
    samples += rng.choice((0, rng.uniform(0, 0.8))) * noise * rng.standard_normal(samples.shape, np.float32)
    return Example(block.channels, samples, labels)


def _commands(rng: np.random.Generator, rows: int) -> np.ndarray:
    """The simulator's own or, as other rigs will have them, slower, quicker or smaller."""
    pace, size = (1, 1) if rng.random() < 0.75 else (4 ** rng.uniform(-2, 0.8), rng.uniform(0.3, 1))
    own = actuator.draw_commands(rng, int(rows * pace) + 2)
    return size * np.interp(np.arange(rows) * pace, np.arange(len(own)), own)


def _misread(samples: np.ndarray, rng: np.random.Generator) -> None:
    """Flip or rescale channels, as another rig's units and wiring would."""
    for column in rng.choice(samples.shape[1], rng.choice((1, 1, 1, 2, 3)), replace=False):
        kind = rng.random()
        if kind < 0.3:
            samples[:, column] *= -1
        elif kind < 0.6:
            samples[:, column] *= 10 ** rng.uniform(-2, -0.5)
        elif kind < 0.7:
            samples[:, column] *= 1e-5
        else:
            samples[:, column] *= 10 ** rng.uniform(0.3, 1.8)
