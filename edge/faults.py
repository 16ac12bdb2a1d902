"""Every fault and cause that a shipped model or a rule can name: what it means, what to do, how it behaves.

The help texts are made from this table, so this module must import nothing heavy.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

NO_DATA = "no_data"
UNCHECKED = "unchecked"
LIMIT = "limit"
OUTAGES = (NO_DATA, UNCHECKED)  # these say that nothing is known, and stand beside any diagnosis
PLANT = "plant"
ABNORMAL = "abnormal"
STORE_LOST = "store_lost"
SERVO = "servo"  # the one aspect in which an actuator is judged
WARNING, CAUTION, ADVISORY = LEVELS = ("warning", "caution", "advisory")  # the most urgent first


@dataclass(frozen=True)
class FaultKind:
    """A sensor's `repair` is a clause in which `{sensor}` stands for "probe" or "sensor". A machine's is a
    sentence. A fault with no `repair` may be the machine's doing, and is treated as real. `wording` is its
    alarm's summary.
    """

    name: str
    meaning: str = ""
    repair: str = ""
    level: str = CAUTION
    wording: str = ""
    sized_by_error: bool = False  # its size is the reading less its expected value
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


_APART = "{name} reads {reading}, {size} {side} its expected value"
_of_a_sensor = partial(FaultKind, simulator="engine", injectable=True)
_of_an_actuator = partial(FaultKind, of_machine=True, simulator="eha")
_TABLE = (
    FaultKind(
        PLANT,
        "independent sensors moved together, so the powerplant or machine itself did this, not a sensor",
        wording=f"{_APART}, and other gauges moved with it.", sized_by_error=True,
        departure=True,
    ),
    FaultKind(
        ABNORMAL,
        "the reading is not as expected, and nothing shows whether the sensor or the machine is to blame",
        wording=f"{_APART}, which may be the machine's doing.", sized_by_error=True,
        offset=True, departure=True,
    ),
    FaultKind(LIMIT, "the reading passed one of the engine's limits", level=WARNING),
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
        wording=f"{_APART}, as with a broken wire.", sized_by_error=True,
        sudden=True, unmistakable=True,
    ),
    _of_a_sensor(
        "short",
        "the sensor reads zero or the bottom of its scale, as with a short circuit",
        "check the {sensor} and its wiring for chafing or a short to ground",
        wording=f"{_APART}, as with a short circuit.", sized_by_error=True,
        sudden=True, unmistakable=True, like_a_failure=True, departure=True,
    ),
    _of_a_sensor(
        "bias",
        "the sensor reads high or low by a steady amount",
        "check the {sensor} against a known good one, and its connector for corrosion",
        wording="{name} reads {reading}, a steady {size} {side} its expected value.", sized_by_error=True,
        sudden=True, offset=True, like_a_failure=True, departure=True,
    ),
    _of_a_sensor(
        "spike",
        "the sensor's reading jumps for an instant and comes back",
        "check the {sensor}'s connector, ground and wiring for a loose contact",
        wording="{name} jumps {way} by {size} for an instant, to {reading}.",
        sudden=True, unmistakable=True, brief=True, noise=True, dropout=True,
    ),
    _of_a_sensor(
        "drift",
        "the sensor's reading creeps away from what the others imply",
        "check the {sensor} against a known good one, and replace it if it has aged",
        wording="{name} reads {reading}, and is drifting {way} by {size} a second.",
        offset=True, like_a_failure=True, departure=True,
    ),
    _of_a_sensor(
        "periodic",
        "a regular ripple rides on the sensor's reading, as with electrical interference",
        "check the {sensor}'s shielding and ground, and its distance from ignition and power leads",
        wording="{name} has a regular ripple of {size} about its reading of {reading}.",
        noise=True,
    ),
    _of_a_sensor(
        "stuck",
        "the sensor's reading is frozen while its peers move",
        "check that the {sensor} answers to a change, and that its line is not blocked",
        wording="{name} is frozen at {reading}, {size} {side} its expected value.", sized_by_error=True,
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


@dataclass(frozen=True)
class Cause:
    """A trouble of a part. `headline` follows the part's name, and the advice is whole sentences.

    A part is judged apart in each `aspect`, so that a trouble in one never masks a trouble in another.
    """

    name: str
    aspect: str
    level: str
    headline: str
    meaning: str
    piston_advice: str
    turbine_advice: str = ""  # where it differs
    direction: int = 0  # the sign of its size, where that is always the same
    by_setting: bool = False  # its size is from what is usual at the setting, and not from an earlier reading
    swings: bool = False  # its size is a swing, and not a departure
    worsens: bool = False  # it destroys the engine, so a loss of power that follows it does not explain it
    wording: str = ""  # of the rest of its summary, where that is not a gauge's rise or fall
    size_unit: str = ""  # where it is not that of the reading

    @property
    def of_cylinder(self) -> bool:
        return self.aspect == "cylinder"

    def advice(self, is_turbine: bool = False) -> str:
        return self.turbine_advice if is_turbine and self.turbine_advice else self.piston_advice


POWER_LOSS = "power_loss"
_CAUSES = (
    Cause(
        POWER_LOSS, "power", WARNING, "lost power",
        "the engine lost all or part of its power in flight",
        "Follow the engine failure checklist: fuel selector, boost pump, mixture, carburettor heat or "
        "alternate air, and magnetos. Do not fly again until the fuel supply, induction and ignition have "
        "been inspected.",
        "Follow the engine failure checklist. Do not fly again until the fuel supply, the fuel control and "
        "the compressor have been inspected.",
        direction=-1,
    ),
    Cause(
        "cylinder_out", "cylinder", WARNING, "stopped firing",
        "one cylinder stopped firing",
        "Land as soon as practical. Before the next flight, inspect that cylinder's injector, both plugs, "
        "valves and pushrods, and test its compression.",
        direction=-1,
    ),
    Cause(
        "spark_plug", "cylinder", CAUTION, "is firing on one plug",
        "one of a cylinder's two spark plugs is not firing",
        "Run on each magneto in turn to find the plug that does not fire, then clean or replace it and test "
        "its lead.",
        by_setting=True,
        direction=1,
    ),
    Cause(
        "magneto", "power", CAUTION, "is running on one magneto",
        "one magneto is not firing, so every cylinder runs on one plug",
        "Check that the ignition switch is on both. Before the next flight, do a magneto check, and have "
        "the dead magneto, its P-lead and its timing inspected.",
        by_setting=True,
        direction=1,
    ),
    Cause(
        "mixture", "cylinder", CAUTION, "is running lean",
        "one cylinder runs leaner than the others, as with a blocked injector or an intake leak",
        "Enrich the mixture if that head runs hot. Before the next flight, clean that cylinder's injector, "
        "and check its intake pipe and gasket for a leak.",
        by_setting=True,
    ),
    Cause(
        "exhaust_valve", "cylinder", CAUTION, "may have a burning exhaust valve",
        "one exhaust temperature swings slowly and regularly, as when a burning valve rotates",
        "Before the next flight, look at that cylinder's exhaust valve with a borescope, and test its "
        "compression.",
        swings=True,
    ),
    Cause(
        "preignition", "cylinder", WARNING, "shows preignition",
        "one head's temperature is running away, as with preignition or detonation",
        "Reduce power, go to full rich and land as soon as possible. Before the next flight, look at that "
        "cylinder's piston and plugs with a borescope, and check the ignition timing and the grade of fuel.",
        worsens=True,
        direction=1,
    ),
    Cause(
        "overheating", "heat", WARNING, "is overheating",
        "the engine is hotter than its power and its cooling explain",
        "Enrich the mixture, open the cowl flaps, reduce power and fly faster. Before the next flight, "
        "inspect the baffles, the cooling inlets, the ignition timing and the fuel flow at full power.",
        "Reduce power until the temperature is within its limit. Before the next flight, look at the hot "
        "section with a borescope, and check the fuel nozzles and the bleed air for leaks.",
        worsens=True,
        direction=1,
    ),
    Cause(
        "oil_loss", "oil", WARNING, "is losing oil pressure",
        "oil pressure is falling while the engine's speed is not",
        "Land as soon as possible, and be ready for the engine to stop. Do not run it again until the oil "
        "level, the lines, the filter, the pump and the relief valve have been inspected.",
        "Follow the low oil pressure checklist. Do not run the engine again until the oil level, the lines, "
        "the filter, the chip detectors and the pump have been inspected.",
        worsens=True,
        direction=-1,
    ),
    Cause(
        "charging", "bus", CAUTION, "has a charging fault",
        "the bus is running on its battery, or is being overcharged",
        "If the voltage is too high, switch the alternator off. Shed electrical load, and land while the "
        "battery lasts. Before the next flight, check the alternator, its belt, its field breaker and the "
        "regulator.",
        "Shed electrical load, and follow the generator failure checklist. Before the next flight, check "
        "the generator and its control unit.",
    ),
)  # fmt: skip
_STANDS = "{name} is at {reading}, where {usual} is expected"
_SERVO_CAUSES = (
    Cause(
        "jam", SERVO, WARNING, "is jammed",
        "an actuator or a surface stands still when it should move",
        "Stop driving it. Look for an obstruction, a seized bearing or a lost supply; if it does move, its "
        "position sensor or that sensor's link has failed.",
        wording=_STANDS,
    ),
    Cause(
        "runaway", SERVO, WARNING, "has run away",
        "an actuator or a surface moved away without being told to",
        "Cut its power or its pressure. Before it runs again, inspect its valve or drive, and its position "
        "feedback.",
        wording=_STANDS,
    ),
    Cause(
        "oscillation", SERVO, WARNING, "is oscillating",
        "an actuator or a surface swings to and fro without being told to",
        "Stop it, since this fatigues the structure. Before it runs again, check the loop's gains, its "
        "feedback sensor and wiring, and its valve or amplifier.",
        wording="{name} swings by {size} each way",
    ),
    Cause(
        "lag", SERVO, CAUTION, "is slow",
        "an actuator follows its command later than it used to",
        "Check its supply pressure or voltage, its filters and valve, and the link that brings its command.",
        wording="{name} follows {size} later than it should", size_unit="s",
    ),
    Cause(
        "gain", SERVO, CAUTION, "has the wrong travel",
        "an actuator moves too little or too far for its command",
        "Measure its real travel, then check its linkage, and the calibration of its sensor and its command.",
        wording="{name} moves {size} {more} than it should", size_unit="%",
    ),
    Cause(
        "backlash", SERVO, CAUTION, "has backlash",
        "an actuator loses some of its travel each time that it turns back",
        "Measure the play by hand, and inspect its gears, screw and nut, rod ends and mountings for wear.",
        wording="{name} shows {size} of play",
    ),
    Cause(
        "friction", SERVO, CAUTION, "has too much friction",
        "an actuator moves against more friction than it used to",
        "Check its screw or rod, seals, bearings and linkage for lost lubricant, binding or scoring.",
        wording="{name} is {size} from its expected value as it moves",
    ),
)  # fmt: skip
CAUSES = {cause.name: cause for cause in _CAUSES}  # of an engine
SERVO_CAUSES = {cause.name: cause for cause in _SERVO_CAUSES}
_UNNAMED = Cause(
    ABNORMAL, "", CAUTION, "is not behaving as it did when healthy", FAULTS[ABNORMAL].meaning,
    "Treat this as real, and inspect that part and its sensors before the machine runs again.",
    wording="{name} is about {size} from its expected value",
)  # fmt: skip
_EVERY_CAUSE = CAUSES | SERVO_CAUSES | {ABNORMAL: _UNNAMED}


def kind_of(fault: str) -> FaultKind:
    """Nothing is known of a class that is not in the table, such as a user's own."""
    return FAULTS.get(fault) or FaultKind(fault)


def cause_of(name: str) -> Cause:
    """A class of a user's own model of parts is treated as real, and nothing more is claimed of it."""
    advice = "Treat this as real, and inspect that part before the machine runs again."
    return _EVERY_CAUSE.get(name) or Cause(
        name, "", CAUTION, f"shows {name}", f"the signals match {name}", advice
    )


def level_of(fault: str, cause: str | None = None) -> str:
    return cause_of(cause).level if cause else kind_of(fault).level


def meaning_of(fault: str, cause: str | None = None) -> str:
    return cause_of(cause).meaning if cause else kind_of(fault).meaning or f"the signals match {fault}"


def choices(wanted: Callable[[FaultKind], bool]) -> str:
    """For a help text: "open, short or bias"."""
    *first, last = (kind.name for kind in _TABLE if wanted(kind))
    return f"{', '.join(first)} or {last}"
