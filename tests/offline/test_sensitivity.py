"""How much a fit comes to suspect each channel."""

from dataclasses import replace

import numpy as np
import pytest

from aeromon.edge.catalog import Catalog
from aeromon.edge.events import Scores
from aeromon.edge.monitor import Monitor
from aeromon.offline.fitting.fit import fit
from aeromon.offline.healthy import read_flight
from tests.edge.made_flights import piston


@pytest.fixture(scope="module")
def flights(tmp_path_factory):
    """The third exhaust runs differently on each."""
    folder = tmp_path_factory.mktemp("hangar")
    for seed, gap in enumerate((0, 5, -5, 28)):
        piston(seed, 1500, day=1 + seed, EGT3=gap).to_csv(folder / f"{seed}.csv", index=False)
    return [read_flight(path) for path in sorted(folder.iterdir())]


@pytest.fixture(scope="module")
def bundle(flights):
    return fit(flights).bundle


def test_a_steady_gauge_is_suspected_sooner_than_a_wayward_one(bundle):
    nats = dict(
        zip(bundle.manifest.aircraft.groups[0].channels, bundle.constants["suspicion_0"], strict=True)
    )
    assert nats["EGT3 (degF)"] < 1 < nats["EGT5 (degF)"]


def test_two_flights_earn_no_suspicion(flights):
    assert not fit(flights[:2]).bundle.constants["suspicion_0"].any()


def test_suspicion_adds_to_the_odds_of_a_fault_and_an_older_bundle_has_none(flights, bundle):
    def log_odds(model):
        events = Monitor(Catalog([model], "cpu"), scores=True).feed(*flights[0].blocks)
        scores = [e.probabilities for e in events if isinstance(e, Scores) and e.model == "fitted"]
        p = np.concatenate(scores)[100].astype(float)
        return np.log(p[:, 1:].sum(axis=1) / p[:, 0])

    constants = dict(bundle.constants)
    nats = constants.pop("suspicion_0")
    older = replace(bundle, constants=constants)
    np.testing.assert_allclose(log_odds(bundle) - log_odds(older), nats, atol=0.01)
