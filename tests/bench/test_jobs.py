import re
import subprocess
import sys

import numpy as np
import pytest

from aeromon.bench.earlier import checked_out
from aeromon.bench.job_times import cost_of, time_jobs
from aeromon.bench.jobs import JOBS, Job
from aeromon.bench.machine import describe_machine
from aeromon.bench.made_download import made_download
from aeromon.bench.results import Report
from aeromon.bench.servers import environment_of
from aeromon.bench.tables import to_markdown
from aeromon.bench.traffic import made_flight
from aeromon.stream.errors import InputError
from aeromon.stream.readers.detect import read_logs
from tests.edge.processes import ROOT, aeromon


def test_every_command_has_a_job():
    listed = re.findall(r"^  (\w+) ", aeromon("--help").stdout.partition("Commands:")[2], re.M)
    assert set(listed) == {job.run.split()[0] for job in JOBS} - {"from"}


def test_a_job_is_measured_at_both_sizes_and_one_that_fails_is_listed_with_its_last_words():
    report = Report(describe_machine())
    time_jobs(
        report, [Job("grow", "from os import sep; sep * {n}0_000_000", "10 MB"), Job("odd", "inspect no")]
    )
    ((small_mb, large_mb),) = [job.peak_mb for job in report.jobs]
    assert large_mb - small_mb == pytest.approx(90, abs=5) and small_mb < 50
    assert [(missing.contender, "no" in missing.reason) for missing in report.missing] == [("odd", True)]
    assert "| grow | 10 MB " in to_markdown(report)


def test_a_job_that_serves_is_stopped_once_it_is_ready(tmp_path):
    assert cost_of("from signal import pause; print('ready'); pause()", tmp_path, "ready")[1] > 0


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is not a git checkout")
def test_an_earlier_release_runs_from_its_own_files():
    with checked_out("HEAD") as release:
        code = "import aeromon.edge; print(aeromon.edge.__file__)"
        assert subprocess.check_output(
            [sys.executable, "-Pc", code], env=environment_of(release), text=True
        ).startswith(str(release))
    with pytest.raises(InputError, match="--output=x"), checked_out("--output=x"):
        pass


def test_the_made_download_holds_the_made_flight_on_each_day(tmp_path):
    (path := tmp_path / "download.jpi").write_bytes(made_download(2))
    first, second = read_logs(path)
    assert (second.started - first.started).days == 1
    np.testing.assert_allclose(np.sort(second.blocks[0].data), np.sort(made_flight(5400).data), rtol=1e-6)
