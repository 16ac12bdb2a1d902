"""The words of channel names, as data. Every reader, the layout and the advice go by this one vocabulary.

Spellings are regular expressions for whole words of a name, in lower case and with a space between words.
"""

from dataclasses import dataclass
from enum import IntEnum


class Quantity(IntEnum):
    UNKNOWN = 0
    SPEED = 1
    GAS_TEMPERATURE = 2
    HEAD_TEMPERATURE = 3
    OIL_TEMPERATURE = 4
    OIL_PRESSURE = 5
    FUEL_PRESSURE = 6
    FUEL_FLOW = 7
    POWER = 8  # manifold pressure, torque, pressure ratio, thrust
    LEVER = 9


@dataclass(frozen=True)
class Term:
    spellings: str
    quantity: Quantity = Quantity.UNKNOWN
    sensor: bool = True  # the word is enough to say that an engine's sensor is meant
    hot: bool = False  # a high reading may be heat that does damage
    piston: bool = False  # a turbine has no such sensor
    per_cylinder: bool = False  # on a piston engine, its number is a cylinder's
    per_bank: bool = False  # its left and right are the two sides of one engine


@dataclass(frozen=True)
class Abbreviation:
    """`spellings` are of a whole name. One with `beside` counts only in an engine's log with such a name."""

    spellings: str
    stands_for: str
    beside: str = ""


_TEMPERATURE, _PRESSURE = r"t(?:emp[a-z]*|mp)?", r"p(?:res[a-z]*|rs|si|r)?"

# The first term that a name holds gives its quantity. A bundle is only right on the lanes that it was trained
# on, and those follow from the quantities, so a released name's quantity never changes.
TERMS = (
    Term(rf"oil ?{_PRESSURE}|oip|{_PRESSURE} oil", Quantity.OIL_PRESSURE),
    Term(rf"oil ?{_TEMPERATURE}|oit|{_TEMPERATURE} oil", Quantity.OIL_TEMPERATURE),
    Term(rf"fuel ?{_PRESSURE}|fpres[a-z]*", Quantity.FUEL_PRESSURE),
    Term(r"fuel ?flow|fflow|ff|wf", Quantity.FUEL_FLOW),
    Term(r"pla|tla|tra|throttle", Quantity.LEVER),
    Term(r"lever", Quantity.LEVER, sensor=False),  # an engine has a start lever too
    Term(
        rf"cht|cyl(?:inder)? ?(?:head|{_TEMPERATURE})",
        Quantity.HEAD_TEMPERATURE, hot=True, piston=True, per_cylinder=True,
    ),
    Term(rf"cool(?:ant)? ?{_TEMPERATURE}", Quantity.HEAD_TEMPERATURE, hot=True),
    Term(rf"egt|exhaust ?(?:gas|{_TEMPERATURE})", Quantity.GAS_TEMPERATURE, hot=True, per_cylinder=True),
    Term(r"tit", Quantity.GAS_TEMPERATURE, hot=True, per_bank=True),
    Term(r"itt|tgt", Quantity.GAS_TEMPERATURE, hot=True),
    Term(r"map|manifold ?pres[a-z]*", Quantity.POWER, piston=True),
    Term(r"torq(?:ue)?|trq|epr|thrust", Quantity.POWER),
    Term(r"rpm|n[123](?!\d)|n[gph]|(?:fan|core|prop|engine) speed", Quantity.SPEED),
    # The shipped models were trained with no quantity for the rest.
    Term(r"cdt|iat|pressure ratio|f (?:flow|pres)|(?:fan|core|prop)speed|n[123]\d"),
    Term(rf"(?:fuel|cool(?:ant)?|carb) ?(?:{_TEMPERATURE}|{_PRESSURE}|flow[a-z]*)|oil ?flow[a-z]*"),
    Term(rf"manifold ?(?:{_TEMPERATURE}|{_PRESSURE}|flow[a-z]*)", piston=True),
    Term(r"(?:throttle|thrust|power) ?(?:lever|resolver)(?: angle| pos[a-z]*)?"),
    Term(r"exhaust gas temp[a-z]*|t[45]\d?(?!\d)", hot=True),  # a turbine's stations run from T4 to T59
    Term(r"[lr]?cyl[a-z]*", sensor=False, piston=True, per_cylinder=True),
    Term(r"[lr]?exhaust", sensor=False, per_cylinder=True),
    # Avidyne's: E1 is the first cylinder's EGT and C1 its CHT, and a twin's names begin with L or R.
    Term(r"^e ?\d$|[lr]egt", hot=True, per_cylinder=True),
    Term(r"^c ?\d$|[lr]cht", hot=True, piston=True, per_cylinder=True),
    Term(r"^[lr] ?[ec] ?\d$|[lr](?:tit|oil ?[tp]|rpm|map|ff)"),
)  # fmt: skip
# Avidyne's have a quantity only when they are written exactly so: a capital and one digit.
LETTERS = {"E": Quantity.GAS_TEMPERATURE, "C": Quantity.HEAD_TEMPERATURE}

_SIDE, _INDEX, _ANY = r"(?P<side>[lr]) ?", r" ?(?P<index>\d)", r".*"
_CYLINDERS = r"[lr]? ?[ec] ?\d"
# For names to which TERMS give no quantity. What has been learned keeps the names that its channels stood
# for at the time, so this table can grow without changing any stored model or memory.
ABBREVIATIONS = (
    Abbreviation(rf"{_SIDE}egt{_INDEX}?", "EGT"),
    Abbreviation(rf"{_SIDE}cht{_INDEX}?", "CHT"),
    Abbreviation(rf"{_SIDE}tit{_INDEX}?", "TIT"),
    Abbreviation(rf"{_SIDE}oil ?p", "OilP"),
    Abbreviation(rf"{_SIDE}oil ?t", "OilT"),
    Abbreviation(rf"{_SIDE}rpm", "RPM"),
    Abbreviation(rf"{_SIDE}map", "MAP"),
    Abbreviation(rf"{_SIDE}ff{_INDEX}?", "FF"),
    Abbreviation(rf"(?:{_SIDE})?e{_INDEX}", "EGT", _CYLINDERS),
    Abbreviation(rf"(?:{_SIDE})?c{_INDEX}", "CHT", _CYLINDERS),
    Abbreviation(rf"(?:{_SIDE})?t ?(?P<index>[12])", "TIT", _CYLINDERS),
    Abbreviation(rf"{_SIDE}cdt", "CDT", _CYLINDERS),
    Abbreviation(rf"{_SIDE}iat", "IAT", _CYLINDERS),
    Abbreviation(rf"{_SIDE}crb", "Carb Temp", _CYLINDERS),
    Abbreviation(rf"(?:{_SIDE})?fp", "Fuel Press", _ANY),
    Abbreviation(rf"m ?p|man {_PRESSURE}|boost {_PRESSURE}", "MAP", _ANY),
    Abbreviation(r"flow", "Fuel Flow", r"m ?p|rpm ?(?:left|right)"),
)
# What else a name may measure, in words. It is shown to the user, and the models' lanes do not follow it.
DESCRIPTIONS = {
    r"prop(?:eller)? ?speed": "speed",
    r"f flow": "fuel flow",
    r"f pres|rail pressure": "fuel pressure",
    rf"cdt|iat|crb|carb(?: ?{_TEMPERATURE})?|intake air {_TEMPERATURE}": "intake temperature",
}
# The sensors that only an engine that burns fuel has.
BURNS = (
    rf"egt|cht|tit|itt|tgt|epr|ff|fflow|fuel ?(?:flow|{_PRESSURE})|fpres[a-z]*|oi[pt]|manifold ?{_PRESSURE}"
    rf"|exhaust gas|cylinder head|rail pressure|(?:eng(?:ine)? ?|e)\d? (?:oil ?[a-z]+|rpm|map|n[12g])"
)

# The sensors that only a turbine has.
TURBINE = r"n[123gph]|itt|tgt|epr|(?:fan|core) ?speed|thrust"

LEFT, RIGHT = 1, 2  # as engines are numbered
# These count as an index in any name. The rarer ones count only in a layout, for the sake of the lanes.
USUAL_SIDES = {"l": LEFT, "lh": LEFT, "left": LEFT, "r": RIGHT, "rh": RIGHT, "right": RIGHT}
SIDES = USUAL_SIDES | {"la": LEFT, "port": LEFT, "ra": RIGHT, "stbd": RIGHT, "starboard": RIGHT}

ENGINE = r"engine|eng"
BANK = "bank"  # its number is a row of cylinders'
# What may stand beside a term, and says only which sensor is meant.
WHICH = rf"\d+|e ?\d|{'|'.join(SIDES)}|c|center|no|prop|propeller|act|actual|ind|indicated"
# What makes a name that of a flag, a setting or another machine's sensor.
NOT_A_SENSOR = (
    r"low?|hi|high|warn\w*|caution|fail\w*|fault|rev\w*|mode|switch|sw|valve|valid\w*|status|exceed\w*"
    r"|cmd|command\w*|target|limit|max|ref|reference|bug|apu"
)
