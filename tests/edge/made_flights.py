"""Made-up flights of a six-cylinder engine, and findings that depend on no model."""

from itertools import count

import numpy as np
import pandas as pd

from aeromon.edge.events import ChannelStatus
from aeromon.edge.flights.flight import LoggedAlarm
from aeromon.edge.flights.story import story_of
from aeromon.edge.replay import DiagnosedFlight

PISTON = ("RPM", "Oil Press", "Oil Temp", *(f"{kind}{n}" for kind in ("EGT", "CHT") for n in range(1, 7)))
_IDS = count(1000)


def piston(seed=0, seconds=400, day=1, rpm=2500, **gaps):
    """A row a second: taxiing for the first and last fifth. `gaps` are added to channels at power only."""
    rng = np.random.default_rng(seed)
    power = np.interp(np.arange(seconds) / seconds, [0.15, 0.25, 0.8, 0.9], [0, 1, 1, 0])
    power += 0.02 * np.sin(np.arange(seconds) / 40)
    columns = {"RPM": 1000 + (rpm - 1000) * power, "Oil Press (psi)": 45 + 25 * power}
    for n in range(1, 7):
        columns[f"EGT{n} (degF)"] = 1050 + (290 + 6 * n + rng.normal(0, 3) + gaps.get(f"EGT{n}", 0)) * power
    for n in range(1, 7):
        columns[f"CHT{n} (degF)"] = 270 + (80 + 3 * n + rng.normal(0, 1) + gaps.get(f"CHT{n}", 0)) * power
    table = pd.DataFrame(columns)
    table = (table * rng.normal(1, 0.002, table.shape)).round(1)
    table.insert(0, "time", pd.date_range(f"2025-05-{day:02} 10:00", periods=seconds, freq="s"))
    return table


def without_oil_pressure(table, start=200, rows=40):
    """`no_data` is a rule, so this raises one alarm whatever the model has learned."""
    table.loc[start : start + rows - 1, "Oil Press (psi)"] = np.nan
    return table


def overheated(table):
    """CHT2 climbs to 560 °F at power and stays there, which passes its limit whatever the models say."""
    table.loc[120:, "CHT2 (degF)"] = np.interp(table.index[120:], [120, 300], [356, 560])
    return table


def alarm(channel, fault, onset_s=100, raised_s=None, cleared_s=None, id=None, **more):
    id = id or next(_IDS)
    return LoggedAlarm(id, "log", channel, fault, onset_s, raised_s or onset_s + 10, cleared_s, 0.9, **more)


def found(*alarms, channels=PISTON, file="a.csv", **more):
    statuses = tuple(ChannelStatus(name, "generic", "normal", 1, None) for name in channels)
    return DiagnosedFlight(file, "csv", 9000, "cpu", statuses, alarms, **more)


def actions(flight):
    """Each thing to do, the most urgent first, and the channels that call for it."""
    story = story_of(flight)
    return {finding.advice: list(finding.channels) for finding in (*story.findings, *story.near_limits)}
