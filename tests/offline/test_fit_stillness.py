"""A lone gauge that stands still after a fit."""

import pytest

from aeromon.edge.conditioners.choose import make_conditioner
from aeromon.edge.conditioners.protocol import Finding
from aeromon.offline.fitting.fit import fit
from aeromon.offline.healthy import read_flight
from tests.edge.made_flights import piston


def read(table, folder):
    table.to_csv(folder / "flight.csv", index=False)
    return read_flight(folder / "flight.csv")


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    return fit([read(piston(0, 1400), tmp_path_factory.mktemp("hangar"))]).bundle


@pytest.mark.parametrize(("channel", "is_stuck"), [("RPM", True), ("Oil Press (psi)", False)])
def test_a_steady_speed_is_stuck_whatever_the_network_says_but_a_pressure_may_be_regulated(
    bundle, tmp_path, channel, is_stuck
):
    table = piston(9, 1400)
    table.loc[500:, channel] = table[channel][500]
    (block,) = read(table[:900], tmp_path).blocks
    conditioner = make_conditioner(bundle.manifest, bundle.constants, block.channels)
    found = (conditioner.process(block.data).findings == Finding.STUCK).any(axis=0)
    assert found.tolist() == [is_stuck and name == channel for name in block.channels]
