"""The lanes that `generic` gained after release 0.2.0."""

from dataclasses import replace

import numpy as np
import pytest

from aeromon.edge.conditioners.aircraft.row import FIRST_LANES, Lanes
from aeromon.edge.conditioners.choose import make_conditioner
from aeromon.edge.conditioners.memory import capture, restore
from aeromon.offline.recipes.generic import recipe

CHANNELS = ("RPM", "Fuel Flow", "EGT1", "EGT2", "EGT3", "EGT4")
MANIFEST = recipe(0, []).manifest


def cruise(change=(0, 0, 0, 0, 0, 0)):
    """With `change` eased in from row 600."""
    noise = np.random.default_rng(0).normal(0, (3, 0.03, 2, 2, 2, 2), (1000, 6))
    eased = -np.expm1(-np.maximum(np.arange(1000) - 600, 0) / 6)[:, None]
    return ((2400, 9, 1300, 1320, 1340, 1310) + noise + eased * change).round(1).astype(np.float32)


def lanes(samples, manifest=MANIFEST):
    """Rows × lanes × channels."""
    made = make_conditioner(manifest, {}, CHANNELS).process(samples).lanes
    return made.reshape(len(made), -1, len(CHANNELS))


def last(name, samples):
    return lanes(samples)[-1, Lanes.FIELDS.index(name), CHANNELS.index("EGT1")]


def test_a_gap_is_unprovoked_only_if_neither_the_setting_nor_the_other_gaps_moved():
    alone = last("unprovoked", cruise((0, 0, 120, 0, 0, 0)))
    assert alone > 1.5 and abs(last("unprovoked", cruise())) < 0.1 * alone
    assert last("unprovoked", cruise((-600, -4, 120, 0, 0, 0))) < 0.5 * alone
    assert last("unprovoked", cruise((0, 0, 120, 100, -90, -110))) < 0.5 * alone


def test_a_frozen_gauge_sits_out_what_its_siblings_travel():
    frozen = cruise((0, 0, 80, 80, 80, 80))
    assert last("sat_out", frozen) < 0.3
    frozen[500:, 2] = frozen[500, 2]
    assert last("sat_out", frozen) > 1.5 > 5 * last("usually_sat_out", frozen)


def test_the_released_lanes_come_first_and_are_as_a_released_network_gets_them():
    released = replace(MANIFEST, encoder=replace(MANIFEST.encoder, lanes=FIRST_LANES))
    samples = cruise((0, 0, 120, 0, 0, 0))
    assert FIRST_LANES == 46 and np.array_equal(lanes(samples)[:, :46], lanes(samples, released))


def test_a_memory_saved_without_the_later_lanes_opens_but_one_that_lacks_another_part_does_not():
    earlier, later = (make_conditioner(MANIFEST, {}, CHANNELS) for _ in range(2))
    earlier.process(cruise())
    saved = capture(earlier)
    del saved["_circumstances"]
    restore(later, saved)
    assert (
        capture(later)["_habits"] == saved["_habits"] and not later.circumstances.histories["changes"].any()
    )
    del saved["_marks"]
    with pytest.raises(KeyError):
        restore(later, saved)
