import math

import numpy as np
import pytest

from aeromon.edge.daemon.liveness import MAX_SILENT_CHANNELS, MAX_SILENT_SOURCES, Liveness
from aeromon.stream.block import Block


def message(t0, span_s, source="rig"):
    return Block(source, t0, span_s / 10, ("a",), np.zeros((10, 1), np.float32))


def silent_at(liveness, now):
    return list(liveness.newly_silent(now, lambda _: now))


@pytest.mark.parametrize(
    ("sent", "due"),
    [
        pytest.param([(t / 4, t / 4, 0.25) for t in range(5)], 1 + 4.5, id="fast"),
        pytest.param([(0, 0, 10)], 30, id="slow, first message"),
        pytest.param(
            [(t, t, 10) for t in (0, 10, 20) for _group in range(12)], 20 + 30, id="slow, in groups"
        ),
        pytest.param([(t / 1000, t, 600) for t in (0, 600, 1200)], 1.2 + 4.5, id="a flight in a burst"),
        pytest.param([(0, 0, 1), (100, 100, 1)], 100 + 4.5, id="after an outage"),
    ],
)
def test_a_source_is_silent_within_five_seconds_or_after_three_of_its_periods(sent, due):
    liveness = Liveness()
    for at, t0, span_s in sent:
        liveness.heard(message(t0, span_s), at)
    assert silent_at(liveness, due - 0.01) == []
    assert silent_at(liveness, due + 0.01) == ["rig"]
    assert silent_at(liveness, due + 100) == []
    liveness.heard(message(0, 1), due + 101)
    assert not liveness.is_silent("rig")


def test_a_source_with_unread_messages_is_overdue_but_not_silent():
    liveness = Liveness()
    liveness.heard(message(0, 1), 0)
    assert list(liveness.newly_silent(60, lambda _: -math.inf)) == []
    assert liveness.is_overdue("rig", 60)


def test_the_longest_silent_of_too_many_sources_expires():
    liveness = Liveness()
    for number in range(MAX_SILENT_SOURCES + 1):
        assert liveness.expire() is None
        liveness.heard(message(0, 1, f"rig{number}"), number)
        silent_at(liveness, math.inf)
    assert liveness.expire() == "rig0" and "rig0" not in liveness


def test_wide_silent_sources_expire_before_they_take_up_the_monitors_channels():
    liveness, names = Liveness(), tuple(map(str, range(MAX_SILENT_CHANNELS // 5)))
    for number in range(6):
        liveness.heard(Block(f"rig{number}", 0, 1, names, np.zeros((1, len(names)), np.float32)), number)
    assert len(silent_at(liveness, 60)) == 6
    assert (liveness.expire(), liveness.expire()) == ("rig0", None)


def test_a_rate_group_that_stops_while_another_goes_on_is_named_once():
    liveness, named = Liveness(), []
    for second in range(20):
        for channel in ("fast", "slow") if second < 10 else ("fast",):
            liveness.heard(Block("rig", second, 1.0, (channel,), np.zeros((1, 1), np.float32)), second)
        named += [(second, group) for group in liveness.left_behind()]
    assert named == [(14, ("rig", ("slow",)))]
