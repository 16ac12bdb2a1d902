"""An electro-hydrostatic actuator: motor, fixed-displacement pump, two chambers and an accumulator.

In SI units until the sensors, with r the command, F the outside load and Δp = p1 − p2:

    e = clip(6700 (r − g x), ±1050) − ω        u = clip(e + 10 ∫e, ±U), the integral frozen while clipped
    L i' = u − R i − K ω                       J ω' = K i − Bm ω − D Δp
    m v' = A Δp − b v − Fc tanh(v / 0.005) − k x − F, between end stops
    q1 = D ω − Cp (p1 − pa)                    q2 = D ω + Cp (p2 − pa)
    M1' = q1 − Cc Δp + c1                      M2' = Cc Δp − q2 + c2, the oil held in each chamber
    Cp = 3.3 hp³ / 12μ    Cc = 3.14 hc³ / 12μ  cj = G max(pa − pj − 30 kPa, 0)
    zj = 1 − (V0 ± A x) / Mj                   pj = β/2 (zj + √(zj² + 4 α 1e5 / β))
    pa = pa0 Vg / (Vg + M1 + M2 − their sum at the start)

D and R are inferred from the actuator paper. L, K, J and Bm are published values that we have at second hand,
and we chose the rest. The flow is read at the port with the higher pressure.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .compiled import compiled
from .signals import DT, RATE_HZ, Sensor, log_uniform, spread, turbulence

NOISE = 0.005  # of full scale
CHANNELS = tuple(
    Sensor(name, unit, -full_scale, full_scale, NOISE * full_scale)
    for name, unit, full_scale in (
        ("displacement", "m", 0.25),
        ("velocity", "m/s", 1.0),
        ("pressure_difference", "MPa", 10.0),
        ("accumulator_pressure", "MPa", 1.0),
        ("pump_flow", "L/min", 90.0),
        ("motor_speed", "rpm", 11_000.0),
        ("motor_current", "A", 100.0),
        ("motor_voltage", "V", 270.0),
    )
)
_FROM_SI = np.array([1, 1, 1e-6, 1e-6, 60_000, 30 / math.pi, 1, 1])
PAPER_CHANNELS = 6  # the first; the paper has no current or voltage

_CHECK_VALVE = 2e-9
_SUBSTEPS = 200  # 50 µs; the oil spring is unstable at 500 µs


class Actuator(NamedTuple):
    """What differs between designs, units, days and faults. The defaults are the nominal healthy unit."""

    viscosity: float = 0.04
    resistance: float = 2.6
    precharge: float = 0.6e6
    mass: float = 50.0
    supply: float = 270.0
    inertia: float = 1.3e-3
    friction: float = 600.0
    motor_constant: float = 0.23
    pump_displacement: float = 8.4e-6 / (2 * math.pi)
    pump_gap: float = 0.04e-3
    piston_gap: float = 0.04e-3
    air: float = 0.001
    stiffness: float = 20e3
    sensor_gain: float = 1.0
    area: float = 1.5e-3
    stroke: float = 0.27  # to either end stop
    load: float = 1500.0  # the largest steady one
    piston_drag: float = 1000.0
    chamber_volume: float = 0.5e-3
    gas_volume: float = 0.1e-3
    bulk_modulus: float = 1.4e9
    inductance: float = 1.7e-3
    motor_drag: float = 2e-3


NOMINAL = Actuator()


@dataclass(frozen=True)
class Bench:
    """Which design of actuator is run, and how it is recorded: with `six`, on the paper's channels only."""

    hardware: Actuator = NOMINAL
    six: bool = False
    rate_hz: float = RATE_HZ


USUAL_BENCH = Bench()

_SPREADS = {
    "resistance": 0.1,
    "precharge": 0.1,
    "mass": 0.1,
    "supply": 0.05,
    "inertia": 0.05,
    "friction": 0.05,
    "motor_constant": 0.03,
    "pump_displacement": 0.01,
    "pump_gap": 0.2,
    "piston_gap": 0.2,
    "air": 0.5,
}

# Each fault moves one parameter, linearly between these values at severities 0 and 1.
# Friction's are factors on the unit's own, and the winding's are in proportion to the design's.
FAULTS = {
    "pump_leak": ("pump_gap", 0.1e-3, 0.4e-3),
    "air": ("air", 0.02, 0.05),
    "cylinder_leak": ("piston_gap", 0.1e-3, 0.4e-3),
    "friction": ("friction", 1.1, 1.4),
    "sensor_gain": ("sensor_gain", 0.9, 0.6),
    "winding": ("resistance", 3.6, 6.6),
}


def other_hardware(number: int) -> Actuator:
    """A design of another size, motor and oil, whose parts suit each other only roughly. 0 is the nominal."""
    if not number:
        return NOMINAL
    rng = np.random.default_rng(number)

    def about(factor: float) -> float:
        return log_uniform(rng, 1 / factor, factor)

    force, stroke, constant = log_uniform(rng, 0.6, 2), about(1.6), about(1.4)
    area = force * about(1.33)
    volume, pump = area * stroke * log_uniform(rng, 0.9, 1.4), area * stroke * about(1.35)
    torque = pump * force / area
    resistance = constant**2 / torque * about(1.6)
    factors = {
        "area": area, "stroke": stroke, "load": force, "stiffness": force / stroke,
        "mass": force * about(1.6), "friction": force * about(1.33), "piston_drag": force / stroke * about(2),
        "chamber_volume": volume, "gas_volume": volume * about(1.4), "pump_displacement": pump,
        "precharge": about(1.5), "viscosity": about(2.5), "bulk_modulus": about(1.2),
        "motor_constant": constant, "supply": constant * log_uniform(rng, 0.9, 1.3), "resistance": resistance,
        "inductance": resistance, "inertia": torque * about(1.6), "motor_drag": torque * about(2),
    }  # fmt: skip
    return scaled(**factors)


def scaled(**factors: float) -> Actuator:
    """The nominal design with these of its constants multiplied: `scaled(area=1.1)`."""
    return NOMINAL._replace(**{name: getattr(NOMINAL, name) * factor for name, factor in factors.items()})


def full_scales(hardware: Actuator) -> NDArray[np.float64]:
    """Of its sensors, which are chosen to suit it."""
    own = Actuator(*np.divide(hardware, NOMINAL))
    shares = (
        own.stroke, own.pump_displacement / own.area, own.load / own.area, own.precharge,
        own.pump_displacement, 1, own.supply / own.resistance, own.supply,
    )  # fmt: skip
    return np.array([channel.high for channel in CHANNELS]) * shares


def draw_unit(rng: np.random.Generator, hardware: Actuator = NOMINAL) -> Actuator:
    return hardware._replace(
        viscosity=hardware.viscosity * 2 ** rng.uniform(-1, 1),
        stiffness=hardware.stiffness / NOMINAL.stiffness * rng.uniform(5e3, 30e3),
        **{name: getattr(hardware, name) * spread(rng, share) for name, share in _SPREADS.items()},
    )


def with_fault(unit: Actuator, fault: str, severity: float, hardware: Actuator = NOMINAL) -> Actuator:
    parameter, mildest, worst = FAULTS[fault]
    factor = {"friction": unit.friction, "winding": hardware.resistance / NOMINAL.resistance}.get(fault, 1)
    return unit._replace(**{parameter: factor * (mildest + severity * (worst - mildest))})


def draw_commands(rng: np.random.Generator, rows: int) -> NDArray[np.float64]:
    """Spells of about 10 s, each of steps, ramps, a sine or a hold, within ± 0.15 m."""
    spells, position, total = [], 0.0, 0
    while total < rows:
        t = np.arange(round(rng.uniform(8, 12) / DT)) * DT
        kind = rng.choice(("steps", "ramps", "sine", "hold"), p=(0.3, 0.3, 0.3, 0.1))
        knots = np.concatenate(([0], np.cumsum(rng.uniform(1, 4, 12))))
        targets = rng.uniform(-0.15, 0.15, len(knots))
        if kind == "steps":
            spell = targets[np.searchsorted(knots, t, side="right") - 1]
        elif kind == "ramps":
            spell = np.interp(t, knots, [position, *targets[1:]])
        elif kind == "sine":
            amplitude, hertz = rng.uniform(0.02, 0.15), rng.uniform(0.1, 0.6)
            centre = np.clip(position, amplitude - 0.15, 0.15 - amplitude)
            phase = np.arcsin(np.clip((position - centre) / amplitude, -1, 1))
            spell = centre + amplitude * np.sin(2 * np.pi * hertz * t + phase)
        else:
            spell = np.full(len(t), position)
        spells.append(spell)
        position, total = spell[-1], total + len(t)
    return np.concatenate(spells)[:rows]


def run(
    seed: np.random.SeedSequence,
    rows: int,
    faults: Sequence[tuple[str, int, float]] = (),
    commands: NDArray[np.float64] | None = None,
    hardware: Actuator = NOMINAL,
    rate_hz: float = RATE_HZ,
) -> NDArray[np.float64]:
    """The sensors' readings, as `respond` times them. A fault is its name, first row and severity."""
    unit_rng, command_rng, gust_rng, noise_rng = map(np.random.default_rng, seed.spawn(4))
    unit = draw_unit(unit_rng, hardware)
    if commands is None:
        commands = hardware.stroke / NOMINAL.stroke * draw_commands(command_rng, rows)
    # Gusts are a tenth of the largest steady load, and last about 2 s.
    steady = unit_rng.uniform(-hardware.load, hardware.load)
    load = steady + hardware.load / 10 * turbulence(gust_rng, rows, 2 / DT)
    changes = [(0, unit)]
    for fault, row, severity in sorted(faults, key=lambda fault: fault[1]):
        changes.append((row, with_fault(changes[-1][1], fault, severity, hardware)))
    truth = respond(changes, commands, load, rate_hz)
    gain = 1 + unit_rng.uniform(-0.005, 0.005, len(CHANNELS))
    offset = unit_rng.uniform(-0.001, 0.001, len(CHANNELS))
    return truth * gain + full_scales(hardware) * (offset + NOISE * noise_rng.standard_normal(truth.shape))


def respond(
    changes: Sequence[tuple[int, Actuator]],
    commands: NDArray[np.float64],
    load: NDArray[np.float64],
    rate_hz: float = RATE_HZ,
) -> NDArray[np.float64]:
    """What perfect sensors would read at `rate_hz`, as the unit changes at the given rows (the first at 0).

    Those rows, the commands and the load are the controller's, at 100 Hz whatever the sensors' rate.
    """
    readings = int(len(commands) * rate_hz / RATE_HZ + 1e-6)
    steps = np.round(np.arange(1, readings + 1) * (_SUBSTEPS * RATE_HZ / rate_hz)).astype(np.int64)
    out = np.empty((readings, len(CHANNELS)))
    state = np.zeros(8)
    state[5:] = changes[0][1].precharge
    stops = [row for row, _ in changes[1:]] + [len(commands)]
    for (start, unit), stop in zip(changes, stops, strict=True):
        own = slice(*np.searchsorted(steps, (start * _SUBSTEPS, stop * _SUBSTEPS), "right"))
        _integrate(
            unit, state, commands[start:stop], load[start:stop], steps[own] - start * _SUBSTEPS, out[own]
        )
    return out * _FROM_SI


@compiled(fastmath={"reassoc", "contract"}, error_model="numpy")
def _integrate(
    unit: Actuator,
    state: NDArray[np.float64],
    commands: NDArray[np.float64],
    load: NDArray[np.float64],
    steps: NDArray[np.int64],
    out: NDArray[np.float64],
) -> None:
    """Semi-implicit Euler. The state holds pressures rather than oil, so air arrives without a jolt.

    Each row of `out` is read after so many `steps`.
    """
    x, v, speed, current, integral, p1, p2, pa = state
    h, area, volume, bulk = DT / _SUBSTEPS, unit.area, unit.chamber_volume, unit.bulk_modulus
    gain = 6700 * NOMINAL.stroke / unit.stroke
    pump_leak = 3.3 * unit.pump_gap**3 / (12 * unit.viscosity)
    piston_leak = 3.14 * unit.piston_gap**3 / (12 * unit.viscosity)
    gas = unit.air * 1e5
    softening = 4 * gas / bulk
    oil1 = (volume + area * x) / (1 - p1 / bulk + gas / p1)
    oil2 = (volume - area * x) / (1 - p2 / bulk + gas / p2)
    charge = unit.precharge * unit.gas_volume
    gas_without_oil = charge / pa - oil1 - oil2
    taken = 0
    for row in range(len(commands)):
        for step in range(row * _SUBSTEPS + 1, (row + 1) * _SUBSTEPS + 1):
            error = min(max(gain * (commands[row] - unit.sensor_gain * x), -1050.0), 1050.0) - speed
            wanted = error + 10 * integral
            voltage = min(max(wanted, -unit.supply), unit.supply)
            if voltage == wanted:
                integral += h * error
            dp = p1 - p2
            surplus = voltage - unit.resistance * current - unit.motor_constant * speed
            current += h / unit.inductance * surplus
            torque = unit.motor_constant * current - unit.motor_drag * speed - unit.pump_displacement * dp
            speed += h / unit.inertia * torque
            slip = v / 0.005
            # Beyond 10, tanh is ±1 to nine places, and costs more than the rest of the step.
            grip = math.tanh(slip) if abs(slip) < 10 else math.copysign(1.0, slip)
            force = area * dp - unit.piston_drag * v - unit.friction * grip - unit.stiffness * x - load[row]
            if abs(x) > unit.stroke:
                force -= 1e7 * (x - math.copysign(unit.stroke, x)) + 2e4 * v
            v += h / unit.mass * force
            x += h * v
            q1 = unit.pump_displacement * speed - pump_leak * (p1 - pa)
            q2 = unit.pump_displacement * speed + pump_leak * (p2 - pa)
            oil1 += h * (q1 - piston_leak * dp + _CHECK_VALVE * max(pa - p1 - 30e3, 0.0))
            oil2 += h * (piston_leak * dp - q2 + _CHECK_VALVE * max(pa - p2 - 30e3, 0.0))
            z1 = 1 - (volume + area * x) / oil1
            z2 = 1 - (volume - area * x) / oil2
            p1 = bulk / 2 * (z1 + math.sqrt(z1 * z1 + softening))
            p2 = bulk / 2 * (z2 + math.sqrt(z2 * z2 + softening))
            pa = charge / (gas_without_oil + oil1 + oil2)
            if taken < len(steps) and step == steps[taken]:
                flow = q1 if p1 >= p2 else q2
                for c, value in enumerate(
                    (unit.sensor_gain * x, v, p1 - p2, pa, flow, speed, current, voltage)
                ):
                    out[taken, c] = value
                taken += 1
    for index, value in enumerate((x, v, speed, current, integral, p1, p2, pa)):
        state[index] = value
