"""A reduced two-spool turbofan and its nine sensors. docs/simulators.md describes the model."""

import math

import numpy as np
from numpy.typing import NDArray

from .compiled import compiled
from .signals import DT, Sensor, lag, turbulence

# Name, unit, range, noise as a share of the range, and the sensor's natural frequency in rad/s.
_SENSORS = (
    ("pla", "deg", 0.0, 100.0, 0.001, 30.0),
    ("t2", "K", 180.0, 360.0, 0.001, 9.0),
    ("n1", "%", 0.0, 120.0, 0.0005, 40.0),
    ("n2", "%", 0.0, 120.0, 0.0005, 40.0),
    ("p3", "kPa", 0.0, 4000.0, 0.001, 25.0),
    ("p5", "kPa", 0.0, 250.0, 0.0015, 25.0),
    ("t25", "K", 180.0, 500.0, 0.0015, 9.0),
    ("t45", "K", 300.0, 1500.0, 0.002, 4.0),
    ("t5", "K", 250.0, 1200.0, 0.002, 4.0),
)
CHANNELS = tuple(
    Sensor(name, unit, low, high, share * (high - low)) for name, unit, low, high, share, _ in _SENSORS
)
_DAMPING = 0.8
_IDLE_DEG, _FULL_DEG = 10.0, 90.0


def draw_throttle(rng: np.random.Generator, rows: int) -> NDArray[np.float64]:
    """The lever, from 0 to 1: moves of 5 to 80% over 0.3 to 8 s, and pauses as long on average."""
    position = rng.uniform(0, 1)
    times, positions = [0.0], [position]
    while times[-1] < rows * DT:
        times.append(times[-1] + rng.exponential(4.15))
        times.append(times[-1] + rng.uniform(0.3, 8))
        size = rng.uniform(0.05, min(0.8, max(position, 1 - position)))
        target = rng.choice([p for p in (position - size, position + size) if 0 <= p <= 1])
        positions += [position, target]
        position = target
    return np.interp(np.arange(rows) * DT, times, positions)


def draw_inlet(rng: np.random.Generator, rows: int) -> tuple[NDArray[np.float64], ...]:
    """Total temperature (K), total pressure (kPa) and Mach number, on the ground or aloft."""
    flight_rng, temperature_rng, pressure_rng = rng.spawn(3)
    t = np.arange(rows) * DT
    if flight_rng.random() < 0.4:
        altitude, mach = np.full(rows, flight_rng.uniform(0, 1500)), np.zeros(rows)
    else:
        # Slow swings about a cruise: climbs and descents of up to 10 m/s.
        centre, swing = flight_rng.uniform(2000, 10_000), flight_rng.uniform(0, 1000)
        altitude = centre + swing * np.sin(t / 100 + flight_rng.uniform(0, 2 * np.pi))
        cruise = 0.3 + 0.35 * centre / 10_000 + flight_rng.uniform(0, 0.15)
        mach = cruise + 0.03 * np.sin(t / 70 + flight_rng.uniform(0, 2 * np.pi))
    standard = 288.15 - 0.0065 * altitude
    ram = 1 + 0.2 * mach**2
    temperature = (standard + flight_rng.uniform(-15, 15)) * ram
    pressure = 101.325 * (standard / 288.15) ** 5.256 * ram**3.5
    temperature *= 1 + 0.0005 * turbulence(temperature_rng, rows, 1 / DT)
    pressure *= 1 + 0.001 * turbulence(pressure_rng, rows, 0.5 / DT)
    return temperature, pressure, mach


def run(
    seed: np.random.SeedSequence, rows: int, throttle: NDArray[np.float64] | None = None
) -> NDArray[np.float64]:
    """Healthy readings, rows × CHANNELS, from an engine that starts settled."""
    unit_rng, throttle_rng, inlet_rng, noise_rng = map(np.random.default_rng, seed.spawn(4))
    if throttle is None:
        throttle = draw_throttle(throttle_rng, rows)
    t2, p2, mach = draw_inlet(inlet_rng, rows)
    # Engine-to-engine spread: ± 0.5% in each component, ± 10% in the spools' inertia.
    fan, booster, compressor, burner, turbine, nozzle = 1 + unit_rng.uniform(-0.005, 0.005, 6)
    theta, delta = t2 / 288.15, p2 / 101.325
    # Thin air turns the same rotors with less torque.
    agility = (delta / np.sqrt(theta)) ** 0.5 * unit_rng.uniform(0.9, 1.1)
    n1, n2, acceleration = _spools(throttle, agility, fan)
    overfuel = lag(acceleration, DT / 0.15)
    low_ratio = 1 + 1.3 * n1**2
    gas = t2 * burner * (2.3 + 11.5 * (n2 - 0.62) ** 2 + 0.2 * (n2 - 0.62)) * (1 + 0.7 * overfuel)
    t45 = gas - 0.06 * (gas - lag(gas, DT / 12))  # the metal soaks up heat for some 12 s
    truth = (
        _IDLE_DEG + (_FULL_DEG - _IDLE_DEG) * throttle,
        t2,
        100 * n1 * np.sqrt(theta),
        100 * n2 * np.sqrt(theta),
        p2 * low_ratio * compressor * (1 + 12 * n2**4) * (1 + 0.35 * overfuel),
        p2 * nozzle * (1.02 + 0.7 * n1**2.5 - 0.05 * mach**2 * (1 - n1)),
        t2 * (1 + (low_ratio**0.286 - 1) / (0.88 * booster)),
        t45,
        t45 * turbine * (0.93 - 0.2 * n1**1.5),
    )
    lagged = np.column_stack([_sensor_lag(x, sensor[-1]) for x, sensor in zip(truth, _SENSORS, strict=True)])
    noise = np.array([channel.noise for channel in CHANNELS])
    calibration = unit_rng.uniform(-1, 1, len(CHANNELS))
    return lagged + noise * (calibration + noise_rng.standard_normal(lagged.shape))


@compiled()
def _spools(throttle: NDArray[np.float64], agility: NDArray[np.float64], fan: float) -> NDArray[np.float64]:
    """Corrected fan and core speeds (1 at full power), and the core's acceleration per second."""
    out = np.empty((3, len(throttle)))
    n1 = n2 = 0.0
    for t in range(len(throttle)):
        demand = 0.62 + 0.38 * (1.35 * throttle[t] - 0.35 * throttle[t] ** 2)
        if t == 0:
            n2 = demand
        # The fuel schedule guards against surge, most tightly near idle, and against flame-out.
        limit = 0.05 + 0.25 * (n2 - 0.62)
        acceleration = agility[t] * min(max((demand - n2) / 0.5, -0.1), limit)
        n2 += DT * acceleration
        share = (n2 - 0.62) / 0.38
        settled = fan * (0.22 + 0.78 * (0.55 * share + 0.45 * share**2))
        n1 = settled if t == 0 else n1 + DT * agility[t] * (settled - n1) / (0.9 - 0.5 * n1)
        out[0, t], out[1, t], out[2, t] = n1, n2, acceleration
    return out


@compiled()
def _sensor_lag(values: NDArray[np.float64], frequency: float) -> NDArray[np.float64]:
    """y'' = ω² (x − y) − 2 ζ ω y', in steps short enough that ω h is at most 0.1."""
    substeps = math.ceil(frequency * DT / 0.1)
    h = DT / substeps
    out = np.empty_like(values)
    reading, rate = values[0], 0.0
    for t in range(len(values)):
        for _ in range(substeps):
            rate += h * frequency * (frequency * (values[t] - reading) - 2 * _DAMPING * rate)
            reading += h * rate
        out[t] = reading
    return out
