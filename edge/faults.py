"""Every fault that a shipped model or a rule can name: what it means, what to do, and how it behaves.

The help texts are made from this table, so this module must import nothing heavy.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

NO_DATA = "no_data"
UNCHECKED = "unchecked"
OUTAGES = (NO_DATA, UNCHECKED)  # these say that nothing is known, and stand beside any diagnosis
PLANT = "plant"
ABNORMAL = "abnormal"
STORE_LOST = "store_lost"


@dataclass(frozen=True)
class FaultKind:
    """A sensor's `repair` is a clause in which `{sensor}` stands for "probe" or "sensor". A machine's is a
    sentence. A fault with no `repair` may be the machine's doing, and is treated as real.
    """

    name: str
    meaning: str = ""
    repair: str = ""
    of_machine: bool = False  # it is named for a whole machine, and not for a channel
    simulator: str | None = None  # the one that can make it
    injectable: bool = False  # `aeromon inject` can put it into a log
    sudden: bool = False  # its onset is dated to within a few samples
    brief: bool = False  # the reading is sound between its pulses
    noise: bool = False  # it rides on a reading whose level is right
    offset: bool = False  # the reading follows the machine, but stands apart from its expected value
    like_a_failure: bool = False  # a true failure of the machine reads the same, once it has run its course
    departure: bool = False  # two sensors that show it together show a failing machine
    unmistakable: bool = False  # no healthy aircraft reads this way, however often one is seen to
    dropout: bool = False  # a recorder that loses samples causes it too


_of_a_sensor = partial(FaultKind, simulator="engine", injectable=True)
_of_an_actuator = partial(FaultKind, of_machine=True, simulator="eha")
_TABLE = (
    FaultKind(
        PLANT,
        "independent sensors moved together, so the powerplant or machine itself did this, not a sensor",
        departure=True,
    ),
    FaultKind(
        ABNORMAL,
        "the reading is wrong, and nothing shows whether the sensor or the machine is to blame",
        offset=True, departure=True,
    ),
    FaultKind(
        NO_DATA,
        "the channel stopped giving readings",
        "check the {sensor}'s connector and power, and its input on the recorder",
        dropout=True,
    ),
    FaultKind(
        STORE_LOST,
        "the daemon's own store of alarms was damaged or deleted, and it has made a new one",
        "Check the disk that holds the state folder, and find out what else writes to that folder.",
        of_machine=True,
    ),
    FaultKind(
        UNCHECKED,
        "it was being checked and no longer can be, so a fault would go unseen",
        "check the {sensor}'s power and unit, and the link that brings its samples",
    ),
    _of_a_sensor(
        "open",
        "the sensor reads off the top of its scale, as with a broken wire",
        "check the {sensor} and its wiring for a break or a loose connector",
        sudden=True, unmistakable=True,
    ),
    _of_a_sensor(
        "short",
        "the sensor reads zero or the bottom of its scale, as with a short circuit",
        "check the {sensor} and its wiring for chafing or a short to ground",
        sudden=True, unmistakable=True, like_a_failure=True, departure=True,
    ),
    _of_a_sensor(
        "bias",
        "the sensor reads high or low by a steady amount",
        "check the {sensor} against a known good one, and its connector for corrosion",
        sudden=True, offset=True, like_a_failure=True, departure=True,
    ),
    _of_a_sensor(
        "spike",
        "the sensor's reading jumps for an instant and comes back",
        "check the {sensor}'s connector, ground and wiring for a loose contact",
        sudden=True, unmistakable=True, brief=True, noise=True, dropout=True,
    ),
    _of_a_sensor(
        "drift",
        "the sensor's reading creeps away from what the others imply",
        "check the {sensor} against a known good one, and replace it if it has aged",
        offset=True, like_a_failure=True, departure=True,
    ),
    _of_a_sensor(
        "periodic",
        "a regular ripple rides on the sensor's reading, as with electrical interference",
        "check the {sensor}'s shielding and ground, and its distance from ignition and power leads",
        noise=True,
    ),
    _of_a_sensor(
        "stuck",
        "the sensor's reading is frozen while its peers move",
        "check that the {sensor} answers to a change, and that its line is not blocked",
        simulator=None, like_a_failure=True,
    ),
    _of_an_actuator(
        "pump_leak",
        "oil leaks inside the actuator's pump",
        "Bench-test the actuator's pump for internal leakage, and overhaul it if it is worn.",
    ),
    _of_an_actuator(
        "air",
        "there is air in the actuator's oil",
        "Bleed the actuator, check its accumulator's charge, and find where the air got in.",
    ),
    _of_an_actuator(
        "cylinder_leak",
        "oil leaks past the actuator's piston",
        "Test the actuator for creep under load, and replace its piston seals if it moves.",
    ),
    _of_an_actuator(
        "friction",
        "the actuator moves against more friction than it should",
        "Check the actuator's rod, bearings and linkage for binding, scoring or lost lubricant.",
    ),
    _of_an_actuator(
        "sensor_gain",
        "the actuator's position sensor reads too little travel",
        "Measure the actuator's real travel, and recalibrate or replace its position sensor.",
    ),
    _of_an_actuator(
        "winding",
        "the resistance of the actuator's motor winding has risen",
        "Measure the resistance of the motor's windings, and check its connectors for heat damage.",
    ),
)  # fmt: skip
FAULTS = {kind.name: kind for kind in _TABLE}


def kind_of(fault: str) -> FaultKind:
    """Nothing is known of a class that is not in the table, such as a user's own."""
    return FAULTS.get(fault) or FaultKind(fault)


def choices(wanted: Callable[[FaultKind], bool]) -> str:
    """For a help text: "open, short or bias"."""
    *first, last = (kind.name for kind in _TABLE if wanted(kind))
    return f"{', '.join(first)} or {last}"
