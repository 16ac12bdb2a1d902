"""The daemon's defaults, its limits, and its last resort in stopping."""

import json
import subprocess
import sys

import numpy as np
import pytest

from aeromon.edge.catalog import Catalog
from aeromon.edge.config import RunOptions
from aeromon.edge.events import Refusal
from aeromon.edge.monitor import Monitor, capacity
from aeromon.edge.store.addresses import find_daemon
from aeromon.stream.block import Block
from aeromon.stream.errors import InputError
from tests.edge.processes import PATIENCE_S


def test_by_default_it_is_on_loopback_and_serves_no_metrics():
    given = RunOptions()
    assert given.listen.host.is_loopback and given.publish.host.is_loopback and given.metrics is None


@pytest.mark.parametrize(
    ("limit", "sources", "words"),
    [
        ("MAX_SOURCES", "abc", "2 sources"),
        ("MAX_GROUPS", "aaa", "2 rate groups"),
        ("MAX_TOTAL_CHANNELS", "abb", "in all"),
    ],
)
def test_each_limit_refuses_the_first_block_past_it_and_no_other(limit, sources, words, monkeypatch):
    monkeypatch.setattr(capacity, limit, 2)
    blocks = [Block(source, 0, 1, (f"c{n}",), np.zeros((1, 1), "f4")) for n, source in enumerate(sources)]
    (refusal,) = (e for e in Monitor(Catalog((), "cpu")).feed(*blocks, blocks[0]) if isinstance(e, Refusal))
    assert refusal.source == sources[-1] and words in refusal.text


def test_a_process_that_is_stuck_still_ends_on_sigterm():
    script = """
import signal, threading
from aeromon.edge.daemon.signals import stopping_within
with stopping_within(0.05):
    signal.raise_signal(signal.SIGTERM)
    threading.Event().wait()
"""
    subprocess.run([sys.executable, "-c", script], timeout=PATIENCE_S, check=True)


def test_addresses_of_a_newer_format_are_refused(tmp_path):
    (tmp_path / "daemon.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(InputError, match="of format 2; this aeromon reads format 1"):
        find_daemon(tmp_path)
