"""The words in the names of a servo's channels, and what one name says when it is taken apart."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache

from .naming import key_of, unit_of
from .units import is_unit, measure_of
from .vocabulary import LEFT, SIDES


class Signal(Enum):
    COMMAND = auto()
    HINTED_COMMAND = auto()  # `ref` and `target` may be in a sensor's name too
    ERROR = auto()  # between the command and the position
    LOAD = auto()
    MEASUREMENT = auto()
    STATE = auto()  # a flag or a setting


# Each word, and its other spellings.
_SPELLINGS = {
    "command": "cmd cmds cmnd comm commands commanded setpoint setpoints setpt stpt demand demanded dmd dem"
    " desired soll sollwert consigne",
    "target": "ref reference tar tgt targ des sp set req request requested goal input nav order ordered sv",
    "measured": "fb fbk fdbk fdb feedback meas measure measurement actual act achieved resp response pv out"
    " output sensed real est estimate estimated filtered present ist istwert",
    "pwm": "pulsewidth",
    "error": "err deviation",
    "position": "pos posn psn angle ang deflection defl displacement disp stroke travel extension lvdt rvdt"
    " encoder enc resolver theta",
    "speed": "vel velocity spd rpm omega",
    "current": "curr cur amp amps iq",
    "pressure": "pres press prs dp",
    "torque": "torq trq tq",
    "load": "payload qbar",
    "temperature": "temp tmp thermocouple thermistor rtd tc",
    "airspeed": "ias cas tas kias aspd",
    "altitude": "alt",
    "heading": "hdg",
    "pitch": "ptch",
    "aileron": "ail ailern ailerons",
    "elevator": "elev ele elv elevators",
    "rudder": "rud rudd",
    "flap": "flaps",
    "stabiliser": "stab stabilizer stabilator",
    "left": " ".join(word for word, side in SIDES.items() if side == LEFT),
    "right": " ".join(word for word, side in SIDES.items() if side != LEFT),
}
_WORDS = {spelling: word for word, others in _SPELLINGS.items() for spelling in (word, *others.split())}
_PHRASES = {
    r"\bset (?:point|pt|value)\b": "command",
    r"\bfeed back\b|\bprocess (?:value|variable)\b": "measured",
    r"\b(?:following|tracking) err(?:or)?\b": "error",
    r"\bpulse (?:width|(?=[uµμ]s$))": "pwm ",
    r"\bair speed\b": "airspeed",
    r"\bdynamic pressure\b|\bhinge moment\b|\b(?:ext|external|opposing) (?:force|torque)\b": "load",
    r"\bcurrent (?=pos|angle)": "measured ",
    r"\b(act|tgt) (?=\d)": "actuator ",
    # PX4 names a body rate in one way for its command and in another for its measurement.
    r"\bangular velocity xyz 0": "rates roll",
    r"\bangular velocity xyz 1": "rates pitch",
    r"\bangular velocity xyz 2": "rates yaw",
    r"\bactuator servos control\b": "servo command",
    r"\bservo status\b": "",
    r"\b(ctun) d (alt)\b": r"\1 command \2",  # ArduPilot's
}
_RUN_TOGETHER = "cmd|command|setpoint|demand|target|ref|des|sp|fbk?|meas|actual|err|error|pos|left|right"
_PLAIN = {"value", "val", "signal", "sensor", "raw", "data", "point", "body", "in"}
_UNIT_WORDS = {"pct", "%", "counts", "cnt", "ticks", "degs", "dps", "mps", "s", "sec", "us"}
_STATES = {
    "status", "state", "mode", "flag", "valid", "enable", "enabled", "limit", "lim", "max", "min", "fault",
    "code", "count", "id", "gain", "switch", "warning", "alarm", "source", "type",
}  # fmt: skip
_KINDS = {
    "command": Signal.COMMAND,
    "target": Signal.HINTED_COMMAND,
    "error": Signal.ERROR,
}
EFFORTS = ("current", "torque", "force", "pressure", "duty", "effort")  # the most telling first
_QUANTITIES = {*EFFORTS, "speed", "rate", "temperature", "voltage", "flow", "accel", "acceleration"}
_MEASURES = {"length": "position", "angle": "position", "rotation": "speed"}
PWM = "pwm"
SURFACES = {"aileron", "elevator", "rudder", "flap", "slat", "stabiliser", "canard"}
MIXED_SURFACES = {"spoiler", "elevon", "flaperon", "ruddervator"}  # left and right need not agree
_KNOWN = {*_WORDS, *_QUANTITIES, *SURFACES, *MIXED_SURFACES, "roll", "yaw", "servo", "valve", "motor", "rod"}


@dataclass(frozen=True)
class ServoName:
    """`owner` has the words that say whose signal it is, as `left` and `aileron` do.

    `quantity` is "position", "current" and so on, by the name or else the unit, and "" if neither says.
    """

    signal: Signal
    owner: tuple[str, ...]
    quantity: str
    says_measured: bool


@lru_cache(maxsize=16384)
def servo_name_of(channel: str, unit: str = "") -> ServoName:
    words = _words(channel)
    unit = unit or unit_of(channel)
    # A single letter is more often an axis or a side than a unit, unless it follows its own quantity.
    while words[1:] and (words[-1] in _UNIT_WORDS or is_unit(words[-1])):
        if len(words[-1]) == 1 and words[-1] not in _UNIT_WORDS and not _is_unit_of(words[-1], words[:-1]):
            break
        last = words.pop()
        unit = unit or last
    said = next((word for word in reversed(words) if word in _QUANTITIES), "position" * ("position" in words))
    measure = measure_of(unit) if is_unit(unit) else ""
    signal = next((kind for word, kind in _KINDS.items() if word in words), Signal.MEASUREMENT)
    if "load" in words and said not in ("position", "speed", "current", "pressure", "temperature"):
        signal, said = Signal.LOAD if signal is Signal.MEASUREMENT else signal, "load"
    rest = {*_KINDS, *_PLAIN, "measured", "position", said}
    return ServoName(
        Signal.STATE if _STATES.intersection(words) else signal,
        tuple(dict.fromkeys(word for word in words if word not in rest)),
        said or _MEASURES.get(measure, measure) * (measure != "share"),
        "measured" in words,
    )


def _is_unit_of(letter: str, words: list[str]) -> bool:
    measure = measure_of(letter)
    return _MEASURES.get(measure, measure) in words or (measure == "force" and "load" in words)


def _words(channel: str) -> list[str]:
    """`DesRoll`, `roll_des` and `desroll` all have the words `target` and `roll`."""
    bare = re.sub(r"[(\[](?!\d+[)\]])[^()\[\]]*[)\]]\s*$", "", channel[:200])  # an index is no unit
    bare = re.sub(r"(?<![A-Za-z])(?:[kM]Pa|m[AV]|kN)$", lambda unit: unit[0].lower(), bare)
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|(?<=\d)(?=\D)|(?<=\D)(?=\d)", " ", bare)
    text = key_of(re.sub(r"[()\[\]]", " ", spaced))
    for phrase, words in _PHRASES.items():
        text = re.sub(phrase, words, text)
    return [_WORDS.get(part, part.lstrip("0") or "0") for word in text.split() for part in _parts(word)]


def _parts(word: str) -> tuple[str, ...]:
    if word not in _KNOWN:
        for pattern in (rf"(\w+?)({_RUN_TOGETHER})", rf"({_RUN_TOGETHER})(\w+)"):
            if (found := re.fullmatch(pattern, word)) and all(part in _KNOWN for part in found.groups()):
                return found.groups()
    return (word,)
