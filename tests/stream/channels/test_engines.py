import pytest

from aeromon.stream.channels.engines import Cylinder, Gauge, airspeed_in, engines_of, part_columns

SINGLE = ("RPM", "MAP", "FF", "OilP", "OilT", "EGT1", "EGT2", "CHT1", "CHT2", "TIT1", "Volts", "IAS")


def roles(engine, channels):
    return {gauge: [channels[c] for c in columns] for gauge, columns in engine.gauges.items()}


def test_a_piston_single_has_one_engine_with_its_cylinders():
    (engine,) = engines_of(SINGLE)
    assert (engine.name, engine.is_turbine) == ("engine", False)
    assert engine.cylinders == (Cylinder(1, 5, 7), Cylinder(2, 6, 8))
    assert engine.name_of(engine.cylinders[1]) == "cylinder 2"
    found = roles(engine, SINGLE)
    assert found[Gauge.GAS] == ["EGT1", "EGT2"] and found[Gauge.TURBINE_INLET] == ["TIT1"]
    assert found[Gauge.VOLTS] == ["Volts"] and found[Gauge.AIRSPEED] == ["IAS"]


def test_a_twins_engines_are_left_and_right_and_share_the_bus():
    channels = ("LE1", "LE2", "LC1", "LC2", "LRPM", "RE1", "RE2", "RC1", "RC2", "RRPM", "BAT")
    left, right = engines_of(channels)
    assert right.name_of(right.cylinders[0]) == "cylinder 1 of the right engine"
    assert roles(left, channels)[Gauge.SPEED] == ["LRPM"]
    assert left.gauges[Gauge.VOLTS] == right.gauges[Gauge.VOLTS] == (10,)


def test_a_turbines_numbered_exhausts_are_engines_and_its_core_gives_the_speed():
    channels = tuple(f"{name}_{n}" for name in ("N1", "N2", "EGT", "FF", "PLA") for n in (1, 2, 3, 4))
    engines = engines_of(channels)
    assert [(e.name, e.is_turbine, e.cylinders) for e in engines] == [
        (f"engine {n}", True, ()) for n in (1, 2, 3, 4)
    ]
    found = roles(engines[2], channels)
    assert (found[Gauge.SPEED], found[Gauge.FAN], found[Gauge.LEVER]) == (["N2_3"], ["N1_3"], ["PLA_3"])
    assert not part_columns("cylinder", channels) and part_columns("powerplant", channels)


@pytest.mark.parametrize(
    "channels", [("rpm", "torque", "current"), ("RPM", "Oil Press", "Oil Temp"), ("a", "b")]
)
def test_a_rig_is_no_engine(channels):
    assert engines_of(channels) == () == part_columns("powerplant", channels)


def test_exhausts_that_may_be_cylinders_or_turbines_are_not_judged_as_an_engine():
    assert not part_columns("powerplant", ("EGT1", "EGT2", "EGT3", "EGT4"))
    assert part_columns("powerplant", ("EGT1", "EGT2", "EGT3", "EGT4", "RPM"))


def test_a_speed_and_oil_beside_an_airspeed_are_an_engine():
    assert len(engines_of(("RPM", "Oil Press", "Oil Temp", "IAS"))) == 1


def test_a_gearbox_and_a_warning_light_are_not_the_engines_oil():
    channels = ("Gearbox Oil Temperature", "Engine Oil Temperature", "Low Oil Press", "Fuel Flow")
    assert roles(engines_of(channels)[0], channels) == {
        Gauge.OIL_TEMPERATURE: ["Engine Oil Temperature"],
        Gauge.FUEL_FLOW: ["Fuel Flow"],
    }


def test_ground_speed_stands_in_only_where_there_is_no_airspeed():
    assert airspeed_in(("GndSpd", "RPM", "IAS")) == 2
    assert airspeed_in(("RPM", "GndSpd")) == 1
    assert airspeed_in(("RPM",)) is None
