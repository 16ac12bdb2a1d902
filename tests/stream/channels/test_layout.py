"""Which channels are alike, by name and by behaviour, and when a sensor may not be blamed."""

from dataclasses import replace

import numpy as np
import pytest

from aeromon.edge.conditioners.aircraft.conditioner import AircraftConditioner
from aeromon.edge.conditioners.protocol import Finding, Standing
from aeromon.edge.monitor.rules import fairly_named
from aeromon.edge.monitor.speeds import LAG_S, Speeds
from aeromon.offline.recipes.generic import recipe
from aeromon.stream.block import Block
from aeromon.stream.channels.layout import layout_of
from aeromon.stream.channels.quantities import Quantity

MANIFEST = replace(recipe(0, ()).manifest, rate_hz=1.0)


@pytest.mark.parametrize(
    ("channels", "engines", "family"),
    [
        (("E1", "E2", "C1", "C2", "OILT", "RPM"), (1,) * 6, (0, 0, 1, 1, -1, -1)),
        (("E1 EGT1", "E1 EGT2", "E2 EGT1", "E2 EGT2"), (1, 1, 2, 2), (0, 0, 1, 1)),
        (("N1_1", "N1_2", "EGT_1", "EGT_2"), (1, 2, 1, 2), (0, 0, 1, 1)),
        (("Eng1 N1-LA", "Eng2 N1-RA"), (1, 2), (0, 0)),
        (("Port Trq", "Stbd Trq"), (1, 2), (0, 0)),
        (("Left Oil Press", "Right Oil Press"), (1, 2), (0, 0)),
    ],
)
def test_an_index_counts_cylinders_or_engines_as_the_names_around_it_suggest(channels, engines, family):
    layout = layout_of(channels)
    assert (layout.engines, layout.family) == (engines, family)


def test_two_turbine_probes_beside_six_cylinders_belong_to_no_cylinder():
    layout = layout_of([*(f"{kind}{n}" for kind in ("EGT", "CHT") for n in range(1, 7)), "TIT1", "TIT2"])
    assert layout.tied_to(0)[0] == [0, 6] and layout.tied_to(12)[0] == [12]


def flown(channels, samples):
    conditioner = AircraftConditioner(MANIFEST, {}, channels)
    return conditioner, conditioner.process(samples).expected


def findings(channels, samples):
    conditioner = AircraftConditioner(MANIFEST, {}, channels)
    return conditioner.process(samples).findings, conditioner.statistics.channels["quantum"]


def moving(rows, *periods):
    t = np.arange(rows)[:, None]
    return (
        500
        + 100 * np.sin(t / np.array(periods))
        + np.random.default_rng(0).normal(0, 0.3, (rows, len(periods)))
    )


def test_channels_that_read_alike_are_siblings_whatever_their_names():
    alpha, beta, gamma, delta = flown(("alpha", "beta", "gamma", "delta"), moving(640, 50, 50, 17, 50))[
        0
    ].family
    assert alpha == beta == delta >= 0 and gamma == -1


def test_namesakes_that_read_nothing_alike_are_not_siblings():
    samples = moving(640, 50, 31, 17) * (1, 0.01, 40)
    assert flown(("ch1", "ch2", "ch3"), samples)[0].family == (-1, -1, -1)


def test_a_lone_channel_is_expected_where_the_rest_of_its_engine_implies():
    samples = moving(1920, 40, 40, 40) * (4, 0.05, 0.02)
    healthy = samples[:, 2].copy()
    samples[1800:, 2] += 1.2
    expected = flown(("RPM", "MAP", "Fuel Flow"), samples)[1]
    assert np.abs(expected[1850:, 2] - healthy[1850:]).max() < 0.3


def test_what_is_said_of_a_sample_does_not_depend_on_later_ones():
    channels, samples = ("EGT1", "EGT2", "RPM", "x"), moving(1280, 50, 50, 23, 9)
    other = samples.copy()
    other[701:] *= 3
    np.testing.assert_array_equal(flown(channels, samples)[1][:701], flown(channels, other)[1][:701])


@pytest.mark.parametrize(
    ("rows", "value", "finding"), [(1, -390, "spike"), (9, -390, "short"), (9, 9e4, "open")]
)
def test_a_temperature_that_no_engine_could_have_is_a_finding_and_is_not_learned(rows, value, finding):
    samples = np.full((64, 2), 80, np.float32)
    samples[20 : 20 + rows] = value
    found, least_steps = findings(("Oil Temp", "other"), samples)
    assert {Finding(k).name.lower() for k in found[:, 0] if k >= 0} == {finding} and (found[:, 1] < 0).all()
    assert least_steps[:2].tolist() == [0, abs(value - 80)]


@pytest.mark.parametrize(
    ("fault", "quantity", "tail", "named"),
    [
        ("drift", Quantity.OIL_PRESSURE, np.linspace(70, 40, 40), "abnormal"),
        ("bias", Quantity.OIL_PRESSURE, [45] * 40, "abnormal"),
        ("short", Quantity.OIL_PRESSURE, [50, 30, 12, *[0] * 37], "abnormal"),
        ("short", Quantity.OIL_PRESSURE, [0] * 40, "short"),
        ("drift", Quantity.OIL_PRESSURE, np.linspace(70, 100, 40), "drift"),
        ("drift", Quantity.OIL_TEMPERATURE, np.linspace(70, 100, 40), "abnormal"),
        ("drift", Quantity.OIL_TEMPERATURE, np.linspace(70, 40, 40), "drift"),
        ("open", Quantity.OIL_TEMPERATURE, np.linspace(70, 120, 40), "abnormal"),
        ("open", Quantity.OIL_TEMPERATURE, [90] * 40, "open"),
        ("open", Quantity.OIL_TEMPERATURE, [90, 90.5] * 20, "bias"),
        ("open", Quantity.OIL_TEMPERATURE, [400, 401] * 20, "open"),
        ("drift", Quantity.UNKNOWN, np.linspace(70, 40, 40), "abnormal"),
    ],
)
def test_a_lone_sensor_is_not_blamed_for_what_a_failing_engine_would_read(fault, quantity, tail, named):
    readings = np.concatenate((np.full(88, 70.0), tail))
    assert fairly_named(fault, quantity, False, (readings, np.full(128, 70.0)), 1.0) == named


@pytest.mark.parametrize(
    ("bump", "found"), [([230, 280, 240, 210], True), ([200, 210, 200], False), ([260] * 40, False)]
)
def test_oil_that_heats_and_cools_again_in_seconds_is_a_spike(bump, found):
    samples = np.full((128, 2), 190, np.float32)
    samples[40 : 40 + len(bump)] = np.array(bump)[:, None]
    assert (findings(("Oil Temp", "EGT"), samples)[0] >= 0).any(axis=0).tolist() == [found, False]


@pytest.mark.parametrize(
    ("share", "excused"), [(0.5, [True, True, True, False]), (1.0, [True, False, True, False])]
)
def test_a_stopped_engine_excuses_its_own_gauges_and_its_twins_only_while_they_taxi(share, excused):
    samples = np.tile((95.0, 95, 600, 600, 80, 80), (320, 1))
    samples[200:, :2] = 0, 95 * share
    conditioner = AircraftConditioner(MANIFEST, {}, ("N2_1", "N2_2", "EGT_1", "EGT_2", "OIP_1", "OIP_2"))
    samples += np.random.default_rng(0).normal(0, 0.1, samples.shape)
    standings = conditioner.process(samples.astype(np.float32)).standings
    assert (standings[-1, 2:] & Standing.STOPPED > 0).tolist() == excused


def test_another_rate_group_is_told_each_engines_speed_a_little_late_and_never_a_stale_one():
    speeds = Speeds()
    speeds.post(Block("jet", 0, 0.25, ("N2_1", "N2_2"), np.arange(80, dtype=np.float32).reshape(40, 2)))
    told = speeds.at((2, 3), np.array([0, 5 + LAG_S, 60]))
    np.testing.assert_array_equal(told, [[np.nan] * 2, [41, np.nan], [np.nan] * 2])
