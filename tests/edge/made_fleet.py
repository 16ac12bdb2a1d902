"""Made-up flights of one aircraft, whose gauges follow the power, the weather and each other."""

from datetime import datetime, timedelta

import numpy as np

from aeromon.stream.readers.detect import read_table
from tests.edge.flights.trend_scores import points_of
from tests.edge.made_flights import found, piston

OIL = "Oil Press (psi)"


def engine_table(day, oil=1.0, heads=0, volts=14.1, air_c=15, oil_f=185, rpm=2500, **gaps):
    """`oil` scales its pressure, and `heads` is added to every head. Day 1 is 1 May 2025."""
    table, rng = piston(day, rpm=rpm, **gaps), np.random.default_rng(day)
    table["time"] += timedelta(days=day - 1)
    table["RPM"] += 60 * np.sin(np.arange(len(table)) / 17)
    table["Oil Temp (degF)"] = oil_f + 0.7 * (air_c - 15) + np.linspace(-25, 15, len(table))
    pressure = 30 + 0.018 * table["RPM"] - 0.3 * (table["Oil Temp (degF)"] - 185)
    table[OIL] = oil * pressure * rng.normal(1, 0.01)
    table[[f"CHT{n} (degF)" for n in range(1, 7)]] += heads + 1.8 * (air_c - 15) + rng.normal(0, 4)
    airspeed = np.where(table["RPM"] > 1900, 130.0, 8.0)
    return table.assign(**{"IAS (kt)": airspeed, "OAT (degC)": float(air_c), "Volts (V)": volts})


def flight_on(day, *alarms, without=(), work=(), **settings):
    """As a replay would give it, but with these alarms, so that it depends on no model."""
    log = read_table(engine_table(day, **settings).drop(columns=list(without)))
    started = datetime(2025, 5, 1, 10) + timedelta(days=day - 1)
    points = points_of(log)
    return found(
        *alarms, channels=log.channels, file=f"N1/{day}.csv", started=started, points=points, work=work
    )


def flights_with(setting, values, **shared):
    return [flight_on(day, **{setting: value}, **shared) for day, value in enumerate(values, 1)]
