import io

import numpy as np
import pytest
from scipy.io import savemat

from aeromon.stream.channels.layout import cylinder_of
from aeromon.stream.channels.naming import key_of, plain_name, unit_of
from aeromon.stream.channels.quantities import Quantity, is_engine_sensor, quantity_of
from tests.stream.logs import clock, read

# Each recorder's own spellings.
SENSORS = ["E1 EGT6", "Oil Press", "E2 FFlow", "C4", "LOILT", "Eng1 Thrust Net-LA", "N1 L", "OIP_3"]
OTHERS = ["APU EGT", "Eng1 N1 Cmd", "Flap Torque", "Wheel RPM", "Eng1 Start Lever", "N1C", "OIPL", "LNG"]
NAMES = [*SENSORS, *OTHERS]


def table(*head, stamp):
    return [*head, *([*stamp(i), *[i] * len(NAMES)] for i in range(9))]


def mat():
    savemat(content := io.BytesIO(), {name: {"data": np.arange(9.0), "Rate": 1} for name in NAMES})
    return content.getvalue()


LOGS = {
    "g1000": table(["Lcl Date", "Lcl Time", *NAMES], stamp=lambda i: ("2022-04-07", clock(i))),
    "avidyne": table(["Avidyne Engine Data Log"], ["TIME", *NAMES], stamp=lambda i: [clock(6 * i)]),
    "ntsb": table(["National Transportation Safety Board"], ["Time", *NAMES], stamp=lambda i: [i]),
    "dashlink": mat(),
}


@pytest.mark.parametrize("kind", LOGS)
def test_every_recorder_knows_the_same_engine_sensors(kind, tmp_path):
    log = read(tmp_path, LOGS[kind])
    assert (log.format, sorted(log.monitored)) == (kind, sorted(SENSORS))


@pytest.mark.parametrize("name", ["CDT", "CarbT", "Fuel Temp", "LEGT1", "e1", "t45", "Eng1 Pressure Ratio"])
def test_a_sensor_that_the_models_were_trained_to_see_without_a_quantity_still_has_none(name):
    assert is_engine_sensor(name) and quantity_of(name) == Quantity.UNKNOWN


def test_a_heading_may_have_wide_brackets_but_a_bundles_name_for_it_stays_as_it_was():
    assert (unit_of("xyz[0]"), unit_of("speed [1/min]")) == ("", "1/min")
    assert (unit_of("油温（℃）"), key_of("Time（s）"), plain_name("Time（s）")) == ("℃", "time", "time_s")


@pytest.mark.parametrize(
    ("channel", "others", "cylinder"),
    [
        ("EGT2", ["EGT1", "CHT1", "CHT2"], 2),
        ("EGT2 Eng 1", ["EGT1 Eng 1", "MAP Eng 1"], 2),
        ("EGT2", ["EGT1", "N1"], None),
        ("TIT2", ["TIT1", "MAP"], None),
    ],
)
def test_only_a_piston_engines_own_probes_are_on_cylinders(channel, others, cylinder):
    assert cylinder_of(channel, [channel, *others]) == cylinder
