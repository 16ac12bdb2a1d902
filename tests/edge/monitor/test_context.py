"""Channels that help to judge an engine, and are not judged themselves."""

from dataclasses import replace

import numpy as np
import pytest

from aeromon.edge.catalog import Catalog
from aeromon.edge.conditioners.protocol import AIRSPEED
from aeromon.edge.events import Alarm, Notice, Verdict
from aeromon.edge.monitor import Monitor
from aeromon.stream.block import Block
from tests.edge.monitor.test_continuity import CHANNELS, piston, rows
from tests.edge.monitor.test_monitor import only
from tests.edge.test_config import config_of


@pytest.fixture(scope="module")
def catalog():
    return Catalog((), "cpu")


def flown(count=300, context=None):
    block = piston(count)
    more = np.float32([120, 28]) + np.random.default_rng(0).normal(0, 0.05, (count, 2)).astype(np.float32)
    return replace(
        block, channels=(*CHANNELS, "IAS", "Volts"), data=np.hstack((block.data, more)), context=context
    )


def watched(monitor):
    return tuple(status.channel for status in monitor.status("rig"))


@pytest.mark.parametrize("context", [None, ("IAS", "Volts")])
def test_context_has_no_verdict_status_or_silence_and_changes_no_sensors_verdict(catalog, context):
    block, monitor = flown(context=context), Monitor(catalog)
    block.data[150:, -2:] = np.nan
    events = monitor.feed(block)
    assert only(Verdict, events) == only(Verdict, Monitor(catalog).feed(piston(300))) and not only(
        Alarm, events
    )
    assert watched(monitor) == tuple(alarm.channel for alarm in monitor.silence("rig")) == CHANNELS


def test_the_senders_word_and_the_configs_role_come_before_a_name(catalog, tmp_path):
    config = config_of("[channels]\nVolts = {role = 'monitored'}\nOilT = {role = 'context'}", tmp_path)
    told, configured = Monitor(catalog), Monitor(Catalog((), "cpu", config))
    told.feed(flown(context=("Volts",))), configured.feed(flown())
    assert (watched(told), watched(configured)) == ((*CHANNELS, "IAS"), (*CHANNELS[:-1], "Volts"))
    restarted = Monitor(catalog, memories={"rig": configured.remember("rig")})
    assert "the config has changed which channels" in only(Notice, restarted.feed(rows(flown(), 290)))[0].text


def test_a_group_of_nothing_but_context_tells_its_airspeed_rather_than_a_ground_speed(catalog):
    def speed(name, dt, knots):
        return Block("rig", 0.0, dt, (name,), np.full((int(60 / dt), 1), knots, np.float32), context=(name,))

    monitor = Monitor(catalog)
    assert (
        monitor.feed(speed("CAS", 0.25, 110), speed("GndSpd", 2.0, 90)) == [] and monitor.status("rig") == ()
    )
    restarted = Monitor(catalog, memories={"rig": monitor.remember("rig", exactly=True)})
    assert restarted.silence("rig") == []
    assert restarted.watched["rig"].speeds.at([AIRSPEED], np.array([50.0])).item() == 110


def test_context_that_a_sender_adds_later_is_not_watched(catalog):
    monitor = Monitor(catalog)
    monitor.feed(piston(100), rows(flown(), 100))
    assert watched(monitor) == CHANNELS
