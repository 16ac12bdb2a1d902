"""The rules for stated limits: which apply to a gauge, and when a reading has passed one.

The numbers are those of docs/limits.md. Nothing here depends on a network, or on where blocks were cut.
"""

import math
from dataclasses import dataclass, replace
from typing import Annotated, ClassVar

import numpy as np
from numpy.typing import NDArray

from ...kernels.jit import kernel, part
from ...kernels.structs import Ints1, Record, Struct, floats_at, struct_at
from ..aircraft_file import GAUGES, Level, Limit
from .intake import Piece, Pieces
from .speeds import SpeedHistory, speed_at

HIGH, LOW = range(2)  # the sides of a reading. Those on the low side are negated, so that more is worse.
WITHIN, IN_BAND, PAST_LIMIT = range(3)
ALWAYS, AT_POWER, WHEN_WARM = range(3)  # when a side is judged
STATED, DEGREES, PRESSURE, BUS = range(4)  # how the unit is found, and the units that it may be:
UNITS = {DEGREES: ("°F", "°C"), PRESSURE: ("psi", "bar", "kPa", "hPa"), BUS: ("V", "V")}  # 14 V, then 28 V
OTHER, HEAD, EXHAUST, OIL = range(4)  # what a reading tells of its engine
UNSHOWN, FAHRENHEIT, CELSIUS = range(3)  # what an engine's exhausts have shown of its unit
NO_NEWS, CHANGED, ENDED = range(3)
NOWHERE = -1


@dataclass(frozen=True)
class Behaviour:
    """Of a kind of gauge, in its unit of `GAUGES`.

    No engine gives a reading outside `possible`, or one that moves by more than `step` and `rate` a second.
    A reading must be past a level for `hold_s` to raise an alarm, and back by `margin` to clear it.
    """

    words: str = ""
    possible: tuple[float, float] = (-math.inf, math.inf)
    step: float = math.nan  # this and `margin` are otherwise 2% of the level
    rate: float = 0.0
    hold_s: float = 5.0
    margin: float = math.nan
    guess: int = STATED
    tells: int = OTHER
    judged: tuple[int, int] = (ALWAYS, ALWAYS)


# Oil is slow, and its probes give bursts of some seconds. Aerobatics starve the oil pump for up to 10 s.
# A lower limit holds only at power, since a resting engine is cold and has no pressure.
_RUNS = (ALWAYS, AT_POWER)
BEHAVIOURS = {
    "": Behaviour(),
    "cht": Behaviour("head temperature", (-100, 750), 10, 3, 5, 10, DEGREES, HEAD, _RUNS),
    "coolant": Behaviour("coolant temperature", (-100, 400), 5, 2, 10, 5, DEGREES, OTHER, _RUNS),
    "egt": Behaviour("exhaust temperature", (-100, 2400), 30, 30, 5, 25, DEGREES, EXHAUST, _RUNS),
    "tit": Behaviour("turbine inlet temperature", (-100, 2400), 30, 30, 10, 25, DEGREES, EXHAUST, _RUNS),
    "oil_temperature": Behaviour("oil temperature", (-100, 450), 3, 2.5, 30, 5, DEGREES, OIL, _RUNS),
    "oil_pressure": Behaviour(
        "oil pressure", (-15, 500), 8, 0, 15, 3, PRESSURE, OTHER, (WHEN_WARM, AT_POWER)
    ),
    "fuel_pressure": Behaviour("fuel pressure", (-15, 50_000), hold_s=15, judged=_RUNS),
    "rpm": Behaviour("speed", (0, 100_000), judged=_RUNS),
    "volts": Behaviour("voltage", (5, 40), 0.5, 0, 30, 0.2, BUS, OTHER, _RUNS),
}

AIR_COOLED, LIQUID_COOLED = "an air-cooled piston engine", "a liquid-cooled piston engine"
TURBINE = "a turbine"
# For each gauge, a `Limit`'s levels in their order. A caution band begins where the strictest makers' limits
# lie, and ends at the most lenient. The turbine's suit any engine, and so serve where the kind is not known.
_ANY_ENGINE = {"volts": (None, None, None, 17, 18)}  # twice that on a bus of 28 V
_PISTON = _ANY_ENGINE | {
    "cht": (None, None, None, 460, 480),
    "coolant": (None, None, None, 248, 275),
    "tit": (None, None, None, 1750, 1850),
    "oil_pressure": (7, 15, 25, None, None),
}
_DEFAULTS: dict[str, dict[str, tuple[float | None, ...]]] = {
    AIR_COOLED: {**_PISTON, "oil_temperature": (None, None, None, 245, 266)},
    LIQUID_COOLED: {**_PISTON, "oil_temperature": (None, None, None, 275, 284)},
    TURBINE: {
        **_ANY_ENGINE,
        "egt": (None, None, None, None, 2012),
        "oil_temperature": (None, None, None, 329, 356),
        "oil_pressure": (5, 8, None, None, None),
    },
}
_RECORDER = "the recorder's alarm"

HOT_HEAD_F = 400.0  # makers advise staying under it for a long life
WARM_OIL_F, _WARM_S = 160.0, 900.0  # the time stands in where there is no oil temperature
_SETTLING_S = 30.0  # oil pressure may take so long to come up after a start
_RUNNING_RPM, _POWER_RPM, _POWER_SHARE = 500.0, 1900.0, 0.7  # of the highest speed so far
_MOST_PERCENT, _RUNNING_PERCENT, _POWER_PERCENT = 130.0, 50.0, 80.0
_CLEAR_S, _SLOW_CLEARING = 120.0, 0.2  # the second is the pace for a reading that stays within the margin
_TELL_PEAK_S, _TELL_TIME_S = 10.0, 60.0  # between updates
_STEADY_S = 3.0  # a flight's peak must have been reached smoothly for so long
_SLIDING = 0.75  # an input with no probe floats down from an impossible value more slowly than this
# A piston engine's exhaust at power is over 1,050 °F, or else between these figures in °C.
_SURELY_F, _CELSIUS_GAS, _CELSIUS_S = 1050.0, (550.0, 900.0), 120.0
# A running turbine's gas is hotter than 520 °F even at idle, so these are °C. Higher ones could be either.
_CELSIUS_TURBINE_GAS = (250.0, 520.0)
_MOST_BAR, _MOST_PSI, _MOST_KPA = 12.0, 250.0, 1500.0  # of oil pressure
_LEAST_OF_14_V, _MOST_OF_14_V = 11.0, 18.5
_LEARNING_S = 60.0  # of running, after which a high reading no longer changes the unit


def limit_for(gauge: str, kind: str, owner: Limit, recorder: Limit, unit: str, is_28_v: bool) -> Limit:
    """The owner's levels, and otherwise the defaults, tightened by the recorder's `min` and `max`.

    A pilot sets a recorder to alarm early. So its level begins the caution band, and is the limit only if it
    lies in the default band. One that no such gauge could have was never set, and is passed over.
    """
    usual, least, most = GAUGES.get(gauge, (unit, 0, 0))
    origin, factor = f"the default for {kind}", 2 if is_28_v else 1
    defaults = _DEFAULTS.get(kind, {}).get(gauge, ())
    limit = Limit(*(Level(factor * value, usual, origin) if value else None for value in defaults))
    for sign, band, line in ((1, "caution_above", "max"), (-1, "caution_below", "min")):
        if (level := getattr(recorder, line)) and not getattr(owner, line):
            value = (level := Level(level.value, unit, _RECORDER)).to(usual)
            suits = least <= value <= most and (gauge != "volts" or (value > _MOST_OF_14_V) == is_28_v)
            wider = [key for key in (band, line) if sign * value < signed(getattr(limit, key), sign, usual)]
            limit = replace(limit, **{wider[0]: level}) if suits and wider else limit
    return replace(limit, **owner.levels)


def signed(level: Level | None, sign: int, unit: str) -> float:
    return sign * level.to(unit) if level else math.inf


class Bounds(Record):
    """One side of one gauge, in one of the units that it may be in."""

    caution: float
    limit: float
    idle_limit: float
    margin: float
    judged: int
    # The rest are the same on both sides, and not negated.
    least: float
    most: float
    step: float
    rate: float
    mark: float  # a hot head, or warm oil


class Column(Record):
    """A column that is watched."""

    column: int
    engine: int  # its place in the watch, or NOWHERE
    scale: float
    offset: float
    hold_s: float
    guess: int
    presumed: int  # the unit, until the readings show another
    tells: int


class Shaft(Record):
    """Where an engine's speed comes from: a column, or with NOWHERE another rate group."""

    column: int
    scale: float
    offset: float
    may_be_percent: bool
    is_turbine: bool
    has_oil_temperature: bool


class Running(Record):
    """How an engine is running. `gas` is the row's hottest exhaust, as it was logged."""

    speed: float
    top_speed: float
    running_s: float  # since its start
    ran_s: float  # in all
    is_settled: bool
    is_at_power: bool
    is_warm: bool
    has_hot_head: bool
    hot_s: float
    gas: float
    is_hot_in_celsius: bool  # which is more likely an ordinary reading in °F
    degrees: int
    celsius_s: float


class Reading(Record):
    last: float
    steady_s: float
    usual: float  # the highest, while its unit was being learned
    floats: bool
    unit: int
    highest: float
    highest_s: float
    lowest: float  # at power
    lowest_s: float


class Timer(Record):
    """For one level. `doubt_s` rises while the reading is past it, and falls while it is not."""

    doubt_s: float
    past_s: float


class Passage(Record):
    """One side of one gauge, from when its reading first passes a level until it has come back."""

    grade: int
    since_s: float
    peak: float
    calm_s: float
    news: int
    told_s: float  # ago
    told_peak: float
    is_untold: bool


class Watched(Struct):
    """Those of one rate group. `row` is the next of the piece that is being read, and `t` the last's time."""

    REMEMBERED: ClassVar = {name: name for name in ("engines", "readings", "passages", "timers", "t")}
    probes: Annotated[NDArray, Column, 1]
    bounds: Annotated[NDArray, Bounds, 3]  # probes × units × sides
    shafts: Annotated[NDArray, Shaft, 1]
    speeds: Annotated[NDArray, SpeedHistory, 1]
    engines: Annotated[NDArray, Running, 1]
    readings: Annotated[NDArray, Reading, 1]
    passages: Annotated[NDArray, Passage, 2]  # probes × sides
    timers: Annotated[NDArray, Timer, 3]  # probes × sides × (the caution level, the limit)
    row: int
    t: float

    def begin(self) -> None:
        count = len(self.probes)
        self.engines, self.readings = Running.zeros(len(self.shafts)), Reading.zeros(count)
        self.passages, self.timers = Passage.zeros(count, 2), Timer.zeros(count, 2, 2)
        for field in ("last", "highest", "lowest"):
            self.readings[field] = math.nan
        self.readings["unit"] = self.probes["presumed"]

    def is_sound(self) -> bool:
        numbers = self.timers["past_s"], self.passages["since_s"], self.passages["peak"], np.array(self.t)
        return bool(
            all((abs(values) < 1e39).all() for values in numbers)
            and np.isin(self.readings["unit"], range(self.bounds.shape[1])).all()
            and np.isin(self.passages["grade"], (WITHIN, IN_BAND, PAST_LIMIT)).all()
            and not self.passages["news"].any()
        )


@kernel
def watch_pieces(like: Watched, queue: Ints1, place: int, pieces: Pieces) -> int:
    """`queue` has pairs of a group's gauges and a piece. Stops at the pair in which a passage has news."""
    while 2 * place < len(queue):
        gauges, piece = struct_at(like, queue[2 * place]), pieces[queue[2 * place + 1]]
        if not (gauges.row or piece.follows):
            _break_off(gauges)
        while gauges.row < piece.rows:
            gauges.t = piece.t0 + gauges.row * piece.dt
            has_news = _watch_row(gauges, piece)
            gauges.row += 1
            if has_news:
                return place
        gauges.row, place = 0, place + 1
    return place


@part
def _break_off(gauges: Watched) -> None:
    """After a gap the engine may just have started. An open alarm stays open."""
    for e in range(len(gauges.engines)):
        gauges.engines[e].running_s = 0.0
    for k in range(len(gauges.probes)):
        gauges.readings[k].last = math.nan
        for side in range(2):
            gauges.timers[k, side, 0].doubt_s = gauges.timers[k, side, 1].doubt_s = 0.0


@part
def _watch_row(gauges: Watched, piece: Piece) -> bool:
    samples, at, has_news = floats_at(piece.address), gauges.row * piece.width, False
    for e in range(len(gauges.engines)):
        shaft = gauges.shafts[e]
        if shaft.column == NOWHERE:
            speed = float(speed_at(gauges.speeds[e], gauges.t))
        else:
            speed = samples[at + shaft.column] * shaft.scale + shaft.offset
        _turn(gauges.engines[e], shaft, speed, piece.dt)
    for k in range(len(gauges.probes)):
        probe = gauges.probes[k]
        has_news |= _read(gauges, k, samples[at + probe.column] * probe.scale + probe.offset, piece.dt)
    for e in range(len(gauges.engines)):
        engine = gauges.engines[e]
        engine.hot_s += piece.dt * engine.has_hot_head
        is_turbine = gauges.shafts[e].is_turbine
        if engine.gas > _SURELY_F and not is_turbine:
            engine.degrees = FAHRENHEIT
        elif engine.degrees == UNSHOWN:
            low, high = _CELSIUS_TURBINE_GAS if is_turbine else _CELSIUS_GAS
            burns = engine.is_settled if is_turbine else engine.is_at_power
            is_like_celsius = burns and low < engine.gas < high
            engine.celsius_s = (
                0.0 if engine.is_hot_in_celsius else engine.celsius_s + piece.dt * is_like_celsius
            )
            engine.degrees = CELSIUS if engine.celsius_s >= _CELSIUS_S else UNSHOWN
        engine.gas, engine.is_hot_in_celsius, engine.has_hot_head = 0.0, False, False
    return has_news


@part
def _turn(engine: Running, shaft: Shaft, speed: float, dt: float) -> None:
    """One wrong sample of the speed neither stops the engine nor becomes its highest."""
    speed = speed if 0 < speed < math.inf else 0.0
    engine.top_speed = top = max(engine.top_speed, min(speed, engine.speed))
    running, power = _RUNNING_RPM, max(_POWER_RPM, _POWER_SHARE * top)
    if shaft.may_be_percent and top <= _MOST_PERCENT:
        running, power = _RUNNING_PERCENT, _POWER_PERCENT
    elif shaft.is_turbine:
        running, power = _RUNNING_PERCENT / 100 * top, _POWER_PERCENT / 100 * top
    engine.running_s = engine.running_s + dt if max(speed, engine.speed) >= running else 0.0
    engine.is_settled = speed >= running and engine.running_s > _SETTLING_S
    engine.is_at_power, engine.speed = engine.is_settled and speed >= power, speed
    engine.ran_s += dt * engine.is_settled
    if not shaft.has_oil_temperature:
        engine.is_warm = engine.running_s > _WARM_S


@part
def _unit_of(probe: Column, reading: Reading, engine: Running, held: float) -> int:
    """`held` is the lower of the last two readings."""
    if probe.guess == DEGREES:
        return probe.presumed if engine.degrees == UNSHOWN else int(engine.degrees == CELSIUS)
    may_have_been_dead = reading.usual <= (_LEAST_OF_14_V if probe.guess == BUS else _MOST_BAR)
    if held > reading.usual and (engine.ran_s <= _LEARNING_S or may_have_been_dead):
        reading.usual = held
    if probe.guess == BUS:
        return int(reading.usual > _MOST_OF_14_V)
    if reading.usual <= _MOST_BAR and engine.degrees != FAHRENHEIT:
        return 1
    return 0 if reading.usual <= _MOST_PSI else 2 if reading.usual <= _MOST_KPA else 3


@part
def _read(gauges: Watched, k: int, x: float, dt: float) -> bool:
    """Take one sample of one probe. Says whether either of its passages has news."""
    if not math.isfinite(x):
        return False
    probe, reading = gauges.probes[k], gauges.readings[k]
    last, reading.last = reading.last, x
    if math.isnan(last):
        reading.steady_s = 0.0
        return False
    if probe.guess != STATED:
        reading.unit = _unit_of(probe, reading, gauges.engines[probe.engine], min(x, last))
    bounds = gauges.bounds[k, reading.unit, HIGH]
    is_sliding = reading.floats and x > bounds.caution and x > _SLIDING * last
    reading.floats = is_sliding or min(x, last) > bounds.most
    if reading.floats or not bounds.least <= x <= bounds.most:
        return False
    is_smooth = abs(x - last) <= bounds.step + bounds.rate * dt
    reading.steady_s = reading.steady_s + dt if is_smooth else 0.0
    low, high = (
        (x, x) if is_smooth or not bounds.least <= last <= bounds.most else (min(x, last), max(x, last))
    )
    if reading.steady_s >= _STEADY_S and not x <= reading.highest:
        reading.highest, reading.highest_s = x, gauges.t
    if probe.engine != NOWHERE:
        engine = gauges.engines[probe.engine]
        if engine.is_at_power and not high >= reading.lowest:
            reading.lowest, reading.lowest_s = high, gauges.t
        if probe.guess == DEGREES:
            engine.is_hot_in_celsius |= low > gauges.bounds[k, 1, HIGH].caution and probe.tells != EXHAUST
        if probe.tells == HEAD:
            engine.has_hot_head |= low > bounds.mark
        elif probe.tells == EXHAUST and probe.guess == DEGREES and reading.steady_s > 0:
            engine.gas = max(engine.gas, x)
        elif probe.tells == OIL:
            engine.is_warm = low >= bounds.mark
    return _judge(gauges, k, HIGH, (x, low), dt) | _judge(gauges, k, LOW, (-x, -high), dt)


@part
def _judge(gauges: Watched, k: int, side: int, readings: tuple[float, float], dt: float) -> bool:
    """Of the `readings`, the second is for the peak: after a jump it is the milder of the last two."""
    (x, believed), probe, passage = readings, gauges.probes[k], gauges.passages[k, side]
    bounds, timers = gauges.bounds[k, gauges.readings[k].unit, side], gauges.timers[k, side]
    if passage.grade == WITHIN and x <= bounds.caution and timers[0].doubt_s == 0:
        return False
    caution, limit, can_clear = bounds.caution, bounds.limit, True
    if bounds.judged == AT_POWER and not gauges.engines[probe.engine].is_at_power:
        caution = limit = bounds.idle_limit if gauges.engines[probe.engine].is_settled else math.inf
        can_clear = False
    elif bounds.judged == WHEN_WARM and not gauges.engines[probe.engine].is_warm:
        caution, limit, can_clear = math.inf, math.inf, False
    if passage.grade == WITHIN and timers[0].doubt_s == 0:
        passage.since_s, passage.peak = -dt, believed
    passage.since_s += dt
    passage.told_s += dt
    for grade in range(IN_BAND, PAST_LIMIT + 1):
        timer, is_past = timers[grade - 1], x > (caution if grade == IN_BAND else limit)
        timer.past_s = (timer.past_s if passage.grade >= grade or timer.doubt_s else 0.0) + dt * is_past
        timer.doubt_s = timer.doubt_s + dt if is_past else max(timer.doubt_s - dt * (1 + 1e-9), 0.0)
        passage.is_untold |= is_past and passage.grade >= IN_BAND
        if passage.grade < grade and timer.doubt_s >= max(probe.hold_s, 1.5 * dt) - 1e-6:
            passage.grade, passage.news = grade, CHANGED
    if x > caution:
        passage.peak, passage.calm_s = max(passage.peak, believed), 0.0
    elif can_clear:
        passage.calm_s += dt * (1 if x <= caution - bounds.margin else _SLOW_CLEARING)
    if passage.grade == WITHIN:
        return False
    other = gauges.passages[k, 1 - side]
    if passage.news and other.grade != WITHIN:  # a channel has one alarm
        other.news = ENDED
    if passage.calm_s >= _CLEAR_S:
        passage.news = ENDED
    elif passage.is_untold and not passage.news:
        wait_s = _TELL_PEAK_S if passage.peak > passage.told_peak else _TELL_TIME_S
        passage.news = CHANGED if passage.told_s >= wait_s else NO_NEWS
    return passage.news != NO_NEWS
