"""The manual's Python examples run as they are written, on files and values of the names that they use."""

import re

import pandas as pd
import pytest

from aeromon.bench.made_download import made_download
from aeromon.bench.traffic import made_flight
from aeromon.edge.bundle import load_bundle
from aeromon.stream.csv_writer import write_csv
from aeromon.stream.ring import Ring
from tests.test_project import ROOT

# These have tests with a socket, but for the example in operating.md, which is a fragment of a client.
WITH_A_DAEMON = ("protocol.md", "operating.md", "sending.md", "rig.md")
EXAMPLES = {
    page.name: examples
    for page in sorted((ROOT / "docs").glob("*.md"))
    if page.name not in WITH_A_DAEMON
    and (examples := re.findall(r"```python\n(.*?)```", page.read_text(), re.S))
}


@pytest.mark.parametrize("page", EXAMPLES)
def test_the_examples_of_a_page_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "logs/2024").mkdir(parents=True)
    flight = made_flight(2400)
    paths = [tmp_path / f"logs/2024/{number}.csv" for number in range(2)]
    for block, path in zip(flight.split(1200), paths, strict=True):
        write_csv(block, path)
    frame = pd.read_csv(paths[0]).rename(columns={"EGT6": "EGT6 (deg F)"})
    frame.to_csv("flight.csv", index=False)
    (tmp_path / "download.jpi").write_bytes(made_download(2))
    probe = load_bundle("engine").probe[0]
    (ring := Ring(*probe.shape)).write(probe)
    given = {"frame": frame, "paths": paths, "ring": ring}
    given |= {"samples": flight.data[:, [0, 4, 5]], "array": flight.data[:, 4:6]}
    names = dict(given)
    exec("".join(EXAMPLES[page]), names)
    assert names.keys() > {*given, "__builtins__"}
